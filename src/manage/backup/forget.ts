// Removes deleted conversations from nanobot's own copies of the database: the snapshots, and what restores have
// replaced.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { COMPANION_SUFFIXES, connect, migrate, type Database } from "../../store/database.ts";
import { archiveOf } from "../../store/imports.ts";
import { lock } from "../../store/lock.ts";
import { deleteSession, lanesOf, scrub } from "../../store/sessions.ts";
import { listSnapshots, removeUnfinished, SNAPSHOTS_LOCK } from "../../store/snapshots.ts";
import { PARTS, REPLACED_FOLDER } from "./contents.ts";
import { SET_ASIDE_FILE, type SetAside } from "./waiting-work.ts";

/** Returns the copies that were deleted whole, because the conversations could not be taken out of them. */
export async function deleteFromCopies(stateFolder: string, conversations: string[]): Promise<string[]> {
  const ids = conversations.flatMap((id) => [id, archiveOf(id)]);
  const release = await lock(stateFolder, SNAPSHOTS_LOCK, new AbortController().signal);
  try {
    removeUnfinished(stateFolder);
    const restores = foldersIn(join(stateFolder, REPLACED_FOLDER));
    for (const folder of restores) deleteFromReplacedFiles(folder, ids);
    const databases = [
      ...listSnapshots(stateFolder).map(({ path }) => path),
      ...restores.map((folder) => join(folder, PARTS.database)).filter((path) => existsSync(path)),
    ];
    const lost = databases.filter((path) => !deleteFromDatabase(path, ids));
    for (const path of lost) for (const suffix of ["", ...COMPANION_SUFFIXES]) rmSync(path + suffix, { force: true });
    return lost;
  } finally {
    release();
  }
}

function foldersIn(parent: string): string[] {
  const entries = existsSync(parent) ? readdirSync(parent, { withFileTypes: true }) : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(parent, name));
}

/**
 * In the folder that a restore left: removes the conversations' set-aside work, and the temp folders, which hold saved
 * tool output.
 */
function deleteFromReplacedFiles(folder: string, ids: string[]): void {
  for (const audience of foldersIn(join(folder, PARTS.state, "audiences"))) {
    rmSync(join(audience, "tmp"), { recursive: true, force: true });
  }
  const file = join(folder, SET_ASIDE_FILE);
  if (!existsSync(file)) return;
  const others = (JSON.parse(readFileSync(file, "utf8")) as SetAside[]).filter(
    (work) => !ids.includes(work.conversation),
  );
  writeFileSync(file, JSON.stringify(others, null, 2));
}

/** Returns false if the copy is damaged, or there is no room to rewrite it. */
function deleteFromDatabase(path: string, ids: string[]): boolean {
  let db: Database | undefined;
  try {
    const copy = (db = connect(path));
    copy.exec("PRAGMA journal_mode = DELETE; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON");
    if (ids.every((id) => lanesOf(copy, id).length === 0)) return true;
    migrate(copy);
    for (const id of ids) deleteSession(copy, id);
    return scrub(copy);
  } catch {
    return false;
  } finally {
    db?.close();
  }
}
