// Where an installed skill came from. It is kept with the skill's versions, so a rollback brings back the record too.
import type { InstallRecord } from "../../../domain/versions.ts";
import type { Database } from "../../../store/database.ts";
import { setInstallRecord } from "../../../store/versions.ts";
import { snapshot } from "../../../versions/snapshot.ts";
import { trackedSkillAt } from "../../../versions/tracked-items.ts";
import { hashesOf, type SkillFiles } from "./skill-files.ts";
import type { FetchedSource } from "./source-tree.ts";

export function recordOf(
  { source: { kind, location, ref }, tree }: FetchedSource,
  folder: string,
  contents: SkillFiles,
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
export function saveRecord(db: Database, skillPath: string, origin: string, record: InstallRecord): void {
  db.transaction(() => {
    snapshot(db, [trackedSkillAt(skillPath)], origin);
    setInstallRecord(db, skillPath, record);
  });
}
