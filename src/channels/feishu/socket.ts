// Keeps Feishu's long connection open, for as long as a session lasts.
import http from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import { EventDispatcher, WSClient } from "@larksuiteoapi/node-sdk/lib/index.js";
import { connectTo } from "../../lib/http/connect.ts";
import { hostOf, portOf } from "../../lib/http/hosts.ts";
import { connectionLost } from "../faults.ts";
import type { FeishuApi, FeishuSettings } from "./api.ts";

/** The SDK ends a connection that is silent for this long after a ping. */
const PONG_SECONDS = 20;
const HANDSHAKE_MS = 30_000;
/** Feishu wants a ping only every two minutes, which is too seldom for a sign of life. */
const ALIVE_MS = 30_000;

/** The SDK would print to the console what is reported through errors anyway. */
const SILENT_LOGGER = { error() {}, warn() {}, info() {}, debug() {}, trace() {} };

export interface SocketHandlers {
  alive(): void;
  /** By the type of event. Feishu is told that an event arrived when its handler has returned. */
  events: Parameters<EventDispatcher["register"]>[0];
}

/** Resolves when the socket is open. A lost connection aborts `stop`, and the gateway decides when to try again. */
export async function openSocket(
  api: FeishuApi,
  { appId, appSecret, proxy }: FeishuSettings,
  handlers: SocketHandlers,
  stop: AbortController,
): Promise<void> {
  const lose = (cause?: unknown): void => stop.abort(connectionLost(api.name, cause));
  // The SDK would hide why one of these two steps failed, and take neither through our proxy. So they are done for it.
  const endpoint = await api.endpoint();
  const url = new URL(endpoint.data.URL);
  const isSecure = url.protocol === "wss:";
  const socket = await connectTo({ host: hostOf(url), port: portOf(url), isSecure, proxy }, stop.signal).catch(
    (error: unknown) => {
      throw connectionLost(api.name, error);
    },
  );
  socket.on("error", lose).on("close", () => lose());
  const agent = Object.assign(new (isSecure ? https : http).Agent(), {
    createConnection: (): Socket => socket.resume(),
  });

  await new Promise<void>((resolve, reject) => {
    const client = new WSClient({
      appId,
      appSecret,
      logger: SILENT_LOGGER,
      httpInstance: { request: async () => endpoint },
      agent,
      autoReconnect: false,
      handshakeTimeoutMs: HANDSHAKE_MS,
      wsConfig: { pingTimeout: PONG_SECONDS },
      onReady: resolve,
      onError: () => lose("the socket was refused"),
    });
    const timer = setInterval(handlers.alive, ALIVE_MS);
    stop.signal.addEventListener("abort", () => {
      clearInterval(timer);
      client.close({ force: true });
      socket.destroy();
      reject(stop.signal.reason);
    });
    client
      .start({ eventDispatcher: new EventDispatcher({ logger: SILENT_LOGGER }).register(handlers.events) })
      .catch(reject);
  });
  handlers.alive();
}
