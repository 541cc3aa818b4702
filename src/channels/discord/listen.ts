// Receives from Discord: messages, edits, slash commands and button presses.
import {
  type APIChannel,
  type APIInteraction,
  ApplicationCommandType,
  ChannelType,
  Events,
  GatewayDispatchEvents,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  Routes,
} from "discord.js";
import { ChannelError, type Listener, type Channel, type Input } from "../../domain/channel.ts";
import { describeError } from "../../lib/errors.ts";
import { routeSockets } from "../../lib/http/socket-relay.ts";
import type { Logger } from "../../lib/log.ts";
import { clip } from "../../lib/text/clip.ts";
import { runSession } from "../session.ts";
import { type Message, openFeed } from "./catch-up.ts";
import { awaitLogin, connectionFailure, createClient, NO_INTENT, requireIntent } from "./client.ts";
import { addressOf, toSender, toInput } from "./input.ts";
import { escapeText, MAX_TEXT } from "./markdown.ts";
import { type Call, type DiscordSettings, NO_PINGS_OR_EMBEDS } from "./rest.ts";

const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];

/** Any other channel's parent is its category. */
function threadParent(channel: Partial<APIChannel> | undefined): string | null | undefined {
  return channel?.type !== undefined && THREADS.includes(channel.type) && "parent_id" in channel
    ? channel.parent_id
    : undefined;
}

export function createListen(settings: DiscordSettings, call: Call, log: Logger): Channel["listen"] {
  const { allowChannels, groupPolicy, proxy, token } = settings;
  const isAllowedChat = (guild: string | undefined, chat: string, parent?: string | null): boolean =>
    !guild || !allowChannels.length || allowChannels.some((id) => id === chat || id === parent);

  const startedAt = Date.now();
  let intentRefused = false;

  function acknowledge(interaction: APIInteraction, listener: Listener): void {
    const { id, token: ticket, guild_id: guild, channel } = interaction;
    const words = passOnInteraction(
      interaction,
      listener,
      isAllowedChat(guild, channel?.id ?? "", threadParent(channel)),
    );
    if (words === undefined) return;
    // Only its author sees the echo: a stranger must not be able to make the bot say things in public.
    const data = {
      ...NO_PINGS_OR_EMBEDS,
      content: clip(words, MAX_TEXT) || "Done.",
      flags: NO_PINGS_OR_EMBEDS.flags | MessageFlags.Ephemeral,
    };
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
      if (!isAllowedChat(guild, message.channel_id, parent)) return undefined;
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
        return isAllowedChat(chat.guildId, chat.id, parent) ? [{ chat: chat.id, latest: chat.lastMessageId }] : [];
      });
    }

    if (intentRefused) await requireIntent(call);
    const info = await awaitLogin(call, log, stop.signal);
    const route = await routeSockets(info.url, proxy, stop.signal, (error) => stop.abort(connectionFailure(error)));
    stop.signal.throwIfAborted();
    const isForBot = ({ addressed }: Input): boolean => addressed || groupPolicy === "open";
    const feed = openFeed(listener, { call, startedAt, read, isForBot, serverChats }, stop.signal);
    const alive = guarded<void>(() => listener.alive());
    const client = createClient(info, route, stop, alive);
    const on = <T>(event: GatewayDispatchEvents, handle: (data: T) => void): unknown =>
      client.ws.on(event, guarded(handle));
    on(GatewayDispatchEvents.Ready, () => feed.hold());
    on(GatewayDispatchEvents.MessageCreate, (message: Message) => feed.created(message));
    on(GatewayDispatchEvents.MessageUpdate, (message: Message) => feed.updated(message));
    on(GatewayDispatchEvents.InteractionCreate, (event: APIInteraction) => acknowledge(event, listener));
    // By now the servers' roles and threads are known.
    client.on(Events.ShardReady, () => void feed.catchUp().catch((error: unknown) => stop.abort(error)));
    await client.login(token).catch((error: unknown) => {
      throw new ChannelError("transient", `The login to Discord failed (${describeError(error)}).`);
    });
  }

  return (listener, signal) =>
    runSession(signal, (stop) => run(listener, stop)).catch((error: unknown) => {
      intentRefused ||= describeError(error) === NO_INTENT;
      throw error;
    });
}

/**
 * Passes on a slash command or a button press, and returns the words that acknowledge it. A command is only echoed:
 * its answer may take minutes or outlive a restart, and arrives as an ordinary message.
 */
function passOnInteraction(interaction: APIInteraction, listener: Listener, allowed: boolean): string | undefined {
  const { id, channel, guild_id: guild } = interaction;
  const user = interaction.member?.user ?? interaction.user;
  if (!user || !channel) return undefined;
  if (interaction.type === InteractionType.MessageComponent) {
    return listener.press(toSender(user), interaction.data.custom_id);
  }
  if (interaction.type !== InteractionType.ApplicationCommand) return undefined;
  if (interaction.data.type !== ApplicationCommandType.ChatInput) return undefined;
  if (!allowed) return "I don't answer in this channel.";
  const { name, options = [] } = interaction.data;
  const text = [`/${name}`, ...options.flatMap((option) => ("value" in option ? [option.value] : []))].join(" ");
  const address = addressOf(channel.id, guild !== undefined);
  listener.receive({ id, address, sender: toSender(user), text, addressed: true, attachments: [] });
  return escapeText(text);
}
