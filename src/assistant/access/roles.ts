// Who is an owner, a guest or a stranger, and so which audience a message belongs to.
import { parseAllowEntry, type AllowEntry } from "../../channels/allow-from.ts";
import { channelNames, findChannel } from "../../channels/registry.ts";
import { findCaller } from "../../config/callers.ts";
import { channelSettings, enabledChannels } from "../../config/channels.ts";
import type { Config } from "../../config/config.ts";
import { API_CHANNEL, HOOK_CHANNEL, type Caller } from "../../domain/callers.ts";
import { TERMINAL_CHANNEL, conversationAt, type Address, type Sender } from "../../domain/channel.ts";
import { WEB_CHANNEL } from "../../domain/web-chat.ts";
import type { Origin } from "../../domain/work.ts";
import type { Database } from "../../store/database.ts";
import { allPeople, findPerson, firstIdNamed, tiedId, tieName, type Person, type Role } from "../../store/people.ts";

/** Whoever is at the terminal is the owner. Admission lets nobody on a platform use this id. */
export const TERMINAL: Sender = { id: "terminal", name: "owner" };

function allowEntries(config: Config, channel: string): AllowEntry[] {
  const rules = findChannel(channel)?.ids;
  return rules
    ? channelSettings(config, channel).allowFrom.flatMap((entry) => parseAllowEntry(rules, entry) ?? [])
    : [];
}

/** The role of the people whom `allowFrom` lists. */
function listedRole(config: Config, channel: string): Role {
  return findChannel(channel)?.listedRole?.(channelSettings(config, channel)) ?? "owner";
}

/** The ids that `allowFrom` gives as such. */
export function listedIds(config: Config, channel: string): string[] {
  return allowEntries(config, channel).flatMap((entry) => (entry.kind === "id" ? entry.id : []));
}

/** The user names in `allowFrom`, in lower case. */
export function listedNames(config: Config, channel: string): string[] {
  return allowEntries(config, channel).flatMap((entry) => (entry.kind === "name" ? entry.name : []));
}

/**
 * The id that a listed user name stands for. A name can change hands, so it means the first person who was seen with
 * it. That is `sender` only if nobody was before.
 */
function idBehind(db: Database, channel: string, name: string, sender?: Sender): string | undefined {
  const claimant = sender?.username?.toLowerCase() === name ? sender.id : undefined;
  return tiedId(db, channel, name) ?? firstIdNamed(db, channel, name) ?? claimant;
}

/** Records for good whom each listed user name stands for. Call it at each contact, before the sender is stored. */
export function tieListedNames(config: Config, db: Database, channel: string, sender: Sender): void {
  for (const name of listedNames(config, channel)) {
    const id = tiedId(db, channel, name) === undefined && idBehind(db, channel, name, sender);
    if (id) db.durably(() => tieName(db, channel, name, id));
  }
}

/** Undefined for a stranger. */
export function roleOf(config: Config, db: Database, channel: string, sender: Sender): Role | undefined {
  if (channel === TERMINAL_CHANNEL || channel === WEB_CHANNEL) return "owner";
  if (channel === API_CHANNEL || channel === HOOK_CHANNEL) {
    const caller = findCaller(config.paths.state, channel, sender.id);
    return caller && roleOfCaller(caller);
  }
  const isListed =
    listedIds(config, channel).includes(sender.id) ||
    listedNames(config, channel).some((name) => idBehind(db, channel, name, sender) === sender.id);
  if (isListed) return listedRole(config, channel);
  const isOpen = channelSettings(config, channel).allowFrom.includes("*");
  return findPerson(db, channel, sender.id)?.role ?? (isOpen ? "guest" : undefined);
}

/** Why work may no longer be done for the person who asked for it, if so. */
export function revocationReason(
  config: Config,
  db: Database,
  { address, sender, byOwner }: Origin,
): string | undefined {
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

function roleOfCaller({ owner }: Caller): Role {
  return owner ? "owner" : "guest";
}

/** Each token and each hook with a guest's rights is an audience of its own. */
export function callerOrigin(caller: Caller, channel: string, chat: string): Origin {
  return originOf({ channel, chat, group: false }, { id: caller.id, name: caller.name }, roleOfCaller(caller));
}

/** `chat` is the person's direct chat, if they have written there. */
export function directAddress(channel: string, id: string, chat: string | undefined): Address {
  return { channel, chat: chat ?? findChannel(channel)?.ids.directChat(id) ?? id, group: false };
}

/** How many people own the bot on a channel. Someone who is listed twice, or also paired, counts once. */
export function countOwners(config: Config, db: Database, channel: string): number {
  const named = listedNames(config, channel).map((name) => idBehind(db, channel, name) ?? `@${name}`);
  const paired = allPeople(db).filter((person) => person.channel === channel && person.role === "owner");
  const listed = listedRole(config, channel) === "owner" ? [...listedIds(config, channel), ...named] : [];
  return new Set([...listed, ...paired.map(({ sender }) => sender.id)]).size;
}

export function hasOwner(config: Config, db: Database): boolean {
  return channelNames().some((channel) => countOwners(config, db, channel) > 0);
}

/** Everyone who is let in and whose id is known: who wrote last comes first, and who has never written last. */
export function admittedPeople(config: Config, db: Database, channels: string[]): Person[] {
  const known = allPeople(db).filter(({ channel }) => channels.includes(channel));
  const unseen = channels.flatMap((channel) =>
    listedIds(config, channel)
      .filter((id) => !findPerson(db, channel, id))
      .map((id) => ({ channel, sender: { id, name: "owner" }, chat: undefined })),
  );
  return [...known, ...unseen]
    .map((person) => ({ ...person, role: roleOf(config, db, person.channel, person.sender) }))
    .filter(({ role }) => role);
}

/**
 * The owners' direct chats on the channels that are on, in the order of `admittedPeople`. The console cannot notify
 * anyone, so its latest chat counts only if there is no other.
 */
export function ownerOrigins(config: Config, db: Database): Origin[] {
  const originsOn = (channels: string[]): Origin[] =>
    admittedPeople(config, db, channels)
      .filter(({ role }) => role === "owner")
      .map(({ channel, sender, chat }) => originOf(directAddress(channel, sender.id, chat), sender, "owner"));
  const inApps = originsOn(enabledChannels(config));
  return inApps.length > 0 ? inApps : originsOn([WEB_CHANNEL]);
}

/** The owner's direct chat on a channel that is on: where they last wrote, or else the first id in `allowFrom`. */
export function ownerOrigin(config: Config, db: Database): Origin | undefined {
  return ownerOrigins(config, db)[0];
}
