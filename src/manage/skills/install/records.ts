// Where an installed skill came from. The record is stored with each version, so a rollback brings it back too.
import type { InstallRecord } from "../../../domain/versions.ts";
import { UsageError } from "../../../lib/errors.ts";
import type { Database } from "../../../store/database.ts";
import { setInstallRecord } from "../../../store/versions.ts";
import { snapshot } from "../../../versions/snapshot.ts";
import { trackedSkillAt } from "../../../versions/tracked-items.ts";
import { hashesOf, type SkillFiles } from "./skill-files.ts";
import type { FetchedSource } from "./source-tree.ts";

/** A skill that has been read from its source, and is not yet in the workspace. */
export interface IncomingSkill {
  files: SkillFiles;
  record: Omit<InstallRecord, "installedAt">;
}

export function incomingSkill({ source, tree }: FetchedSource, folder: string, files: SkillFiles): IncomingSkill {
  const { kind, location, ref } = source;
  return {
    files,
    record: { source: { kind, location, ref }, folder, commit: tree.commit, hashes: [...hashesOf(files)] },
  };
}

export function payloadOf({ payload }: { payload: Map<string, IncomingSkill> }, name: string): IncomingSkill {
  const incoming = payload.get(name);
  if (!incoming) throw new UsageError(`The plan holds no files for ${name}. Make a new plan.`);
  return incoming;
}

/** Snapshots what has just been written to `skillPath`, and attaches the record to that version. */
export function saveInstallRecord(
  db: Database,
  skillPath: string,
  origin: string,
  record: IncomingSkill["record"],
): void {
  db.transaction(() => {
    snapshot(db, [trackedSkillAt(skillPath)], origin);
    setInstallRecord(db, skillPath, { ...record, installedAt: new Date().toISOString() });
  });
}
