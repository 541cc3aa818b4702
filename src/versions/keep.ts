import { basename, dirname } from "node:path";
import type { Config } from "../config/config.ts";
import { discover } from "../skills/discover.ts";
import { linkFollower } from "../skills/links.ts";
import type { Database } from "../store/database.ts";
import {
  addLearntData,
  addVersion,
  contentOf,
  findSubject,
  latestVersion,
  learntData,
  markDraft,
  removeLearntData,
  replaceTree,
  saveSubject,
  skillStamps,
  trimVersions,
  type Subject,
  type Version,
} from "../store/versions.ts";
import { changesBetween, type Change } from "./changes.ts";
import { learnData, touchesInstructions, withoutData } from "./data.ts";
import { lacksDiskSpace, roomOnDisk, withinRoom } from "./room.ts";
import { placeOf, skillAt, skillSubjects, workspaceRoots } from "./subjects.ts";
import { capture, isSameTree, signatureOf, type Capture } from "./tree.ts";

/** The origin of a change that nanobot did not see being made. */
export const EDITED = "edited";
export const BY_BOT = "bot";

export const MAX_VERSIONS = 100;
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

/**
 * Records the state of each subject, where it is new. With nothing new, nothing is written and no file is opened.
 * `command` is the text of a command that has just run.
 */
export function keep(db: Database, subjects: Subject[], origin: string, command?: string): void {
  const stale = subjects.filter((subject) => {
    const known = findSubject(db, subject.path);
    return known?.stamp !== subject.stamp || known.signature !== signatureOf(placeOf(subject));
  });
  const queue = stale.toReversed();
  while (queue.length > 0) keepBatch(db, queue, origin, command);
}

/** Takes from the end of the queue as many as one short transaction has time for. */
export function keepBatch(db: Database, queue: Subject[], origin: string, command?: string): void {
  // Reading under the write lock keeps two processes from recording two states in the wrong order.
  db.transaction(() => {
    const end = performance.now() + BATCH_MS;
    for (let next = queue.pop(); next; next = queue.pop()) {
      record(db, next, origin, command);
      if (performance.now() >= end) break;
    }
  });
}

function record(db: Database, subject: Subject, origin: string, command: string | undefined): void {
  const { path } = subject;
  const latest = latestVersion(db, path);
  if (!latest && roomOnDisk(db) === 0) return;
  const state = capture(placeOf(subject));
  if (!latest && state.tree.length === 0) return;
  const tree = latest && isSameTree(latest.tree, state.tree) ? state.tree : withinRoom(db, state);
  // With no signature it is read again next time, when there may be space.
  saveSubject(db, subject, tree.some(lacksDiskSpace) ? "" : state.signature);
  if (latest && isSameTree(latest.tree, tree)) return;

  // What an install, an update or a rollback brings is always a version.
  if (latest && origin === EDITED && isSameButForData(db, latest, { ...state, tree }, command)) {
    // The latest version holds the latest data, so that a removed skill comes back with it.
    return replaceTree(db, latest, tree, state.contents);
  }
  addVersion(db, { path, number: (latest?.number ?? 0) + 1, at: Date.now(), origin, tree }, state.contents);
  if (!latest) return;
  // However often other files change, they do not push earlier instructions out of the history.
  const older = latestVersion(db, path, latest.number);
  if (older && changesBesideInstructions(db, older).length > 0) markDraft(db, older.id);
  trimVersions(db, path, MAX_VERSIONS);
}

/** What a version changed, provided that it changed no instructions. */
function changesBesideInstructions(db: Database, version: Version): Change[] {
  const previous = latestVersion(db, version.path, version.number);
  const changes =
    previous && [EDITED, BY_BOT].includes(version.origin) ? changesBetween(previous.tree, version.tree) : [];
  return touchesInstructions(changes) ? [] : changes;
}

/** Whether only data differs from a version. It also notes which files the difference shows to be data. */
function isSameButForData(db: Database, latest: Version, state: Capture, command: string | undefined): boolean {
  const changes = changesBetween(latest.tree, state.tree);
  const found = learnData(changes, {
    hasGrown({ before, after }) {
      if (before?.kind !== "file" || after?.kind !== "file" || after.size <= before.size) return false;
      const start = state.contents.get(after.hash)?.subarray(0, before.size);
      return start !== undefined && Buffer.compare(start, contentOf(db, before.hash)) === 0;
    },
    isRewrittenAgain: ({ path }) =>
      command !== undefined &&
      !command.includes(basename(path)) &&
      changesBesideInstructions(db, latest).some((earlier) => earlier.path === path),
  });
  const learnt = new Set([...learntData(db, latest.path), ...found]);
  for (const file of found) addLearntData(db, latest.path, file);
  const rest = changesBetween(withoutData(latest.tree, learnt), withoutData(state.tree, learnt));
  // A folder that a script has made or emptied is no change to the skill either.
  const isBareFolder = ({ path, before, after }: Change): boolean =>
    path !== "" && !(before && after) && (before ?? after)?.kind === "folder";
  if (!rest.every(isBareFolder)) return false;
  for (const { path, after } of changes) if (!after) removeLearntData(db, latest.path, path);
  return true;
}
