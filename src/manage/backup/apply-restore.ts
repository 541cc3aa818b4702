// The second half of a restore. It only moves files: what is there now into a folder where it is kept, and what plan-
// restore.ts has unpacked into its place.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Paths } from "../../config/paths.ts";
import { describeError, errorCode, OperationError } from "../../lib/errors.ts";
import { COMPANION_SUFFIXES, connect } from "../../store/database.ts";
import type { Move } from "../../store/relocate.ts";
import { flushFile, timeInName } from "../../store/snapshots.ts";
import { renewLinkTrust } from "./carry-over.ts";
import { isBackedUp, PARTS, REPLACED_FOLDER } from "./contents.ts";
import { requireUnused, type RestorePlan } from "./plan-restore.ts";
import { SET_ASIDE_FILE } from "./waiting-work.ts";

/** Returns the folder that keeps what was replaced, if there was anything. If a move fails, all are undone. */
export function applyRestore({ paths, unpacked, kind, setAside, beganAt }: RestorePlan): { keptIn?: string } {
  requireUnused(paths.database);
  const keptIn = newFolderFor(paths);
  const made: Move[] = [];
  function moveIfThere(from: string, to: string): void {
    if (!fs.lstatSync(from, { throwIfNoEntry: false })) return;
    move(from, to);
    made.push([from, to]);
  }
  function replace(path: string, part: string): void {
    moveIfThere(path, join(keptIn, part));
    moveIfThere(join(unpacked, part), path);
  }
  const namesIn = (folder: string): string[] => (fs.existsSync(folder) ? fs.readdirSync(folder) : []);
  const database = join(unpacked, PARTS.database);

  try {
    if (setAside.length > 0) {
      fs.mkdirSync(keptIn, { recursive: true, mode: 0o700 });
      fs.writeFileSync(join(keptIn, SET_ASIDE_FILE), JSON.stringify(setAside, null, 2));
    }
    if (kind === "archive") {
      // The workspace itself stays, since it may be a mount point.
      for (const name of new Set([...namesIn(paths.workspace), ...namesIn(join(unpacked, PARTS.workspace))])) {
        replace(join(paths.workspace, name), join(PARTS.workspace, name));
      }
      for (const name of namesIn(join(unpacked, PARTS.state)).filter(isBackedUp)) {
        replace(join(paths.state, name), join(PARTS.state, name));
      }
      const db = connect(database);
      renewLinkTrust(db, beganAt);
      db.close();
    }
    flushFile(database);
    for (const suffix of COMPANION_SUFFIXES) {
      moveIfThere(paths.database + suffix, join(keptIn, PARTS.database + suffix));
    }
    replace(paths.database, PARTS.database);
    if (fs.existsSync(join(unpacked, PARTS.config))) {
      fs.chmodSync(join(unpacked, PARTS.config), 0o600);
      flushFile(join(unpacked, PARTS.config));
      replace(paths.config, PARTS.config);
    }
  } catch (error) {
    for (const [from, to] of made.toReversed()) move(to, from);
    throw new OperationError(`The restore failed, and everything is as it was: ${describeError(error)}`);
  }
  return fs.existsSync(keptIn) ? { keptIn } : {};
}

function newFolderFor({ state }: Paths): string {
  const folder = join(state, REPLACED_FOLDER, timeInName(Date.now()));
  let free = folder;
  for (let number = 2; fs.existsSync(free); number++) free = `${folder}-${number}`;
  return free;
}

function move(from: string, to: string): void {
  fs.mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  try {
    fs.renameSync(from, to);
  } catch (error) {
    // EXDEV means that the two paths are on different disks, so the files have to be copied.
    if (errorCode(error) !== "EXDEV") throw error;
    try {
      fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    } catch (cause) {
      fs.rmSync(to, { recursive: true, force: true });
      throw cause;
    }
    fs.rmSync(from, { recursive: true });
  }
}
