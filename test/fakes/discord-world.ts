// What exists on the fake Discord, and how its API spells it.
import type { Upload } from "./server.ts";

export interface User {
  id: string;
  username: string;
  bot?: boolean;
}

export interface Component {
  type: number;
  label?: string;
  custom_id?: string;
  url?: string;
  disabled?: boolean;
  components?: Component[];
}

export interface Command {
  id?: string;
  name: string;
  description: string;
  type?: number;
  required?: boolean;
  options?: Command[];
}

export interface AllowedMentions {
  parse?: string[];
  users?: string[];
  roles?: string[];
  replied_user?: boolean;
}

/** A message in its present state. */
export interface Shown {
  id: string;
  channelId: string;
  author: User;
  text: string;
  files: (Upload & { id: string; size?: number; type?: string })[];
  components: Component[];
  flags: number;
  edits: number;
  /** Whom it notified when sent or edited: "everyone", or user and role ids. */
  pings: string[];
  allowedMentions?: AllowedMentions;
  nonce?: string;
  replyTo?: string;
  /** Further fields of the API's message. */
  extra?: object;
}

export interface Room {
  api: { id: string; type: number; guild_id?: string; name?: string; parent_id?: string; recipients?: User[] };
  messages: Map<string, Shown>;
  typing: number;
}

export interface Interaction {
  id: string;
  token: string;
  room: Room;
  at: number;
  /** The type of the bot's callback, once it has made one. */
  callback?: number;
  /** The reply, or for a button the message that holds it. */
  message?: Shown;
}

export const BOT: User = { id: "900000000000000001", username: "nanobot", bot: true };
export const GUILD_ID = "900000000000000002";
/** The role that Discord makes for a bot. People often mention it in place of the bot. */
export const ROLE_ID = "900000000000000003";
export const FLAGS = { suppressEmbeds: 4, ephemeral: 64, loading: 128 };

export const mentioned = (text: string, kind: RegExp): string[] => [...text.matchAll(kind)].map((match) => match[1]!);
export const USERS = /<@!?(\d+)>/g;
export const ROLES = /<@&(\d+)>/g;

let lastId = 0n;

/** Ids grow with time, as `after` needs. */
export function snowflake(): string {
  const now = BigInt(Date.now() - 1_420_070_400_000) << 22n;
  lastId = now > lastId ? now : lastId + 1n;
  return String(lastId);
}

export function createWorld(origin: () => string, retain: boolean) {
  const rooms = new Map<string, Room>();
  const users = new Map([[BOT.id, BOT]]);

  function open(api: Omit<Room["api"], "id"> & { id?: string }): Room {
    const room: Room = { api: { id: snowflake(), ...api }, messages: new Map(), typing: 0 };
    rooms.set(room.api.id, room);
    return room;
  }

  function direct(user: User): Room {
    users.set(user.id, user);
    const known = [...rooms.values()].find(({ api }) => api.recipients?.[0]?.id === user.id);
    return known ?? open({ type: 1, recipients: [user] });
  }

  function add(room: Room, author: User, fields: Partial<Shown>): Shown {
    const blank = { text: "", files: [], components: [], flags: 0, edits: 0, pings: [] };
    const shown = { id: snowflake(), channelId: room.api.id, author, ...blank, ...fields };
    users.set(author.id, author);
    room.messages.set(shown.id, shown);
    if (!retain && room.messages.size > 100) room.messages.delete(room.messages.keys().next().value!);
    return shown;
  }

  function toApi(shown: Shown, nested = false): Record<string, unknown> {
    const { id, channelId: channel_id, text, replyTo } = shown;
    const { api, messages } = rooms.get(channel_id)!;
    const quoted = messages.get(replyTo ?? "");
    const named = new Set([...mentioned(text, USERS), ...(quoted ? [quoted.author.id] : [])]);
    return {
      id,
      channel_id,
      type: replyTo ? 19 : 0,
      author: shown.author,
      content: text,
      timestamp: new Date(Number(BigInt(id) >> 22n) + 1_420_070_400_000).toISOString(),
      mentions: [...named].flatMap((user) => users.get(user) ?? []),
      mention_roles: mentioned(text, ROLES),
      mention_everyone: /@(everyone|here)/.test(text),
      attachments: shown.files.map((file) => ({
        id: file.id,
        filename: file.name,
        size: file.size ?? file.data.length,
        content_type: file.type,
        url: `${origin()}/attachments/${channel_id}/${id}/${file.id}/${encodeURIComponent(file.name)}`,
      })),
      embeds: [],
      components: shown.components,
      flags: shown.flags,
      nonce: shown.nonce,
      ...(replyTo && { message_reference: { type: 0, message_id: replyTo, channel_id, guild_id: api.guild_id } }),
      ...(replyTo && !nested && { referenced_message: quoted ? toApi(quoted, true) : null }),
      ...shown.extra,
    };
  }

  const channelToApi = ({ api, messages }: Room) => ({
    ...api,
    last_message_id: [...messages.keys()].at(-1) ?? null,
    ...(api.parent_id && { thread_metadata: { archived: false, locked: false, auto_archive_duration: 1440 } }),
  });

  const interactions = new Map<string, Interaction>();
  return { rooms, users, interactions, commands: [] as Command[], open, direct, add, toApi, channelToApi };
}

export type World = ReturnType<typeof createWorld>;
