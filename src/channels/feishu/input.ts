// Turns a Feishu message into an `Input`.
import { startsWithCommand } from "../../domain/chat-commands.ts";
import type { ReadMessage } from "../feed.ts";
import type { Threads } from "../threads.ts";
import type { Call, FeishuSettings } from "./api.ts";
import { contentOf, type Message } from "./content.ts";

/** Without these, a card comes back as a notice to update the app, and a sender has no name. */
export const IN_FULL = { card_msg_content_type: "user_card_content", with_sender_name: "true" };

export interface ReadContext {
  settings: FeishuSettings;
  call: Call;
  /** The bot's open id and its app's id. Each stands for it in some places. */
  botIds: string[];
  /** People's names, by their ids. Events carry none. */
  names: Map<string, string>;
  threads: Threads;
}

export function isFromPerson({ sender, deleted, msg_type: type }: Message): boolean {
  return sender.sender_type === "user" && !deleted && type !== "system";
}

/** A message, followed by those that it forwards. Empty if it cannot be fetched. */
async function fetchMessage({ call }: ReadContext, id: string): Promise<Message[]> {
  const route = `im/v1/messages/${id}?${new URLSearchParams(IN_FULL).toString()}`;
  const found = await call<{ items?: Message[] }>("GET", route).catch(() => undefined);
  return found?.items?.filter(({ deleted }) => !deleted) ?? [];
}

async function nameOfSender(context: ReadContext, { sender, message_id: id }: Message): Promise<string> {
  const name =
    sender.sender_name ?? context.names.get(sender.id) ?? (await fetchMessage(context, id))[0]?.sender.sender_name;
  if (name) context.names.set(sender.id, name);
  return name ?? sender.id;
}

/** The messages of a forwarded bundle, a line for each. Feishu does not let a bot download their files. */
function transcriptOf(messages: Message[]): string {
  const lines = messages
    .filter(({ upper_message_id: bundle, msg_type: type }) => bundle && type !== "merge_forward")
    .map((each) => `${each.sender.sender_name ?? "someone"}: ${contentOf(each, []).text || `[${each.msg_type}]`}`);
  return lines.join("\n") || "[Forwarded messages, which could not be read]";
}

/** For a message that `isFromPerson`. Nothing if it has neither words nor files. */
export async function readMessage(
  context: ReadContext,
  message: Message,
  group: boolean,
): Promise<ReadMessage | undefined> {
  const { botIds, threads, settings } = context;
  const { message_id: id, chat_id: chat, thread_id: topic, parent_id: parentId, mentions = [] } = message;
  const isForward = message.msg_type === "merge_forward";
  const { text, attachments } = contentOf(message, botIds);
  const isMentioned = mentions.some((mention) => botIds.includes(mention.id));
  if (!text && attachments.length === 0 && !isMentioned) return undefined;

  // Every message of a topic names the first as its parent, which is quoted only once.
  const at = Number(message.create_time);
  const known = topic ? threads.find(chat, topic) : undefined;
  const replied = parentId && !known ? await fetchMessage(context, parentId) : [];
  const [parent] = replied;
  const isToBot = parent !== undefined && botIds.includes(parent.sender.id);
  const quote = parent && contentOf(parent, botIds);
  if (quote && !isToBot) attachments.push(...quote.attachments);
  const quotedText = parent?.msg_type === "merge_forward" ? transcriptOf(replied) : quote?.text;

  const addressed =
    !group ||
    isMentioned ||
    startsWithCommand(text) ||
    // In the bot's topic, people can still speak to each other by name.
    ((isToBot || Boolean(known?.isOwn)) && mentions.length === 0);

  const input = {
    id,
    address: {
      channel: "feishu",
      // A direct chat goes by its person, so that it is one conversation with the jobs and imports that name them.
      chat: group ? chat : message.sender.id,
      // A reply gets into a topic by naming its first message.
      thread: topic && (message.root_id || id),
      group,
    },
    sender: { id: message.sender.id, name: await nameOfSender(context, message) },
    text: isForward ? transcriptOf(await fetchMessage(context, id)) : text,
    addressed,
    quoted:
      parent && quotedText
        ? { from: parent.sender.sender_name ?? (isToBot ? "you" : "someone"), text: quotedText }
        : undefined,
    forwardedFrom: isForward ? "another chat" : undefined,
    attachments,
    // Several pictures arrive as a message each.
    partial: message.msg_type === "image",
  };
  const updatesThread = topic && (addressed || settings.groupPolicy === "open") && at > (known?.at ?? 0);
  return {
    input,
    thread: updatesThread ? { chat, id: topic, at, isOwn: known?.isOwn ?? (!parentId || isToBot) } : undefined,
  };
}
