// The messages of a Feishu tenant, and a chat as the person in it sees and uses it.
import { decodeHTML } from "entities";
import { marked } from "marked";
import { png } from "./images.ts";
import type { Upload } from "./server.ts";
import { matches, until } from "./until.ts";

export interface User {
  id: string;
  name: string;
}

export const APP_ID = "cli_a1b2c3d4e5f60718";
export const BOT: User = { id: "ou_b0700000000000000000000000000001", name: "nanobot" };
export const ALICE: User = { id: "ou_a11ce000000000000000000000000001", name: "Alice" };
export const BOB: User = { id: "ou_b0b00000000000000000000000000002", name: "Bob" };

export interface Card {
  json: unknown;
  sequence: number;
  /** Only a card that CardKit made can stream, and it can be sent once. */
  id?: string;
  isSent?: boolean;
}

export interface Room {
  id: string;
  /** Whose direct chat it is. */
  person?: User;
  /** Every message there starts a topic. */
  hasTopics?: boolean;
  messages: Shown[];
}

/** A card as HTML. Its Markdown is CommonMark. */
const htmlOf = ({ json }: Card): string =>
  json.body.elements
    .map(({ tag, content, text }) => {
      if (tag === "markdown") return marked.parse(content, { async: false });
      return tag === "div" ? text.content.replaceAll("&", "&amp;").replaceAll("<", "&lt;") : "";
    })
    .join("");

export class Shown {
  id = "";
  at = 0;
  room!: Room;
  user = BOT;
  type = "text";
  content: unknown;
  card?: Card;
  parent?: Shown;
  topic?: string;
  mentions: User[] = [];
  files: Upload[] = [];
  /** The messages that it forwards. */
  bundle: Shown[] = [];
  reactions = new Map<string, string>();
  edits = 0;
  #rendered?: { json: unknown; html: string; text: string };

  #render() {
    if (this.#rendered?.json !== this.card!.json) {
      const html = htmlOf(this.card!);
      const text = decodeHTML(html.replace(/<[^>]*>/g, ""))
        .replaceAll("\u00a0", " ")
        .trim();
      this.#rendered = { json: this.card!.json, html, text };
    }
    return this.#rendered!;
  }

  get html(): string {
    return this.card ? this.#render().html : "";
  }

  /** As a reader sees it. */
  get text(): string {
    return this.card ? this.#render().text : (this.content.text ?? "");
  }

  get root(): Shown | undefined {
    return this.parent && (this.parent.root ?? this.parent);
  }
}

/** Sends an event over the socket, or keeps it for a retry. It gives what the bot's handler returned. */
export type Push = (type: string, event: object) => Promise<unknown>;

export function createWorld(push: Push, hearsAll: () => boolean) {
  const rooms = new Map<string, Room>();
  const messages = new Map<string, Shown>();
  const files = new Map<string, Upload>();
  let [count, clock] = [0, 0];
  const newId = (prefix: string) => `${prefix}_${String(++count).padStart(12, "0")}`;

  function room(id: string, fields: Partial<Room> = {}): Room {
    if (!rooms.has(id)) rooms.set(id, { id, messages: [], ...fields });
    return rooms.get(id)!;
  }

  /** The fields that events and listings share. */
  const placeOf = (shown: Shown) => ({
    message_id: shown.id,
    chat_id: shown.room.id,
    create_time: String(shown.at),
    root_id: shown.root?.id,
    parent_id: shown.parent?.id,
    thread_id: shown.topic,
  });
  const mentionsOf = ({ mentions }: Shown, idOf: (user: User) => unknown) =>
    mentions.map((user, index) => ({ key: `@_user_${index + 1}`, id: idOf(user), name: user.name }));

  function announce(shown: Shown) {
    const message = {
      ...placeOf(shown),
      chat_type: shown.room.person ? "p2p" : "group",
      message_type: shown.type,
      content: JSON.stringify(shown.content),
      mentions: mentionsOf(shown, ({ id }) => ({ open_id: id })),
    };
    void push("im.message.receive_v1", {
      sender: { sender_id: { open_id: shown.user.id }, sender_type: "user" },
      message,
    });
  }

  function post(where: Room, fields: Partial<Shown>, inTopic = false): Shown {
    const shown = Object.assign(
      new Shown(),
      { id: newId("om"), at: (clock = Math.max(clock + 1, Date.now() + 1)), room: where },
      fields,
    );
    if (shown.parent && (inTopic || shown.parent.topic)) {
      shown.parent = shown.root!;
      shown.topic = shown.parent.topic ??= newId("omt");
    } else if (where.hasTopics) shown.topic = newId("omt");
    where.messages.push(shown);
    messages.set(shown.id, shown);
    if (shown.user !== BOT && (where.person || shown.mentions.includes(BOT) || hearsAll())) announce(shown);
    return shown;
  }

  function toApi(shown: Shown, query: Record<string, string>) {
    const card =
      query.card_msg_content_type === "user_card_content" ? shown.card?.json : { title: "请升级至最新版本客户端" };
    const sender = shown.user === BOT ? { id: APP_ID, sender_type: "app" } : { id: shown.user.id, sender_type: "user" };
    return {
      ...placeOf(shown),
      msg_type: shown.type,
      sender: { ...sender, ...(query.with_sender_name === "true" && { sender_name: shown.user.name }) },
      body: { content: JSON.stringify(shown.card ? card : shown.content) },
      mentions: mentionsOf(shown, ({ id }) => id),
    };
  }

  function keep(prefix: string, file: Upload): string {
    const key = newId(prefix);
    files.set(key, file);
    return key;
  }

  const direct = (user: User) => room(user.id.replace("ou_", "oc_"), { person: user });
  return { rooms, messages, files, push, newId, room, direct, post, announce, toApi, keep };
}

