// Turns a Telegram message into an `Input`.
import type { Message, MessageEntity, MessageGenerationStopped, MessageOrigin, User } from "grammy/types";
import type { Attachment, Input, Sender } from "../../domain/channel.ts";

/** What models take as one image. */
const MAX_PHOTO_BYTES = 5 * 2 ** 20;
/** Telegram's apps cut a long paste at a line or word shortly before 4,096 characters. */
const SPLIT_PASTE = 3800;

const ANONYMOUS_ADMIN =
  "I cannot tell who you are while you write in the group's name. Turn off “Remain Anonymous” in your admin rights, or write to me directly.";
const AS_CHANNEL =
  "I cannot tell who you are while you write in a channel's name. Choose your own account under “Send message as”, or write to me directly.";

/** Nothing for a service message, or for one from a bot. */
export function toInput(message: Message, me: User): Input | undefined {
  const { chat, from, sender_chat: senderChat } = message;
  // An anonymous admin writes in the group's name, with a stand-in bot as the sender.
  if (!from || (from.is_bot && !senderChat) || message.is_automatic_forward) return undefined;
  const attachments = attachmentsOf(message);
  if (!attachments.length && !textOf(message)) return undefined;

  // In a topic, a message that answers nothing counts as a reply to the topic's creation.
  const replied = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
  const group = chat.type !== "private";
  const { text, mentioned, command } = message.forward_origin ? readForwardedText(message) : readOwnText(message, me);
  return {
    id: `${chat.id}:${message.message_id}`,
    address: {
      channel: "telegram",
      chat: String(chat.id),
      ...(message.is_topic_message && { thread: String(message.message_thread_id) }),
      group,
    },
    sender: senderChat ? { id: String(senderChat.id), name: senderChat.title ?? "Anonymous" } : toSender(from),
    anonymous: senderChat && { advice: senderChat.id === chat.id ? ANONYMOUS_ADMIN : AS_CHANNEL },
    text,
    addressed: command ? command === "ours" : !group || mentioned || replied?.from?.id === me.id,
    quoted: quoteOf(message, replied),
    forwardedFrom: message.forward_origin && nameOf(message.forward_origin),
    attachments: [...attachments, ...(replied && replied.from?.id !== me.id ? attachmentsOf(replied) : [])],
    partial: Boolean(message.media_group_id) || (message.text?.length ?? 0) >= SPLIT_PASTE,
  };
}

/** Nothing for a live location, which Telegram edits at every step. */
export function toEdit(message: Message, updateId: number, me: User): Input | undefined {
  const input = message.edit_date && !message.location ? toInput(message, me) : undefined;
  return input && { ...input, id: `${input.id}:${updateId}`, edits: input.id, partial: false };
}

/** The stop button under a draft. Drafts exist only in direct chats, so the chat is also the person who pressed it. */
export function toStop({ chat, message_thread_id: topic }: MessageGenerationStopped, updateId: number): Input {
  return {
    id: `${chat.id}:stop:${updateId}`,
    address: { channel: "telegram", chat: String(chat.id), ...(topic && { thread: String(topic) }), group: false },
    sender: toSender(chat),
    text: "/stop",
    addressed: true,
    attachments: [],
  };
}

export function toSender({ id, first_name, last_name, username }: Omit<User, "is_bot">): Sender {
  return { id: String(id), name: last_name ? `${first_name} ${last_name}` : first_name, username };
}

interface MessageText {
  text: string;
  mentioned: boolean;
  command?: "ours" | "theirs";
}

/** Someone else wrote it, so its mentions and commands are not the sender's. */
function readForwardedText(message: Message): MessageText {
  return { text: textOf(message), mentioned: false };
}

function readOwnText(message: Message, me: User): MessageText {
  const isMe = (name: string): boolean => name.toLowerCase() === me.username?.toLowerCase();
  let mentioned = false;
  let command: MessageText["command"];
  const text = textOf(message, (entity, words) => {
    if (entity.type === "bot_command" && entity.offset === 0) {
      const [name, bot] = words.split("@");
      command = !bot || isMe(bot) ? "ours" : "theirs";
      return command === "ours" ? name : undefined;
    }
    const ours =
      entity.type === "text_mention" ? entity.user.id === me.id : entity.type === "mention" && isMe(words.slice(1));
    mentioned ||= ours;
    return ours ? "" : undefined;
  });
  return { text, mentioned, command };
}

