import { randomUUID } from "node:crypto";
import { chmodSync, lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describeError } from "../errors.ts";
import { writeBytes } from "../sandbox/files.ts";
import type { Policy } from "../sandbox/policy.ts";
import { parseSkill } from "../skills/parse.ts";
import { recordCommand } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import { contentOf, latestVersion, versionsOf, type Subject, type Version } from "../store/versions.ts";
import { decodeText } from "../text/decode.ts";
import { EDITED, keep } from "./keep.ts";
import { findSkill, placeOf } from "./subjects.ts";
import { capture, isBehindLink, isSameTree, isSkillFile, omissions, type Item, type Tree } from "./tree.ts";

const MAX_RESTORE_MS = 60_000;

/** The `version` in the frontmatter of a kept state. */
export function declaredVersion(db: Database, { tree }: Version): string | undefined {
  const item = tree.find(({ path }) => isSkillFile(path));
  return item?.kind === "file" ? parseSkill(decodeText(contentOf(db, item.hash)), "").version : undefined;
}

export function labelOf(db: Database, version: Version): string {
  const declared = declaredVersion(db, version);
  return `version ${version.number}${declared ? ` (${declared})` : ""}`;
}

/** By its number, or else the latest with that frontmatter version. The one before the latest by default. */
export function chooseVersion(db: Database, subject: Subject, wanted: string | undefined): Version {
  const versions = versionsOf(db, subject.path);
  const bare = (text: string | undefined): string | undefined => text?.trim().replace(/^v/i, "");
  const chosen =
    wanted === undefined
      ? versions[1]
      : (versions.find(({ number }) => String(number) === wanted.trim()) ??
        versions.find((version) => bare(declaredVersion(db, version)) === bare(wanted)));
  if (chosen) return chosen;
  if (wanted === undefined)
    throw new Error(`${subject.name} has no earlier version: it has not changed since it was first seen.`);
  const command = subject.kind === "skill" ? "skills history" : "history";
  throw new Error(
    `${subject.name} has no version ${wanted}. \`nanobot ${command} ${subject.name}\` lists those that are kept.`,
  );
}

/** Writes a kept state of a skill into an empty folder. */
export function checkoutSkill(
  db: Database,
  name: string,
  version: string | undefined,
  folder: string,
): { label: string } {
  const subject = findSkill(db, name);
  const chosen = chooseVersion(db, subject, version);
  const label = labelOf(db, chosen);
  if (chosen.tree[0]?.kind !== "folder") {
    const state = chosen.tree.length === 0 ? "is its removal" : "is not a folder of its own";
    throw new Error(
      `The ${label} of ${subject.name} ${state}. Choose another from \`nanobot skills history ${name}\`.`,
    );
  }
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).length > 0) throw new Error(`${folder} is not empty.`);
  asAgent(db, () => writeTree(db, chosen.tree, realpathSync.native(folder)));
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

/** Puts a kept state in the place of the present one, which is kept first. */
export function rollBack(db: Database, subject: Subject, wanted: string | undefined): Rollback {
  keep(db, [subject], EDITED);
  const to = chooseVersion(db, subject, wanted);
  const from = latestVersion(db, subject.path) ?? to;
  const warnings = omissions(to.tree, subject.name);
  if (to.tree[0]?.kind === "unkept") throw new Error(`Cannot restore version ${to.number}. ${warnings.join(" ")}`);
  if (isSameTree(from.tree, to.tree)) return { from, to, changed: false, warnings };
  const place = placeOf(subject);
  if (isBehindLink(place))
    throw new Error(`${dirname(place)} leads through a link, and nothing is written through one.`);

  mkdirSync(dirname(place), { recursive: true });
  // The dot hides it from the search for skills, and beside the subject a rename cannot cross file systems.
  const hidden = join(dirname(place), `.rollback-${randomUUID().slice(0, 8)}`);
  const [draft, aside] = [`${hidden}-new`, hidden];
  try {
    asAgent(db, () => {
      writeTree(db, to.tree, draft);
      // With the write lock, no turn records the moment between the two renames, or edits the file meanwhile.
      db.transaction(() => {
        const isSpent = swap(place, draft, aside, from.tree);
        if (!isSpent || !discard(aside)) warnings.push(`What could not be kept, or put back in place, is in ${aside}.`);
        keep(db, [subject], `rollback to ${to.number}`);
      });
    });
  } catch (error) {
    discard(draft);
    throw new Error(`Cannot roll back ${subject.name}: ${describeError(error)}`, { cause: error });
  }
  return { from, to, changed: true, warnings };
}

/** A link that the agent made is not followed out of the workspace. Restoring it must not make it the owner's. */
function asAgent(db: Database, work: () => void): void {
  const ended = recordCommand(db, MAX_RESTORE_MS);
  try {
    work();
  } finally {
    ended();
  }
}

/** Links are made last, so that nothing is written through one. */
function writeTree(db: Database, tree: Tree, root: string): void {
  const policy = confinedTo(root);
  for (const item of tree) {
    const path = join(root, item.path);
    if (item.kind === "folder") mkdirSync(path, { recursive: true });
    if (item.kind === "file") writeBytes(policy, path, contentOf(db, item.hash), item.mode);
    // The umask has its say in a new file's mode.
    if (item.kind === "file") chmodSync(path, item.mode);
  }
  for (const item of tree.toReversed()) {
    if (item.kind === "link") symlinkSync(item.target, join(root, item.path));
    if (item.kind === "folder") chmodSync(join(root, item.path), item.mode);
  }
}

function confinedTo(folder: string): Policy {
  const places = { folder, cwd: folder, home: folder, tmp: folder };
  return { audience: "private", ...places, writable: [folder], readable: [], shared: [], hidden: [], network: false };
}

/** Returns whether all that is left in `aside` is in the kept tree, and so may be deleted. */
function swap(place: string, draft: string, aside: string, kept: Tree): boolean {
  const isWhole = (tree: Tree): boolean => tree.every(({ kind }) => kind !== "unkept");
  if (isFile(place) && isFile(draft) && isWhole(kept) && isSameTree(capture(place).tree, kept)) {
    renameSync(draft, place);
    return true;
  }
  if (exists(place)) renameSync(place, aside);
  try {
    if (exists(draft)) renameSync(draft, place);
  } catch (error) {
    if (exists(aside)) renameSync(aside, place);
    throw error;
  }
  const { tree, generated } = capture(aside);
  const saved = new Set(kept.filter(({ kind }) => kind !== "unkept").map((item) => JSON.stringify(item)));
  const isLoose = (item: Item): boolean => item.kind !== "folder" && !saved.has(JSON.stringify(item));
  // A cache of the scripts that have just been replaced is of no use.
  const loose = [
    ...generated.filter((path) => !path.endsWith("__pycache__")),
    ...tree.filter(isLoose).map(({ path }) => path),
  ];
  return loose.filter((path) => !carryOver(aside, place, path)).length === 0;
}

/** Moves something that is in no version into the restored folder, unless its place there is taken. */
function carryOver(aside: string, place: string, path: string): boolean {
  const target = join(place, path);
  try {
    if (!exists(place) || isBehindLink(target) || exists(target) || !exists(join(aside, path))) return false;
    mkdirSync(dirname(target), { recursive: true });
    renameSync(join(aside, path), target);
    return true;
  } catch {
    return false;
  }
}

function discard(path: string): boolean {
  try {
    rmSync(path, { recursive: true, force: true });
    return true;
  } catch {
    return false;
  }
}

function exists(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function isFile(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false })?.isFile() === true;
}
