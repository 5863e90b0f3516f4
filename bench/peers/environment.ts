// Loaded before any peer, in every process of a benchmark.
import { registerHooks } from "node:module";

Object.assign(process.env, {
  MASTRA_TELEMETRY_DISABLED: "1",
  PI_OFFLINE: "1",
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
});

// npm runs a script in its package's folder, but the user names transcripts from their own.
process.chdir(process.env.INIT_CWD ?? ".");

// Casement's own copy of the driver is compiled for whichever Node installed it. Here it shares LangGraph's.
registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier, specifier === "better-sqlite3" ? { ...context, parentURL: import.meta.url } : context),
});
