// Writes a kept tree, and puts it in the place of what is there.
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { inFolder, listResolved } from "../sandbox/files.ts";
import type { Database } from "../store/database.ts";
import { contentOf } from "../store/versions.ts";
import { capture, isBehindLink, isSameTree, REST, type Item, type Tree } from "./tree.ts";

/** Runs `use` with a name for the path that a link cannot divert. */
function at<T>(path: string, use: (pinned: string) => T): T {
  return inFolder(dirname(path), (folder) => use(join(folder, basename(path))));
}

function move(from: string, to: string): void {
  at(from, (source) => at(to, (target) => fs.renameSync(source, target)));
}

export function writeTree(db: Database, tree: Tree, root: string): void {
  for (const item of tree) {
    at(join(root, item.path), (path) => {
      if (item.kind === "folder") fs.mkdirSync(path, { recursive: true });
      if (item.kind === "link") fs.symlinkSync(item.target, path);
      if (item.kind === "file") writeNew(path, contentOf(db, item.hash), item.mode);
    });
  }
  // Last, since a folder may be read-only.
  for (const item of tree.toReversed()) {
    if (item.kind === "folder") inFolder(join(root, item.path), (folder) => fs.chmodSync(folder, item.mode));
  }
}

function writeNew(path: string, bytes: Uint8Array, mode: number): void {
  const fd = fs.openSync(path, "wx", 0o600);
  try {
    fs.writeFileSync(fd, bytes);
    fs.fchmodSync(fd, mode);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** Returns whether all that is left in `aside` is in the kept tree, and so may be deleted. */
export function swap(place: string, draft: string, aside: string, kept: Tree): boolean {
  const isWhole = (tree: Tree): boolean => tree.every(({ kind }) => kind !== "unkept");
  if (isFile(place) && isFile(draft) && isWhole(kept) && isSameTree(capture(place).tree, kept)) {
    move(draft, place);
    return true;
  }
  if (exists(place)) move(place, aside);
  try {
    if (exists(draft)) move(draft, place);
  } catch (error) {
    if (exists(aside)) move(aside, place);
    throw error;
  }
  const { tree, generated } = capture(aside);
  const saved = new Set(kept.filter(({ kind }) => kind !== "unkept").map((item) => JSON.stringify(item)));
  const isLoose = (item: Item): boolean => item.kind !== "folder" && !saved.has(JSON.stringify(item));
  const listed = new Set(tree.map(({ path }) => path));
  const loose = [
    // A cache of the scripts that have just been replaced is of no use.
    ...generated.filter((path) => basename(path) !== "__pycache__"),
    ...tree.filter(isLoose).map(({ path }) => path),
  ];
  const carry = (path: string): boolean => {
    if (basename(path) !== REST) return carryOver(aside, place, path);
    const rest = listResolved(join(aside, dirname(path))).map(({ name }) => join(dirname(path), name));
    const unlisted = rest.filter((one) => one === path || !listed.has(one));
    return unlisted.map((one) => carryOver(aside, place, one)).every(Boolean);
  };
  return loose.map((path) => succeeds(() => carry(path))).every(Boolean);
}

/** Moves something that is in no version into the restored folder, unless its place there is taken. */
function carryOver(aside: string, place: string, path: string): boolean {
  const target = join(place, path);
  if (!exists(place) || isBehindLink(target) || exists(target)) return false;
  fs.mkdirSync(dirname(target), { recursive: true });
  move(join(aside, path), target);
  return true;
}

export function discard(path: string): boolean {
  return succeeds(() => (at(path, (pinned) => fs.rmSync(pinned, { recursive: true, force: true })), true));
}

function succeeds(attempt: () => boolean): boolean {
  try {
    return attempt();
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
