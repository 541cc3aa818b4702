// How each platform writes the ids and the user names of people, and what an entry of `allowFrom` means.
import type { ChannelName } from "../domain/channel.ts";

interface UserIdRules {
  /** An id belongs to one person for good. */
  id: RegExp;
  /** A user name, without its `@`. It can change hands. Leave it out for a platform that has none. */
  name?: RegExp;
  /** Valid entries, to show in an error. */
  examples: string;
}

const RULES: Record<ChannelName, UserIdRules> = {
  telegram: { id: /^[1-9]\d{0,15}$/, name: /^[a-z]\w{2,31}$/i, examples: '"123456789" or "@anna"' },
  discord: { id: /^[1-9]\d{0,19}$/, name: /^[\w.]{2,32}$/, examples: '"123456789012345678" or "@anna"' },
};

/** Whom an entry of `allowFrom` stands for. A name is in lower case. */
export type AllowEntry = { kind: "anyone" } | { kind: "id"; id: string } | { kind: "name"; name: string };

export function isUserId(channel: ChannelName, text: string): boolean {
  return RULES[channel].id.test(text);
}

/**
 * An entry is `*`, an id, a user name, or `id|name` as Python nanobot writes it. Undefined if it can match nobody.
 * What looks like an id is never read as a name, or a stranger could pick the owner's id as their user name.
 */
export function parseAllowEntry(channel: ChannelName, entry: string): AllowEntry | undefined {
  if (entry === "*") return { kind: "anyone" };
  const [id = "", alias, ...more] = entry.split("|");
  const isName = (text: string): boolean => RULES[channel].name?.test(text) === true && !/^\d+$/.test(text);
  if (isUserId(channel, id)) {
    return more.length === 0 && (!alias || isName(alias.replace(/^@/, ""))) ? { kind: "id", id } : undefined;
  }
  const name = entry.replace(/^@/, "");
  return isName(name) ? { kind: "name", name: name.toLowerCase() } : undefined;
}

/** The error for an entry that `parseAllowEntry` refuses. */
export function describeBadEntry(channel: ChannelName, entry: string): string {
  const parts = entry.split(/[\s,;|，、]+/).filter(Boolean);
  const isList = /[,;|，、]|\d\s+\d/.test(entry) && parts.length > 0;
  const fix =
    isList && parts.every((part) => parseAllowEntry(channel, part))
      ? `Give each person an entry of their own: ${parts.map((part) => JSON.stringify(part)).join(", ")}`
      : `Write a person's id or user name, such as ${RULES[channel].examples}`;
  return `${JSON.stringify(entry)} can match nobody. ${fix}`;
}
