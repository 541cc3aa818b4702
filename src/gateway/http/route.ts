// What a route is. routes.ts lists them all, and app.ts is the gate that each request passes on its way to one.
import type { Context } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type * as z from "zod";
import type { Assistant } from "../../assistant/assistant.ts";
import { UsageError } from "../../lib/errors.ts";
import { parseIfJson } from "../../lib/text/keys.ts";
import type { Gateway } from "../gateway.ts";

/** The running bot, as routes see it. */
export interface Services {
  assistant: Assistant;
  gateway: Gateway;
  /** Resolves when the run has ended, with its id. */
  runJob(job: string): Promise<number | undefined>;
}

export interface RouteCall {
  context: Context;
  /** Throws while the database is damaged. */
  services(): Services;
  /** Reads the body once, and refuses one that is larger than the route's limit. */
  body(): Promise<Buffer>;
  /** State that outlives a request. `create` is called once for the server, so it must always be the same function. */
  serverState<T>(create: () => T): T;
  /** For work that goes on after the answer. When the gateway stops, the signal aborts, and it gets a moment to end. */
  inBackground(work: (stopping: AbortSignal) => Promise<unknown>): void;
}

/** What a request must prove before its route runs. */
export interface Guard<Caller> {
  name: "nothing" | "link" | "login" | "token" | "hook";
  /** Says who is calling. Undefined refuses the request with 401. */
  identify(call: RouteCall): Caller | undefined | Promise<Caller | undefined>;
  /** What a refused caller is told. */
  refusal: string;
}

export interface Route<Caller = unknown> {
  method: "GET" | "POST";
  /** In hono's notation, such as `/hooks/:name`. */
  path: string;
  needs: Guard<Caller>;
  /** 64 KB, if absent. */
  maxBodyBytes?: number;
  /** The JSON of a failure, where it is not `{ error: { message } }`. */
  errorBody?(status: number, message: string, error: unknown): object;
  /** The errors of lib/errors.ts become 400, 404, 409 and 500. For another status, throw an `HttpError`. */
  handle(call: RouteCall, caller: Caller): Response | Promise<Response>;
}

/** Checks that `handle` takes the caller that the guard gives. */
export function defineRoute<Caller>(route: Route<Caller>): Route {
  return route;
}

export const NOTHING: Guard<"anyone"> = { name: "nothing", identify: () => "anyone", refusal: "" };

export class HttpError extends Error {
  readonly status: ContentfulStatusCode;

  constructor(status: ContentfulStatusCode, message: string) {
    super(message);
    this.status = status;
  }
}

/** What follows "Bearer" in the Authorization header, or nothing. */
export function bearerOf({ context }: RouteCall): string {
  return /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1] ?? "";
}

/** The body as checked JSON. An empty body counts as `{}`. */
export async function jsonBody<Input>(call: RouteCall, schema: z.ZodType<Input>): Promise<Input> {
  const json = parseIfJson(new TextDecoder().decode(await call.body()) || "{}");
  if (json === undefined) throw new UsageError("The request's body is not JSON.");
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new UsageError(`${issue?.path.join(".") || "The request's body"}: ${issue?.message}`);
}
