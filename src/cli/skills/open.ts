import type { Command } from "commander";
import { closeAssistant, openAssistant } from "../../app.ts";
import type { Assistant } from "../../chat/assistant.ts";
import { FAVOURITES } from "../../chat/stage.ts";
import { readSources } from "../../context/system.ts";
import { UsageError } from "../../errors.ts";
import { resolveModel } from "../../models/resolve.ts";
import { policyFor } from "../../sandbox/policy.ts";
import type { Skill, SkillSet } from "../../skills/skill.ts";
import type { Summary } from "../../skills/summary.ts";
import { mostUsedSkills } from "../../store/skill-loads.ts";
import { didYouMean } from "../../text/suggest.ts";
import { EDITED, keepSkills } from "../../versions/keep.ts";
import { configOf, warn } from "../shared.ts";

const PATIENCE_MS = 1000;
/** Up to this many workspace skills, walking all their folders takes no time worth saving. */
const MAX_WALKED = 1000;

/** Runs a command with the skills as the owner's next message would find them. */
export async function withSkills(
  command: Command,
  use: (skills: SkillSet, assistant: Assistant) => void | Promise<void>,
): Promise<void> {
  const assistant = await openAssistant(configOf(command));
  try {
    const skills = await announced("Reading new and changed skills…", assistant.skills("private"));
    const own = skills.all.filter(({ source }) => source === "workspace");
    if (own.length <= MAX_WALKED) keepSkills(assistant.config, assistant.db, EDITED);
    await use(skills, assistant);
  } finally {
    await closeAssistant(assistant);
  }
}

/** Says what is going on, if it takes long enough to wonder. */
export function announced<T>(activity: string, work: Promise<T>): Promise<T> {
  const timer = setTimeout(() => warn(activity), PATIENCE_MS);
  return work.finally(() => clearTimeout(timer));
}

export function skillNamed(skills: SkillSet, name: string): Skill {
  const skill = skills.find(name);
  if (skill) return skill;
  const hint = didYouMean(
    name,
    skills.all.map((known) => known.name),
  );
  throw new Error(`There is no skill ${name}.${hint || ` To look for it, run: nanobot skills doctor ${name}`}`);
}

/** The list of skills as a new conversation's prompt would have it, and what the owner should know of the prompt. */
export function promptView({ config, db }: Assistant, skills: SkillSet): { summary: Summary; warnings: string[] } {
  let contextWindow = Infinity;
  try {
    ({ contextWindow } = resolveModel(config));
  } catch (error) {
    // Skills can be looked after before a model is set up.
    if (!(error instanceof UsageError)) throw error;
  }
  const sources = readSources(config, policyFor(config, "private"), skills, contextWindow, "");
  const summary = sources.summary(mostUsedSkills(db, "private", FAVOURITES));
  return {
    summary,
    warnings: [...skills.warnings, ...sources.warnings, ...(summary.shortfall ? [summary.shortfall] : [])],
  };
}

/** Lines of `label  value`, without those that have no value. */
export function details(rows: Record<string, string | false | undefined>): string {
  const lines = Object.entries(rows).flatMap(([label, value]) =>
    value ? [`  ${label.padEnd(13)}${value.replaceAll("\n", `\n${" ".repeat(15)}`)}`] : [],
  );
  return lines.join("\n");
}

const MAX_NAMED = 20;

export function someOf(names: string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "";
  return names.slice(0, MAX_NAMED).join(", ") + more;
}

/** What a skill says that it needs, whether or not that is there. */
export function needsOf({ requires = {}, allowedTools }: Pick<Skill, "requires" | "allowedTools">): string {
  const { bins, anyBins, env, os } = requires;
  const kinds = { programs: bins, "one of": anyBins, variables: env, systems: os, tools: allowedTools };
  return Object.entries(kinds)
    .flatMap(([kind, names]) => (names ? [`${kind}: ${names.join(", ")}`] : []))
    .join("; ");
}
