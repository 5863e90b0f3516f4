import { type JsonObject, objectIn } from "../../protocol/json.ts";

/** A chat model, and where its settings are kept. */
export interface Binding {
  /** The model itself, out of any `withConfig`. */
  readonly model: object;
  /** What `withConfig` gave it. */
  readonly config: object | undefined;
  /** For a model that was given by name: the fields from which it makes the real one at each call. */
  readonly byName: JsonObject | undefined;
}

export function bindingOf(given: object): Binding {
  const { bound: model = given, config } = given as { bound?: object; config?: object };
  const { _defaultConfig: byName } = objectIn(model);
  return { model, config, byName: byName === undefined ? undefined : objectIn(byName) };
}
