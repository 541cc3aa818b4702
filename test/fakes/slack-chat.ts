// A Slack workspace's messages, and a chat as the person in it sees and uses it.
import { png } from "./images.ts";
import { matches, until } from "./until.ts";

export interface User {
  id: string;
  name: string;
}

export const BOT: User = { id: "U0BOT00001", name: "nanobot" };
export const ALICE: User = { id: "U0ALICE001", name: "alice" };
export const BOB: User = { id: "U0BOB00001", name: "bob" };

export interface File {
  id: string;
  name: string;
  data: Buffer;
  mimetype?: string;
  subtype?: string;
  /** Where it is kept, if not with Slack. */
  url?: string;
}

export interface Block {
  type: string;
  block_id?: string;
  elements: unknown[];
}

export interface Shown {
  ts: string;
  user: User;
  /** As a reader sees it. */
  text: string;
  /** The `text` field, in Slack's markup. */
  markup: string;
  thread?: string;
  blocks?: Block[];
  files: File[];
  reactions: Set<string>;
  /** Further fields of the API's message. */
  extra?: object;
}

export interface Room {
  id: string;
  /** Whose direct chat it is. */
  person?: User;
  hasBot: boolean;
  messages: Shown[];
  /** What the bot showed to one person only. */
  ephemeral: string[];
}

/** Sends an envelope over the socket, or keeps it for a retry. It gives the bot's acknowledgement. */
export type Push = (type: string, payload: object) => Promise<{ text?: string }>;

export function createWorld(push: Push) {
  const rooms = new Map<string, Room>();
  const files = new Map<string, File>();
  const users = new Map([BOT, ALICE, BOB].map((user) => [user.id, user]));
  let clock = 0;

  function nextTs(at = Date.now()) {
    clock = Math.max(clock + 1, at * 1000);
    return (clock / 1e6).toFixed(6);
  }

  function room(id: string, person?: User): Room {
    if (!rooms.has(id)) rooms.set(id, { id, person, hasBot: true, messages: [], ephemeral: [] });
    if (person) users.set(person.id, person);
    return rooms.get(id)!;
  }

  function toApi({ messages }: Room, { ts, user, markup, thread, blocks, files: own, extra }: Shown) {
    const latest = messages.findLast((each) => each.thread === ts);
    return {
      type: "message",
      ts,
      user: user.id,
      text: markup,
      blocks,
      ...(user === BOT && { bot_id: "B0BOT00001" }),
      ...(thread && { thread_ts: thread, parent_user_id: messages.find((each) => each.ts === thread)?.user.id }),
      ...(latest && { thread_ts: ts, latest_reply: latest.ts }),
      ...(own.length > 0 && {
        subtype: "file_share",
        files: own.map(({ id, name, data, mimetype, subtype }) => ({ id, name, mimetype, subtype, size: data.length })),
      }),
      ...extra,
    };
  }

  const announce = (where: Room, event: object) =>
    where.hasBot && void push("events_api", { type: "event_callback", event: { ...event, channel: where.id } });

  /** The bot hears of its own messages too, and of a mention twice. */
  function post(where: Room, user: User, fields: Partial<Shown>): Shown {
    const shown = { ts: nextTs(), user, text: "", markup: "", files: [], reactions: new Set<string>(), ...fields };
    where.messages.push(shown);
    for (const file of shown.files) files.set(file.id, file);
    announce(where, toApi(where, shown));
    if (!where.person && shown.markup.includes(`<@${BOT.id}>`)) {
      announce(where, { ...toApi(where, shown), type: "app_mention" });
    }
    return shown;
  }

  const direct = (user: User) => room(`D${user.id.slice(1)}`, user);
  return { rooms, files, users, push, nextTs, room, direct, toApi, announce, post };
}

export type World = ReturnType<typeof createWorld>;

interface SendOptions {
  /** A reply goes into that message's thread. */
  replyTo?: Shown;
  files?: Omit<File, "id">[];
  extra?: object;
}

export class SlackChat {
  readonly id: string;
  readonly user: User;
  readonly room: Room;
  #world: World;
  #thread: string | undefined;

  constructor(world: World, room: Room, user: User, thread?: string) {
    [this.id, this.user, this.room, this.#world, this.#thread] = [room.id, user, room, world, thread];
    world.users.set(user.id, user);
  }

  /** The same chat, used by someone else. */
  as(user: User): SlackChat {
    return new SlackChat(this.#world, this.room, user, this.#thread);
  }

  /** The thread under a message. */
  thread(root: Shown): SlackChat {
    return new SlackChat(this.#world, this.room, this.user, root.ts);
  }

  /** The bot's messages, after edits and deletes. A whole chat shows those of its threads too. */
  get messages(): Shown[] {
    return this.room.messages.filter(({ user, thread }) => user === BOT && (!this.#thread || thread === this.#thread));
  }

  get texts(): string[] {
    return this.messages.map(({ text }) => text);
  }

  sees(pattern: string | RegExp): Promise<Shown> {
    const find = () => this.messages.find(({ text }) => matches(text, pattern));
    find.toString = () => `${String(pattern)} in Slack's ${this.id}`;
    return until(find);
  }

  /** The text is Slack's markup. Its apps keep one that starts with a slash for themselves. */
  send(text: string, { replyTo, files = [], extra }: SendOptions = {}): Shown {
    if (text.startsWith("/")) throw new Error(`${text} is not a valid command`);
    const stored = files.map((file) => ({ ...file, id: `F${this.#world.nextTs().replace(".", "")}` }));
    const thread = replyTo ? (replyTo.thread ?? replyTo.ts) : this.#thread;
    return this.#world.post(this.room, this.user, { text, markup: text, thread, files: stored, extra });
  }

  /** Without a text it plays a change that is no edit, such as a link's preview. */
  edit(message: Shown, text?: string): void {
    const { toApi, announce, nextTs } = this.#world;
    const previous_message = toApi(this.room, message);
    if (text !== undefined) Object.assign(message, { text, markup: text, extra: { edited: { ts: nextTs() } } });
    const event = { type: "message", subtype: "message_changed", ts: nextTs(), previous_message };
    announce(this.room, { ...event, message: toApi(this.room, message) });
  }

  photo(data = png(), { caption = "" } = {}): Shown {
    return this.send(caption, { files: [{ name: "photo.png", data, mimetype: "image/png" }] });
  }

  document(name: string, data: Buffer | string): Shown {
    return this.send("", { files: [{ name, data: Buffer.from(data), mimetype: "text/plain" }] });
  }

  voice(data: Buffer): Shown {
    return this.send("", {
      files: [{ name: "audio_message.m4a", data, mimetype: "audio/mp4", subtype: "slack_audio" }],
    });
  }

  /** Types `/nanobot text`, and gives what only this person is shown in return. */
  async command(text: string) {
    const command = { command: "/nanobot", text, user_id: this.user.id, channel_id: this.id };
    return (await this.#world.push("slash_commands", { ...command, trigger_id: `13.${this.#world.nextTs()}` })).text;
  }

  /** Presses the newest button with this label. */
  press(label: string | RegExp): void {
    const buttonIn = ({ blocks }: Shown) =>
      blocks?.find(({ type }) => type === "actions")?.elements.find(({ text }) => matches(text.text, label));
    const message = this.messages.findLast(buttonIn);
    if (!message) throw new Error(`No button matches ${String(label)}`);
    const where = { channel: { id: this.id }, message: this.#world.toApi(this.room, message) };
    void this.#world.push("interactive", {
      type: "block_actions",
      user: this.user,
      ...where,
      actions: [buttonIn(message)],
    });
  }
}
