// Logs in to Discord's WebSocket gateway, with discord.js kept from reconnecting by itself.
import type { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type APIApplication,
  type APIGatewayBotInfo,
  ApplicationFlags,
  Client,
  Events,
  GatewayCloseCodes,
  GatewayIntentBits,
  Options,
  Routes,
  SimpleShardingStrategy,
  type WebSocketOptions,
} from "discord.js";
import { ChannelError } from "../../domain/channel.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import { describeError } from "../../lib/errors.ts";
import type { SocketRoute } from "../../lib/http/socket-relay.ts";
import type { Logger } from "../../lib/log.ts";
import { BAD_TOKEN, type Call } from "./rest.ts";

export const NO_INTENT =
  "Discord withholds the text of messages from the bot: at https://discord.com/developers/applications choose Bot, and turn on Message Content Intent.";

const { Guilds, GuildMessages, DirectMessages, MessageContent } = GatewayIntentBits;

/** Discord ends a healthy connection every few hours. A second loss this soon is a fault. */
const STEADY_MS = 300_000;
const SCARCE_LOGINS = 200;

export function mayReadMessages(flags: number): boolean {
  return (flags & (ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited)) !== 0;
}

/** Fails while the Message Content intent is off. A login would tell too, but Discord rations those. */
export async function requireIntent(call: Call): Promise<void> {
  const { flags } = await call<APIApplication>("get", Routes.currentApplication());
  if (!mayReadMessages(flags)) throw new ChannelError("setup", NO_INTENT);
}

/** Discord resets the token of a bot that uses up its day's logins, as a crash loop would. So the last ones are spread out. */
export async function awaitLogin(call: Call, log: Logger, signal: AbortSignal): Promise<APIGatewayBotInfo> {
  const info = await call<APIGatewayBotInfo>("get", Routes.gatewayBot());
  const { remaining, reset_after: resetMs } = info.session_start_limit;
  if (remaining <= 1) {
    const minutes = Math.ceil(resetMs / MINUTE_MS);
    throw new ChannelError("limited", `The bot has used its Discord logins for the next ${minutes} min.`, {
      retryAfterMs: resetMs,
    });
  }
  if (remaining < SCARCE_LOGINS) {
    const waitMs = Math.ceil(resetMs / remaining);
    log.warn(
      { remaining, waitMs },
      "Few Discord logins are left today, so this one waits: is nanobot restarting often?",
    );
    await sleep(waitMs, undefined, { signal });
  }
  return info;
}

export function connectionFailure(error: unknown): ChannelError {
  return new ChannelError("transient", `The connection to Discord failed (${describeError(error)}).`);
}

/**
 * A client for one connection, which may resume now and then. Left alone, discord.js reconnects twice a second for ever,
 * at times even after `destroy`. This one stays down once `stop` aborts, and aborts it when the connection is lost.
 */
export function createClient(
  info: APIGatewayBotInfo,
  route: SocketRoute,
  stop: AbortController,
  alive: () => void,
): Client {
  let connecting = true;
  let lostAt = -Infinity;

  function closed(code: GatewayCloseCodes): void {
    const routine = !connecting && client.readyAt !== null && performance.now() - lostAt > STEADY_MS;
    lostAt = performance.now();
    if (code === GatewayCloseCodes.DisallowedIntents) stop.abort(new ChannelError("setup", NO_INTENT));
    if (code === GatewayCloseCodes.AuthenticationFailed) stop.abort(new ChannelError("setup", BAD_TOKEN));
    if (!routine) stop.abort(new ChannelError("transient", `The connection to Discord was lost (code ${code}).`));
    setConnecting(!stop.signal.aborted);
  }

  /** Destroying a client in the middle of connecting leaves its socket open, with nobody to hear its errors. */
  function setConnecting(now: boolean): void {
    connecting = now;
    if (stop.signal.aborted && !connecting) setImmediate(() => void client.destroy());
  }

  const buildStrategy: WebSocketOptions["buildStrategy"] = (manager) => {
    const session = manager.options.retrieveSessionInfo.bind(manager.options);
    // Each attempt to connect starts by asking for the session.
    manager.options.retrieveSessionInfo = (shard) => {
      if (stop.signal.aborted) return new Promise(() => {});
      // The default store answers at once.
      const known = session(shard) as Awaited<ReturnType<typeof session>>;
      return known && { ...known, resumeURL: route(known.resumeURL) };
    };
    manager.fetchGatewayInformation = async () => ({ ...info, url: route(info.url) });
    // discord.js exports an enum of its own in place of the one that names these events.
    const socket = manager as unknown as EventEmitter;
    socket.on("hello", () => setConnecting(false));
    socket.on("closed", ({ code }: { code: GatewayCloseCodes }) => closed(code));
    for (const event of ["ready", "resumed", "heartbeat"]) socket.on(event, alive);
    return new SimpleShardingStrategy(manager);
  };

  const onlyMe = { maxSize: 0, keepOverLimit: ({ id }: { id: string }) => id === client.user?.id };
  const client: Client = new Client({
    // Events are read in the API's form, so direct chats need no partials and are never cached.
    intents: [Guilds, GuildMessages, DirectMessages, MessageContent],
    makeCache: Options.cacheWithLimits({
      MessageManager: 0,
      GuildMessageManager: 0,
      DMMessageManager: 0,
      ThreadMemberManager: 0,
      GuildEmojiManager: 0,
      GuildStickerManager: 0,
      GuildScheduledEventManager: 0,
      PresenceManager: 0,
      VoiceStateManager: 0,
      GuildMemberManager: onlyMe,
      UserManager: onlyMe,
    }),
    ws: { buildStrategy },
  });
  client.on(Events.ShardError, (error) => stop.abort(connectionFailure(error)));
  stop.signal.addEventListener("abort", () => setConnecting(connecting));
  return client;
}
