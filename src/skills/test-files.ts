// Copies of folders in memory, from which each run of a skill test gets its own files.
import { lstatSync, mkdirSync, writeFileSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Config } from "../config/config.ts";
import type { Skill } from "../domain/skill.ts";
import { formatSize } from "../lib/text/format.ts";
import { readResolved, walkResolved, writeBytes } from "../sandbox/files.ts";
import { policyFor } from "../sandbox/policy.ts";

export interface FileCopy {
  bytes: Buffer;
  mode: number;
}

export type FileCopies = Map<string, FileCopy>;

export const MAX_COPY = { files: 2000, bytes: 50 * 2 ** 20 };
const MAX_ENTRIES = 20_000;
const BULK = /^(\.git|\.venv|node_modules|__pycache__)$/;

/** The regular files under a folder by relative path, the shallowest first. Links are neither followed nor listed. */
export function listFiles(root: string, skipped: string[] = []): Map<string, Stats> {
  const files = new Map<string, Stats>();
  const isSkipped = (path: string): boolean => BULK.test(basename(path)) || skipped.includes(join(root, path));
  let folders = 1;
  for (const [path, stats] of walkResolved(root, isSkipped, "skip")) {
    if (files.size + folders > MAX_ENTRIES) break;
    if (stats.isDirectory()) folders++;
    else if (stats.isFile()) files.set(path, stats);
  }
  return files;
}

export function readCopy(path: string): FileCopy {
  return { bytes: readResolved(path, MAX_COPY.bytes), mode: (lstatSync(path).mode & 0o777) | 0o600 };
}

/** As much of a folder as the limits allow, and a warning if that is not all of it. */
export function readFolder(root: string, skipped: string[]): { files: FileCopies; warning?: string } {
  const listed = listFiles(root, skipped);
  const files: FileCopies = new Map();
  let room = MAX_COPY.bytes;
  for (const [name, { size }] of listed) {
    const copy = size <= room && files.size < MAX_COPY.files && copyIfReadable(join(root, name));
    if (!copy) continue;
    files.set(name, copy);
    room -= size;
  }
  const missing = [...listed.keys()].find((name) => !files.has(name));
  const limit = `A copy holds up to ${MAX_COPY.files} readable files and ${formatSize(MAX_COPY.bytes)}`;
  return { files, warning: missing && `The copy of ${root} lacks some files, such as ${missing}. ${limit}.` };
}

export function writeFolder(root: string, files: FileCopies): void {
  mkdirSync(root, { recursive: true });
  for (const [name, { bytes, mode }] of files) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), bytes, { mode });
  }
}

/** Replaces one of a skill's own files. No link can lead the write out of its folder. */
export function writeInSkill(
  config: Config,
  { folder }: Skill,
  path: string,
  content: string | Buffer,
  mode?: number,
): void {
  writeBytes({ ...policyFor(config, "private"), writable: [folder], hidden: [] }, path, content, mode);
}

function copyIfReadable(path: string): FileCopy | undefined {
  try {
    return readCopy(path);
  } catch {
    return undefined;
  }
}
