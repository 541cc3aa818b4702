import { once } from "node:events";
import {
  type APIChannel,
  type APIInteraction,
  ChannelType,
  Events,
  GatewayDispatchEvents,
  InteractionResponseType,
  MessageFlags,
  Routes,
} from "discord.js";
import { type Channel, ChannelError, type Input, type Listener } from "../../domain/channel.ts";
import { describeError } from "../../lib/errors.ts";
import { routeSockets } from "../../lib/http/socket-relay.ts";
import type { Logger } from "../../lib/log.ts";
import { clip } from "../../lib/text/clip.ts";
import { awaitLogin, connectionFailure, createClient, NO_INTENT, requireIntent } from "./gateway.ts";
import { type Message, openInbox } from "./inbox.ts";
import { toInput } from "./input.ts";
import { interact } from "./interactions.ts";
import { MAX_TEXT } from "./markdown.ts";
import { type Call, type DiscordSettings, QUIET } from "./rest.ts";

const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];

/** Any other channel's parent is its category. */
function threadParent(channel: Partial<APIChannel> | undefined): string | null | undefined {
  return channel?.type !== undefined && THREADS.includes(channel.type) && "parent_id" in channel
    ? channel.parent_id
    : undefined;
}

export function receiver(settings: DiscordSettings, call: Call, log: Logger): Channel["listen"] {
  const { allowChannels, groupPolicy, proxy, token } = settings;
  const allows = (guild: string | undefined, chat: string, parent?: string | null): boolean =>
    !guild || !allowChannels.length || allowChannels.some((id) => id === chat || id === parent);

  const startedAt = Date.now();
  let intentRefused = false;

  function answer(interaction: APIInteraction, listener: Listener): void {
    const { id, token: ticket, guild_id: guild, channel } = interaction;
    const words = interact(interaction, listener, allows(guild, channel?.id ?? "", threadParent(channel)));
    if (words === undefined) return;
    // Only its author sees the echo: a stranger must not be able to make the bot say things in public.
    const data = { ...QUIET, content: clip(words, MAX_TEXT) || "Done.", flags: QUIET.flags | MessageFlags.Ephemeral };
    const body = { type: InteractionResponseType.ChannelMessageWithSource, data };
    call("post", Routes.interactionCallback(id, ticket), { body, auth: false }).catch((error: unknown) =>
      log.warn({ cause: describeError(error) }, "A Discord interaction went unacknowledged"),
    );
  }

  /** Runs until `stop` aborts. Whatever goes wrong aborts it, with the error as the reason. */
  async function run(listener: Listener, stop: AbortController): Promise<void> {
    const guarded =
      <T>(handle: (event: T) => void) =>
      (event: T): void => {
        try {
          if (!stop.signal.aborted) handle(event);
        } catch (error) {
          stop.abort(error);
        }
      };

    function read(message: Message, fetched?: APIChannel): Input | undefined {
      const me = client.user?.id ?? "";
      const guild = fetched && "guild_id" in fetched ? fetched.guild_id : message.guild_id;
      const cached = client.channels.cache.get(message.channel_id);
      const parent = cached?.isThread() ? cached.parentId : threadParent(fetched);
      if (!allows(guild, message.channel_id, parent)) return undefined;
      const role = client.guilds.cache.get(guild ?? "")?.roles.cache.find(({ tags }) => tags?.botId === me);
      try {
        return toInput(message, { me, group: guild !== undefined, role: role?.id });
      } catch (error) {
        // It would be fetched again after each new login, and so keep the bot from ever connecting.
        log.error({ chat: message.channel_id, cause: describeError(error) }, "A Discord message could not be read");
        return undefined;
      }
    }

    function serverChats(): { chat: string; latest: string }[] {
      return [...client.channels.cache.values()].flatMap((chat) => {
        if (chat.isDMBased() || !chat.isTextBased() || !chat.lastMessageId) return [];
        const parent = chat.isThread() ? chat.parentId : undefined;
        return allows(chat.guildId, chat.id, parent) ? [{ chat: chat.id, latest: chat.lastMessageId }] : [];
      });
    }

    if (intentRefused) await requireIntent(call);
    const info = await awaitLogin(call, log, stop.signal);
    const route = await routeSockets(info.url, proxy, stop.signal, (error) => stop.abort(connectionFailure(error)));
    stop.signal.throwIfAborted();
    const isForBot = ({ addressed }: Input): boolean => addressed || groupPolicy === "open";
    const inbox = openInbox(listener, { call, startedAt, read, isForBot, serverChats }, stop.signal);
    const alive = guarded<void>(() => listener.alive());
    const client = createClient(info, route, stop, alive);
    const on = <T>(event: GatewayDispatchEvents, handle: (data: T) => void): unknown =>
      client.ws.on(event, guarded(handle));
    on(GatewayDispatchEvents.Ready, () => inbox.hold());
    on(GatewayDispatchEvents.MessageCreate, (message: Message) => inbox.created(message));
    on(GatewayDispatchEvents.MessageUpdate, (message: Message) => inbox.updated(message));
    on(GatewayDispatchEvents.InteractionCreate, (event: APIInteraction) => answer(event, listener));
    // By now the servers' roles and threads are known.
    client.on(Events.ShardReady, () => void inbox.catchUp().catch((error: unknown) => stop.abort(error)));
    await client.login(token).catch((error: unknown) => {
      throw new ChannelError("transient", `The login to Discord failed (${describeError(error)}).`);
    });
  }

  return async (listener, signal) => {
    if (signal.aborted) return;
    const stop = new AbortController();
    const stopped = once(stop.signal, "abort");
    signal.addEventListener("abort", () => stop.abort(), { signal: stop.signal });
    run(listener, stop).catch((error: unknown) => stop.abort(error));
    await stopped;
    if (signal.aborted) return;
    intentRefused ||= describeError(stop.signal.reason) === NO_INTENT;
    throw stop.signal.reason;
  };
}
