// Sends a request to a model, and reads the reply as a stream of JSON events. Every adapter uses this.
import type { IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import { ModelError, type ModelEvent } from "../domain/model.ts";
import { isRecord } from "../lib/text/keys.ts";
import { brokenConnection, toModelError, type ProviderFailure } from "./faults.ts";
import { providerFailureOf, jsonOrText, MAX_BODY_BYTES, readFailure, readText, sendJson, succeeded } from "./http.ts";
import type { ModelSpec } from "./resolve.ts";

/** How long to wait, after the reply is complete, for the usage and for the end that frees the connection for reuse. */
const CLOSE_DELAY_MS = 1500;

/** The event that stands for `data: [DONE]`. */
export interface Done {
  type: "done";
}

export interface StreamRequest<Event> {
  url: string;
  body: object;
  signal: AbortSignal;
  /** Whether the reply is complete with this event. After it, a server that hangs or hangs up cannot spoil the reply. */
  completes(event: Event): boolean;
  /** For a server that ignores `stream`: the one event that its whole reply amounts to. */
  fromWhole?(reply: Record<string, unknown>): Event | undefined;
}

/** A refusal is returned and not thrown, since the adapter may know another way to ask. */
export type StreamResult<Event> = { events: AsyncIterable<Event>; failure?: undefined } | { failure: ProviderFailure };

export async function openStream<Event>(
  spec: ModelSpec,
  request: StreamRequest<Event>,
  emit: (event: ModelEvent) => void,
): Promise<StreamResult<Event>> {
  try {
    const response = await sendJson(spec.endpoint, request.url, request.signal, request.body);
    if (!succeeded(response)) return { failure: providerFailureOf(response, await readText(response)) };
    return { events: readEvents(spec, request, response, emit) };
  } catch (error) {
    throw brokenConnection(spec, error);
  }
}

async function* readEvents<Event>(
  spec: ModelSpec,
  request: StreamRequest<Event>,
  response: IncomingMessage,
  emit: (event: ModelEvent) => void,
): AsyncIterable<Event> {
  const isJsonLines = /ndjson/.test(response.headers["content-type"] ?? "");
  let closeTimer: NodeJS.Timeout | undefined;
  // The body so far, for as long as it may turn out to be no stream at all.
  let unstreamed: string | undefined = "";
  const onBytes = (text: string): void => {
    if (unstreamed !== undefined && unstreamed.length < MAX_BODY_BYTES) unstreamed += text;
    emit({ type: "ping" });
  };
  try {
    for await (const data of (isJsonLines ? jsonLines : serverSentEvents)(response, onBytes)) {
      if (!data.trim()) continue;
      unstreamed = undefined;
      const event: unknown = data.startsWith("[DONE]") ? { type: "done" } : JSON.parse(data);
      if (isRecord(event) && event.error) throw toModelError(spec, readFailure(event.error));
      yield event as Event;
      if (request.completes(event as Event)) closeTimer ??= setTimeout(() => response.destroy(), CLOSE_DELAY_MS);
    }
  } catch (error) {
    if (!closeTimer) throw error instanceof ModelError ? error : brokenConnection(spec, error);
  } finally {
    clearTimeout(closeTimer);
  }
  if (unstreamed && /^\s*[{<]/.test(unstreamed)) yield eventInWhole(spec, request, unstreamed);
}

/** The data of each event. `onBytes` also hears of pings and comments, which show that the server is at work. */
async function* serverSentEvents(response: IncomingMessage, onBytes: (text: string) => void): AsyncIterable<string> {
  const ready: string[] = [];
  const parser = createParser({
    onEvent({ event, data }) {
      if (event !== "ping") ready.push(data);
    },
  });
  for await (const text of response.setEncoding("utf8") as AsyncIterable<string>) {
    onBytes(text);
    parser.feed(text);
    yield* ready.splice(0);
  }
  // Some servers leave out the blank line after their last event.
  parser.feed("\n\n");
  yield* ready;
}

/** Ollama sends one event a line. */
async function* jsonLines(response: IncomingMessage, onBytes: (text: string) => void): AsyncIterable<string> {
  let rest = "";
  for await (const text of response.setEncoding("utf8") as AsyncIterable<string>) {
    onBytes(text);
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
  yield rest;
}

function eventInWhole<Event>(spec: ModelSpec, request: StreamRequest<Event>, body: string): Event {
  const whole = jsonOrText(body);
  if (isRecord(whole) && whole.error) throw toModelError(spec, readFailure(whole));
  const event = isRecord(whole) ? request.fromWhole?.(whole) : undefined;
  if (event) return event;
  const { title, key } = spec.endpoint;
  throw new ModelError(
    "access",
    `${title} answered with ${isRecord(whole) ? "JSON" : "HTML"} and not with a stream. Check providers.${key}.apiBase and apiKey.`,
  );
}
