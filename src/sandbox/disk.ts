// Looking at the machine's folders, where anything may be missing or closed to us.
import fs from "node:fs";
import { dirname, isAbsolute, join, sep } from "node:path";
import { isWithin } from "../config/paths.ts";

export interface Link {
  path: string;
  target: string;
}

const MAX_LINKS = 40;
const MAX_SMALL_FILE_BYTES = 2 ** 20;

export function inspect(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The paths in a folder, each with its name and type. */
export function entriesOf(folder: string): [string, fs.Dirent][] {
  // `join` for each entry would take longer than the listing.
  const prefix = join(folder, sep);
  try {
    return fs.readdirSync(folder, { withFileTypes: true }).map((entry) => [prefix + entry.name, entry]);
  } catch {
    return [];
  }
}

/** The topmost paths under a folder that match. Links are neither followed nor listed. */
export function findUnder(folder: string, matches: (path: string, name: string) => boolean): string[] {
  const found: string[] = [];
  const folders = [folder];
  for (const next of folders) {
    for (const [path, entry] of entriesOf(next)) {
      if (entry.isSymbolicLink()) continue;
      if (matches(path, entry.name)) found.push(path);
      else if (entry.isDirectory()) folders.push(path);
    }
  }
  return found;
}

/** The folders above a path, the nearest first. */
export function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestors(parent)];
}

export function isWithinAny(path: string, folders: string[]): boolean {
  return folders.some((folder) => isWithin(path, folder));
}

export function isReadable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

export function isProgram(path: string): boolean {
  const stats = inspect(path);
  return stats !== undefined && stats.isFile() && (stats.mode & 0o111) !== 0;
}

/** Where an absolute path leads, and by which links. Undefined if nowhere, or by way of a folder to avoid. */
export function follow(path: string, avoid: string[]): { real: string; links: Link[] } | undefined {
  if (!isAbsolute(path)) return undefined;
  const links: Link[] = [];
  const parts = path.split(sep);
  let real: string = sep;
  for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
    real = join(real, part);
    const stats = inspect(real);
    if (!stats || isWithinAny(real, avoid) || links.length > MAX_LINKS) return undefined;
    if (!stats.isSymbolicLink()) continue;
    const target = fs.readlinkSync(real);
    links.push({ path: real, target });
    parts.unshift(...target.split(sep));
    real = isAbsolute(target) ? sep : dirname(real);
  }
  return { real, links };
}

/** Empty unless it is a small regular file. Opening a pipe the usual way would block the daemon. */
export function readSmallFile(path: string): string {
  let fd: number | undefined;
  try {
    fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    const stats = fs.fstatSync(fd);
    return stats.isFile() && stats.size <= MAX_SMALL_FILE_BYTES ? fs.readFileSync(fd, "utf8") : "";
  } catch {
    return "";
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}
