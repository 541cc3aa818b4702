// Reads the state of a folder or a file from the disk, without following any link.
import { lstatSync, readdirSync, readlinkSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { realPath } from "../config/paths.ts";
import type { Tree, TreeEntry } from "../domain/versions.ts";
import { describeError, errorCode, isMissing, mayPass } from "../lib/errors.ts";
import { fingerprint } from "../lib/text/fingerprint.ts";
import { formatSize } from "../lib/text/format.ts";
import { parseIfJson } from "../lib/text/keys.ts";
import { inspect } from "../sandbox/disk.ts";
import { atPath, listResolved, readResolved } from "../sandbox/files.ts";

export interface Capture {
  tree: Tree;
  contents: Map<string, Uint8Array>;
  /**
   * Paths such as node_modules, which tools make. They are left out of the tree, so running a script makes no version.
   */
  generated: string[];
  /**
   * For `isUntouched`. Empty when the tree must be read again anyway: after an error that may pass, or when a file
   * changed so recently that another write might get the same change time.
   */
  signature: string;
}

/** An `unkept` entry at `folder/*` stands for everything in that folder that the tree does not list. */
export const REST = "*";

const MAX_FILE_BYTES = 8 * 2 ** 20;
const MAX_TREE_BYTES = 32 * 2 ** 20;
const MAX_ITEMS = 2000;
const CLOCK_TICK_MS = 20;
const GENERATED = /^(\.git|node_modules|__pycache__|\.?venv|\.pytest_cache|\.DS_Store)$/;

interface Walk {
  seen: { path: string; stats: Stats }[];
  unkept: TreeEntry[];
  generated: string[];
  /** Something could not be read, and may be readable next time. */
  needsRetry: boolean;
}

/** Breadth first, so that a skill with too many files still has its SKILL.md and the files beside it stored. */
function walk(root: string, list: (folder: string) => string[]): Walk {
  const found: Walk = { seen: [], unkept: [], generated: [], needsRetry: false };
  const visit = (path: string): void => {
    try {
      found.seen.push({ path, stats: lstatSync(path ? `${root}/${path}` : root) });
    } catch (error) {
      if (path || !isMissing(error)) found.unkept.push(unreadable(found, path, error));
    }
  };
  visit("");
  for (const { path, stats } of found.seen) {
    if (!stats.isDirectory()) continue;
    try {
      let names = list(path ? `${root}/${path}` : root);
      if (found.seen.length + names.length > MAX_ITEMS) {
        found.unkept.push({ path: join(path, REST), kind: "unkept", reason: `the skill has over ${MAX_ITEMS} files` });
        names = names.filter(isSkillFile);
      }
      for (const name of names) {
        const inner = path ? `${path}/${name}` : name;
        if (GENERATED.test(name)) found.generated.push(inner);
        else visit(inner);
      }
    } catch (error) {
      found.unkept.push(unreadable(found, join(path, REST), error));
    }
  }
  return found;
}

function unreadable(found: Walk, path: string, error: unknown): TreeEntry {
  found.needsRetry ||= mayPass(error);
  return { path, kind: "unkept", reason: `it cannot be read (${errorCode(error) ?? describeError(error)})` };
}

/** Each path in a tree, with what a write to it changes. */
type Signature = [path: string, inode: number, size: number, ctimeMs: number][];

function sign({ seen }: Walk): string {
  return JSON.stringify(seen.map(({ path, stats }): Signature[number] => [path, stats.ino, stats.size, stats.ctimeMs]));
}

/** The signature changes whenever anything in the tree does. No file is opened. */
export function signatureOf(root: string): string {
  return fingerprint(sign(walk(root, (folder) => readdirSync(folder).toSorted())));
}

/** Whether a tree is as it was captured. No folder is listed: a new entry changes its folder's time. */
export function isUntouched(root: string, signature: string): boolean {
  const entries = parseIfJson(signature);
  if (!Array.isArray(entries)) return false;
  if (entries.length === 0) return !inspect(root);
  return (entries as Signature).every(([path, inode, size, ctimeMs]) => {
    const stats = inspect(path ? `${root}/${path}` : root);
    return stats?.ino === inode && stats.size === size && stats.ctimeMs === ctimeMs;
  });
}

export function isBehindLink(path: string): boolean {
  try {
    return realPath(dirname(path)) !== dirname(path);
  } catch {
    return true;
  }
}

export function capture(root: string): Capture {
  const contents = new Map<string, Uint8Array>();
  if (isBehindLink(root)) return { tree: [], contents, generated: [], signature: "" };
  const oldEnough = Date.now() - CLOCK_TICK_MS;
  const found = walk(root, (folder) => listResolved(folder).map(({ name }) => name));
  let room = MAX_TREE_BYTES;

  function read(path: string, stats: Stats): TreeEntry {
    const unkept = (reason: string): TreeEntry => ({ path, kind: "unkept", reason });
    const mode = stats.mode & 0o777;
    if (stats.isDirectory()) return { path, kind: "folder", mode };
    if (stats.isSymbolicLink()) {
      return { path, kind: "link", target: atPath(join(root, path), (link) => readlinkSync(link)) };
    }
    if (!stats.isFile()) return unkept("it is not a regular file");
    if (stats.size > MAX_FILE_BYTES) return unkept(`it is over ${formatSize(MAX_FILE_BYTES)}`);
    if (stats.size > room && !isSkillFile(path)) return unkept(`the skill is over ${formatSize(MAX_TREE_BYTES)}`);
    const bytes = readResolved(join(root, path), MAX_FILE_BYTES);
    const hash = fingerprint(bytes);
    room -= bytes.length;
    contents.set(hash, bytes);
    return { path, kind: "file", mode, size: bytes.length, hash };
  }

  const entries = found.seen.map(({ path, stats }) => {
    try {
      return read(path, stats);
    } catch (error) {
      return unreadable(found, path, error);
    }
  });
  const isSettled = !found.needsRetry && found.seen.every(({ stats }) => stats.ctimeMs < oldEnough);
  const signature = isSettled ? sign(found) : "";
  return { tree: [...entries, ...found.unkept], contents, generated: found.generated, signature };
}

export function isSkillFile(path: string): boolean {
  return path.toLowerCase() === "skill.md";
}

export function isSameTree(a: Tree, b: Tree): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}

/** A sentence for each entry whose content was not stored. */
export function describeOmissions(tree: Tree, name: string): string[] {
  return tree.flatMap((entry) =>
    entry.kind === "unkept" ? `${entry.path || name} is not kept: ${entry.reason}.` : [],
  );
}
