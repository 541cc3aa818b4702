// What every operation on skills starts from: its options, the current skills, and finding one by name.
import type { Assistant } from "../../assistant/assistant.ts";
import { previewPrompt } from "../../context/preview.ts";
import type { SkillSet, Skill } from "../../domain/skill.ts";
import { NotFoundError } from "../../lib/errors.ts";
import { didYouMean } from "../../lib/text/suggest.ts";
import type { SkillMatch } from "../../skills/rank.ts";
import { snapshotSkills, EDITED } from "../../versions/snapshot.ts";

export interface OperationOptions {
  signal?: AbortSignal;
  /** Told what the operation is waiting for, such as "Reading new and changed skills…". */
  onStatus?: (status: string) => void;
}

const SLOW_MS = 1000;
/** Up to this many workspace skills, it is cheap enough for every operation to check them all for changes. */
const MAX_CHECKED_SKILLS = 1000;

/** Reports `status` if the work is not done within a second. */
export function reportIfSlow<T>({ onStatus }: OperationOptions, status: string, work: Promise<T>): Promise<T> {
  const timer = setTimeout(() => onStatus?.(status), SLOW_MS);
  return work.finally(() => clearTimeout(timer));
}

/** The skills as the owner's next message would find them. Edits since the last look are saved as versions. */
export async function currentSkills(assistant: Assistant, options: OperationOptions): Promise<SkillSet> {
  const skills = await reportIfSlow(options, "Reading new and changed skills…", assistant.refreshSkills("private"));
  const own = skills.all.filter(({ source }) => source === "workspace");
  if (own.length <= MAX_CHECKED_SKILLS) snapshotSkills(assistant.config, assistant.db, EDITED);
  return skills;
}

export function skillNamed(skills: SkillSet, name: string): Skill {
  const skill = skills.find(name);
  if (skill) return skill;
  const names = skills.all.map((known) => known.name);
  const hint = didYouMean(name, names) || ` To look for it, run: nanobot skills doctor ${name}`;
  throw new NotFoundError(`There is no skill ${name}.${hint}`);
}

/** Ranks skills as for the owner. The first ranking of a large library is slow, since it builds the index. */
export function rankForOwner(
  { ranker }: Assistant,
  skills: Skill[],
  query: string,
  options: OperationOptions & { limit: number; likelyOnly?: boolean },
): Promise<SkillMatch[]> {
  const { limit, likelyOnly, signal } = options;
  const ranking = ranker.rank(skills, query, {
    audience: "private",
    limit,
    likelyOnly,
    asker: { byGuest: false, signal },
  });
  return reportIfSlow(options, "Indexing new and changed skills…", ranking);
}

/** Which folders could not be searched, and what the prompt has no room for. */
export function libraryWarnings(assistant: Assistant, skills: SkillSet): string[] {
  const { summary, warnings } = previewPrompt(assistant, skills);
  return [...skills.warnings, ...warnings, ...(summary.shortfall ? [summary.shortfall] : [])];
}
