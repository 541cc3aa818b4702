import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { dirname, join } from "node:path";
import type { Config } from "../config/config.ts";
import { describeError } from "../lib/errors.ts";
import { parseSkillFile } from "../skills/parse.ts";
import { recordCommand } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import {
  contentOf,
  copyInstall,
  latestVersion,
  learntData,
  versionsOf,
  type Subject,
  type Version,
} from "../store/versions.ts";
import { changesBetween } from "./changes.ts";
import { isData, withDataOf } from "./data.ts";
import { EDITED, keep } from "./keep.ts";
import { findSkill, placeOf } from "./subjects.ts";
import { discard, rescueUnkept, swap, writeTree } from "./swap.ts";
import { isBehindLink, isSkillFile, omissions } from "./tree.ts";

const MAX_RESTORE_MS = 60_000;

/** The `version` in the frontmatter of a kept state. */
export function declaredVersion(db: Database, { tree }: Version): string | undefined {
  const item = tree.find(({ path }) => isSkillFile(path));
  return item?.kind === "file" ? parseSkillFile(contentOf(db, item.hash), "").version : undefined;
}

export function labelOf(db: Database, version: Version): string {
  const declared = declaredVersion(db, version);
  return `version ${version.number}${declared ? ` (${declared})` : ""}`;
}

/**
 * By its number, or else the latest with that frontmatter version. The one before the latest by default.
 * Version 0 is the time before the subject was there.
 */
export function chooseVersion(db: Database, subject: Subject, wanted: string | undefined): Version {
  const versions = versionsOf(db, subject.path);
  if (wanted === "0") return { id: 0, path: subject.path, number: 0, at: 0, origin: "", tree: [] };
  const bare = (text: string | undefined): string | undefined => text?.trim().replace(/^v/i, "");
  // The number of a dropped version is still a number, and must not match some frontmatter version instead.
  const isNumber = /^\d+$/.test(wanted ?? "") && Number(wanted) <= (versions[0]?.number ?? 0);
  const matches = (version: Version): boolean =>
    isNumber ? version.number === Number(wanted) : bare(declaredVersion(db, version)) === bare(wanted);
  const chosen = wanted === undefined ? versions[1] : versions.find(matches);
  if (chosen) return chosen;
  if (wanted === undefined) {
    throw new Error(`${subject.name} has no earlier version: it has not changed since it was first seen.`);
  }
  const command = subject.kind === "skill" ? "skills history" : "history";
  throw new Error(
    `${subject.name} has no version ${wanted}. \`nanobot ${command} ${subject.name}\` lists those that are kept.`,
  );
}

/** Writes a kept state of a skill into an empty folder. */
export function checkoutSkill(
  config: Config,
  db: Database,
  name: string,
  version: string | undefined,
  folder: string,
): { label: string } {
  const subject = findSkill(db, name, config);
  const chosen = chooseVersion(db, subject, version);
  const label = labelOf(db, chosen);
  if (chosen.tree[0]?.kind !== "folder") {
    const state = chosen.tree.length === 0 ? "is its removal" : "is not a folder of its own";
    throw new Error(
      `The ${label} of ${subject.name} ${state}. Choose another from \`nanobot skills history ${name}\`.`,
    );
  }
  fs.mkdirSync(folder, { recursive: true });
  if (fs.readdirSync(folder).length > 0) throw new Error(`${folder} is not empty.`);
  asAgent(db, () => writeTree(db, chosen.tree, fs.realpathSync.native(folder)));
  return { label };
}

export interface Rollback {
  /** Going back to this undoes the rollback. */
  from: Version;
  to: Version;
  changed: boolean;
  /** What could not be restored, and where anything that could not be kept now is. */
  warnings: string[];
}

/** Puts a kept state in the place of the present one, which is kept first. A skill's data stays as it is. */
export function rollBack(db: Database, subject: Subject, wanted: string | undefined): Rollback {
  keep(db, [subject], EDITED);
  const to = chooseVersion(db, subject, wanted);
  const from = latestVersion(db, subject.path) ?? to;
  const learnt = learntData(db, subject.path);
  const isThere = from.tree[0]?.kind === "folder";
  // A skill that is gone comes back with the data that it last had.
  const lastThere = isThere ? from : versionsOf(db, subject.path).find(({ tree }) => tree[0]?.kind === "folder");
  const target = withDataOf(to.tree, lastThere?.tree ?? [], learnt);
  // Data that is on the disk is not written again, but moved over. It goes only when the whole skill does.
  const onDisk = new Set(target[0]?.kind === "folder" ? from.tree.filter((item) => isData(item, learnt)) : []);
  const [toWrite = [], toReplace = []] = [target, from.tree].map((tree) => tree.filter((item) => !onDisk.has(item)));
  const warnings = omissions(toWrite, subject.name);
  if (to.tree[0]?.kind === "unkept") throw new Error(`Cannot restore version ${to.number}. ${warnings.join(" ")}`);
  if (changesBetween(from.tree, target).length === 0) return { from, to, changed: false, warnings };
  const place = placeOf(subject);
  if (isBehindLink(place)) {
    throw new Error(`${dirname(place)} leads through a link, and nothing is written through one.`);
  }

  fs.mkdirSync(dirname(place), { recursive: true });
  // The dot hides it from the search for skills. It is beside the subject, since a rename cannot cross file systems.
  const aside = join(dirname(place), `.rollback-${randomUUID().slice(0, 8)}`);
  const draft = `${aside}-new`;
  try {
    asAgent(db, () => {
      writeTree(db, toWrite, draft);
      // With the write lock, no turn records the moment between the two renames, or edits the file meanwhile.
      db.transaction(() => {
        swap(place, draft, aside, from.tree);
        const isCleared = rescueUnkept(aside, place, toReplace) && discard(aside);
        if (!isCleared) warnings.push(`What could not be kept, or put back in place, is in ${aside}.`);
        keep(db, [subject], `rollback to ${to.number}`);
        copyInstall(db, to);
      });
    });
  } catch (error) {
    discard(draft);
    throw new Error(`Cannot roll back ${subject.name}: ${describeError(error)}`, { cause: error });
  }
  return { from, to, changed: true, warnings };
}

/** Records the work as a command of the agent's, so that a restored link is not trusted to lead out of the workspace. */
function asAgent(db: Database, work: () => void): void {
  const ended = recordCommand(db, MAX_RESTORE_MS);
  try {
    work();
  } finally {
    ended();
  }
}
