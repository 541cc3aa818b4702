// Where an installed skill came from. It is kept with the skill's versions, so a rollback brings back the record too.
import type { Database } from "../../store/database.ts";
import { setInstall } from "../../store/versions.ts";
import { keep } from "../../versions/keep.ts";
import { skillAt } from "../../versions/subjects.ts";
import { hashesOf, type Contents } from "./contents.ts";
import type { Source } from "./source.ts";
import type { Fetched } from "./tree.ts";

export interface InstallRecord {
  source: Source;
  /** The skill's folder in the source. */
  folder: string;
  commit?: string;
  installedAt: string;
  /** Each path with its hash, as the source had it. */
  hashes: [string, string][];
}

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
