export { type Conversation, type Engine, open } from "./library/promises.ts";
export * from "./public.ts";
