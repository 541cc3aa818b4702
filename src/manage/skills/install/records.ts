// Where an installed skill came from. It is kept with the skill's versions, so a rollback brings back the record too.
import type { InstallRecord } from "../../../domain/versions.ts";
import type { Database } from "../../../store/database.ts";
import { setInstall } from "../../../store/versions.ts";
import { keep } from "../../../versions/keep.ts";
import { skillAt } from "../../../versions/subjects.ts";
import { hashesOf, type Contents } from "./contents.ts";
import type { Fetched } from "./tree.ts";

export function recordOf(
  { source: { kind, location, ref }, tree }: Fetched,
  folder: string,
  contents: Contents,
): InstallRecord {
  return {
    source: { kind, location, ref },
    folder,
    commit: tree.commit,
    installedAt: new Date().toISOString(),
    hashes: [...hashesOf(contents)],
  };
}

/** Keeps what has just been put in `place` as a version, with its record. */
export function saveRecord(db: Database, place: string, origin: string, record: InstallRecord): void {
  db.transaction(() => {
    keep(db, [skillAt(place)], origin);
    setInstall(db, place, record);
  });
}
