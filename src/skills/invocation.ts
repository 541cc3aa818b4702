// Finds the skills that a message calls by name, with `/name` or `$name`.
import type { Skill, SkillSet, Via } from "../domain/skill.ts";
import { isUsable } from "./library.ts";

export interface Invocation {
  skill: Skill;
  via: Via;
  args: string;
}

const MAX_MENTIONS = 50;

/** `/name arguments`. A path such as `/etc/hosts` is no command. */
export function parseSlash(text: string): { name: string; args: string } | undefined {
  const [, name, args = ""] = /^\s*\/([\p{L}\p{N}][\p{L}\p{N}_.-]*)(?:\s+(.*))?$/su.exec(text) ?? [];
  return name === undefined ? undefined : { name, args: args.trim() };
}

export function isInvocable(skill: Skill | undefined): skill is Skill {
  return skill !== undefined && isUsable(skill) && !skill.modelOnly;
}

/** The skills that a message calls by `/name` or `$name`. */
export function invocationsIn(text: string, skills: SkillSet): Invocation[] {
  const calls = new Map<Skill, Invocation>();
  const slash = parseSlash(text);
  const commanded = slash && skills.find(slash.name);
  if (slash && isInvocable(commanded)) calls.set(commanded, { skill: commanded, via: "command", args: slash.args });

  const words = [...text.matchAll(/(?<![\w$\\])\$([\p{L}\p{N}][\p{L}\p{N}_-]*)/gu)].map((match) => match[1] ?? "");
  for (const word of [...new Set(words)].slice(0, MAX_MENTIONS)) {
    // Also try the word's ASCII start, since Chinese follows a name with no space. Skip prices and variables: $100,
    // $HOME.
    const names = [word, /^[\w-]*\w/.exec(word)?.[0] ?? ""].filter((name) => !/^[A-Z\d_]*$/.test(name));
    const skill = names.map((name) => skills.find(name)).find(isInvocable);
    if (skill && !calls.has(skill)) calls.set(skill, { skill, via: "mention", args: text });
  }
  return [...calls.values()];
}
