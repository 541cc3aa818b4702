// Receives from Slack: messages, edits, the slash command and button presses, and what was missed while the bot was away.
import type { Channel, Listener } from "../../domain/channel.ts";
import { DAY_MS } from "../../lib/durations.ts";
import { describeError } from "../../lib/errors.ts";
import type { Logger } from "../../lib/log.ts";
import { escapeMarkup } from "../../lib/text/escape.ts";
import { unlessRefused } from "../faults.ts";
import { type Ask, type Feed, type FeedItem, type FeedSource, openFeed } from "../feed.ts";
import { runSession } from "../session.ts";
import { openThreads } from "../threads.ts";
import {
  type Call,
  historyOf,
  listAll,
  type Message,
  type SlackApi,
  type SlackSettings,
  threadOf,
  timeOf,
} from "./api.ts";
import {
  addressOf,
  isAllowedChat,
  isDirect,
  isFromPerson,
  lookUpSenders,
  plainText,
  type Reading,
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
    const reading: Reading = { settings, call, me, senderOf, threads: openThreads(listener) };
    const feed = openFeed(listener, historySource(reading, startedAt), stop, log);

    async function envelope({ type, body, ack }: Envelope): Promise<void> {
      if (type === "slash_commands") return ack({ text: await passOnCommand(body as SlashCommand, listener, reading) });
      if (type === "events_api") await passOnEvent((body as { event?: MessageEvent }).event, feed, reading);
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
      : await call<Info>("conversations.info", { channel }).catch(unlessRefused);
    return info?.channel.is_member ? channel : api.directChat(user);
  }

  /** `/nanobot new` is `/new`. Returns the words that acknowledge it, which only its sender sees. */
  async function passOnCommand(command: SlashCommand, listener: Listener, reading: Reading): Promise<string> {
    const { channel_id: typedIn, user_id: user } = command;
    const chat = await chatToAnswerIn(command).catch((error: unknown) => ({ problem: describeError(error) }));
    if (typeof chat !== "string") return escapeMarkup(`I could not take that command. ${chat.problem}`);
    if (!isAllowedChat(settings, chat)) return "I don't answer here.";
    const text = `/${(await plainText(reading, command.text)).replace(/^[/!]/, "") || "help"}`;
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
async function passOnEvent(event: MessageEvent | undefined, feed: Feed, reading: Reading): Promise<void> {
  if (!event || !["message", "app_mention"].includes(event.type)) return;
  const { channel: chat, message = event, previous_message: previous } = event;
  if (!isFromPerson(message) || !isAllowedChat(reading.settings, chat)) return;
  if (event.subtype !== "message_changed") return feed.live(chat, itemOf(reading, chat, message));
  // A link's preview, or a reply in its thread, also changes a message.
  if (message.edited && message.text !== previous?.text) await feed.live(chat, editOf(reading, chat, message));
}

function itemOf(reading: Reading, chat: string, message: Message): FeedItem {
  return { key: `${chat}:${message.ts}`, at: timeOf(message.ts), read: () => readMessage(reading, chat, message) };
}

function editOf(reading: Reading, chat: string, message: Message): FeedItem {
  const key = `${chat}:${message.ts}:${message.edited?.ts}`;
  async function read(): ReturnType<FeedItem["read"]> {
    const { input, thread } = (await readMessage(reading, chat, message)) ?? {};
    return input && { input: { ...input, id: key, edits: input.id, partial: false }, thread };
  }
  return { key, at: timeOf(message.edited?.ts), read };
}

function historySource(reading: Reading, startedAt: number): FeedSource {
  const { call, me, settings, threads } = reading;
  const through =
    (ask: Ask) =>
    <T>(...request: Parameters<Call>): Promise<T | undefined> =>
      ask(() => call<T>(...request));

  return {
    startedAt,
    threads,
    async chats(ask) {
      const params = { types: "im,mpim,private_channel,public_channel", exclude_archived: true };
      const chats = await listAll<{ id: string }>(through(ask), ["users.conversations", "channels"], params);
      return chats.map(({ id }) => id).toSorted((a, b) => Number(isDirect(b)) - Number(isDirect(a)));
    },

    async missed(chat, seen, ask, isFirstStart) {
      if (!isAllowedChat(settings, chat)) return [];
      const messages = await historyOf(through(ask), chat, seen);
      let since = seen;
      if (isFirstStart && isDirect(chat)) {
        // Another program may have run this bot before, and what it answered is not answered again.
        const answer = messages.find(({ user, ts }) => user === me && timeOf(ts) < startedAt);
        since = Math.max(seen - FIRST_START_MS, timeOf(answer?.ts));
      }

      // A history has no replies, but says which of its messages have new ones. Older threads are asked for one by one.
      const grown = messages.filter(({ latest_reply: latest }) => timeOf(latest) > seen).map(({ ts }) => ts);
      const older = threads.latestIn(chat).filter((thread) => timeOf(thread) < timeOf(messages.at(-1)?.ts));
      for (const thread of [...grown, ...older]) messages.push(...(await threadOf(through(ask), chat, thread, seen)));

      return messages.filter(isFromPerson).flatMap((message) => {
        if (timeOf(message.ts) > since) return itemOf(reading, chat, message);
        return timeOf(message.edited?.ts) > seen ? editOf(reading, chat, message) : [];
      });
    },
  };
}
