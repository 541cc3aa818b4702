// What an entry of a channel's `allowFrom` means.
import type { IdRules } from "./definition.ts";

/** Whom an entry of `allowFrom` stands for. A name is in lower case. */
export type AllowEntry = { kind: "anyone" } | { kind: "id"; id: string } | { kind: "name"; name: string };

/** An entry is `*`, an id, a user name, or `id|name` as Python nanobot writes it. Undefined if it can match nobody. */
export function parseAllowEntry(rules: IdRules, entry: string): AllowEntry | undefined {
  if (entry === "*") return { kind: "anyone" };
  const id = rules.parseUser(entry) ?? idBeforeName(rules, entry);
  if (id !== undefined) return { kind: "id", id };
  const name = parseUserName(rules, entry);
  return name === undefined ? undefined : { kind: "name", name };
}

function idBeforeName(rules: IdRules, entry: string): string | undefined {
  const [id = "", name, ...more] = entry.split("|");
  return more.length === 0 && (!name || parseUserName(rules, name)) ? rules.parseUser(id) : undefined;
}

/**
 * What looks like an id, in either letter case, is never read as a name. Otherwise a stranger could become the owner by
 * choosing the owner's id as their user name.
 */
function parseUserName(rules: IdRules, text: string): string | undefined {
  const name = text.replace(/^@/, "");
  const looksLikeId = [name, name.toUpperCase(), name.toLowerCase()].some((form) => rules.parseUser(form));
  return rules.userName?.test(name) && !looksLikeId ? name.toLowerCase() : undefined;
}

/** The error for an entry that `parseAllowEntry` refuses. */
export function describeBadEntry(rules: IdRules, entry: string): string {
  const parts = entry.split(/[\s,;|，、]+/).filter(Boolean);
  // Words with only a space between them are more likely one person's full name.
  const isList = /[,;|，、]/.test(entry) || parts.every((part) => rules.parseUser(part));
  const fix =
    isList && parts.length > 0 && parts.every((part) => parseAllowEntry(rules, part))
      ? `Give each person an entry of their own: ${parts.map((part) => JSON.stringify(part)).join(", ")}`
      : `Write a person's id${rules.userName ? " or user name" : ""}, such as ${rules.userExamples}`;
  return `${JSON.stringify(entry)} can match nobody. ${fix}`;
}
