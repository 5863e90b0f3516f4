import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type Server } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as FiberSet from "effect/FiberSet";
import * as Schema from "effect/Schema";
import type * as Scope from "effect/Scope";
import * as Struct from "effect/Struct";
import { LRUCache } from "lru-cache";
import { RewriteObserver } from "../engine/log/rewrites.ts";
import { EngineOptions, Tuning } from "../engine/options.ts";
import { makeReconciler } from "../engine/reconcile/reconciler.ts";
import { traced } from "../engine/telemetry.ts";
import { openWorkspace } from "../engine/workspace.ts";
import { callable, check } from "../protocol/check.ts";
import { ToolMode } from "../protocol/commands.ts";
import { InvalidInput, type StoreFailure } from "../protocol/errors.ts";
import { providers, useProvider } from "../providers/formats.ts";
import type { Provider } from "../providers/provider.ts";
import { readBody } from "./body.ts";
import { complete, type Services } from "./completion.ts";
import { asJson, sendWhole } from "./delivery.ts";
import { refuseBrowser } from "./guard.ts";
import { checkIdentityHeader, identityIn } from "./identity.ts";
import { assumedContextLimit, LimitFinder } from "./limits.ts";
import { keepPruning, type Pruning } from "./pruning.ts";
import { RecentBodies } from "./recent-bodies.ts";
import { Rejection, rejectionOf } from "./rejection.ts";
import { answerReplyRoute, findReplyRoute } from "./reply-routes.ts";
import { logLine, type Notes, noteRewrite, type RequestRecord, recordOf, spanOf } from "./request-log.ts";
import { corrected, findRoute, whyUnmanaged } from "./routes.ts";
import { inSlices, TimeSlices } from "./time-slices.ts";
import { RequestsUnderWay } from "./under-way.ts";
import { type Inbound, passThrough, passUnmanaged, targetOf } from "./upstream.ts";
import { UsageRequests } from "./usage-requests.ts";

export interface Destination {
  /** The base URL that the client would have used. */
  readonly base: string;
  /** Exactly where this request would have gone, if that is known. */
  readonly url?: string;
}

/** Chooses where one request goes. Undefined refuses it. */
export type Router = (headers: IncomingHttpHeaders) => Destination | undefined;

const optional = Schema.optional;

const HandlerOptions = Schema.Struct({
  ...Struct.pick(Tuning.fields, ["contextLimit", "budget", "keep", "prices", "policy", "maintenance"]),
  /** The base URL that a client would have used, or a choice of one for each request. */
  upstream: Schema.Union([Schema.String, callable<Router>()]),
  db: EngineOptions.fields.db,
  /** Without it, nothing is ever pruned. */
  pruning: optional(Schema.Struct({ olderThanMs: Schema.Finite, report: callable<Pruning["report"]>() })),
  /** Names by which clients may reach the proxy, beyond `localhost` and addresses. */
  allowedHosts: optional(Schema.Array(Schema.String)),
  tools: ToolMode,
  /** Further APIs to manage. Their routes are tried before the built-in ones. */
  providers: EngineOptions.fields.providers,
  /** Used for each format that has a dialect of this name. */
  dialect: optional(Schema.String),
  /** The header that says who a caller is, in place of its key. A gateway in front must set it on every request. */
  identityHeader: optional(Schema.String),
  /** Names the conversation of each request that names none. Only for a proxy that serves one person's agent. */
  session: optional(Schema.String),
  /** The one namespace of a proxy that serves one person, whose login token may change as they work. */
  identity: optional(Schema.String),
  logFormat: optional(Schema.Literals(["text", "json"])),
  /** Takes one line for each request, and the same as an object. */
  log: callable<(line: string, record: RequestRecord) => void>(),
});

export interface ProxyOptions extends Schema.Schema.Type<typeof HandlerOptions> {
  readonly host: string;
  /** 0 for any free one. */
  readonly port: number;
}

/** How long requests in flight may take to end once the proxy is closing. */
const GRACE_MS = 10_000;
/** Longer than clients keep an idle connection, so that they close it, and never write to one that is closing. */
const KEEP_ALIVE_MS = 120_000;
const UPSTREAMS_KEPT = 64;

/** A request before it has been routed. */
type Unrouted = Omit<Inbound, "target">;

