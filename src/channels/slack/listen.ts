// Receives from Slack: messages, edits, the slash command and button presses, and what was missed while the bot was away.
import type { Channel, Listener } from "../../domain/channel.ts";
import { DAY_MS } from "../../lib/durations.ts";
import { describeError } from "../../lib/errors.ts";
import type { Logger } from "../../lib/log.ts";
import { escapeMarkup } from "../../lib/text/escape.ts";
import { ignoreRefusal } from "../faults.ts";
import { type TryRequest, type Feed, type FeedItem, type FeedSource, openFeed } from "../feed.ts";
import { runSession } from "../session.ts";
import { openThreads } from "../threads.ts";
import {
  type Call,
  fetchHistory,
  listAll,
  type Message,
  type SlackApi,
  type SlackSettings,
  fetchThread,
  timeOf,
} from "./api.ts";
import {
  addressOf,
  isAllowedChat,
  isDirect,
  isFromPerson,
  lookUpSenders,
  plainText,
  type ReadContext,
  readMessage,
} from "./input.ts";
import { type Envelope, openSocket } from "./socket.ts";

/** How old a direct message may be and still get an answer at the very first start. */
const FIRST_START_MS = DAY_MS;

interface MessageEvent extends Message {
  type: string;
  channel: string;
  /** With the subtype `message_changed`. */
  message?: Message;
  previous_message?: Message;
}

interface SlashCommand {
  text?: string;
  user_id: string;
  channel_id: string;
  trigger_id: string;
}

interface Interaction {
  user: { id: string };
  channel?: { id: string };
  message?: Message;
  actions?: { value?: string }[];
}

export function createListen(settings: SlackSettings, api: SlackApi, log: Logger): Channel["listen"] {
  const { call } = api;
  const senderOf = lookUpSenders(call);
  const startedAt = Date.now();

  async function run(listener: Listener, stop: AbortController): Promise<void> {
    const { user_id: me } = await call<{ user_id: string }>("auth.test");
    const context: ReadContext = { settings, call, me, senderOf, threads: openThreads(listener) };
    const feed = openFeed(listener, historySource(context, startedAt), stop, log);

    async function envelope({ type, body, ack }: Envelope): Promise<void> {
      if (type === "slash_commands") return ack({ text: await passOnCommand(body as SlashCommand, listener, context) });
      if (type === "events_api") await passOnEvent((body as { event?: MessageEvent }).event, feed, context);
      await ack();
      if (type === "interactive") await passOnPress(body as Interaction, listener);
    }

    await openSocket(api, settings.proxy, { alive: () => listener.alive(), envelope }, stop, log);
    await feed.catchUp();
  }

  /** The slash command works in every chat of the workspace, but the bot can answer only in its own. */
  async function chatToAnswerIn({ channel_id: channel, user_id: user }: SlashCommand): Promise<string> {
    type Info = { channel: { is_member?: boolean } };
    const info = isDirect(channel)
      ? undefined
      : await call<Info>("conversations.info", { channel }).catch(ignoreRefusal);
    return info?.channel.is_member ? channel : api.directChat(user);
  }

  /** `/nanobot new` is `/new`. Returns the words that acknowledge it, which only its sender sees. */
  async function passOnCommand(command: SlashCommand, listener: Listener, context: ReadContext): Promise<string> {
    const { channel_id: typedIn, user_id: user } = command;
    const chat = await chatToAnswerIn(command).catch((error: unknown) => ({ problem: describeError(error) }));
    if (typeof chat !== "string") return escapeMarkup(`I could not take that command. ${chat.problem}`);
    if (!isAllowedChat(settings, chat)) return "I don't answer here.";
    const text = `/${(await plainText(context, command.text)).replace(/^[/!]/, "") || "help"}`;
    const sender = await senderOf(user);
    listener.receive({
      id: command.trigger_id,
      address: addressOf(chat),
      sender,
      text,
      addressed: true,
      attachments: [],
    });
    // What follows the name may be a secret.
    const [name = ""] = text.split(/\s/);
    return escapeMarkup(chat === typedIn ? name : `${name}: I will answer in our direct chat.`);
  }

  async function passOnPress({ user, channel, message, actions }: Interaction, listener: Listener): Promise<void> {
    const data = actions?.[0]?.value;
    if (data === undefined || !channel) return;
    const text = escapeMarkup(listener.press(await senderOf(user.id), data));
    await call("chat.postEphemeral", { channel: channel.id, user: user.id, thread_ts: message?.thread_ts, text }).catch(
      (error: unknown) => log.warn({ cause: describeError(error) }, "A press of a button on Slack went unconfirmed"),
    );
  }

  return (listener, signal) => runSession(signal, (stop) => run(listener, stop));
}

