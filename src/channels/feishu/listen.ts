// Receives from Feishu: messages and button presses, and what was missed while the bot was away.
import { cursorsUnder, type Channel, type Listener } from "../../domain/channel.ts";
import type { Logger } from "../../lib/log.ts";
import { type TryRequest, type FeedItem, type FeedSource, openFeed } from "../feed.ts";
import { runSession } from "../session.ts";
import { openThreads } from "../threads.ts";
import { type FeishuApi, type FeishuSettings, listAll } from "./api.ts";
import type { Message } from "./content.ts";
import { IN_FULL, isFromPerson, type ReadContext, readMessage } from "./input.ts";
import { openSocket } from "./socket.ts";

/** Says that a chat is a direct one, which its id and its messages in a listing do not. */
const DIRECT_CURSOR = "direct:";

interface MessageEvent {
  sender: { sender_id?: { open_id?: string }; sender_type: string };
  message: Pick<Message, "message_id" | "chat_id" | "create_time" | "root_id" | "parent_id" | "thread_id"> & {
    chat_type: string;
    message_type: string;
    content: string;
    mentions?: { key: string; id: { open_id: string }; name: string }[];
  };
}

interface CardAction {
  operator: { open_id: string };
  action: { value?: { data?: string } };
}

export function createListen(settings: FeishuSettings, api: FeishuApi, log: Logger): Channel["listen"] {
  const names = new Map<string, string>();
  const startedAt = Date.now();

  async function run(listener: Listener, stop: AbortController): Promise<void> {
    const botIds = [(await api.bot()).open_id, settings.appId];
    const context: ReadContext = { settings, call: api.call, botIds, names, threads: openThreads(listener) };
    const directChats = new Set(cursorsUnder(listener.cursors(), DIRECT_CURSOR).map(([chat]) => chat));
    const feed = openFeed(listener, historySource(context, directChats, startedAt), stop, log);

    async function onMessage(event: MessageEvent): Promise<void> {
      const message = asListed(event);
      const { chat_id: chat } = message;
      const group = event.message.chat_type !== "p2p";
      if (!group && !directChats.has(chat)) {
        directChats.add(chat);
        listener.saveCursor(DIRECT_CURSOR + chat, "yes");
      }
      if (isFromPerson(message)) await feed.live(chat, itemOf(context, message, group));
    }

    async function onPress({ operator: { open_id: id }, action }: CardAction): Promise<object> {
      const content = listener.press({ id, name: names.get(id) ?? id }, action.value?.data ?? "");
      return { toast: { type: "info", content } };
    }

    const events = { "im.message.receive_v1": onMessage, "card.action.trigger": onPress };
    await openSocket(api, settings, { alive: () => listener.alive(), events }, stop);
    await feed.catchUp();
  }

  return (listener, signal) => runSession(signal, (stop) => run(listener, stop));
}

function asListed({ sender, message }: MessageEvent): Message {
  return {
    ...message,
    msg_type: message.message_type,
    sender: { id: sender.sender_id?.open_id ?? "", sender_type: sender.sender_type },
    body: { content: message.content },
    mentions: message.mentions?.map((mention) => ({ ...mention, id: mention.id.open_id })),
  };
}

function itemOf(context: ReadContext, message: Message, group: boolean): FeedItem {
  return { key: message.message_id, at: Number(message.create_time), read: () => readMessage(context, message, group) };
}

function historySource(context: ReadContext, directChats: Set<string>, startedAt: number): FeedSource {
  const callerFor =
    (tryRequest: TryRequest) =>
    <T>(route: string): Promise<T | undefined> =>
      tryRequest(() => context.call<T>("GET", route));

  return {
    startedAt,
    threads: context.threads,
    async chats(tryRequest) {
      const groups = await listAll<{ chat_id: string }>(callerFor(tryRequest), "im/v1/chats", {});
      return [...directChats, ...groups.map(({ chat_id: chat }) => chat)];
    },

    async missed(chat, since, tryRequest) {
      // A person's id is an address to send to, and has no listing.
      if (chat.startsWith("ou_")) return [];
      const isNew = (message?: Message): boolean => Number(message?.create_time) > since;
      const latestIn = (type: "chat" | "thread", id: string): Promise<Message[]> => {
        const query = { container_id_type: type, container_id: id, sort_type: "ByCreateTimeDesc", ...IN_FULL };
        return listAll(callerFor(tryRequest), "im/v1/messages", query, (page) => !isNew(page.at(-1)));
      };
      const messages = (await latestIn("chat", chat)).filter(isNew);
      // A chat's listing may leave out the replies in its topics.
      const topics = new Set([...messages.flatMap(({ thread_id: id }) => id || []), ...context.threads.latestIn(chat)]);
      for (const topic of topics) messages.push(...(await latestIn("thread", topic)).filter(isNew));
      const oldestFirst = messages.filter(isFromPerson).toReversed();
      return oldestFirst.map((message) => itemOf(context, message, !directChats.has(chat)));
    },
  };
}
