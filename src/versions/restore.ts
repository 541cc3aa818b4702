// Writes a stored version back to the disk: in place for a rollback, or into an empty folder for a test.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Config } from "../config/config.ts";
import type { TreeEntry, Tree } from "../domain/versions.ts";
import { OperationError, NotFoundError, ConflictError, describeError } from "../lib/errors.ts";
import { someOf } from "../lib/text/format.ts";
import { atPath, inFolder, listResolved, writeNew } from "../sandbox/files.ts";
import { parseSkillFile } from "../skills/parse.ts";
import { recordActivity } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import {
  contentOf,
  copyInstallRecord,
  latestVersion,
  learnedDataFiles,
  versionsOf,
  type TrackedItem,
  type Version,
} from "../store/versions.ts";
import { changesBetween } from "./changes.ts";
import { isData, withDataOf } from "./skill-data.ts";
import { EDITED, ROLLBACK_TO, snapshot } from "./snapshot.ts";
import { findTrackedSkill, diskPathOf } from "./tracked-items.ts";
import { isBehindLink, isSkillFile, describeOmissions, capture, isSameTree, REST } from "./tree.ts";

/** The `version` field in the frontmatter of a stored version's SKILL.md. */
export function declaredVersion(db: Database, { tree }: Version): string | undefined {
  const entry = tree.find(({ path }) => isSkillFile(path));
  return entry?.kind === "file" ? parseSkillFile(contentOf(db, entry.hash), "").version : undefined;
}

export function labelOf(db: Database, version: Version): string {
  const declared = declaredVersion(db, version);
  return `version ${version.number}${declared ? ` (${declared})` : ""}`;
}

/**
 * Finds a version by its number, or else the latest one with that frontmatter version. The default is the one before
 * the latest. "0" stands for the time before the item existed.
 */
export function chooseVersion(db: Database, item: TrackedItem, wanted: string | undefined): Version {
  const versions = versionsOf(db, item.path);
  if (wanted === "0") return { id: 0, path: item.path, number: 0, at: 0, origin: "", tree: [] };
  const bare = (text: string | undefined): string | undefined => text?.trim().replace(/^v/i, "");
  // If the version with this number has been dropped, do not match a frontmatter version such as "2" instead.
  const isNumber = /^\d+$/.test(wanted ?? "") && Number(wanted) <= (versions[0]?.number ?? 0);
  const matches = (version: Version): boolean =>
    isNumber ? version.number === Number(wanted) : bare(declaredVersion(db, version)) === bare(wanted);
  const chosen = wanted === undefined ? versions[1] : versions.find(matches);
  if (chosen) return chosen;
  if (wanted === undefined) {
    throw new NotFoundError(`${item.name} has no earlier version: it has not changed since it was first seen.`);
  }
  const kept = someOf(versions.map(({ number }) => String(number))) || "none";
  throw new NotFoundError(`${item.name} has no version ${wanted}. Those that are kept: ${kept}.`);
}

/** Writes a stored version of a skill into an empty folder. */
export function checkoutSkill(
  config: Config,
  db: Database,
  name: string,
  version: string | undefined,
  folder: string,
): { label: string } {
  const item = findTrackedSkill(db, name, config);
  const chosen = chooseVersion(db, item, version);
  const label = labelOf(db, chosen);
  if (chosen.tree[0]?.kind !== "folder") {
    const state = chosen.tree.length === 0 ? "is its removal" : "is not a folder of its own";
    throw new ConflictError(
      `The ${label} of ${item.name} ${state}. Choose another from \`nanobot skills history ${name}\`.`,
    );
  }
  fs.mkdirSync(folder, { recursive: true });
  if (fs.readdirSync(folder).length > 0) throw new ConflictError(`${folder} is not empty.`);
  recordAsAgentCommand(db, () => writeTree(db, chosen.tree, fs.realpathSync.native(folder)));
  return { label };
}

export interface Rollback {
  /** Going back to this undoes the rollback. */
  from: Version;
  to: Version;
  changed: boolean;
  /** What could not be restored, and where files that no version holds have been put. */
  warnings: string[];
}

