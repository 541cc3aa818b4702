// Discord replays nothing to a new session, so what was written while the bot was away is fetched chat by chat.
import { type APIChannel, type APIDMChannel, type APIMessage, Routes, SnowflakeUtil } from "discord.js";
import { ChannelError, cursorsUnder, FORWARD_GAP_MS, type Input, type Listener } from "../../domain/channel.ts";
import { DAY_MS, HOUR_MS } from "../../lib/durations.ts";
import { ExplainedRefusal } from "../faults.ts";
import { retryUnlessExplained } from "../retry.ts";
import type { Call } from "./rest.ts";

const PAGE = 100;
/** A chat's cursor is the id of the last message that was stored from it. Only chats that spoke to the bot have one. */
const CHAT_CURSOR = "after:";
/** An id up to which every message and edit has been dealt with, in all chats. */
const SEEN_CURSOR = "seen";
/** How far before a chat's cursor to look for messages that were edited while the bot was away. */
const EDITS_MS = HOUR_MS;
/** Live events can come a little out of order. */
const OUT_OF_ORDER_MS = 60_000;
/** How old a direct message may be and still get an answer at the very first start. */
const FIRST_START_MS = DAY_MS;

export type Message = APIMessage & { guild_id?: string };

export interface FeedSource {
  call: Call;
  /** When the bot's process started. */
  startedAt: number;
  /** The message as an input, if it is one. A fetched message comes with its channel. */
  read(message: Message, channel?: APIChannel): Input | undefined;
  /** Whether the bot answers it. */
  isForBot(input: Input): boolean;
  /** The servers' channels and open threads that the bot answers in, each with the id of its latest message. */
  serverChats(): { chat: string; latest: string }[];
}

export interface MessageFeed {
  created(message: Message): void;
  updated(message: Message): void;
  /** A new session gets nothing from before its start, so from here on live messages wait for `catchUp`. */
  hold(): void;
  /** Fetches what each chat has missed, and then passes on its live messages. */
  catchUp(): Promise<void>;
}

interface LiveEvent {
  message: Message;
  isUpdate: boolean;
}

// An id begins with its time, so ids and times can be compared.
const byId = (a: string, b: string): number => Number(BigInt(a) - BigInt(b));
const later = (a: string, b: string): string => (byId(a, b) > 0 ? a : b);
const timeOf = (id: string): number => SnowflakeUtil.timestampFrom(id);
const idAt = (time: number): string => String(BigInt(Math.max(0, time - Number(SnowflakeUtil.epoch))) << 22n);

