import { conversationAt, type Address, type Sender } from "../channels/channel.ts";
import type { Config } from "../config/config.ts";
import { CHANNEL_NAMES, type ChannelName } from "../config/schema.ts";
import type { Database } from "../store/database.ts";
import { allPeople, findPerson, type Role } from "../store/people.ts";
import type { Origin } from "./work.ts";

/** Whoever is at the terminal is the owner. */
export const TERMINAL: Sender = { id: "terminal", name: "owner" };

/** An entry is an id or a user name, or `id|name` as Python nanobot writes it. A name of digits never passes for an id. */
function isListed(entry: string, { id, username }: Sender): boolean {
  const [first = ""] = entry.split("|");
  return /^\d+$/.test(first) ? first === id : first.replace(/^@/, "").toLowerCase() === username?.toLowerCase();
}

/** Undefined for a stranger. */
export function roleOf(config: Config, db: Database, channel: Address["channel"], sender: Sender): Role | undefined {
  if (channel === "cli") return "owner";
  const { allowFrom } = config.channels[channel];
  if (allowFrom.some((entry) => isListed(entry, sender))) return "owner";
  return findPerson(db, channel, sender.id)?.role ?? (allowFrom.includes("*") ? "guest" : undefined);
}

/** Why work may no longer be done for the person who asked for it, if so. */
export function lapsed(config: Config, db: Database, { address, sender, byOwner }: Origin): string | undefined {
  const role = sender.id === TERMINAL.id ? "owner" : roleOf(config, db, address.channel, sender);
  if (!role) return "The person who asked for it is no longer let in.";
  return byOwner && role !== "owner" ? "The person who asked for it is no longer an owner." : undefined;
}

export function originOf(address: Address, sender: Sender, role: Role): Origin {
  const byOwner = role === "owner";
  const { channel, chat, group } = address;
  const audience = group
    ? (`group:${channel}:${chat}` as const)
    : byOwner
      ? "private"
      : (`guest:${channel}:${sender.id}` as const);
  return { conversation: conversationAt(address), audience, address, sender, byOwner };
}

export function directAddress(channel: ChannelName, id: string, chat: string | undefined): Address {
  return { channel, chat: chat ?? (channel === "telegram" ? id : `@${id}`), group: false };
}

export function hasOwner(config: Config, db: Database): boolean {
  const listed = CHANNEL_NAMES.some((name) => config.channels[name].allowFrom.some((entry) => entry !== "*"));
  return listed || allPeople(db).some(({ role }) => role === "owner");
}

/** The owner's direct chat on a channel that is on: where they last wrote, or else the first id in `allowFrom`. */
export function ownerOrigin(config: Config, db: Database): Origin | undefined {
  const channels = CHANNEL_NAMES.filter((name) => config.channels[name].enabled);
  const listed = channels.flatMap((channel) =>
    config.channels[channel].allowFrom
      .flatMap((entry) => /^\d+(?=\||$)/.exec(entry) ?? [])
      .map((id) => ({ channel, sender: { id, name: "owner" }, chat: undefined })),
  );
  const owner = [...allPeople(db), ...listed].find(
    ({ channel, sender }) => channels.includes(channel) && roleOf(config, db, channel, sender) === "owner",
  );
  return owner && originOf(directAddress(owner.channel, owner.sender.id, owner.chat), owner.sender, "owner");
}
