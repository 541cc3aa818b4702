// File access for the daemon itself, in folders that the agent can change. It obeys the same policy as the sandbox.
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { expandPath, isWithin, realPath } from "../config/paths.ts";
import { describeError, isMissing } from "../lib/errors.ts";
import { decodeText } from "../lib/text/decode.ts";
import { formatSize } from "../lib/text/format.ts";
import { permits, type Access, type Policy } from "./policy.ts";
import { isProtected } from "./protected.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK, O_DIRECTORY } = fs.constants;

export class AccessDenied extends Error {}

/** The real path behind one that the model gave, if the policy allows that access to it. */
export function resolvePath(policy: Policy, given: string, access: Access): string {
  let path = inCommandsHome(policy, given) ?? inCommandsTmp(policy, expandPath(given, policy.cwd));
  try {
    path = realPath(path);
  } catch (error) {
    // For a forbidden path, hide this error: it would reveal what is there.
    if (permits(policy, path, access)) throw error;
  }
  if (permits(policy, path, access)) {
    if (access === "read" || !isProtected(policy, path)) return path;
    throw new AccessDenied(
      `Access denied: ${given} is read-only, because git, an editor or a shell would run what it says outside the sandbox. Ask the user to make this change.`,
    );
  }
  const fix =
    policy.audience !== "private" || policy.hidden.some((folder) => isWithin(path, folder))
      ? "It is closed to this conversation."
      : `Ask the owner for it with request_access, or they can add its folder to tools.exec.${access === "read" ? "sandboxRoBinds" : "sandboxRwBinds"}.`;
  throw new AccessDenied(`Access denied: ${given} is outside the folders that you may ${access}. ${fix}`);
}

/**
 * Commands have a HOME of their own, where skills keep their data. `~/…` means that one if the file, or else its
 * folder, is there and not in the user's. Anything else is the user's, so that what they ask to have saved is not hidden.
 */
function inCommandsHome(policy: Policy, given: string): string | undefined {
  if (!given.startsWith("~/") || policy.audience !== "private") return undefined;
  const [inUsersHome, inSandbox] = [expandPath(given), join(policy.home, given.slice(1))];
  if (!isWithin(inSandbox, policy.home) || fs.existsSync(inUsersHome)) return undefined;
  const isFolderOnlyInSandbox = fs.existsSync(dirname(inSandbox)) && !fs.existsSync(dirname(inUsersHome));
  return fs.existsSync(inSandbox) || isFolderOnlyInSandbox ? inSandbox : undefined;
}

/** Commands have a private /tmp. A path under /tmp is mapped to that one, unless it exists only in the machine's. */
function inCommandsTmp(policy: Policy, path: string): string {
  const [, top, first] = path.split(sep);
  if (top !== "tmp" || !first || permits(policy, path, "read")) return path;
  const inSandbox = join(policy.tmp, path.slice("/tmp".length));
  return fs.existsSync(inSandbox) || !fs.existsSync(join("/tmp", first)) ? inSandbox : path;
}

/**
 * Runs `use` with a path that keeps pointing at this very folder. Between the check of a path and its use, a command in
 * another chat could replace one of its folders with a link. On Linux, going through an open descriptor prevents that.
 */
