// A Telegram chat as the person in it sees and uses it.
import { png } from "./images.ts";
import type { Upload } from "./server.ts";
import type { Entity } from "./telegram-html.ts";
import { matches, until } from "./until.ts";

export interface User {
  id: number;
  first_name: string;
  username?: string;
  is_bot?: boolean;
}

export interface Button {
  text: string;
  callback_data?: string;
  url?: string;
}

/** A message in its present state. */
export interface Shown {
  id: number;
  chatId: number;
  topic: number | undefined;
  from: User;
  /** The text or caption after parsing. For a rich message, its source. */
  text: string;
  /** As it was sent, with its markup. */
  raw: string;
  format: "plain" | "html" | "rich";
  entities: Entity[];
  buttons: Button[];
  /** Whether Telegram was left free to fetch a link for a preview. */
  preview: boolean;
  edits: number;
  /** It arrived without a sound. */
  silent?: boolean;
  replyTo?: number;
  file?: Upload & { kind: "photo" | "document" };
}

export interface Room {
  chat: {
    id: number;
    type: "private" | "group" | "supergroup";
    title?: string;
    first_name?: string;
    is_forum?: boolean;
  };
  messages: Map<number, Shown>;
  /** Every draft that the bot showed. One is `live` until the next draft or message. */
  drafts: { id: number; topic: number | undefined; text: string; live: boolean; canStop: boolean }[];
  topics: Set<number>;
  lastId: number;
  typing: number;
  /** Its user has blocked the bot. */
  blocked?: boolean;
  /** The id of the supergroup that this group has become. */
  upgradedTo?: number;
}

export interface Update {
  update_id: number;
  [kind: string]: unknown;
}

export interface SendOptions {
  caption?: string;
  replyTo?: Shown;
  /** The part of `replyTo` that the user selected. */
  quote?: string;
  /** The name of the original sender. */
  forwardedFrom?: string;
  /** The size that Telegram reports for a file, to try a limit without the bytes. */
  size?: number;
  mimeType?: string;
  /** Further fields of the Bot API's Message. */
  extra?: object;
}

export interface Link {
  bot: User;
  push(update: object): Update;
  store(data: Buffer, name: string, size?: number): object;
  nextId(): string;
}

export const BLANK = { format: "plain" as const, entities: [], buttons: [], preview: false, edits: 0 };

export function toApi(room: Room, { id, from, topic, text, raw, format, entities, file }: Shown) {
  const words = file ? { caption: text } : format === "rich" ? { rich_message: { markdown: raw } } : { text };
  return {
    message_id: id,
    date: Math.floor(Date.now() / 1000),
    chat: room.chat,
    from: { is_bot: false, ...from },
    ...(topic && { message_thread_id: topic, is_topic_message: true }),
    ...(text && words),
    ...(entities.length > 0 && { [file ? "caption_entities" : "entities"]: entities }),
  };
}

function detect(text: string): Entity[] {
  return [...text.matchAll(/(?<!\S)\/\w+(?:@\w+)?|(?<!\w)@\w+/g)].map(({ 0: word, index }) => ({
    type: word.startsWith("/") ? "bot_command" : "mention",
    offset: index,
    length: word.length,
  }));
}

export type Sent = Shown & { update: Update };

export class TelegramChat {
  readonly id: number;
  readonly user: User;
  /** True plays Telegram for Android, where nothing can be sent while a draft shows. */
  android = false;
  #link: Link;
  #room: Room;
  #topic: number | undefined;

  constructor(link: Link, room: Room, user: User, topic?: number) {
    this.id = room.chat.id;
    this.user = user;
    this.#link = link;
    this.#room = room;
    this.#topic = topic;
  }