/** Snapshots the present state, and replaces it with a stored version. A skill's data files stay as they are. */
export function rollBack(db: Database, item: TrackedItem, wanted: string | undefined): Rollback {
  snapshot(db, [item], EDITED);
  const to = chooseVersion(db, item, wanted);
  const from = latestVersion(db, item.path) ?? to;
  const dataFiles = learnedDataFiles(db, item.path);
  const isThere = from.tree[0]?.kind === "folder";
  // A skill that is gone comes back with the data that it last had.
  const lastThere = isThere ? from : versionsOf(db, item.path).find(({ tree }) => tree[0]?.kind === "folder");
  const target = withDataOf(to.tree, lastThere?.tree ?? [], dataFiles);
  // Data files on the disk are moved over to the restored folder, not rewritten. They go only if the whole skill does.
  const onDisk = new Set(target[0]?.kind === "folder" ? from.tree.filter((entry) => isData(entry, dataFiles)) : []);
  const [toWrite = [], toReplace = []] = [target, from.tree].map((tree) => tree.filter((entry) => !onDisk.has(entry)));
  const warnings = describeOmissions(toWrite, item.name);
  if (to.tree[0]?.kind === "unkept") {
    throw new OperationError(`Cannot restore version ${to.number}. ${warnings.join(" ")}`);
  }
  if (changesBetween(from.tree, target).length === 0) return { from, to, changed: false, warnings };
  const diskPath = diskPathOf(item);
  if (isBehindLink(diskPath)) {
    throw new ConflictError(`${dirname(diskPath)} leads through a link, and nothing is written through one.`);
  }

  fs.mkdirSync(dirname(diskPath), { recursive: true });
  // The dot hides the folder from the search for skills. It is beside the item, since a rename cannot cross disks.
  const oldCopy = join(dirname(diskPath), `.rollback-${randomUUID().slice(0, 8)}`);
  const draft = `${oldCopy}-new`;
  try {
    recordAsAgentCommand(db, () => {
      writeTree(db, toWrite, draft);
      // Hold the write lock, so that no turn takes a snapshot between the two renames, or edits the file meanwhile.
      db.transaction(() => {
        swap(diskPath, draft, oldCopy, from.tree);
        const isCleared = moveUnsavedFiles(oldCopy, diskPath, toReplace) && discard(oldCopy);
        if (!isCleared) warnings.push(`What could not be kept, or put back in place, is in ${oldCopy}.`);
        snapshot(db, [item], ROLLBACK_TO + to.number);
        copyInstallRecord(db, to);
      });
    });
  } catch (error) {
    discard(draft);
    throw new OperationError(`Cannot roll back ${item.name}: ${describeError(error)}`, { cause: error });
  }
  return { from, to, changed: true, warnings };
}

/**
 * Books the work as a command of the agent's. A link that it restores then counts as made by the agent, and is not
 * followed out of the workspace (see `linkFollower`).
 */
function recordAsAgentCommand(db: Database, work: () => void): void {
  const ended = recordActivity(db);
  try {
    work();
  } finally {
    ended();
  }
}

function move(from: string, to: string): void {
  atPath(from, (source) => atPath(to, (target) => fs.renameSync(source, target)));
}

function writeTree(db: Database, tree: Tree, root: string): void {
  for (const entry of tree) {
    atPath(join(root, entry.path), (path) => {
      if (entry.kind === "folder") fs.mkdirSync(path, { recursive: true });
      if (entry.kind === "link") fs.symlinkSync(entry.target, path);
      if (entry.kind === "file") writeNew(path, contentOf(db, entry.hash), entry.mode);
    });
  }
  // Set the folders' modes last, since a folder may be read-only.
  for (const entry of tree.toReversed()) {
    if (entry.kind === "folder") inFolder(join(root, entry.path), (folder) => fs.chmodSync(folder, entry.mode));
  }
}

/** Moves `draft` to `diskPath`, and what was there to `oldCopy`. `kept` is the latest version of what was there. */
function swap(diskPath: string, draft: string, oldCopy: string, kept: Tree): void {
  const isWhole = (tree: Tree): boolean => tree.every(({ kind }) => kind !== "unkept");
  // A single file that a version holds is replaced by one rename, so that it is never missing.
  if (isFile(diskPath) && isFile(draft) && isWhole(kept) && isSameTree(capture(diskPath).tree, kept)) {
    return move(draft, diskPath);
  }
  if (exists(diskPath)) move(diskPath, oldCopy);
  try {
    if (exists(draft)) move(draft, diskPath);
  } catch (error) {
    if (exists(oldCopy)) move(oldCopy, diskPath);
    throw error;
  }
}

/**
 * Moves the files that no version holds from the old folder into the restored one. Returns whether all could be moved,
 * so that the old folder may be deleted.
 */
function moveUnsavedFiles(oldCopy: string, diskPath: string, kept: Tree): boolean {
  const { tree, generated } = capture(oldCopy);
  const saved = new Set(kept.filter(({ kind }) => kind !== "unkept").map((entry) => JSON.stringify(entry)));
  const isUnsaved = (entry: TreeEntry): boolean => entry.kind !== "folder" && !saved.has(JSON.stringify(entry));
  const listed = new Set(tree.map(({ path }) => path));
  const unsaved = [
    // A cache of the scripts that have just been replaced is of no use.
    ...generated.filter((path) => basename(path) !== "__pycache__"),
    ...tree.filter(isUnsaved).map(({ path }) => path),
  ];
  const expand = (path: string): string[] => {
    if (basename(path) !== REST) return [path];
    const siblings = listResolved(join(oldCopy, dirname(path))).map(({ name }) => join(dirname(path), name));
    return siblings.filter((sibling) => sibling === path || !listed.has(sibling));
  };

  let isComplete = true;
  for (const path of unsaved) {
    try {
      for (const each of expand(path)) if (!carryOver(oldCopy, diskPath, each)) isComplete = false;
    } catch {
      isComplete = false;
    }
  }
  return isComplete;
}

/** Moves one path into the restored folder, unless its place there is taken. */
function carryOver(oldCopy: string, diskPath: string, path: string): boolean {
  const target = join(diskPath, path);
  if (!exists(diskPath) || isBehindLink(target) || exists(target)) return false;
  fs.mkdirSync(dirname(target), { recursive: true });
  move(join(oldCopy, path), target);
  return true;
}

/** Deletes a path with all that is in it. Returns whether it could. */
function discard(path: string): boolean {
  try {
    atPath(path, (pinned) => fs.rmSync(pinned, { recursive: true, force: true }));
    return true;
  } catch {
    return false;
  }
}

function exists(path: string): boolean {
  return fs.lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

function isFile(path: string): boolean {
  return fs.lstatSync(path, { throwIfNoEntry: false })?.isFile() === true;
}
