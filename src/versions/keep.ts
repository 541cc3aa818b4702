import { dirname } from "node:path";
import type { Config } from "../config/config.ts";
import { formatSize } from "../sandbox/files.ts";
import { discover } from "../skills/discover.ts";
import { linkFollower } from "../skills/links.ts";
import type { Database } from "../store/database.ts";
import {
  addVersion,
  dropOldestVersion,
  findSubject,
  hasContent,
  latestVersion,
  saveSubject,
  skillStamps,
  trimVersions,
  versionsSize,
  type Subject,
} from "../store/versions.ts";
import { placeOf, skillAt, skillSubjects, workspaceRoots } from "./subjects.ts";
import { capture, isSameTree, signatureOf, type Capture, type Tree } from "./tree.ts";

/** The origin of a change that nanobot did not see being made. */
export const EDITED = "edited";

export const MAX_VERSIONS = 100;
export const MAX_STORE_BYTES: number = 2 ** 30;
/** Others wait for the write lock, so one transaction takes no more than this. */
const BATCH_MS = 25;

/** Records each workspace skill folder whose state is new, and each that is gone. */
export function keepSkills(config: Config, db: Database, origin: string): void {
  const roots = workspaceRoots(config);
  const follow = linkFollower(config, db);
  const found = roots.flatMap((path) => discover({ path, source: "workspace" }, follow).found);
  const listed = skillSubjects(config, found);
  keep(db, [...listed.values(), ...removedSkills(skillStamps(db, config.paths.workspace).keys(), listed)], origin);
}

/** The skills that were listed and no longer are. A folder that has come to hold other skills is not one itself. */
export function removedSkills(earlier: Iterable<string>, listed: Map<string, Subject>): Subject[] {
  const missing = [...earlier].filter((path) => !listed.has(path));
  if (missing.length === 0) return [];
  const parents = new Set<string>();
  for (const path of listed.keys()) {
    for (let parent = dirname(path); !parents.has(parent); parent = dirname(parent)) parents.add(parent);
  }
  return missing.filter((path) => !parents.has(path)).map(skillAt);
}

/** Records the state of each subject, where it is new. With nothing new, nothing is written and no file is opened. */
export function keep(db: Database, subjects: Subject[], origin: string): void {
  const stale = subjects.filter((subject) => {
    const known = findSubject(db, subject.path);
    return known?.stamp !== subject.stamp || known.signature !== signatureOf(placeOf(subject));
  });
  const queue = stale.toReversed();
  while (queue.length > 0) keepBatch(db, queue, origin);
}

/** Takes from the end of the queue as many as one short transaction has time for. */
export function keepBatch(db: Database, queue: Subject[], origin: string): void {
  // Reading under the write lock keeps two processes from recording two states in the wrong order.
  db.transaction(() => {
    const end = performance.now() + BATCH_MS;
    for (let next = queue.pop(); next; next = queue.pop()) {
      record(db, next, origin);
      if (performance.now() >= end) break;
    }
  });
}

function record(db: Database, subject: Subject, origin: string): void {
  const { path } = subject;
  const state = capture(placeOf(subject));
  const latest = latestVersion(db, path);
  if (!latest && state.tree.length === 0) return;
  saveSubject(db, subject, state.signature);
  if (latest && isSameTree(latest.tree, state.tree)) return;
  const tree = withinBudget(db, state);
  if (latest && isSameTree(latest.tree, tree)) return;
  addVersion(db, { path, number: (latest?.number ?? 0) + 1, at: Date.now(), origin, tree }, state.contents);
  if (latest) trimVersions(db, path, MAX_VERSIONS);
}

/** Makes room for a state. Where there is none to make, its new files are marked as not kept. */
function withinBudget(db: Database, { tree, contents }: Capture): Tree {
  const needed = (): number =>
    [...contents].reduce((sum, [hash, bytes]) => sum + (hasContent(db, hash) ? 0 : bytes.length), 0);
  while (versionsSize(db) + needed() > MAX_STORE_BYTES) {
    if (dropOldestVersion(db)) continue;
    const reason = `the versions have filled their ${formatSize(MAX_STORE_BYTES)}`;
    return tree.map((item) =>
      item.kind === "file" && !hasContent(db, item.hash) ? { path: item.path, kind: "unkept", reason } : item,
    );
  }
  return tree;
}