interface Shared extends Omit<Services, "limits"> {
  readonly router: Router;
  /** In the order in which their routes are tried. */
  readonly providers: readonly Provider[];
  /** By base URL. */
  readonly limits: LRUCache<string, LimitFinder>;
  /** For all requests whose replies have yet to begin. */
  readonly slices: TimeSlices;
  readonly allowedHosts: readonly string[];
  readonly identityHeader: string | undefined;
  readonly session: string | undefined;
  readonly identity: string | undefined;
  readonly health: Effect.Effect<unknown, StoreFailure>;
}

function parseUpstream(text: string): Effect.Effect<URL, InvalidInput> {
  const url = URL.parse(text);
  const invalid = (problem: string) => Effect.fail(new InvalidInput({ place: "upstream", problem }));
  if (!url || !/^https?:$/.test(url.protocol)) return invalid("Expected a URL such as http://127.0.0.1:8080/v1");
  if (url.username || url.password) return invalid("Leave the credentials to the client, which sends its own");
  return Effect.succeed(url);
}

const route = Effect.fnUntraced(function* (
  shared: Shared,
  { request, response, notes }: Unrouted,
): Effect.fn.Return<void, Rejection> {
  const { method, headers, url: path = "" } = request;
  const refusal = refuseBrowser(headers, shared.allowedHosts);
  if (refusal) return yield* refusal;
  if (!path.startsWith("/")) {
    return yield* new Rejection({ status: 400, code: "not_a_path", message: "Use this as a base URL, not as a proxy" });
  }
  if (headers.upgrade?.toLowerCase() === "websocket") {
    return yield* new Rejection({ status: 426, code: "no_websocket", message: "Use HTTP, not a WebSocket" });
  }
  const url = new URL(`http://proxy${path}`);
  if (url.pathname === "/health") {
    yield* Effect.mapError(shared.health, rejectionOf);
    return sendWhole(response, asJson(200, { status: "ok" }));
  }
  const destination = shared.router(headers);
  if (!destination) {
    return yield* new Rejection({ status: 403, code: "no_upstream", message: "This request names no upstream" });
  }
  const upstream = yield* Effect.mapError(parseUpstream(destination.base), rejectionOf);
  const isPost = method === "POST";
  const meant = isPost ? corrected(shared.providers, url) : url;
  const call = isPost ? findRoute(shared.providers, meant) : undefined;
  const reply = findReplyRoute(shared.providers, method, url);
  const isAnthropic = call?.provider === providers.anthropic || "anthropic-version" in headers;
  const target = destination.url ? new URL(destination.url) : targetOf(upstream, meant, isAnthropic);
  const { identityHeader } = shared;
  const identity =
    identityHeader && (call || reply)
      ? yield* Effect.mapError(identityIn(headers, identityHeader), rejectionOf)
      : shared.identity;
  // The upstream has no need to know who the operator's users are.
  if (identityHeader) delete headers[identityHeader];
  const inbound = { request, response, target, notes, identity, session: shared.session };
  const body = yield* readBody(request);
  if (reply) return yield* answerReplyRoute(shared.reconciler, reply, inbound);
  const services = { ...shared, limits: shared.limits.memo(upstream.href) };
  const reason = isPost && whyUnmanaged(call, meant, headers);
  if (reason) return yield* passUnmanaged(inbound, body, reason);
  // The end of a stream is held until the reply is stored, so that work must queue behind no other.
  const own = new TimeSlices();
  const slices = () => (response.headersSent ? own : shared.slices);
  yield* call ? inSlices(complete(services, call, inbound, body), slices) : passThrough(inbound, body);
});

/** Never fails: whatever goes wrong is the client's answer, and a note in the log. */
function answer(shared: Shared, inbound: Unrouted): Effect.Effect<void> {
  const { request, response, notes } = inbound;
  const reject = (rejection: Rejection): Effect.Effect<void> =>
    Effect.sync(() => {
      Object.assign(notes, { error: rejection.code, detail: rejection.detail ?? rejection.message });
      if (response.headersSent) return void response.destroy();
      sendWhole(response, asJson(rejection.status, rejection.body));
      // A client that is still sending reads the answer only if the rest is taken off its hands.
      request.resume();
    });
  return route(shared, inbound).pipe(
    Effect.catch(reject),
    Effect.catchDefect((defect) => {
      const detail = Cause.pretty(Cause.die(defect));
      return reject(new Rejection({ status: 500, code: "internal_error", message: "See the proxy's log", detail }));
    }),
  );
}