/** Hands each chat's messages to the listener in the order in which they were written. */
export function openFeed(listener: Listener, source: FeedSource, signal: AbortSignal): MessageFeed {
  const stored = listener.cursors();
  const cursors = new Map(cursorsUnder(stored, CHAT_CURSOR));
  /** The value of `SEEN_CURSOR` as it is stored, and the value that it should get next. */
  let seen = stored[SEEN_CURSOR];
  let newest = seen ?? "0";
  /** Live events that wait for their chat to be caught up. The key is the chat, or `@<user id>` until that is known. */
  const held = new Map<string, LiveEvent[]>();
  /** Until the servers are known, any of their channels may turn out to be behind. */
  let awaitingServers = false;
  let unaddressedForward: Input | undefined;

  function setCursor(chat: string, id: string): void {
    listener.saveCursor(CHAT_CURSOR + chat, id);
    if (id) cursors.set(chat, id);
    else cursors.delete(chat);
  }

  function saveProgress(): void {
    if (awaitingServers || held.size > 0 || newest === seen) return;
    listener.saveCursor(SEEN_CURSOR, newest);
    seen = newest;
  }

  /** A forward comes before its comment, and in a server only the comment can mention the bot. */
  function forwardBefore(comment: Input): Input | undefined {
    const forward = unaddressedForward;
    const belongs =
      forward?.address.chat === comment.address.chat &&
      forward.sender.id === comment.sender.id &&
      timeOf(comment.id) - timeOf(forward.id) < FORWARD_GAP_MS;
    return belongs && comment.addressed ? { ...forward, addressed: true } : undefined;
  }

  function deliver(message: Message, channel?: APIChannel): void {
    signal.throwIfAborted();
    const { id, channel_id: chat } = message;
    const input = source.read(message, channel);
    if (input) {
      // The cursor is set just before the chat's first message, so that it is fetched again if storing it fails.
      if (!cursors.has(chat) && source.isForBot(input)) setCursor(chat, String(BigInt(id) - 1n));
      const forward = forwardBefore(input);
      if (forward) listener.receive(forward);
      listener.receive(input);
      if (input.forwardedFrom && !source.isForBot(input)) unaddressedForward = input;
      if (byId(id, cursors.get(chat) ?? id) > 0) setCursor(chat, id);
    }
    newest = later(newest, id);
    // Messages that are not for the bot are recorded once a minute: that saves writes, and leaves little to fetch again.
    if ((input && cursors.has(chat)) || timeOf(newest) - timeOf(seen ?? "0") > OUT_OF_ORDER_MS) saveProgress();
  }

  /** A pin or a link's preview also updates a message, and then the time of its last edit is old or missing. */
  function deliverEdit(message: Message, editedAfter: number, channel?: APIChannel): void {
    const editedAt = Date.parse(message.edited_timestamp ?? "");
    const input = editedAt > editedAfter ? source.read(message, channel) : undefined;
    if (!input) return;
    signal.throwIfAborted();
    listener.receive({ ...input, id: `${input.id}:${editedAt}`, edits: input.id, partial: false });
    newest = later(newest, idAt(editedAt));
    saveProgress();
  }

  function handle({ message, isUpdate }: LiveEvent): void {
    if (isUpdate) deliverEdit(message, timeOf(seen ?? "0") - OUT_OF_ORDER_MS);
    else deliver(message);
  }

  function onLiveEvent(event: LiveEvent): void {
    const { channel_id: chat, guild_id: server, author } = event.message;
    if (server && awaitingServers && !held.has(chat)) held.set(chat, []);
    const waiting = held.get(chat) ?? (server ? undefined : held.get(`@${author.id}`));
    if (waiting) waiting.push(event);
    else handle(event);
  }

  /** A failure here ends the connection, and Discord rations logins. So each request gets a few attempts. */
  function request<T>(...call: Parameters<Call>): Promise<T> {
    return retryUnlessExplained(() => source.call<T>(...call), signal);
  }

  /** Oldest first. Without `after`, the chat's latest messages. */
  async function fetchPage(chat: string, after?: string): Promise<Message[]> {
    signal.throwIfAborted();
    const query = new URLSearchParams({ ...(after && { after }), limit: String(PAGE) });
    const page = await request<Message[] | undefined>("get", Routes.channelMessages(chat), { query });
    return Array.isArray(page) ? page.toSorted((a, b) => byId(a.id, b.id)) : [];
  }

  /** Delivers what follows `start`, and recent edits of what came before. Returns the id of the last message read. */
  async function fetchMissed(chat: string, start: string): Promise<string> {
    let channel: APIChannel | undefined;
    let after = cursors.has(chat) ? idAt(timeOf(start) - EDITS_MS) : start;
    for (let full = true; full;) {
      const page = await fetchPage(chat, after);
      for (const message of page) {
        after = message.id;
        const isNew = byId(message.id, start) > 0;
        if (!isNew && !message.edited_timestamp) continue;
        channel ??= await request<APIChannel>("get", Routes.channel(chat));
        if (isNew) deliver(message, channel);
        else deliverEdit(message, timeOf(seen ?? start), channel);
      }
      full = page.length === PAGE;
    }
    return later(after, start);
  }

  /** The same for someone whose direct chat has no cursor, because the bot has never had a message from them. */
  async function fetchFirstMessages(user: string): Promise<string> {
    const body = { recipient_id: user };
    const { id: chat, last_message_id: latest } = await request<APIDMChannel>("post", Routes.userChannels(), { body });
    let start = cursors.get(chat) ?? seen ?? idAt(Date.now() - FIRST_START_MS);
    if (!latest || byId(latest, start) <= 0) return start;
    if (!seen) {
      // Another program may have run this bot before, and what it answered is not answered again.
      const answers = (await fetchPage(chat)).filter(({ id, author }) => author.bot && timeOf(id) < source.startedAt);
      start = later(start, answers.at(-1)?.id ?? start);
    }
    return fetchMissed(chat, start);
  }

  async function catchUpChat(key: string): Promise<void> {
    const start = cursors.get(key) ?? seen;
    let last = "0";
    try {
      if (key.startsWith("@")) last = await fetchFirstMessages(key.slice(1));
      else if (start) last = await fetchMissed(key, start);
    } catch (error) {
      // The chat is gone, or closed to the bot.
      if (!(error instanceof ExplainedRefusal)) throw error;
      if (cursors.has(key)) setCursor(key, "");
    }
    for (const event of held.get(key) ?? []) if (event.isUpdate || byId(event.message.id, last) > 0) handle(event);
    held.delete(key);
  }

  return {
    created: (message) => onLiveEvent({ message, isUpdate: false }),
    updated(message) {
      if (message.edited_timestamp) onLiveEvent({ message, isUpdate: true });
    },
    hold() {
      if (held.size) throw new ChannelError("transient", "The connection to Discord was lost while catching up.");
      awaitingServers = true;
      for (const chat of cursors.keys()) held.set(chat, []);
      for (const { id, chat } of listener.people()) if (!chat || !cursors.has(chat)) held.set(`@${id}`, []);
    },
    async catchUp() {
      for (const { chat, latest } of source.serverChats()) {
        if (seen && byId(latest, seen) > 0 && !held.has(chat)) held.set(chat, []);
        newest = later(newest, latest);
      }
      awaitingServers = false;
      const behind = [...held.keys()].toSorted((a, b) => byId(cursors.get(a) ?? "0", cursors.get(b) ?? "0"));
      while (behind.length) {
        // A chat where someone is waiting goes first, and otherwise the one that was used last.
        const urgent = behind.findLastIndex((key) => held.get(key)?.length);
        for (const key of behind.splice(urgent, 1)) await catchUpChat(key);
      }
      if (newest === "0") newest = idAt(source.startedAt - OUT_OF_ORDER_MS);
      saveProgress();
    },
  };
}
