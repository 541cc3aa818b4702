// Reads and replaces skill folders in the workspace. The agent can write there, so a folder is always replaced whole,
// and never through a link.
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Config } from "../../../config/config.ts";
import { isWithin, realPath } from "../../../config/paths.ts";
import { OperationError, ConflictError, errorCode } from "../../../lib/errors.ts";
import { inspect } from "../../../sandbox/disk.ts";
import { atPath } from "../../../sandbox/files.ts";
import type { SkillFiles } from "./skill-files.ts";
import { folderTree, SYSTEM_JUNK, sizeLimiter, SKILL_LIMIT } from "./source-tree.ts";

/** Resolves the links in a path, except in its last part. Throws if they lead out of the workspace. */
export function inWorkspace(config: Config, path: string): string {
  const parent = realPath(dirname(path));
  if (isWithin(parent, config.paths.workspace)) return join(parent, basename(path));
  throw new ConflictError(
    `${dirname(path)} is a link to ${parent}, outside the workspace, so nothing is changed there. ` +
      "Put a folder in the link's place. skills.extraDirs in the config adds skills from elsewhere.",
  );
}

export function workspaceSkillPath(config: Config, name: string): string {
  return inWorkspace(config, join(config.paths.workspace, "skills", name));
}

/** What an installed skill's folder holds now, but for the paths in `without`. */
export async function readInstalledSkill(skillPath: string, without: string[]): Promise<SkillFiles> {
  if (!inspect(skillPath)?.isDirectory()) {
    throw new ConflictError(`${skillPath} is no longer a folder. Install it again with --force.`);
  }
  const tree = folderTree(skillPath, (path) => SYSTEM_JUNK.test(path) || without.includes(path));
  const count = sizeLimiter(skillPath, SKILL_LIMIT);
  const contents: SkillFiles = new Map();
  for (const [path, entry] of tree.entries) {
    if ("link" in entry) contents.set(path, entry);
    if (!("size" in entry)) continue;
    count(entry.size);
    for (const bytes of await tree.read([path])) contents.set(path, { mode: entry.mode, bytes });
  }
  return contents;
}

/**
 * Makes `skillPath` hold `contents`, or removes it when that is undefined. It is synchronous, so Ctrl-C cannot stop it
 * halfway. The new folder is built in `scratch`, which no command can reach. `carried` paths are copied from the old
 * folder.
 */
export function replaceFolder(
  skillPath: string,
  contents: SkillFiles | undefined,
  scratch: string,
  carried: string[] = [],
): void {
  atPath(skillPath, (target) => {
    try {
      swap(target, contents, scratch, carried);
    } catch (error) {
      // The workspace is on another disk, which a rename cannot reach. Build the folder beside the target instead.
      if (errorCode(error) !== "EXDEV") throw error;
      swap(target, contents, dirname(target), carried);
    }
  });
}

function swap(target: string, contents: SkillFiles | undefined, scratch: string, carried: string[]): void {
  const work = fs.mkdtempSync(join(scratch, ".nanobot-"));
  const [fresh, old] = [join(work, "new"), join(work, "old")];
  try {
    if (contents) writeFolder(fresh, contents);
    if (inspect(target)) fs.renameSync(target, old);
    for (const path of carried.filter((inner) => isWithin(realPath(dirname(join(old, inner))), realPath(work)))) {
      fs.cpSync(join(old, path), join(fresh, path), {
        recursive: true,
        verbatimSymlinks: true,
        preserveTimestamps: true,
      });
    }
    if (contents) {
      keepModes(old, fresh);
      fs.renameSync(fresh, target);
    }
  } catch (error) {
    if (inspect(old)) fs.renameSync(old, target);
    throw error;
  } finally {
    fs.rmSync(work, { recursive: true, force: true });
  }
}

/**
 * Gives each file and folder of the new copy the mode that it had in the old one, so that what was private stays so.
 * The new copy decides only whether a file can be run.
 */
function keepModes(old: string, fresh: string): void {
  const [before, after] = [inspect(old), inspect(fresh)];
  if (before?.isDirectory() && after?.isDirectory()) {
    for (const name of fs.readdirSync(fresh)) keepModes(join(old, name), join(fresh, name));
    fs.chmodSync(fresh, before.mode & 0o3777);
  } else if (before?.isFile() && after?.isFile()) {
    const runnableByReaders = (before.mode & 0o444) >> 2;
    const runBits = after.mode & 0o100 ? before.mode & 0o111 || runnableByReaders : 0;
    fs.chmodSync(fresh, (before.mode & 0o666) | runBits);
  }
}

function writeFolder(folder: string, contents: SkillFiles): void {
  const parents = new Set([...contents.keys()].map((path) => dirname(path)));
  const clash = (path: string): Error =>
    new OperationError(`It has two things called ${path}, as this disk reads names. Rename one in the source.`);
  // Every folder is made before any link, so nothing is ever written through one.
  for (const parent of parents) fs.mkdirSync(join(folder, parent), { recursive: true });
  for (const [path, item] of contents) {
    if (inspect(join(folder, path))) throw clash(path);
    if ("link" in item) fs.symlinkSync(item.link, join(folder, path));
    else fs.writeFileSync(join(folder, path), item.bytes, { flag: "wx", mode: (item.mode & 0o755) | 0o600 });
  }
}