const listen = (server: Server, { host, port }: ProxyOptions): Effect.Effect<unknown, InvalidInput> =>
  Effect.tryPromise({
    try: () => once(server.listen(port, host), "listening"),
    catch: (error) => new InvalidInput({ place: "--host and --port", problem: (error as Error).message }),
  });

async function drain(server: Server, sockets: ReadonlySet<Socket>): Promise<void> {
  // Clients connect ahead of need, and Node does not count such a connection as idle.
  for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  const timer = setTimeout(() => server.closeAllConnections(), GRACE_MS);
  await once(server.close(), "close");
  clearTimeout(timer);
}

/** The proxy's server, not yet listening. It answers any connection that it is given until the scope closes. */
export const openProxy = Effect.fnUntraced(function* (
  given: Omit<ProxyOptions, "host" | "port">,
): Effect.fn.Return<Server, InvalidInput | StoreFailure, Scope.Scope> {
  const options = yield* Effect.fromResult(check(HandlerOptions, given, "options"));
  const { upstream, db, budget, tools, dialect, keep, prices, policy, maintenance, allowedHosts = [] } = options;
  if (typeof upstream === "string") yield* parseUpstream(upstream);
  const identityHeader =
    options.identityHeader === undefined ? undefined : yield* checkIdentityHeader(options.identityHeader);
  const contextLimit = options.contextLimit ?? assumedContextLimit(budget);
  const workspace = yield* openWorkspace({
    db,
    contextLimit,
    budget,
    keep,
    prices,
    policy,
    maintenance,
    providers: options.providers,
  });
  if (options.pruning) yield* Effect.forkScoped(keepPruning(workspace.store, options.pruning));
  const { call, findKept } = yield* makeReconciler(workspace);
  const underWay = new RequestsUnderWay();
  const shared: Shared = {
    reconciler: {
      call,
      findKept: (format, namespace, id) => Effect.flatMap(underWay.endOf(id), () => findKept(format, namespace, id)),
    },
    underWay,
    providers: [...(options.providers ?? []).map(useProvider), ...Object.values(providers)],
    limits: new LRUCache({ max: UPSTREAMS_KEPT, memoMethod: (base) => new LimitFinder(base, options) }),
    usageRequests: new UsageRequests(),
    bodies: new RecentBodies(),
    slices: new TimeSlices(),
    health: workspace.store.health,
    router: typeof upstream === "string" ? () => ({ base: upstream }) : upstream,
    allowedHosts,
    identityHeader,
    session: options.session,
    identity: options.identity,
    tools,
    dialect,
  };

  const run = yield* FiberSet.makeRuntime();
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    const notes: Notes = {};
    const start = performance.now();
    const left = new AbortController();
    response.once("close", () => {
      const record = recordOf(request, response, notes, start);
      options.log(logLine(record, options.logFormat), record);
      if (!response.writableEnded) left.abort();
      if (!server.listening) server.closeIdleConnections();
    });
    const answering = answer(shared, { request, response, notes }).pipe(
      Effect.provideService(RewriteObserver, (rewrite) => noteRewrite(notes, rewrite)),
    );
    const describe = () => spanOf(recordOf(request, response, notes, start));
    const isProbe = request.url === "/health";
    const work = isProbe ? answering : traced(answering, (otel) => otel.serverSpan(request.headers, describe));
    run(work, { signal: left.signal });
  });
  return server;
});

/** Serves until the scope closes, which lets requests in flight end first. Gives the origin that it listens on. */
export const startProxy = Effect.fnUntraced(function* (
  options: ProxyOptions,
): Effect.fn.Return<string, InvalidInput | StoreFailure, Scope.Scope> {
  const server = yield* openProxy(options);
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  yield* Effect.acquireRelease(listen(server, options), () => Effect.promise(() => drain(server, sockets)));
  const { address, family, port } = server.address() as AddressInfo;
  return `http://${family === "IPv6" ? `[${address}]` : address}:${port}`;
});
