// The history of a workspace skill, a persona file or a memory file: its versions, their diffs, and rollback.
import type { ConfigAndDatabase } from "../assistant/operations.ts";
import { findSecrets } from "../config/secrets.ts";
import type { Tree } from "../domain/versions.ts";
import { changedMeanwhile } from "../lib/errors.ts";
import { openSkillLibrary } from "../skills/library.ts";
import { versionedName } from "../skills/names.ts";
import type { Database } from "../store/database.ts";
import { versionsOf, learnedDataFiles, latestVersion, type Version, type TrackedItem } from "../store/versions.ts";
import { describeChanges, changesBetween } from "../versions/changes.ts";
import { diffTrees } from "../versions/diff.ts";
import { rollBack, labelOf, declaredVersion, chooseVersion } from "../versions/restore.ts";
import { withoutData } from "../versions/skill-data.ts";
import { snapshotSkills, snapshot, EDITED } from "../versions/snapshot.ts";
import { findTrackedSkill, findTrackedFile } from "../versions/tracked-items.ts";
import { describeOmissions } from "../versions/tree.ts";
import { rollbackCommand } from "../versions/undo-command.ts";

/** A skill by its name or its path in the workspace, or a file by its name. */
export interface VersionTarget {
  kind: "skill" | "file";
  name: string;
}

export interface VersionSummary {
  number: number;
  /** From the frontmatter. */
  version: string | null;
  time: string;
  origin: string;
  removed: boolean;
  changes: string;
  /** A sentence for each file that this version does not hold. */
  notKept: string[];
  /** From the version before. Present only when asked for. */
  diff?: string;
}

/** The newest first. */
export async function listVersions(
  store: ConfigAndDatabase,
  target: VersionTarget,
  { withDiffs = false }: { withDiffs?: boolean } = {},
): Promise<{ name: string; versions: VersionSummary[] }> {
  const item = await findAndSnapshot(store, target);
  const all = versionsOf(store.db, item.path);
  const versions = all.map((version, at) => ({
    ...summariseVersion(store.db, item, all[at + 1], version),
    diff: withDiffs ? maskedDiff(store, item, all[at + 1], version) : undefined,
  }));
  return { name: item.name, versions };
}

/** Each version is given by its number or its frontmatter version. `from` defaults to the one before `to`. */
export async function diffVersions(
  store: ConfigAndDatabase,
  target: VersionTarget,
  wanted: { from?: string; to: string },
): Promise<{ from: number; to: number; diff: string }> {
  const { db } = store;
  const item = await findAndSnapshot(store, target);
  const to = chooseVersion(db, item, wanted.to);
  const from =
    wanted.from === undefined ? latestVersion(db, item.path, to.number) : chooseVersion(db, item, wanted.from);
  return { from: from?.number ?? 0, to: to.number, diff: maskedDiff(store, item, from, to) };
}

export interface RollbackPlan {
  item: TrackedItem;
  /** The numbers of the present version and of the one to restore. */
  from: number;
  to: number;
  /** Such as "version 3 (1.2.0)". */
  label: string;
  /** The version to restore is from a time when the skill or file was not there. */
  removes: boolean;
  /** Such as "changed SKILL.md, removed scripts/run.py". */
  changes: string;
  /** A sentence for each file that the version to restore does not hold. */
  notKept: string[];
}

export interface RollbackResult {
  /** False when it was as in that version already. */
  changed: boolean;
  warnings: string[];
  undo: string;
}

/** `version` is a number or a frontmatter version, and defaults to the previous one. */
export async function planRollback(
  store: ConfigAndDatabase,
  target: VersionTarget,
  version?: string,
): Promise<RollbackPlan> {
  const { db } = store;
  const item = await findAndSnapshot(store, target);
  const [from, to] = [latestVersion(db, item.path), chooseVersion(db, item, version)];
  return {
    item,
    from: from?.number ?? 0,
    to: to.number,
    label: labelOf(db, to),
    removes: to.tree.length === 0,
    changes: changesOf(db, item, from, to),
    notKept: describeOmissions(to.tree, item.name),
  };
}

/** Throws a `ConflictError` when there has been a new version since the plan. A change to a skill's data is none. */
export function applyRollback({ config, db }: ConfigAndDatabase, { item, from, to }: RollbackPlan): RollbackResult {
  snapshot(db, [item], EDITED);
  if ((latestVersion(db, item.path)?.number ?? 0) !== from) throw changedMeanwhile(item.name);
  const done = rollBack(db, item, String(to));
  return { changed: done.changed, warnings: done.warnings, undo: rollbackCommand(config, db, item, done.from.number) };
}

/** The snapshot comes first, so that the latest version is what the disk holds now. */
export async function findAndSnapshot(
  { config, db }: ConfigAndDatabase,
  { kind, name }: VersionTarget,
): Promise<TrackedItem> {
  const item = kind === "file" ? findTrackedFile(config, name) : await findSkill({ config, db }, name);
  snapshot(db, [item], EDITED);
  return item;
}

async function findSkill({ config, db }: ConfigAndDatabase, name: string): Promise<TrackedItem> {
  snapshotSkills(config, db, EDITED);
  const skills = await openSkillLibrary(config, findSecrets(config), db)("private");
  return findTrackedSkill(db, name, config, versionedName(config.paths.workspace, skills.find(name)));
}

function treesWithoutData(db: Database, item: TrackedItem, from: Version | undefined, to: Version): [Tree, Tree] {
  const dataFiles = learnedDataFiles(db, item.path);
  return [withoutData(from?.tree ?? [], dataFiles), withoutData(to.tree, dataFiles)];
}

/** Such as "changed SKILL.md, removed scripts/run.py". */
export function changesOf(db: Database, item: TrackedItem, from: Version | undefined, to: Version): string {
  return describeChanges(changesBetween(...treesWithoutData(db, item, from, to)), item.name);
}

export function maskedDiff(
  { config, db }: ConfigAndDatabase,
  item: TrackedItem,
  from: Version | undefined,
  to: Version,
): string {
  return findSecrets(config).mask(diffTrees(db, ...treesWithoutData(db, item, from, to), item.name));
}

function summariseVersion(
  db: Database,
  item: TrackedItem,
  earlier: Version | undefined,
  version: Version,
): VersionSummary {
  const { number, at, origin, tree } = version;
  const removed = tree.length === 0;
  // When the version before has been dropped, what this one changed is not known.
  const described = earlier || number === 1 ? changesOf(db, item, earlier, version) : "";
  return {
    number,
    version: declaredVersion(db, version) ?? null,
    time: new Date(at).toISOString(),
    origin: number === 1 && origin === EDITED ? "first seen" : origin,
    removed,
    changes: removed ? "removed" : described,
    notKept: describeOmissions(tree, item.name),
  };
}
