// Writes a kept tree, and puts it in the place of what is there.
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Item, Tree } from "../domain/versions.ts";
import { atPath, inFolder, listResolved, writeNew } from "../sandbox/files.ts";
import type { Database } from "../store/database.ts";
import { contentOf } from "../store/versions.ts";
import { capture, isBehindLink, isSameTree, REST } from "./tree.ts";

function move(from: string, to: string): void {
  atPath(from, (source) => atPath(to, (target) => fs.renameSync(source, target)));
}

export function writeTree(db: Database, tree: Tree, root: string): void {
  for (const item of tree) {
    atPath(join(root, item.path), (path) => {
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

/** Puts the draft in `place`, and what was there in `aside`. `kept` is the latest version of that. */
export function swap(place: string, draft: string, aside: string, kept: Tree): void {
  const isWhole = (tree: Tree): boolean => tree.every(({ kind }) => kind !== "unkept");
  // A file that is safely kept is replaced by one rename, so that it is never missing.
  if (isFile(place) && isFile(draft) && isWhole(kept) && isSameTree(capture(place).tree, kept)) {
    return move(draft, place);
  }
  if (exists(place)) move(place, aside);
  try {
    if (exists(draft)) move(draft, place);
  } catch (error) {
    if (exists(aside)) move(aside, place);
    throw error;
  }
}

/**
 * Moves what no version has from the old folder into the restored one. Returns whether all of it could be moved, so
 * that the old folder may be deleted.
 */
export function rescueUnkept(aside: string, place: string, kept: Tree): boolean {
  const { tree, generated } = capture(aside);
  const saved = new Set(kept.filter(({ kind }) => kind !== "unkept").map((item) => JSON.stringify(item)));
  const isUnsaved = (item: Item): boolean => item.kind !== "folder" && !saved.has(JSON.stringify(item));
  const listed = new Set(tree.map(({ path }) => path));
  const unsaved = [
    // A cache of the scripts that have just been replaced is of no use.
    ...generated.filter((path) => basename(path) !== "__pycache__"),
    ...tree.filter(isUnsaved).map(({ path }) => path),
  ];
  const expand = (path: string): string[] => {
    if (basename(path) !== REST) return [path];
    const siblings = listResolved(join(aside, dirname(path))).map(({ name }) => join(dirname(path), name));
    return siblings.filter((sibling) => sibling === path || !listed.has(sibling));
  };

  let isComplete = true;
  for (const path of unsaved) {
    try {
      for (const each of expand(path)) if (!carryOver(aside, place, each)) isComplete = false;
    } catch {
      isComplete = false;
    }
  }
  return isComplete;
}

/** Moves one path into the restored folder, unless its place there is taken. */
function carryOver(aside: string, place: string, path: string): boolean {
  const target = join(place, path);
  if (!exists(place) || isBehindLink(target) || exists(target)) return false;
  fs.mkdirSync(dirname(target), { recursive: true });
  move(join(aside, path), target);
  return true;
}

/** Deletes a path with all that is in it. Returns whether it could. */
export function discard(path: string): boolean {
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
