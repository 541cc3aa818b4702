// The gate. A request that listener.ts has let through is matched with a route, limited in size, and checked by the
// route's guard. Only then does the route run. Whatever is in no route is refused.
import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { Hono, type Context } from "hono";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { ConflictError, describeError, NotFoundError, OperationError, UsageError } from "../../lib/errors.ts";
import { readBody } from "../../lib/http/fetch.ts";
import { readableStack } from "../../lib/stack.ts";
import { formatSize } from "../../lib/text/format.ts";
import { StoreError } from "../../store/store-error.ts";
import type { HttpOptions } from "./listener.ts";
import { HttpError, type RouteCall, type Route } from "./route.ts";
import { ROUTES } from "./routes.ts";

const DEFAULT_BODY_BYTES = 64 * 1024;

/** The page may load and call only its own origin. `blob:` is for the images that it has fetched with its login. */
const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'", "blob:"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
  },
  xFrameOptions: "DENY",
  // It would bind every other port and subdomain of the name as well. That is for the reverse proxy to decide.
  strictTransportSecurity: false,
});

type NodeContext = Context<{ Bindings: HttpBindings }>;

export interface App {
  handle(request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** Resolves when the routes' background work has ended. */
  stop(): Promise<unknown>;
}

type Shared = Pick<RouteCall, "serverState" | "inBackground">;

export function createApp(options: HttpOptions): App {
  const state = new Map<() => unknown, unknown>();
  const background = new Set<Promise<unknown>>();
  const stopping = new AbortController();
  const shared: Shared = {
    serverState<T>(create: () => T): T {
      if (!state.has(create)) state.set(create, create());
      return state.get(create) as T;
    },
    inBackground(work) {
      const running: Promise<unknown> = work(stopping.signal)
        .catch((error: unknown) => options.log.error({}, describeError(error)))
        .finally(() => background.delete(running));
      background.add(running);
    },
  };

  const app = new Hono<{ Bindings: HttpBindings }>();
  app.use(HEADERS);
  for (const route of ROUTES) app.on(route.method, route.path, (context) => runRoute(route, context, options, shared));
  app.notFound((context) => {
    const lacksPrefix = ROUTES.some(({ path }) => path === `/v1${context.req.path}`);
    const hint = lacksPrefix ? " The API's base URL ends in /v1." : "";
    return context.json({ error: { message: `There is nothing at this address.${hint}` } }, 404);
  });
  return {
    // The adapter would replace the global Request and Response, which the providers' SDKs use too.
    handle: getRequestListener(app.fetch, { overrideGlobalObjects: false }),
    stop() {
      stopping.abort();
      return Promise.all(background);
    },
  };
}

async function runRoute(
  route: Route,
  context: NodeContext,
  { services, log }: HttpOptions,
  shared: Shared,
): Promise<Response> {
  context.header("cache-control", "no-store");
  let mask = (text: string): string => text;
  try {
    const call: RouteCall = {
      ...shared,
      context,
      body: limitedBody(context.env.incoming, route.maxBodyBytes ?? DEFAULT_BODY_BYTES),
      services() {
        const running = services();
        mask = (text) => running.assistant.secrets.mask(text);
        return running;
      },
    };
    const caller = await route.needs.identify(call);
    if (!caller) throw new HttpError(401, route.needs.refusal);
    return await route.handle(call, caller);
  } catch (error) {
    const message = mask(describeError(error));
    const status = statusOf(error);
    if (
      status === 500 &&
      !(error instanceof OperationError || error instanceof HttpError) &&
      !context.env.outgoing.destroyed
    ) {
      log.error({ route: route.path, stack: readableStack(error) }, message);
    }
    return context.json(route.errorBody?.(status, message, error) ?? { error: { message } }, status);
  }
}

/** A body that is announced as too large is refused at once, before any of it is read. */
function limitedBody(request: IncomingMessage, maxBytes: number): () => Promise<Buffer> {
  const tooLarge = (): Error => new HttpError(413, `The request is larger than the limit of ${formatSize(maxBytes)}.`);
  if (Number(request.headers["content-length"]) > maxBytes) throw tooLarge();
  let body: Promise<Buffer> | undefined;
  // The connection stays open, to carry the refusal.
  return () =>
    (body ??= readBody(request.iterator({ destroyOnReturn: false }), maxBytes).catch((error: unknown) => {
      throw request.errored ? error : tooLarge();
    }));
}

function statusOf(error: unknown): ContentfulStatusCode {
  if (error instanceof HttpError) return error.status;
  if (error instanceof StoreError) return 503;
  if (error instanceof UsageError) return 400;
  if (error instanceof NotFoundError) return 404;
  return error instanceof ConflictError ? 409 : 500;
}
