// What would be gone for good if a skill's folder were removed or replaced.
import { basename } from "node:path";
import { entriesOf, inspect } from "../../../sandbox/disk.ts";
import type { Database } from "../../../store/database.ts";
import { latestVersion } from "../../../store/versions.ts";
import { EDITED, snapshot } from "../../../versions/snapshot.ts";
import { trackedSkillAt } from "../../../versions/tracked-items.ts";

/** Caches that programs write again by themselves, so that losing them needs no warning. */
const CACHES = new Set(["__pycache__", ".pytest_cache", ".DS_Store"]);

export interface Loss {
  /** Within the skill's folder. */
  path: string;
  sentence: string;
}

/** Snapshots the skill, and returns what is on the disk but not in that version. */
export function lossesAt(db: Database, skillPath: string): Loss[] {
  snapshot(db, [trackedSkillAt(skillPath)], EDITED);
  const items = new Map(latestVersion(db, skillPath)?.tree.map((item) => [item.path, item]));

  function lossesUnder(absolute: string): Loss[] {
    const path = absolute.slice(skillPath.length + 1);
    const item = items.get(path);
    const inner = inspect(absolute)?.isDirectory() ? entriesOf(absolute).map(([each]) => each) : undefined;
    if (item?.kind === "folder") return inner?.flatMap(lossesUnder) ?? [];
    if ((item && item.kind !== "unkept") || CACHES.has(basename(path))) return [];
    const reason = item?.reason ?? (basename(path) === ".git" ? "it is a repository's history" : "no version holds it");
    return [{ path, sentence: `${path || basename(skillPath)}${inner ? "/" : ""} is not kept: ${reason}.` }];
  }
  return lossesUnder(skillPath);
}
