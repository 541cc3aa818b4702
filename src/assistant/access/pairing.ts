// How people are let in without an edit of the config: an invitation makes an owner, and a stranger's request gets a
// code that an owner can approve.
import { randomInt } from "node:crypto";
import type { Config } from "../../config/config.ts";
import type { Address, Input, Sender } from "../../domain/channel.ts";
import { HOUR_MS } from "../../lib/durations.ts";
import { ConflictError, NotFoundError } from "../../lib/errors.ts";
import { codeSpan } from "../../lib/text/backticks.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import type { Database } from "../../store/database.ts";
import { addToOutbox } from "../../store/outbox.ts";
import {
  allPeople,
  findPerson,
  liveCodes,
  savePerson,
  removeCode,
  saveCode,
  setRole,
  type PairingCode,
  type Person,
  type Role,
} from "../../store/people.ts";
import { recordRevocation } from "../../store/revoked.ts";
import { directAddress, hasOwner, ownerOrigin, roleOf } from "./roles.ts";

const VALID_MS = HOUR_MS;
/** With this many requests open on a channel, further strangers get no answer. */
const MAX_OPEN_REQUESTS = 10;
/** Without the characters that are easily taken for one another. */
const ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

function issueCode(db: Database, channel: string, person: string | null, groups: number): string {
  const group = (): string => Array.from({ length: 4 }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
  const code = Array.from({ length: groups }, group).join("-");
  saveCode(db, { code, channel, person, denied: 0, expiresAt: Date.now() + VALID_MS });
  return code;
}

function findCode(db: Database, typed: string): PairingCode | undefined {
  const plain = (code: string): string => code.replace(/[\s-]/g, "").toUpperCase();
  return liveCodes(db).find(({ code }) => plain(code) === plain(typed));
}

function tell(db: Database, address: Address, text: string): void {
  addToOutbox(db, address, { kind: "notice", text });
}

/** A name is the stranger's own choice, so it is shown as code, where it can be no link and no markup. */
function describePerson(channel: string, { id, name, username }: Sender): string {
  const shown = clip(oneLine(`${name}${username ? ` @${username}` : ""}`), 80);
  // On some platforms people choose their id too.
  const fullId = /^\w+$/.test(id) ? `${channel}:${id}` : codeSpan(oneLine(`${channel}:${id}`));
  return `${codeSpan(shown || "no name")} (${fullId})`;
}

/** A code, good for an hour and for one use, that makes an owner of whoever sends it to the bot. */
export function invite(db: Database, channel: string): string {
  return issueCode(db, channel, null, 4);
}

/** Returns whether a direct message was an invitation, alone or as the `/start CODE` that a link to the bot sends. */
export function acceptInvitation(db: Database, channel: string, { text, sender, address }: Input): boolean {
  const found = text.length < 40 ? findCode(db, text.replace(/^\/start\s/, "")) : undefined;
  if (found?.person !== null || found.channel !== channel) return false;
  removeCode(db, found.code);
  savePerson(db, channel, sender, address.chat);
  setRole(db, channel, sender.id, "owner");
  tell(db, address, "You are paired as my owner. Ask me anything, or send /help.");
  return true;
}

/** A stranger gets one code, and then silence until it runs out. */
export function greetStranger(
  config: Config,
  db: Database,
  channel: string,
  { sender, address }: Input,
): string | undefined {
  const open = liveCodes(db).filter((request) => request.channel === channel && request.person !== null);
  if (open.some(({ person }) => person === sender.id) || open.length >= MAX_OPEN_REQUESTS) return undefined;
  savePerson(db, channel, sender, address.chat);
  const code = issueCode(db, channel, sender.id, 2);
  tell(
    db,
    address,
    `I only talk to people whom my owner has approved. Your pairing code is \`${code}\`, good for an hour.`,
  );
  const owner = ownerOrigin(config, db);
  if (owner) {
    tell(
      db,
      owner.address,
      `${describePerson(channel, sender)} wants to talk to me. To let them in as a guest: \`/pairing approve ${code}\``,
    );
  }
  return code;
}

function findRequest(db: Database, typed: string): { request: PairingCode; person: Person } {
  const request = findCode(db, typed);
  const person = request?.person ? findPerson(db, request.channel, request.person) : undefined;
  if (request && person) return { request, person };
  throw new NotFoundError(
    `No open request has the code ${clip(typed, 20)}. A code lasts an hour; \`pairing list\` shows them.`,
  );
}

export interface PairingApproval {
  channel: string;
  sender: Sender;
  role: Role;
  /** Without an owner, the person who was let in as a guest may well be the one who runs the bot. */
  botHasOwner: boolean;
}

/** Lets in the person who was given this code, and tells them so. */
export function approve(config: Config, db: Database, code: string, asOwner: boolean): PairingApproval {
  return db.durably(() => {
    const { request, person } = findRequest(db, code);
    const { channel, sender, chat } = person;
    const role = asOwner ? "owner" : "guest";
    setRole(db, channel, sender.id, role);
    removeCode(db, request.code);
    tell(db, directAddress(channel, sender.id, chat), "You have been approved. What can I do for you?");
    return { channel, sender, role, botHasOwner: hasOwner(config, db) };
  });
}

export function describeApproval({ channel, sender, role, botHasOwner }: PairingApproval): string {
  const who = describePerson(channel, sender);
  if (role === "owner") return `${who} is now an owner, with your workspace and memory.`;
  const advice = botHasOwner
    ? ""
    : ` The bot has no owner yet. If this is you, add ${JSON.stringify(sender.id)} to channels.${channel}.allowFrom.`;
  return `${who} is now a guest, with a folder and a memory of their own and none of yours.${advice}`;
}

/** Turns a request down, and returns whose it was. */
export function deny(db: Database, code: string): Person {
  const { request, person } = findRequest(db, code);
  // The code stays until it runs out, so that asking again brings no new one.
  saveCode(db, { ...request, denied: 1 });
  return person;
}

export function describeDenial({ channel, sender }: Person): string {
  return `Denied ${describePerson(channel, sender)}.`;
}

export interface Revocation {
  channel: string;
  sender: Sender;
  /** The channel's `allowFrom` lets them in even without the approval. */
  stillAdmitted: boolean;
}

/** `who` is an id, or `channel:id`. */
export function revoke(config: Config, db: Database, who: string): Revocation {
  const matches = allPeople(db).filter(
    ({ channel, sender, role }) => role && [sender.id, `${channel}:${sender.id}`].includes(who),
  );
  const [person, other] = matches;
  if (!person) {
    throw new NotFoundError(
      `Nobody with the id ${clip(who, 40)} was approved by pairing. People in allowFrom are removed in the config.`,
    );
  }
  if (other) {
    throw new ConflictError(
      `That id is on more than one channel. Write ${person.channel}:${who} or ${other.channel}:${who}.`,
    );
  }
  const { channel, sender } = person;
  db.durably(() => setRole(db, channel, sender.id, undefined));
  recordRevocation(config.paths.state, channel, sender.id);
  return { channel, sender, stillAdmitted: Boolean(roleOf(config, db, channel, sender)) };
}

export function describeRevocation({ channel, sender, stillAdmitted }: Revocation): string {
  const still = stillAdmitted ? ` channels.${channel}.allowFrom still admits them.` : "";
  return `Revoked ${describePerson(channel, sender)}.${still}`;
}

export interface Pairing {
  channel: string;
  sender: Sender;
  state: Role | "waiting";
  code?: string;
}

export function listPairings(db: Database): Pairing[] {
  const requests = liveCodes(db).filter(({ denied }) => !denied);
  return allPeople(db).flatMap(({ channel, sender, role }): Pairing[] => {
    const code = requests.find((request) => request.channel === channel && request.person === sender.id)?.code;
    return role ? [{ channel, sender, state: role }] : code ? [{ channel, sender, state: "waiting", code }] : [];
  });
}

export function describePairings(pairings: Pairing[]): string {
  const lines = pairings.map(
    ({ channel, sender, state, code }) =>
      `- ${describePerson(channel, sender)}: ${state}${code ? `, code ${code}` : ""}`,
  );
  return lines.join("\n") || "Nobody is waiting, and nobody has been approved by pairing.";
}