/** A mention arrives both as `message` and as `app_mention`, and the feed passes on the first of them. */
async function passOnEvent(event: MessageEvent | undefined, feed: Feed, context: ReadContext): Promise<void> {
  if (!event || !["message", "app_mention"].includes(event.type)) return;
  const { channel: chat, message = event, previous_message: previous } = event;
  if (!isFromPerson(message) || !isAllowedChat(context.settings, chat)) return;
  if (event.subtype !== "message_changed") return feed.live(chat, itemOf(context, chat, message));
  // A link's preview, or a reply in its thread, also changes a message.
  if (message.edited && message.text !== previous?.text) await feed.live(chat, editOf(context, chat, message));
}

function itemOf(context: ReadContext, chat: string, message: Message): FeedItem {
  return { key: `${chat}:${message.ts}`, at: timeOf(message.ts), read: () => readMessage(context, chat, message) };
}

function editOf(context: ReadContext, chat: string, message: Message): FeedItem {
  const key = `${chat}:${message.ts}:${message.edited?.ts}`;
  async function read(): ReturnType<FeedItem["read"]> {
    const { input, thread } = (await readMessage(context, chat, message)) ?? {};
    return input && { input: { ...input, id: key, edits: input.id, partial: false }, thread };
  }
  return { key, at: timeOf(message.edited?.ts), read };
}

function historySource(context: ReadContext, startedAt: number): FeedSource {
  const { call, me, settings, threads } = context;
  const callerFor =
    (tryRequest: TryRequest) =>
    <T>(...request: Parameters<Call>): Promise<T | undefined> =>
      tryRequest(() => call<T>(...request));

  return {
    startedAt,
    threads,
    async chats(tryRequest) {
      const params = { types: "im,mpim,private_channel,public_channel", exclude_archived: true };
      const chats = await listAll<{ id: string }>(callerFor(tryRequest), ["users.conversations", "channels"], params);
      return chats.map(({ id }) => id).toSorted((a, b) => Number(isDirect(b)) - Number(isDirect(a)));
    },

    async missed(chat, seen, tryRequest, isFirstStart) {
      if (!isAllowedChat(settings, chat)) return [];
      const messages = await fetchHistory(callerFor(tryRequest), chat, seen);
      let since = seen;
      if (isFirstStart && isDirect(chat)) {
        // Another program may have run this bot before, and what it answered is not answered again.
        const answer = messages.find(({ user, ts }) => user === me && timeOf(ts) < startedAt);
        since = Math.max(seen - FIRST_START_MS, timeOf(answer?.ts));
      }

      // A history has no replies, but says which of its messages have new ones. Older threads are asked for one by one.
      const grown = messages.filter(({ latest_reply: latest }) => timeOf(latest) > seen).map(({ ts }) => ts);
      const older = threads.latestIn(chat).filter((thread) => timeOf(thread) < timeOf(messages.at(-1)?.ts));
      for (const thread of [...grown, ...older]) {
        messages.push(...(await fetchThread(callerFor(tryRequest), chat, thread, seen)));
      }

      return messages.filter(isFromPerson).flatMap((message) => {
        if (timeOf(message.ts) > since) return itemOf(context, chat, message);
        return timeOf(message.edited?.ts) > seen ? editOf(context, chat, message) : [];
      });
    },
  };
}
