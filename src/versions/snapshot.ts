// Takes snapshots: compares a skill or file on the disk with its latest version, and stores a new version if it
// differs.
import { basename, dirname } from "node:path";
import type { Config } from "../config/config.ts";
import { discover, linkFollower } from "../skills/discover.ts";
import type { Database } from "../store/database.ts";
import {
  addLearnedDataFile,
  addVersion,
  contentOf,
  latestVersion,
  learnedDataFiles,
  markDraft,
  removeLearnedDataFile,
  replaceTree,
  saveTrackedItem,
  skillStamps,
  storedStates,
  trimVersions,
  type TrackedItem,
  type Version,
} from "../store/versions.ts";
import { changesBetween, type Change } from "./changes.ts";
import { lacksDiskSpace, spareDiskBytes, fitToBudget } from "./disk-budget.ts";
import { detectDataFiles, touchesInstructions, withoutData } from "./skill-data.ts";
import { diskPathOf, trackedSkillAt, trackedSkills, workspaceRoots } from "./tracked-items.ts";
import { capture, isSameTree, isUntouched, type Capture } from "./tree.ts";

/** A version's `origin` says what made it. This one is for a change that nanobot did not see being made. */
export const EDITED = "edited";
export const BY_BOT = "bot";
/** Nothing shows whether such a change was made by the command or by the user. */
export const IN_BACKGROUND = "bot's command in the background, or edited meanwhile";
export const TIDIED = "tidied";
export const ROLLBACK_TO = "rollback to ";

/** For a version that a rollback made, the number of the version that it restored. */
export function restoredBy({ origin }: Pick<Version, "origin">): number | undefined {
  return origin.startsWith(ROLLBACK_TO) ? Number(origin.slice(ROLLBACK_TO.length)) : undefined;
}

export const MAX_VERSIONS = 100;
/** Other processes wait for the write lock, so one transaction takes no longer than this. */
const BATCH_MS = 25;

/** Snapshots every skill in the workspace, and records the removal of those that are gone. */
export function snapshotSkills(config: Config, db: Database, origin: string): void {
  const roots = workspaceRoots(config);
  const follow = linkFollower(config, db);
  const found = roots.flatMap((path) => discover({ path, source: "workspace" }, follow).found);
  const listed = trackedSkills(config, found);
  snapshot(db, [...listed.values(), ...removedSkills(skillStamps(db, config.paths.workspace).keys(), listed)], origin);
}

/**
 * The skills that were listed earlier and no longer are. A folder that now holds other skills does not count as
 * removed.
 */
export function removedSkills(earlier: Iterable<string>, listed: Map<string, TrackedItem>): TrackedItem[] {
  const missing = [...earlier].filter((path) => !listed.has(path));
  if (missing.length === 0) return [];
  const parents = new Set<string>();
  for (const path of listed.keys()) {
    for (let parent = dirname(path); !parents.has(parent); parent = dirname(parent)) parents.add(parent);
  }
  return missing.filter((path) => !parents.has(path)).map(trackedSkillAt);
}

/**
 * Stores a new version of each item that has changed. When nothing has, nothing is written and no file is opened.
 * `command` is the text of a shell command that has just run, if any. It helps to tell data files from instructions.
 */
export function snapshot(db: Database, items: TrackedItem[], origin: string, command?: string): void {
  const stored = storedStates(
    db,
    items.map(({ path }) => path),
  );
  const stale = items.filter((item) => {
    const [stamp, signature = ""] = stored.get(item.path) ?? [];
    return stamp !== item.stamp || !isUntouched(diskPathOf(item), signature);
  });
  const queue = stale.toReversed();
  while (queue.length > 0) snapshotBatch(db, queue, origin, command);
}

/** Snapshots items from the end of `queue`, and removes them from it, for as long as one short transaction allows. */
export function snapshotBatch(db: Database, queue: TrackedItem[], origin: string, command?: string): void {
  // Reading under the write lock keeps two processes from recording two states in the wrong order.
  db.transaction(() => {
    const end = performance.now() + BATCH_MS;
    for (let next = queue.pop(); next; next = queue.pop()) {
      record(db, next, origin, command);
      if (performance.now() >= end) break;
    }
  });
}

function record(db: Database, item: TrackedItem, origin: string, command: string | undefined): void {
  const { path } = item;
  const latest = latestVersion(db, path);
  if (!latest && spareDiskBytes(db) === 0) return;
  const state = capture(diskPathOf(item));
  if (!latest && state.tree.length === 0) return;
  const tree = latest && isSameTree(latest.tree, state.tree) ? state.tree : fitToBudget(db, state);
  // If the disk was too full, save no signature, so that the item is read again next time.
  saveTrackedItem(db, item, tree.some(lacksDiskSpace) ? "" : state.signature);
  if (latest && isSameTree(latest.tree, tree)) return;

  // An install, an update or a rollback always makes a version, even when only data files differ.
  if (latest && origin === EDITED && isSameButForData(db, latest, { ...state, tree }, command)) {
    // Put the new data into the latest version, so that a removed skill can be restored with it.
    return replaceTree(db, latest, tree, state.contents);
  }
  addVersion(db, { path, number: (latest?.number ?? 0) + 1, at: Date.now(), origin, tree }, state.contents);
  if (!latest) return;
  // Mark older versions that changed no instructions as drafts, so that they are dropped before those that did.
  const older = latestVersion(db, path, latest.number);
  if (older && changesBesideInstructions(db, older).length > 0) markDraft(db, older.id);
  trimVersions(db, path, MAX_VERSIONS);
}

/** The changes that a version made, or none if it changed any instructions. */
function changesBesideInstructions(db: Database, version: Version): Change[] {
  const previous = latestVersion(db, version.path, version.number);
  const changes =
    previous && [EDITED, BY_BOT].includes(version.origin) ? changesBetween(previous.tree, version.tree) : [];
  return touchesInstructions(changes) ? [] : changes;
}

/** Whether only data files differ from `latest`. It also stores which files the difference has shown to be data. */
function isSameButForData(db: Database, latest: Version, state: Capture, command: string | undefined): boolean {
  const changes = changesBetween(latest.tree, state.tree);
  const found = detectDataFiles(changes, {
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
  const dataFiles = new Set([...learnedDataFiles(db, latest.path), ...found]);
  for (const file of found) addLearnedDataFile(db, latest.path, file);
  const rest = changesBetween(withoutData(latest.tree, dataFiles), withoutData(state.tree, dataFiles));
  // An empty folder that a script has made or removed does not count as a change either.
  const isBareFolder = ({ path, before, after }: Change): boolean =>
    path !== "" && !(before && after) && (before ?? after)?.kind === "folder";
  if (!rest.every(isBareFolder)) return false;
  for (const { path, after } of changes) if (!after) removeLearnedDataFile(db, latest.path, path);
  return true;
}
