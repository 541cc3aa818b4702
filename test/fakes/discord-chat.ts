// A Discord channel as the person in it sees and uses it.
import { type Gateway, INTENTS } from "./discord-gateway.ts";
import {
  BOT,
  type Component,
  GUILD_ID,
  type Interaction,
  type Room,
  type Shown,
  snowflake,
  type User,
  type World,
} from "./discord-world.ts";
import { inspectImage, png } from "./images.ts";
import { matches, until } from "./until.ts";

export interface SendOptions {
  replyTo?: Shown;
  /** `size` is what Discord reports, to try a limit without the bytes. */
  files?: { name: string; data: Buffer | string; type?: string; size?: number }[];
  /** Further fields of the API's message. */
  extra?: object;
}

const member = (user: User) => ({ user, roles: [], joined_at: "2026-01-01T00:00:00Z", permissions: "8", flags: 0 });

/** Sends a new or changed message, with as much as each session's intents allow. */
export function announce(world: World, gateway: Gateway, shown: Shown, event = "MESSAGE_CREATE"): void {
  const { guild_id, type } = world.rooms.get(shown.channelId)!.api;
  const data = {
    ...world.toApi(shown),
    channel_type: type,
    ...(guild_id && { guild_id, member: member(shown.author) }),
  };
  gateway.dispatch(event, (intents) => {
    if (!(intents & (guild_id ? INTENTS.guildMessages : INTENTS.directMessages))) return undefined;
    const readable = !guild_id || intents & INTENTS.messageContent || shown.text.includes(`<@${BOT.id}>`);
    return readable ? data : { ...data, content: "", attachments: [] };
  });
}

export function openThread(world: World, gateway: Gateway, parent: Room, name: string, id = snowflake()): Room {
  const room = world.open({ id, type: 11, guild_id: GUILD_ID, parent_id: parent.api.id, name });
  gateway.dispatch("THREAD_CREATE", () => ({ ...world.channelToApi(room), newly_created: true }));
  return room;
}

export class DiscordChat {
  readonly id: string;
  readonly user: User;
  #world: World;
  #gateway: Gateway;
  #room: Room;

  constructor(world: World, gateway: Gateway, room: Room, user: User) {
    this.id = room.api.id;
    this.user = user;
    this.#world = world;
    this.#gateway = gateway;
    this.#room = room;
  }

  /** The same channel, used by someone else. */
  as(user: User): DiscordChat {
    return new DiscordChat(this.#world, this.#gateway, this.#room, user);
  }

  /** This channel's thread of that name, started if need be. */
  thread(name: string): DiscordChat {
    const known = [...this.#world.rooms.values()].find(({ api }) => api.parent_id === this.id && api.name === name);
    const room = known ?? openThread(this.#world, this.#gateway, this.#room, name);
    return new DiscordChat(this.#world, this.#gateway, room, this.user);
  }

  /** The bot's messages, after edits and deletes. */
  get messages(): Shown[] {
    return [...this.#room.messages.values()].filter(({ author }) => author === BOT);
  }

  get texts(): string[] {
    return this.messages.map(({ text }) => text);
  }

  /** How often the bot has signalled that it is typing. */
  get typing(): number {
    return this.#room.typing;
  }

  /** Waits for a message from the bot that holds this text. */
  sees(pattern: string | RegExp): Promise<Shown> {
    const find = () => this.messages.find(({ text }) => matches(text, pattern));
    find.toString = () => `${String(pattern)} in Discord channel ${this.id}`;
    return until(find);
  }

  /** While the bot is away, the message only enters the history. */
  send(text: string, { replyTo, files = [], extra }: SendOptions = {}): Shown {
    const stored = files.map((file) => ({ ...file, id: snowflake(), data: Buffer.from(file.data) }));
    const shown = this.#world.add(this.#room, this.user, { text, replyTo: replyTo?.id, files: stored, extra });
    announce(this.#world, this.#gateway, shown);
    return shown;
  }

  /** Without a text it plays an update that is no edit, such as a pin or a link's preview. */
  edit(message: Shown, text?: string): void {
    if (text !== undefined) {
      Object.assign(message, { text, extra: { ...message.extra, edited_timestamp: new Date().toISOString() } });
    }
    announce(this.#world, this.#gateway, message, "MESSAGE_UPDATE");
  }

  forward(text: string): Shown {
    const message = { type: 0, content: text, timestamp: new Date().toISOString(), attachments: [], embeds: [] };
    const message_reference = { type: 1, message_id: snowflake(), channel_id: this.id };
    return this.send("", { extra: { message_reference, message_snapshots: [{ message }] } });
  }

  photo(data = png(), { caption = "" } = {}): Shown {
    return this.send(caption, { files: [{ name: "photo.png", data, type: inspectImage(data)?.type }] });
  }

  document(name: string, data: Buffer | string, options: { caption?: string; mimeType?: string; size?: number } = {}) {
    return this.send(options.caption ?? "", { files: [{ name, data, type: options.mimeType, size: options.size }] });
  }

  voice(data: Buffer = Buffer.from("OggS voice")): Shown {
    return this.send("", {
      files: [{ name: "voice-message.ogg", data, type: "audio/ogg" }],
      extra: { flags: 1 << 13 },
    });
  }

  /** Runs a registered slash command. A string fills its first option. */
  command(name: string, values: string | Record<string, string | number | boolean> = {}): Interaction {
    const command = this.#world.commands.find((known) => known.name === name);
    if (!command) throw new Error(`/${name} is not registered`);
    const given = typeof values === "string" ? [[command.options?.[0]?.name, values] as const] : Object.entries(values);
    const options = given.map(([key, value]) => {
      const option = command.options?.find((known) => known.name === key);
      if (!option) throw new Error(`/${name} has no such option`);
      return { name: key, type: option.type, value };
    });
    return this.#interact(2, { id: command.id, name, type: 1, options });
  }

  /** Presses the newest enabled button with this label. */
  press(label: string | RegExp): Interaction {
    const buttons = ({ components }: Shown) => components.flatMap((row) => row.components ?? []);
    const wanted = (button: Component) => !button.disabled && matches(button.label ?? "", label);
    const message = this.messages.findLast((shown) => buttons(shown).some(wanted));
    if (!message) throw new Error(`No button matches ${String(label)}`);
    return this.#interact(3, { component_type: 2, custom_id: buttons(message).find(wanted)?.custom_id }, message);
  }

  #interact(type: number, data: object, message?: Shown): Interaction {
    const id = snowflake();
    const interaction = { id, token: `token${id}`, room: this.#room, at: performance.now(), message };
    const { guild_id } = this.#room.api;
    this.#world.users.set(this.user.id, this.user);
    this.#world.interactions.set(interaction.token, interaction);
    this.#gateway.dispatch("INTERACTION_CREATE", () => ({
      id,
      type,
      data,
      token: interaction.token,
      version: 1,
      application_id: BOT.id,
      channel_id: this.id,
      channel: this.#world.channelToApi(this.#room),
      message: message && this.#world.toApi(message),
      ...(guild_id ? { guild_id, member: member(this.user), context: 0 } : { user: this.user, context: 1 }),
      locale: "en-US",
      app_permissions: "8",
      entitlements: [],
      authorizing_integration_owners: {},
    }));
    return interaction;
  }
}