export function inFolder<T>(folder: string, use: (pinned: string) => T): T {
  if (process.platform !== "linux") return use(folder);
  const fd = fs.openSync(folder, O_RDONLY | O_DIRECTORY);
  const pinned = `/proc/self/fd/${fd}`;
  try {
    if (fs.readlinkSync(pinned) !== folder) throw new AccessDenied(`${folder} was replaced by a link.`);
    return use(pinned);
  } catch (error) {
    if (error instanceof Error) error.message = describeError(error).replaceAll(pinned, folder);
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** As `inFolder`, for one entry of a folder: no link on the way to it can divert `use`. */
export function atPath<T>(path: string, use: (pinned: string) => T): T {
  return inFolder(dirname(path), (folder) => use(join(folder, basename(path))));
}

export interface OpenFile {
  fd: number;
  size: number;
}

/** Opens a regular file by a path that has been resolved and checked. A pipe would block the daemon for good. */
export function withFile<T>(path: string, use: (file: OpenFile) => T): T {
  const file = openFile(path);
  try {
    return use(file);
  } finally {
    fs.closeSync(file.fd);
  }
}

/** As `withFile`, for a caller that closes the descriptor itself. */
export function openFile(path: string): OpenFile {
  const fd = atPath(path, (pinned) => fs.openSync(pinned, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  const stats = fs.fstatSync(fd);
  if (stats.isFile()) return { fd, size: stats.size };
  fs.closeSync(fd);
  throw new Error(`${path} is ${stats.isDirectory() ? "a folder" : "not a regular file"}.`);
}

/** The content at a path that has been resolved and checked. */
export function readResolved(path: string, maxBytes: number): Buffer {
  return withFile(path, ({ fd, size }) => {
    if (size <= maxBytes) return fs.readFileSync(fd);
    throw new Error(`${path} is too large: ${formatSize(size)}, and the limit is ${formatSize(maxBytes)}.`);
  });
}

function readBytes(policy: Policy, path: string, maxBytes: number): Buffer {
  return readResolved(resolvePath(policy, path, "read"), maxBytes);
}

/** The text of a file, or undefined when there is none. */
export function readText(policy: Policy, path: string, maxBytes: number): string | undefined {
  try {
    return decodeText(readBytes(policy, path, maxBytes), path);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** Replaces a file in one step, keeping its mode, and makes the folders that it needs. Returns its real path. */
export function writeBytes(policy: Policy, given: string, content: string | Uint8Array, mode?: number): string {
  const path = resolvePath(policy, given, "write");
  makeFolder(dirname(path));
  inFolder(dirname(path), (folder) => {
    const target = join(folder, basename(path));
    const existing = fs.lstatSync(target, { throwIfNoEntry: false });
    if (existing && !existing.isFile()) throw new Error(`${path} is not a regular file.`);
    const draft = join(folder, `.nanobot-${randomUUID()}`);
    try {
      writeNew(draft, content, mode ?? existing?.mode);
      fs.renameSync(draft, target);
    } finally {
      fs.rmSync(draft, { force: true });
    }
  });
  return path;
}

/** Writes a file that must not exist yet, through to the disk. */
export function writeNew(path: string, content: string | Uint8Array, mode: number | undefined): void {
  const fd = fs.openSync(path, "wx", mode);
  try {
    // The umask applies to a new file, and must not change an old one's mode.
    if (mode !== undefined) fs.fchmodSync(fd, mode & 0o777);
    fs.writeFileSync(fd, content);
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function makeFolder(folder: string): void {
  if (fs.existsSync(folder)) return;
  makeFolder(dirname(folder));
  atPath(folder, (pinned) => fs.mkdirSync(pinned, { recursive: true }));
}

/** The entries of a folder whose path has been resolved and checked, by name. */
export function listResolved(folder: string): fs.Dirent[] {
  const entries = inFolder(folder, (pinned) => fs.readdirSync(pinned, { withFileTypes: true }));
  return entries.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** All that is under such a folder, by relative path, the shallowest first. Links are listed and never followed. */
export function* walkResolved(
  root: string,
  isSkipped: (path: string) => boolean,
  unreadable: "throw" | "skip",
): Generator<[path: string, stats: fs.Stats]> {
  function attempt<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (unreadable === "throw") throw error;
      return undefined;
    }
  }
  const folders = [""];
  for (const folder of folders) {
    for (const { name } of attempt(() => listResolved(join(root, folder))) ?? []) {
      const path = join(folder, name);
      const stats = isSkipped(path) ? undefined : attempt(() => fs.lstatSync(join(root, path)));
      if (stats?.isDirectory()) folders.push(path);
      if (stats) yield [path, stats];
    }
  }
}
