// The half of a fake model that no provider changes: the script, the record and the pacing of a stream.
import { createHash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelRequest, Reply, Responder, Step, Usage, View } from "./script.ts";
import { demand, hasLoneSurrogate, type Incoming, parseJson, Refusal, sendJson, serve } from "./server.ts";
import { changed, until } from "./until.ts";

export interface ModelOptions {
  apiKey?: string;
  /** In tokens, each of four bytes. */
  contextWindow?: number;
  /** False for a model that cannot see. */
  images?: boolean;
  /** False keeps only the latest request, for long runs. */
  retain?: boolean;
}

/** One reply in a provider's wire format. */
export interface Wire {
  start(): void;
  text(delta: string): void;
  call(id: string, name: string): void;
  arguments(delta: string): void;
  error(type: string, message: string): void;
  end(stop: string): void;
}

export type Send = (data: object | string, event?: string) => void;

/** A request that passed its provider's checks. */
export interface Accepted<Body> {
  body: Body;
  view: View;
  usage: Omit<Usage, "output">;
  wire(reply: Reply, usage: Usage, send: Send): Wire;
}

export interface Provider<Body> {
  /** Throws a Refusal, returns plain JSON, or accepts a request for the script to answer. */
  route(request: Incoming): Accepted<Body> | { json: unknown } | { error: NonNullable<Reply["error"]> };
  errorBody(refusal: Refusal): unknown;
  callId(serial: number): string;
  /** Of a streamed reply, where that is not server-sent events. */
  contentType?: string;
}

export const IMAGE_TOKENS = 1500;
export const countTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);
export const digest = (...parts: string[]): string => createHash("sha1").update(parts.join("\0")).digest("base64url");

export const withoutMarks = (block: unknown): string =>
  JSON.stringify(block, (key, value: unknown) => (key === "cache_control" ? undefined : value));

export function parseBody(request: Incoming): unknown {
  const text = request.body.toString();
  const body = parseJson(text);
  // A lone surrogate can only arrive as an escape, so most bodies need no walk.
  if (/\\ud[89a-f]/i.test(text)) {
    JSON.stringify(body, (key, value: unknown) => {
      const broken = hasLoneSurrogate(key) || (typeof value === "string" && hasLoneSurrogate(value));
      demand(!broken, "The request body is not valid JSON: no low surrogate in string");
      return value;
    });
  }
  return body;
}

/** The keys most recently added, so that a long run stays in bounded memory. */
export function createCache(limit = 20_000) {
  const keys = new Set<string>();
  return {
    has: (key: string) => keys.has(key),
    clear: () => keys.clear(),
    add(key: string) {
      keys.delete(key);
      keys.add(key);
      if (keys.size > limit) keys.delete(keys.values().next().value!);
    },
  };
}

function split(text: string, count: number): string[] {
  const points = Array.from(text);
  const size = Math.ceil(points.length / count);
  const pieces = [];
  for (let at = 0; at < points.length; at += size) pieces.push(points.slice(at, at + size).join(""));
  return pieces;
}

async function play(reply: Reply, wire: Wire, response: ServerResponse, callId: () => string) {
  const { text = [], calls = [], fault } = reply;
  wire.start();
  for await (const _ of reply.pings ?? []) response.write('event: ping\ndata: {"type": "ping"}\n\n');
  for await (const delta of typeof text === "string" ? split(text, reply.deltas ?? 2) : text) wire.text(String(delta));
  for (const [index, { id, name, input }] of calls.entries()) {
    wire.call(id ?? callId(), name);
    const pieces = split(typeof input === "string" ? input : JSON.stringify(input), 2);
    for (const piece of fault && index === calls.length - 1 ? pieces.slice(0, 1) : pieces) wire.arguments(piece);
  }
  if (fault?.kind === "stall") return;
  if (fault?.kind === "reset") return void response.write(": \n\n", () => response.destroy());
  if (fault?.kind === "drip") {
    for (; !response.destroyed; await sleep(fault.everyMs)) wire.text(".");
    return;
  }
  if (fault?.kind === "error") wire.error(fault.type, fault.message);
  if (!fault) wire.end(reply.stop ?? (calls.length ? "tool_use" : "end_turn"));
  response.end();
}

