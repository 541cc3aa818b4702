// Lists, searches and shows skills, and turns them on and off.
import type { Assistant } from "../../assistant/assistant.ts";
import type { Skill } from "../../domain/skill.ts";
import { UsageError } from "../../lib/errors.ts";
import { invocationOf } from "../../skills/doctor.ts";
import { isNamedIn } from "../../skills/names.ts";
import type { SkillMatch } from "../../skills/rank.ts";
import { readBody, listResources } from "../../skills/read.ts";
import { editConfig } from "../../store/config-file.ts";
import { countOpenProposals } from "../../store/proposals.ts";
import { findInstallRecord } from "../../store/versions.ts";
import { describeSource } from "./install/source.ts";
import { skillNamed, rankForOwner, libraryWarnings, currentSkills, type OperationOptions } from "./operation.ts";

const MAX_FILES = 1000;

export type ListedSkill = Pick<Skill, "name" | "description" | "path" | "source" | "status" | "reasons">;

export function listed({ name, description, path, source, status, reasons }: Skill): ListedSkill {
  return { name, description, path, source, status, reasons };
}

/** Every skill, whatever its status, in order of priority. */
export async function listSkills(
  assistant: Assistant,
  options: OperationOptions = {},
): Promise<{ skills: ListedSkill[]; warnings: string[]; openProposals: number }> {
  const skills = await currentSkills(assistant, options);
  return {
    skills: skills.all.map(listed),
    warnings: libraryWarnings(assistant, skills),
    openProposals: countOpenProposals(assistant.db),
  };
}

export type RankedSkill = ListedSkill & Omit<SkillMatch, "skill">;

/**
 * The best matches first, each with the parts of its score. Disabled and user-only skills are searched too, though the
 * model is not told of them.
 */
export async function searchSkills(
  assistant: Assistant,
  query: string,
  options: OperationOptions & { limit: number },
): Promise<RankedSkill[]> {
  const { limit } = options;
  if (!Number.isInteger(limit) || limit < 1) throw new UsageError("--limit needs a whole number, 1 or more.");
  const skills = await currentSkills(assistant, options);
  const searched = skills.all.filter(({ status }) => status !== "invalid" && status !== "shadowed");
  const matches = await rankForOwner(assistant, searched, query, options);
  return matches.map(({ skill, ...match }) => ({ ...listed(skill), ...match }));
}

export interface SkillDetails
  extends ListedSkill, Pick<Skill, "folder" | "version" | "author" | "tags" | "requires" | "allowedTools"> {
  /** Absent unless it came by `skills install`. */
  installed?: { source: string; commit?: string; at: string };
  files: string[];
  /** Its instructions, with secrets masked. */
  body: string;
  /** The ways in which it can be started. Absent for an invalid skill. */
  use?: {
    byModel: "always" | "when chosen" | "never";
    /** What the user types, such as `/tides BEACH`. Absent when only the model can load it. */
    command?: string;
  };
  warnings: string[];
}

export async function showSkill(
  assistant: Assistant,
  name: string,
  options: OperationOptions = {},
): Promise<SkillDetails> {
  const skill = skillNamed(await currentSkills(assistant, options), name);
  const { folder, version, author, tags, requires, allowedTools, problems = [] } = skill;
  const record = findInstallRecord(assistant.db, folder);
  const installed = record && { source: describeSource(record.source), commit: record.commit, at: record.installedAt };
  const about = { ...listed(skill), folder, version, author, tags, requires, allowedTools, installed };
  if (skill.status === "invalid") return { ...about, files: [], body: "", warnings: [] };
  return {
    ...about,
    files: listResources(skill, MAX_FILES),
    body: assistant.secrets.mask(readBody(skill)),
    use: {
      byModel: skill.userOnly ? "never" : skill.always ? "always" : "when chosen",
      command: skill.modelOnly ? undefined : `${invocationOf(skill.name)} ${skill.argumentHint ?? ""}`.trim(),
    },
    warnings: problems.map(({ message }) => message),
  };
}

/** Edits `disabledSkills` in the config file. `changed` is false for a skill that was in that state already. */
export async function setSkillsEnabled(
  assistant: Assistant,
  typedNames: string[],
  enabled: boolean,
  options: OperationOptions = {},
): Promise<{ name: string; changed: boolean }[]> {
  const { config } = assistant;
  const skills = await currentSkills(assistant, options);
  const before = config.agents.defaults.disabledSkills;
  // A name can be taken off the list after its skill has gone.
  const chosen = typedNames.map((name): Pick<Skill, "name" | "folderName"> =>
    isNamedIn(before, { name }) && !skills.find(name) ? { name } : skillNamed(skills, name),
  );
  const isChosen = (skill: Pick<Skill, "name">): boolean => chosen.some(({ name }) => name === skill.name);
  /** A folder's name such as `ts` may stand for other skills too, which stay off. */
  const withoutChosen = (name: string): string[] =>
    chosen.some((skill) => isNamedIn([name], skill))
      ? skills.all
          .filter((other) => other.folderName && isNamedIn([name], other) && !isChosen(other))
          .map((other) => other.name)
      : [name];
  const updated = (list: string[]): string[] =>
    enabled
      ? list.flatMap(withoutChosen)
      : [...list, ...new Set(chosen.filter((skill) => !isNamedIn(list, skill)).map(({ name }) => name))];
  const after = updated(before);
  if (after.join() !== before.join()) {
    // Another command may have changed the list since the config was loaded.
    editConfig(config.paths, ({ agents }) => ({
      "agents.defaults.disabledSkills": updated(agents.defaults.disabledSkills),
    }));
  }
  return chosen.map((skill) => ({ name: skill.name, changed: isNamedIn(before, skill) !== isNamedIn(after, skill) }));
}
