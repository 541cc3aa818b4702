// Keeps a Socket Mode connection open, for as long as a session lasts.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { SocketModeClient } from "@slack/socket-mode";
import { ChannelError } from "../../domain/channel.ts";
import { routeSockets, type SocketRoute } from "../../lib/http/socket-relay.ts";
import type { Logger } from "../../lib/log.ts";
import { parseIfJson } from "../../lib/text/keys.ts";
import { connectionLost } from "../faults.ts";
import { ONE_ATTEMPT, SILENT_LOGGER, type SlackApi } from "./api.ts";

/** The library pings three times in this time, and ends a connection that has answered none. */
const SILENCE_MS = 45_000;
const HELLO_MS = 30_000;
/** The library tells nobody of a pong, but its WebSocket does. */
const PONGS = "undici:websocket:pong";

export interface Envelope {
  type: string;
  envelope_id: string;
  body: unknown;
  ack(response?: object): Promise<void>;
}

export interface SocketHandlers {
  alive(): void;
  envelope(envelope: Envelope): Promise<void>;
}

/** Resolves when Slack has said hello. A lost connection aborts `stop`, and the gateway decides when to try again. */
export async function openSocket(
  api: SlackApi,
  proxy: string | undefined,
  handlers: SocketHandlers,
  stop: AbortController,
  log: Logger,
): Promise<void> {
  const lose = (cause?: unknown): void => stop.abort(connectionLost("Slack", cause));
  let route: SocketRoute | undefined;

  /** Stands in for the library's one request, so that a failure is explained and the socket goes through the proxy. */
  async function answerWithUrl(): Promise<Response> {
    try {
      const { origin, pathname, search } = new URL(await api.socketUrl());
      route ??= await routeSockets(origin + pathname, proxy, stop.signal, lose);
      return Response.json({ ok: true, url: route(origin + pathname) + search });
    } catch (error) {
      stop.abort(error);
      throw error;
    }
  }

  const client = new SocketModeClient({
    appToken: "unused",
    logger: SILENT_LOGGER,
    clientPingTimeout: SILENCE_MS,
    serverPingTimeout: SILENCE_MS,
    clientOptions: { ...ONE_ATTEMPT, fetch: answerWithUrl },
  });
  // Every few hours Slack asks for a new socket. The library then calls this itself, before it closes the old one, and
  // would leave a failure unhandled.
  const start = client.start.bind(client);
  client.start = async () => {
    const timer = setTimeout(lose, HELLO_MS, "it did not answer in time").unref();
    const started = await start().catch(lose);
    clearTimeout(timer);
    return started ?? { ok: false };
  };

  let isFirstHello = true;
  client.on("ws_message", (data: unknown) => {
    if (typeof data !== "string" || data.includes('"envelope_id"')) return;
    const frame = (parseIfJson(data) ?? {}) as { type?: string; reason?: string; num_connections?: number };
    if (frame.reason === "link_disabled") {
      stop.abort(
        new ChannelError("setup", "Socket Mode is off. Turn it on in your app at https://api.slack.com/apps."),
      );
    }
    if (frame.type !== "hello") return;
    if (isFirstHello && (frame.num_connections ?? 1) > 1) {
      const fix = "If another program uses this app, it gets some of the messages: stop it, or give it its own app.";
      log.warn({ channel: "slack" }, `Slack counts ${frame.num_connections} connections. ${fix}`);
    }
    isFirstHello = false;
    handlers.alive();
  });
  client.on("slack_event", (envelope: Envelope) => {
    if (!stop.signal.aborted) handlers.envelope(envelope).catch((error: unknown) => stop.abort(error));
  });
  let lastError: unknown;
  client.on("error", (error: unknown) => (lastError = error));
  client.on("close", (socket: unknown) => {
    if (socket === client.websocket) lose(lastError);
  });

  stop.signal.throwIfAborted();
  subscribe(PONGS, handlers.alive);
  stop.signal.addEventListener("abort", () => {
    unsubscribe(PONGS, handlers.alive);
    void client.disconnect();
  });
  await client.start();
  stop.signal.throwIfAborted();
}