export type World = ReturnType<typeof createWorld>;

export class FeishuChat {
  readonly id: string;
  readonly user: User;
  #world: World;
  #room: Room;
  #root: Shown | undefined;

  constructor(world: World, room: Room, user: User, root?: Shown) {
    [this.id, this.user, this.#world, this.#room, this.#root] = [room.id, user, world, room, root];
  }

  /** The same chat, used by someone else. */
  as(user: User): FeishuChat {
    return new FeishuChat(this.#world, this.#room, user, this.#root);
  }

  /** The topic under a message. */
  topic(root: Shown): FeishuChat {
    return new FeishuChat(this.#world, this.#room, this.user, root);
  }

  /** The bot's messages in the topic, or outside all topics. */
  get messages(): Shown[] {
    return this.#room.messages.filter(
      ({ user, topic, root }) => user === BOT && (topic ? root : undefined) === this.#root,
    );
  }

  get texts(): string[] {
    return this.messages.map(({ text }) => text);
  }

  sees(pattern: string | RegExp): Promise<Shown> {
    const find = () => this.messages.find(({ text }) => matches(text, pattern));
    find.toString = () => `${String(pattern)} in Feishu's ${this.id}`;
    return until(find);
  }

  /** A message of any type. */
  post(type: string, content: object, fields: Partial<Shown> = {}): Shown {
    return this.#world.post(
      this.#room,
      { user: this.user, type, content, parent: this.#root, ...fields },
      Boolean(this.#root),
    );
  }

  /** `@nanobot`, `@Alice` and `@Bob` are mentions. */
  send(written: string, { replyTo }: { replyTo?: Shown } = {}): Shown {
    const mentions = [BOT, ALICE, BOB].filter(({ name }) => written.includes(`@${name}`));
    const text = mentions.reduce(
      (result, { name }, index) => result.replaceAll(`@${name}`, `@_user_${index + 1}`),
      written,
    );
    return this.post("text", { text }, { mentions, ...(replyTo && { parent: replyTo }) });
  }

  /** With a caption, a picture is part of a post. */
  photo(data = png(), { caption = "" } = {}): Shown {
    const image_key = this.#world.keep("img", { name: "photo", data });
    if (!caption) return this.post("image", { image_key });
    return this.post("post", { title: "", content: [[{ tag: "img", image_key }], [{ tag: "text", text: caption }]] });
  }

  document(name: string, data: Buffer | string): Shown {
    return this.post("file", {
      file_key: this.#world.keep("file", { name, data: Buffer.from(data) }),
      file_name: name,
    });
  }

  voice(data: Buffer): Shown {
    return this.post("audio", { file_key: this.#world.keep("file", { name: "voice", data }), duration: 1000 });
  }

  /** Presses the newest button with this label, and gives the words that pop up. */
  async press(label: string | RegExp): Promise<string> {
    const elements = this.messages.flatMap(({ card }) => card?.json.body.elements ?? []);
    const button = elements.findLast(({ tag, text }) => tag === "button" && matches(text.content, label));
    if (!button) throw new Error(`No button matches ${String(label)}`);
    const event = { operator: { open_id: this.user.id }, action: { tag: "button", value: button.behaviors[0].value } };
    return (await this.#world.push("card.action.trigger", event)).toast.content;
  }
}