function describe<Body>({ view, body }: Accepted<Body>, incoming: Incoming): ModelRequest<Body> {
  const { system, messages } = view;
  const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  return {
    ...view,
    lastUserText: messages.findLast(({ role, text }) => role === "user" && text)?.text ?? "",
    lastToolResults: unanswered.flatMap(({ results }) => results),
    get text() {
      const parts = messages.flatMap(({ text, calls, results }) => [
        ...results.map((result) => result.text),
        text,
        ...calls.map(({ name, input }) => `${name} ${JSON.stringify(input)}`),
      ]);
      return [system, ...parts].filter(Boolean).join("\n");
    },
    path: incoming.url.pathname,
    body,
    headers: incoming.headers,
    bytes: incoming.body.length,
    at: performance.now(),
    state: "open",
  };
}

export async function startModel<Body>(provider: Provider<Body>, options: ModelOptions) {
  const queue: Step<Body>[] = [];
  const requests: ModelRequest<Body>[] = [];
  const rejections: string[] = [];
  let responder: Responder<Body> | undefined;
  let count = 0;
  let callCount = 0;

  function sendError(response: ServerResponse, { status, message, headers }: NonNullable<Reply["error"]>) {
    sendJson(response, status, provider.errorBody(new Refusal(message, status)), headers);
  }

  async function answer(accepted: Accepted<Body>, incoming: Incoming, response: ServerResponse) {
    const request = describe(accepted, incoming);
    if (options.retain === false) requests.length = 0;
    requests.push(request);
    count++;
    response.prependListener("close", () => (request.state = response.writableEnded ? "answered" : "aborted"));
    const step = queue.shift() ?? responder;
    demand(step !== undefined, `The script has no reply left for: ${request.lastUserText.slice(-200)}`);
    const pending = typeof step === "function" ? step(request) : step;
    changed();
    const scripted = await pending;
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    if (reply.delayMs) await sleep(reply.delayMs);
    if (reply.fault?.kind === "hang") return;
    if (reply.error) return sendError(response, reply.error);

    const output = countTokens(JSON.stringify([typeof reply.text === "string" && reply.text, reply.calls]));
    request.usage = { ...accepted.usage, output, ...reply.usage };
    response.writeHead(200, { "content-type": provider.contentType ?? "text/event-stream" });
    const send: Send = (data, event) => {
      if (typeof data === "string") response.write(`${data}\n\n`);
      else response.write(`${event ? `event: ${event}\n` : ""}data: ${JSON.stringify(data)}\n\n`);
    };
    await play(reply, accepted.wire(reply, request.usage, send), response, () => provider.callId(++callCount));
  }

  const { url, close } = await serve(async (incoming, response) => {
    try {
      const routed = provider.route(incoming);
      if ("json" in routed) sendJson(response, 200, routed.json);
      else if ("error" in routed) sendError(response, routed.error);
      else await answer(routed, incoming, response);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      // Looking for a list of models that is not there is no fault.
      if (incoming.method !== "GET" || error.status !== 404) rejections.push(error.message);
      sendJson(response, error.status, provider.errorBody(error));
    }
  });

  return {
    url,
    close,
    until,
    /** The requests that passed the checks, oldest first. */
    requests,
    /** Why each other request was refused. Scripted errors are not among them; a script that ran out is. */
    rejections,
    /** How many requests passed the checks, retained or not. */
    count: () => count,
    /** How many queued replies are still unused. */
    unused: () => queue.length,
    /** Waits for the request with this index. */
    request: (index: number) => until(() => requests[index]),
    /** Queues replies, one for each coming request. */
    reply: (...steps: Step<Body>[]) => void queue.push(...steps),
    /** Answers whenever the queue is empty. */
    respond: (next: Responder<Body>) => void (responder = next),
  };
}

export type FakeModel<Body = unknown> = Awaited<ReturnType<typeof startModel<Body>>>;
