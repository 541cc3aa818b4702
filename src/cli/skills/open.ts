import type { Command } from "commander";
import { closeAssistant, openAssistant } from "../../assistant/app.ts";
import type { Assistant } from "../../assistant/assistant.ts";
import { previewPrompt } from "../../context/preview.ts";
import type { Skill, SkillSet, Summary } from "../../domain/skill.ts";
import { didYouMean } from "../../lib/text/suggest.ts";
import { EDITED, snapshotSkills } from "../../versions/snapshot.ts";
import { configOf, warn } from "../io.ts";

const SLOW_MS = 1000;
/** Up to this many workspace skills, it is cheap enough for every command to check them all for changes. */
const MAX_WALKED = 1000;

/** Runs a command with the skills as the owner's next message would find them. */
export async function withSkills(
  command: Command,
  use: (skills: SkillSet, assistant: Assistant) => void | Promise<void>,
): Promise<void> {
  const assistant = await openAssistant(configOf(command));
  try {
    const skills = await sayIfSlow("Reading new and changed skills…", assistant.refreshSkills("private"));
    const own = skills.all.filter(({ source }) => source === "workspace");
    if (own.length <= MAX_WALKED) snapshotSkills(assistant.config, assistant.db, EDITED);
    await use(skills, assistant);
  } finally {
    await closeAssistant(assistant);
  }
}

export const INDEXING = "Indexing new and changed skills…";

/** Prints the activity if the work is not done within a second. */
export function sayIfSlow<T>(activity: string, work: Promise<T>): Promise<T> {
  const timer = setTimeout(() => warn(activity), SLOW_MS);
  return work.finally(() => clearTimeout(timer));
}

export function skillNamed(skills: SkillSet, name: string): Skill {
  const skill = skills.find(name);
  if (skill) return skill;
  const names = skills.all.map((known) => known.name);
  const hint = didYouMean(name, names);
  throw new Error(`There is no skill ${name}.${hint || ` To look for it, run: nanobot skills doctor ${name}`}`);
}

/** The list of skills as a new conversation's prompt would have it, and what the owner should know of the prompt. */
export function promptView(assistant: Assistant, skills: SkillSet): { summary: Summary; warnings: string[] } {
  const { summary, warnings } = previewPrompt(assistant, skills);
  return {
    summary,
    warnings: [...skills.warnings, ...warnings, ...(summary.shortfall ? [summary.shortfall] : [])],
  };
}
