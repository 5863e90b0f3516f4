import * as Effect from "effect/Effect";
import type { Usage } from "../../protocol/content.ts";
import { sumUsage } from "../../wire/usage.ts";
import type { Handle } from "../handle.ts";
import { ownModelOf, withOwnModel } from "../maintenance/own-model.ts";
import type { CallOptions, ModelOptions } from "../model/model.ts";
import { type ManagedError, type ManagedReply, managedCall, type Send } from "./managed-call.ts";
import type { RequestOptions } from "./request.ts";

/** A managed call to a model that the host has named. `send` sends the agent's own requests to it. */
export const callModel = Effect.fnUntraced(function* <E>(
  handle: Handle,
  model: ModelOptions,
  options: RequestOptions & Pick<CallOptions, "deadline" | "maxOutputTokens">,
  send: Send<E>,
): Effect.fn.Return<ManagedReply, E | ManagedError> {
  const { deadline, maxOutputTokens = model.maxOutputTokens } = options;
  const own = yield* ownModelOf({ ...model, maxOutputTokens }, deadline);
  const spent: Usage[] = [];
  const reply = yield* withOwnModel(handle, own, (usage) => spent.push(usage), managedCall(handle, options, send));
  return { ...reply, usage: sumUsage([reply.usage, ...spent]) };
});
