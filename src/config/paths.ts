// Where a bot keeps its config, database, state and workspace, and helpers for comparing real paths.
import { accessSync, constants, existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve, sep } from "node:path";
import { isMissing, UsageError } from "../lib/errors.ts";

/** Where one bot keeps its things. All are absolute, with links resolved. */
export interface Paths {
  home: string;
  config: string;
  database: string;
  /** Locks, and each audience's own home, temp and working folder. */
  state: string;
  workspace: string;
  /**
   * The terminal's current folder, which the agent may also work in. Absent if it holds the home folder or nanobot's
   * data.
   */
  project?: string;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

export function expandPath(path: string, base = "."): string {
  return resolve(base, path === "~" || path.startsWith("~/") ? homedir() + path.slice(1) : path);
}

/** Where a path really leads, also when its last parts do not exist yet or it is a link to nothing. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (!isMissing(error)) throw error;
    const parent = realPath(dirname(path));
    const own = join(parent, basename(path));
    const dangling = existsSync(parent + sep) && lstatSync(own, { throwIfNoEntry: false })?.isSymbolicLink();
    return dangling ? realpathOfTarget(parent, readlinkSync(own)) : own;
  }
}

/** The system must resolve `..`. Removing it from the text could lead back to the link itself, in an endless loop. */
function realpathOfTarget(parent: string, target: string): string {
  if (target.split(sep).includes("..")) {
    return realpathSync.native(target.startsWith(sep) ? target : parent + sep + target);
  }
  return realPath(resolve(parent, target));
}

export function configPath(chosen?: string): string {
  return expandPath(chosen ?? "~/.nanobot/config.json");
}

/** The database and the state lie beside the config and take its name, so that two configs share nothing. */
export function locate(configFile: string, workspace: string | undefined, cwd: string | undefined): Paths {
  const folder = realPath(dirname(configFile));
  const stem = basename(configFile, ".json");
  const paths: Paths = {
    home: realPath(homedir()),
    config: realPath(configFile),
    database: realPath(join(folder, `${stem}.db`)),
    state: realPath(join(folder, `${stem}.state`)),
    workspace: realPath(workspace ?? join(folder, stem === "config" ? "workspace" : `${stem}.workspace`)),
  };
  const own = [folder, paths.config, paths.database, paths.state];
  if (own.some((path) => isWithin(path, paths.workspace))) {
    throw new UsageError(
      `The workspace ${paths.workspace} contains the config or the database, which the agent must not reach. ` +
        "Choose another folder with --workspace or agents.defaults.workspace.",
    );
  }
  const here = cwd === undefined ? undefined : enterable(cwd);
  if (!here || isWithin(here, folder) || isWithin(here, standardFolder())) return paths;
  return [paths.home, ...own, "/usr/bin"].some((path) => isWithin(path, here)) ? paths : { ...paths, project: here };
}

/** The real path of a folder. Undefined if it is missing or closed to this user, as root's home is after `sudo -u`. */
function enterable(folder: string): string | undefined {
  try {
    accessSync(folder, constants.R_OK | constants.X_OK);
    return realpathSync.native(folder);
  } catch {
    return undefined;
  }
}

/** `~/.nanobot`, which is private whichever config is in use. */
export function standardFolder(): string {
  const folder = dirname(configPath());
  return enterable(folder) ?? join(enterable(homedir()) ?? homedir(), basename(folder));
}
