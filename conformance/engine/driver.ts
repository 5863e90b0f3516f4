import type { Json, JsonObject } from "../../packages/protocol/json.ts";
import type { KeepRules } from "../../packages/protocol/keep.ts";
import type { RunLimits, RunRecord } from "../../packages/protocol/runs.ts";

/** A message in OpenAI's chat format. It may have other fields too. */
export interface Message {
  readonly role: string;
  readonly content?: Json;
  readonly tool_calls?: readonly ToolCall[];
  readonly tool_call_id?: string;
}

export interface ToolCall {
  readonly id: string;
  readonly type: "function";
  readonly function: { readonly name: string; readonly arguments: string };
}

export interface Request {
  readonly messages: readonly Message[];
  readonly tools?: readonly JsonObject[];
  /** From a driver that translates another format: the request's pieces as really sent, less any cache markers. */
  readonly sent?: readonly Json[];
}

export interface Settings {
  readonly contextLimit: number;
  readonly budget: number;
  /** Default: `all`. */
  readonly tools?: "all" | "recall";
  readonly guardedTools?: readonly string[];
  readonly keep?: KeepRules;
  readonly maintenance?: ScriptedModel & { readonly narrativeTokens?: number };
}

/** Stands in for a model. The driver connects it to the engine in whatever way the engine calls models. */
export interface ScriptedModel {
  readonly contextLimit?: number;
  /** `stream` reports that a piece of output has arrived. */
  reply(request: Request, stream: (text: string) => void): Promise<ScriptedReply>;
}

export interface ScriptedReply {
  readonly message: Message;
  /** It stopped at the output limit. */
  readonly cutOff?: boolean;
  readonly usage?: { readonly input: number; readonly output: number };
}

export interface AppendOptions {
  /** What the provider reported as the size of the request that the reply answers. */
  readonly inputTokens?: number;
  readonly idempotencyKey?: string;
  readonly scope?: "window";
  readonly pin?: boolean;
}

export interface Appended {
  /** One for each message, spelt as the model is shown them. */
  readonly ids: readonly string[];
  readonly windowId: string;
  /** The ids of the calls that the host must answer. */
  readonly pending: readonly string[];
  readonly results: readonly { readonly callId: string; readonly code?: string; readonly text: string }[];
}

export interface State {
  readonly activeWindowId: string;
  readonly sharedMemory: JsonObject;
  readonly windows: readonly {
    readonly id: string;
    readonly status: "open" | "complete";
    readonly revision: number;
    readonly memory: JsonObject;
    readonly checkpoint?: { readonly coveredThrough: string };
  }[];
  /** Oldest first. */
  readonly folds: readonly {
    readonly id: string;
    readonly windowId: string;
    readonly projectionSource: readonly string[];
    readonly compressed: boolean;
  }[];
}

/**
 * What the host can do: a tool with that tool's arguments (`fold` also takes the message ids `from` and `to`, and
 * `compress` takes `paged`), `unfold` with `id`, `unpin` with `ids`, or `lock` and `unlock` with `key` and `scope`.
 */
export const HOST_COMMANDS = [
  "window_enter",
  "window_complete",
  "memory_set",
  "memory_patch",
  "fold",
  "compress",
  "unfold",
  "unpin",
  "lock",
  "unlock",
] as const;
export type HostCommand = (typeof HOST_COMMANDS)[number];

export interface RunPlan {
  readonly model: ScriptedModel;
  readonly task: string;
  readonly limits?: RunLimits;
  readonly timeoutMs?: number;
  readonly firstTokenTimeoutMs?: number;
  readonly idleTimeoutMs?: number;
  /** The run's one host tool, offered under the name `work`. */
  work?(context: WorkContext): Promise<string>;
}

export interface WorkContext {
  /** Reports that the tool is still busy. */
  activity(): void;
  /** Runs children, and gives their reports in the same order. */
  runChildren(children: readonly ChildPlan[]): Promise<readonly RunReport[]>;
}

export interface ChildPlan extends RunPlan {
  readonly id: string;
  readonly dependsOn?: readonly string[];
}

export type RunReport = Pick<RunRecord, "role" | "status" | "reason" | "error" | "selfTokens" | "treeTokens"> & {
  readonly handover?: { readonly text: string };
};

/** A handle on a conversation. A method that fails rejects with an error whose `code` is the protocol's. */
export interface Handle {
  append(messages: readonly Message[], options?: AppendOptions): Promise<Appended>;
  request(setup?: { tools?: readonly JsonObject[]; system?: string; context?: string }): Promise<Request>;
  command(name: HostCommand, args: JsonObject): Promise<void>;
  history(): Promise<readonly Message[]>;
  state(): Promise<State>;
  /** The originals of a message or of a fold. */
  read(id: string): Promise<readonly Message[]>;
  /** The values that a key of the active window has held, oldest first. `step` is the reply that wrote one. */
  versions(key: string): Promise<readonly { readonly value: Json; readonly step?: string }[]>;
  /** Every rewrite so far. A change of system prompt or tools need not be listed. */
  rewrites(): Promise<readonly { readonly windowId: string }[]>;
  delete(): Promise<void>;
  /** Every run so far, maintenance included. */
  runs(): Promise<readonly RunReport[]>;
  /** The requests that got no usable reply. */
  failures(): Promise<readonly { readonly request: Json }[]>;
  /** Drives the loop to its end. Using a `runId` again resumes that run. Absent if the engine has no loop. */
  run?(plan: RunPlan & { readonly runId?: string }): Promise<RunReport>;
}

export interface Store {
  /** A new handle, sharing as little with the others as separate processes would. */
  connect(address?: { readonly id?: string; readonly namespace?: string }): Promise<Handle>;
  /** Ends every handle, and forgets all that is not stored. */
  restart(): Promise<void>;
  /** Ends every handle, and discards the store. */
  close(): Promise<void>;
}

/** What an engine implements to be tested. */
export interface Driver {
  /** A new, empty store. */
  open(settings: Settings): Promise<Store>;
  /** The engine's own count of a text. */
  countTokens(text: string): number;
  /** The cursor that a result of `fold_read` gives for the next page, unless it is the last. */
  nextCursor(page: string): Json | undefined;
}
