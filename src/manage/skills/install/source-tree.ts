// The files of a source, as a list of paths in memory. Nothing is written to the workspace until they have been
// checked.
import { readlinkSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../../../config/config.ts";
import type { InstallSource } from "../../../domain/versions.ts";
import { OperationError } from "../../../lib/errors.ts";
import { formatSize } from "../../../lib/text/format.ts";
import { readResolved, walkResolved } from "../../../sandbox/files.ts";
import type { AddressRule } from "../../../sandbox/network/address-rule.ts";

export type SourceEntry = { mode: number; size: number } | { link: string } | { submodule: true };

export interface SourceTree {
  /** Files and links, by relative path. */
  entries: Map<string, SourceEntry>;
  read(paths: string[]): Promise<Uint8Array[]>;
  commit?: string;
}

export interface FetchedSource {
  tree: SourceTree;
  source: InstallSource;
  /** The folder that a GitHub tree URL or a registry named, or "". It is no longer part of `source.ref`. */
  within: string;
  listing?: Listing;
}

/** What a registry says of the skill that is in the folder `within`. */
export interface Listing {
  name: string;
  publisher?: string;
  version?: string;
  /** The address of its page. */
  page: string;
  /** A sentence, when the registry has flagged it short of calling it malware. */
  suspicion?: string;
  /** How its auditors rate it. */
  audit?: string;
}

export interface FetchContext {
  config: Config;
  /** A repository is fetched into this folder, which must last as long as the tree is read. */
  scratch: string;
  signal: AbortSignal;
  /** Given when the owner did not type the address. A download then reaches only public hosts and these. */
  rule?: AddressRule;
}

export const DOWNLOAD_SECONDS = 300;

export interface SizeLimit {
  files: number;
  bytes: number;
}

export const SOURCE_LIMIT: SizeLimit = { files: 200_000, bytes: 500 * 2 ** 20 };
export const SKILL_LIMIT: SizeLimit = { files: 10_000, bytes: 100 * 2 ** 20 };

/** Returns a function to call with the size of each file, which throws once the limit is passed. */
export function sizeLimiter(what: string, limit: SizeLimit): (size: number) => void {
  let [files, bytes] = [0, 0];
  return (size) => {
    if (++files > limit.files) throw new OperationError(`${what} has more than the limit of ${limit.files} files.`);
    if ((bytes += size) > limit.bytes) {
      throw new OperationError(`${what} is over the limit of ${formatSize(limit.bytes)}.`);
    }
  };
}

/** Files that operating systems and interpreters leave in any folder. */
export const SYSTEM_JUNK: RegExp = /(^|\/)(__MACOSX|__pycache__|\.DS_Store|\._[^/]*)(\/|$)/;
/** What is never installed: system junk, and the author's own .git and .venv. */
export const NOT_SHIPPED: RegExp = new RegExp(`${SYSTEM_JUNK.source}|(^|/)(\\.git|\\.venv)(/|$)`, "i");

/** An entry's name as a plain relative path. If one points outside, the whole source is refused. */
export function innerPath(name: string): string {
  const parts = name.split(/[/\\]/);
  if (/^([/\\]|[a-z]:[/\\])/i.test(name) || parts.includes("..") || name.includes("\0")) {
    throw new OperationError(`the entry ${JSON.stringify(name)} points outside it`);
  }
  return parts.filter((part) => part && part !== ".").join("/");
}

/** A folder on the disk, by its real path. Links are listed and never followed. */
export function folderTree(root: string, isSkipped: (path: string) => boolean): SourceTree {
  const entries = new Map<string, SourceEntry>();
  const count = sizeLimiter(root, { files: SOURCE_LIMIT.files, bytes: Infinity });
  for (const [path, stats] of walkResolved(root, isSkipped, "throw")) {
    count(stats.size);
    if (stats.isSymbolicLink()) entries.set(path, { link: readlinkSync(join(root, path)) });
    else if (stats.isFile()) entries.set(path, { mode: stats.mode, size: stats.size });
  }
  return { entries, read: async (paths) => paths.map((path) => readResolved(join(root, path), SKILL_LIMIT.bytes)) };
}

export const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
export const isUnder = (path: string, folder: string): boolean => !folder || `${path}/`.startsWith(`${folder}/`);
export const sizeOf = (entry: SourceEntry | undefined): number => (entry && "size" in entry ? entry.size : 0);

const MAX_LINKS = 40;

/** Where a path leads within the tree, as the system would follow it. Undefined when that is out of the tree. */
export function resolveIn({ entries }: SourceTree, path: string): string | undefined {
  const here: string[] = [];
  const parts = path.split("/");
  let followed = 0;
  for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
    if (part === "..") {
      if (here.pop() === undefined) return undefined;
    } else if (part && part !== ".") {
      const entry = entries.get([...here, part].join("/"));
      if (!entry || !("link" in entry)) here.push(part);
      else if (entry.link.startsWith("/") || ++followed > MAX_LINKS) return undefined;
      else parts.unshift(...entry.link.split("/"));
    }
  }
  return here.join("/");
}
