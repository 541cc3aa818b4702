// Removes skills from the workspace. The plan says what a rollback could not bring back.
import { dirname } from "node:path";
import type { Assistant } from "../../assistant/assistant.ts";
import type { Config } from "../../config/config.ts";
import type { SkillSet } from "../../domain/skill.ts";
import { ConflictError } from "../../lib/errors.ts";
import { inspect } from "../../sandbox/disk.ts";
import { isMisplaced } from "../../skills/doctor.ts";
import { foldName } from "../../skills/names.ts";
import { trackedSkillAt } from "../../versions/tracked-items.ts";
import { signatureOf } from "../../versions/tree.ts";
import { rollbackCommand } from "../../versions/undo-command.ts";
import { requireUnchanged, forEachSkill, changeSkills, type SkillFailure } from "./changing.ts";
import { lossesAt, type Loss } from "./install/losses.ts";
import { replaceFolder, inWorkspace } from "./install/workspace.ts";
import { skillNamed, currentSkills, type OperationOptions } from "./operation.ts";

export interface PlannedRemoval {
  name: string;
  path: string;
  /** Only the link goes, and not what it leads to. */
  isLink: boolean;
  /** When this is empty, the removal can be undone in full. */
  losses: Loss[];
  signature: string;
}

export interface RemovalPlan {
  skills: PlannedRemoval[];
}

export interface RemovalResult {
  skills: (Pick<PlannedRemoval, "name" | "path" | "isLink"> & { undo: string })[];
  failures: SkillFailure[];
}

export async function planRemoval(
  assistant: Assistant,
  names: string[],
  options: OperationOptions = {},
): Promise<RemovalPlan> {
  const library = await currentSkills(assistant, options);
  const byPath = new Map(names.map((typed) => locate(assistant.config, library, typed)));
  const skills = Array.from(byPath, ([path, name]) => ({
    name,
    path,
    signature: signatureOf(path),
    isLink: inspect(path)?.isSymbolicLink() ?? false,
    losses: lossesAt(assistant.db, path),
  }));
  return { skills };
}

/** A skill that has changed since the plan stays, and is listed among the failures. */
export function applyRemoval(
  assistant: Assistant,
  plan: RemovalPlan,
  options: OperationOptions = {},
): Promise<RemovalResult> {
  const { config, db } = assistant;
  return changeSkills(assistant, "remove", options, (scratch) =>
    forEachSkill(plan.skills, options, ({ name, path, isLink, signature }) => {
      requireUnchanged(path, signature);
      replaceFolder(inWorkspace(config, path), undefined, scratch);
      return { name, path, isLink, undo: rollbackCommand(config, db, { ...trackedSkillAt(path), name }) };
    }),
  );
}

function locate(config: Config, library: SkillSet, typed: string): [path: string, name: string] {
  // The workspace's own skill is meant even when it is broken, and its name leads to a working one elsewhere.
  const own = library.all.find(({ name, source }) => source === "workspace" && foldName(name) === foldName(typed));
  const skill = own ?? skillNamed(library, typed);
  const { name, path, source } = skill;
  if (source !== "workspace") {
    throw new ConflictError(
      `${name} is not in the workspace, but at ${path}. To turn it off, run: nanobot skills disable ${name}`,
    );
  }
  return [inWorkspace(config, isMisplaced(skill) ? path : dirname(path)), skill.folderName ?? name];
}