/** The message in words, with the addresses that its links hide. `replace` may give other words for an entity. */
function textOf(message: Message, replace?: (entity: MessageEntity, words: string) => string | undefined): string {
  const source = message.text || message.caption || richText(message.rich_message);
  let text = "";
  let done = 0;
  for (const entity of message.entities ?? message.caption_entities ?? []) {
    if (entity.offset < done) continue;
    const words = source.slice(entity.offset, entity.offset + entity.length);
    const other = entity.type === "text_link" ? `[${words}](${entity.url})` : replace?.(entity, words);
    if (other === undefined) continue;
    text += source.slice(done, entity.offset) + other;
    done = entity.offset + entity.length;
    if (!other && source[done] === " ") done++;
  }
  return [describeSpecialContent(message), (text + source.slice(done)).trim()].filter(Boolean).join("\n");
}

/** What has no text and no file worth reading. */
function describeSpecialContent({
  sticker,
  location,
  venue,
  contact,
  poll,
  dice,
  checklist,
  story,
}: Message): string | undefined {
  const note = (kind: string, ...facts: unknown[]): string => `[${kind}: ${facts.filter(Boolean).join(", ")}]`;
  if (sticker) return note("Sticker", sticker.emoji ?? "no emoji");
  if (location) return note("Location", venue?.title, venue?.address, `${location.latitude}, ${location.longitude}`);
  if (contact) return note("Contact", `${contact.first_name} ${contact.last_name ?? ""}`.trim(), contact.phone_number);
  if (poll) return note("Poll", poll.question, ...poll.options.map(({ text }) => text));
  if (checklist) return note("Checklist", checklist.title, ...checklist.tasks.map(({ text }) => text));
  if (dice) return note("Dice", dice.emoji, dice.value);
  return story && note("Story", "bots cannot see stories");
}

function attachmentsOf(message: Message): Attachment[] {
  const { photo, voice, audio, document, video, video_note: note, message_id: id } = message;
  const one = (
    kind: Attachment["kind"],
    file: { file_id: string; file_size?: number; file_name?: string },
    name: string,
  ): Attachment[] => [{ kind, name: file.file_name ?? name, size: file.file_size, source: file.file_id }];
  // The sizes come smallest first.
  const picture = photo?.findLast(({ file_size = 0 }) => file_size <= MAX_PHOTO_BYTES) ?? photo?.[0];
  const film = video ?? note;
  if (picture) return one("photo", picture, `photo-${id}.jpg`);
  if (voice) return one("voice", voice, `voice-${id}.ogg`);
  if (audio) return one("file", audio, `audio-${id}.mp3`);
  if (film) return one("file", film, `video-${id}.mp4`);
  return document ? one("file", document, `file-${id}`) : [];
}

function quoteOf({ quote, external_reply: external }: Message, replied?: Message): Input["quoted"] {
  const text = quote?.text ?? (replied && textOf(replied));
  if (!text) return undefined;
  const author = replied?.sender_chat?.title ?? (replied?.from && toSender(replied.from).name);
  return { from: author ?? (external ? nameOf(external.origin) : "someone"), text };
}

function nameOf(origin: MessageOrigin): string {
  if (origin.type === "user") return toSender(origin.sender_user).name;
  if (origin.type === "hidden_user") return origin.sender_user_name;
  return (origin.type === "chat" ? origin.sender_chat : origin.chat).title ?? "a chat";
}

/** The fields that hold the words of a rich message, whatever the kind of block, in reading order. */
const RICH_FIELDS = [
  "label",
  "summary",
  "text",
  "expression",
  "alternative_text",
  "blocks",
  "items",
  "cells",
  "caption",
  "credit",
];
const RICH_LIST_FIELDS = new Set(["blocks", "items", "cells"]);
/** Styles that carry meaning: without its marks, 10² would read as 102, and a crossed-out price as the price. */
const RICH_MARKS = new Map<unknown, [open: string, close: string]>([
  ["superscript", ["^(", ")"]],
  ["subscript", ["_(", ")"]],
  ["strikethrough", ["~~", "~~"]],
]);

/** A rich message has a tree of blocks in place of `text`. Telegram keeps adding kinds, so this reads by field. */
export function richText(node: unknown): string {
  if (typeof node === "string") return node;
  if (Array.isArray(node)) return node.map(richText).join("");
  if (!node || typeof node !== "object") return "";
  const fields = new Map<string, unknown>(Object.entries(node));
  const words = RICH_FIELDS.map((name) => {
    const value = fields.get(name);
    return RICH_LIST_FIELDS.has(name) && Array.isArray(value) ? value.map(lineOf).join("\n") : richText(value);
  });
  const box = fields.get("has_checkbox") ? (fields.get("is_checked") ? "☑ " : "☐ ") : "";
  const [open, close] = RICH_MARKS.get(fields.get("type")) ?? ["", ""];
  const text = box + open + words.filter(Boolean).join(" ") + close;
  const url = richText(fields.get("url"));
  return url && url !== text ? `[${text}](${url})` : text;
}

function lineOf(blockOrRow: unknown): string {
  return Array.isArray(blockOrRow) ? blockOrRow.map(richText).join(" | ") : richText(blockOrRow);
}