  /** The same chat, used by someone else. */
  as(user: User): TelegramChat {
    return new TelegramChat(this.#link, this.#room, user, this.#topic);
  }

  /** A topic of this chat. Topic 1 is General, whose messages carry no thread id. */
  topic(id: number): TelegramChat {
    if (this.#room.chat.type !== "private") this.#room.chat.is_forum = true;
    if (id !== 1) this.#room.topics.add(id);
    return new TelegramChat(this.#link, this.#room, this.user, id === 1 ? undefined : id);
  }

  deleteTopic(): void {
    this.#room.topics.delete(this.#topic!);
  }

  /** Blocks the bot, and returns the function that unblocks it. */
  block(): () => void {
    this.#room.blocked = true;
    return () => void (this.#room.blocked = false);
  }

  /** The bot's messages, after edits and deletes. */
  get messages(): Shown[] {
    return [...this.#room.messages.values()].filter((m) => m.from === this.#link.bot && m.topic === this.#topic);
  }

  get texts(): string[] {
    return this.messages.map(({ text }) => text);
  }

  get drafts(): string[] {
    return this.#room.drafts.filter(({ topic }) => topic === this.#topic).map(({ text }) => text);
  }

  /** The draft that is on screen. */
  get draft(): string | undefined {
    return this.#room.drafts.findLast(({ topic, live }) => live && topic === this.#topic)?.text;
  }

  /** How often the bot has signalled that it is typing. */
  get typing(): number {
    return this.#room.typing;
  }

  /** Waits for a message from the bot that holds this text. */
  sees(pattern: string | RegExp): Promise<Shown> {
    const find = () => this.messages.find(({ text }) => matches(text, pattern));
    find.toString = () => `${String(pattern)} in Telegram chat ${this.id}`;
    return until(find);
  }

  send(text: string, options: SendOptions = {}): Sent {
    return this.#post(text, options);
  }

  photo(data = png(), options: SendOptions = {}): Sent {
    const photo = [
      { ...this.#link.store(png(1, 1), "photos/thumbnail.jpg"), width: 90, height: 90 },
      { ...this.#link.store(data, "photos/photo.jpg", options.size), width: 800, height: 800 },
    ];
    return this.#post(options.caption ?? "", options, { photo });
  }

  /** One update a photo, with the caption on the first. */
  album(photos: Buffer[], { caption, ...options }: SendOptions = {}): Sent[] {
    const extra = { media_group_id: this.#link.nextId() };
    return photos.map((data, index) => this.photo(data, { ...options, extra, caption: index ? undefined : caption }));
  }

  document(name: string, data: Buffer | string, options: SendOptions = {}): Sent {
    const file = this.#link.store(Buffer.from(data), "documents/file", options.size);
    const document = { ...file, file_name: name, mime_type: options.mimeType };
    return this.#post(options.caption ?? "", options, { document });
  }

  voice(data: Buffer = Buffer.from("OggS voice"), options: SendOptions = {}): Sent {
    const voice = { ...this.#link.store(data, "voice/voice.oga", options.size), duration: 2, mime_type: "audio/ogg" };
    return this.#post(options.caption ?? "", options, { voice });
  }

  /** Gives a sent message another text. The same text plays an edit that the bot cannot see, such as a reaction. */
  edit({ update }: Sent, text: string): Update {
    const edit_date = Math.floor(Date.now() / 1000);
    return this.#link.push({
      edited_message: { ...(update.message as object), text, entities: detect(text), edit_date },
    });
  }

  /** Writes as an admin who remains anonymous. */
  sendAnonymously(text: string): Sent {
    const from = { id: 1_087_968_824, is_bot: true, first_name: "Group", username: "GroupAnonymousBot" };
    return this.send(text, { extra: { from, sender_chat: this.#room.chat } });
  }

  /** Presses the stop button of the draft that is on screen, which takes the draft away. */
  stopDraft(): Update {
    const draft = this.#room.drafts.findLast(({ topic, live }) => live && topic === this.#topic);
    if (!draft?.canStop) throw new Error("No draft with a stop button is on screen");
    draft.live = false;
    const stopped = { chat: this.#room.chat, message_thread_id: this.#topic, draft_id: draft.id };
    return this.#link.push({ stopped_message_generation: stopped });
  }

  /** Presses the newest button with this label. */
  press(label: string | RegExp): Update {
    const wanted = ({ text }: Button) => matches(text, label);
    const message = this.messages.findLast(({ buttons }) => buttons.some(wanted));
    if (!message) throw new Error(`No button matches ${String(label)}`);
    return this.#link.push({
      callback_query: {
        id: this.#link.nextId(),
        from: { is_bot: false, ...this.user },
        message: toApi(this.#room, message),
        chat_instance: String(this.id),
        data: message.buttons.find(wanted)?.callback_data,
      },
    });
  }

  #post(text: string, { replyTo, quote, forwardedFrom, extra }: SendOptions, media?: object): Sent {
    if (this.android && this.draft !== undefined) throw new Error("Send is blocked while a draft shows");
    const room = this.#room;
    const place = { id: ++room.lastId, chatId: this.id, topic: this.#topic, from: this.user };
    const shown: Shown = { ...BLANK, ...place, text, raw: text, entities: detect(text), replyTo: replyTo?.id };
    room.messages.set(shown.id, shown);
    const { entities, text: _, ...base } = toApi(room, shown) as Record<string, unknown>;
    // In a topic, a message that answers nothing is a reply to the topic's creation.
    const root = this.#topic && { ...base, message_id: this.#topic, forum_topic_created: { name: "Topic" } };
    const message = {
      ...base,
      ...(media ? { ...media, caption: text || undefined, caption_entities: entities } : { text, entities }),
      reply_to_message: replyTo ? toApi(room, replyTo) : root,
      // Outside topics a group's replies carry a thread id too, which must not be echoed.
      ...(replyTo && !this.#topic && room.chat.type !== "private" && { message_thread_id: replyTo.id }),
      ...(quote && { quote: { text: quote, position: replyTo?.text.indexOf(quote) ?? 0, is_manual: true } }),
      ...(forwardedFrom && {
        forward_origin: { type: "hidden_user", sender_user_name: forwardedFrom, date: base.date },
      }),
      ...extra,
    };
    return { ...shown, update: this.#link.push({ message }) };
  }
}
