// The variants of a skill that cases can run on: the current one, an earlier version, a proposal, or no skill at all.
// Each stands among all of the user's other skills.
import { mkdirSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { realPath } from "../../../config/paths.ts";
import type { Skill, SkillSet } from "../../../domain/skill.ts";
import { ConflictError } from "../../../lib/errors.ts";
import { decodeText } from "../../../lib/text/decode.ts";
import { policyFor } from "../../../sandbox/policy.ts";
import { skillLookups } from "../../../skills/library.ts";
import { foldName, versionedName } from "../../../skills/names.ts";
import { parseSkill } from "../../../skills/parse.ts";
import { readSkillText } from "../../../skills/read.ts";
import { requirementCheck } from "../../../skills/requirements.ts";
import { checkoutSkill } from "../../../versions/restore.ts";
import { isSkillFile } from "../../../versions/tree.ts";
import type { EvalSession } from "./session.ts";

export interface Variant {
  label: string;
  /** Absent in the variant without the skill. */
  skill?: Skill;
  /** The same object for every case, so that it is summarised and indexed once. */
  skills: SkillSet;
  /** Folders that a run must not read: the expected answers, and the other variants of the skill. */
  hidden: string[];
}

const answersIn = (folder: string): string => realPath(join(folder, "evals"));

/** The skill's folder, and those of the copies that it shadows. */
function foldersOf({ library }: EvalSession, { name }: Pick<Skill, "name">): string[] {
  const namesakes = library.all.filter((other) => foldName(other.name) === foldName(name));
  return namesakes.flatMap(({ folder, file }) => (folder === file ? [] : folder));
}

/** The stand-ins take the skill's place. Those of a skill that does not exist yet come first. */
function replacing({ library }: EvalSession, { name }: Pick<Skill, "name">, standIns: Skill[]): SkillSet {
  const skill = library.find(name);
  const kept = library.all.flatMap((other) =>
    other === skill ? standIns : foldName(other.name) === foldName(name) ? [] : other,
  );
  const all = skill ? kept : [...standIns, ...kept];
  return { ...library, ...skillLookups(all), folders: [...standIns.map(({ folder }) => folder), ...library.folders] };
}

export function currentVariant(session: EvalSession, skill: Skill): Variant {
  return { label: "current", skill, skills: session.library, hidden: foldersOf(session, skill).map(answersIn) };
}

export function variantWithoutSkill(session: EvalSession, skill: Skill): Variant {
  return { label: "no skill", skills: replacing(session, skill, []), hidden: foldersOf(session, skill) };
}

export function earlierVariant(session: EvalSession, skill: Skill, version: string): Variant {
  const { config, db } = session.real;
  const { name } = skill;
  const folder = join(session.scratch, "skills", name);
  mkdirSync(folder, { recursive: true });
  const { label } = checkoutSkill(config, db, versionedName(config.paths.workspace, skill) ?? name, version, folder);
  return variantInFolder(session, skill, folder, label);
}

/** The files in `folder` in the place of a skill, which may be one that does not exist yet. */
export function variantInFolder(
  session: EvalSession,
  skill: Pick<Skill, "name" | "folderName" | "folderEntry" | "root" | "source">,
  folder: string,
  label: string,
): Variant & { skill: Skill } {
  const { config, secrets } = session.real;
  const { name, folderName, folderEntry, root, source } = skill;
  const fileName = readdirSync(folder).find(isSkillFile);
  if (!fileName) throw new ConflictError(`The ${label} of ${name} has no SKILL.md, so it cannot be tested.`);

  const file = join(folder, fileName);
  const manifest = parseSkill(readSkillText(file), name);
  const fault = manifest.problems?.find(({ level }) => level === "error");
  if (fault) throw new ConflictError(`The ${label} of ${name} does not load, so it cannot be tested. ${fault.message}`);
  const found = { ...manifest, name, folderName, folderEntry, root, source, folder, file, path: file, stamp: file };
  const reasons = requirementCheck(config, secrets, policyFor(config, "private"))(found);
  const standIn: Skill = { ...found, status: reasons.length > 0 ? "unavailable" : "ready", reasons };
  const hidden = [...foldersOf(session, skill), answersIn(folder)];
  return { label, skill: standIn, skills: replacing(session, skill, [standIn]), hidden };
}

/** The skill with another SKILL.md. It keeps its path in the prompt, and gets an entry of its own in the index. */
export function proposedVariant(session: EvalSession, skill: Skill, content: Buffer): Variant {
  const file = join(mkdtempSync(join(session.scratch, "proposal-")), "SKILL.md");
  writeFileSync(file, content);
  const proposed = { ...skill, ...parseSkill(decodeText(content), skill.name), file, stamp: file };
  const skills = replacing(session, skill, [proposed]);
  const at: SkillSet["at"] = (path) => (path === skill.file ? proposed : skills.at(path));
  return { ...currentVariant(session, skill), label: "proposed", skill: proposed, skills: { ...skills, at } };
}
