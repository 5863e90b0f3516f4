import { memoised } from "../core/memoised.ts";
import { InvalidInput } from "../protocol/errors.ts";
import { isObject, type Json, type JsonObject, mapStrings } from "../protocol/json.ts";
import { compose } from "./compose.ts";
import { dialects } from "./dialects.ts";
import type { Format, StoredFormatName } from "./format.ts";
import { type Grammar, say } from "./grammar.ts";
import { checkShape } from "./shape.ts";

/** Most messages and tools are the same objects from step to step, so each is scanned once. */
const scanned = new WeakMap<JsonObject, JsonObject>();

/** Providers refuse half a character, and a stored one would be in every later request. */
function wellFormed(fields: JsonObject): JsonObject {
  const mend = <Value extends Json>(value: Value): Value => mapStrings(value, (text) => text.toWellFormed());
  const mendOnce = (item: Json): Json => (isObject(item) ? memoised(scanned, item, () => mend(item)) : mend(item));
  return Object.fromEntries(
    Object.entries(fields).map(([name, field]) => [name, Array.isArray(field) ? field.map(mendOnce) : mend(field)]),
  );
}

export function defineFormat<Name extends StoredFormatName>(grammar: Grammar & { readonly name: Name }): Format<Name> {
  const { name, group, read, usage, result, toolName, withParameters, tool } = grammar;
  const byName = new Map(Object.entries(dialects[name]));
  const names = [...byName.keys()];
  return {
    name,
    check: (item, place) => checkShape(item, place, grammar.expectations),
    group,
    read,
    usage,
    say,
    result,
    toolName,
    withParameters,
    tool,
    dialects: names,
    request(view, dialectName) {
      const dialect = byName.get(dialectName);
      if (!dialect) {
        const problem = `${name} has no dialect "${dialectName}"; use one of ${names.join(", ")}`;
        throw new InvalidInput({ place: "dialect", problem });
      }
      const fields = grammar.fields(compose(view, grammar, dialect), view, dialect);
      return view.engaged ? wellFormed(fields) : fields;
    },
  };
}
