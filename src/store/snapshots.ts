// The folder of snapshots: copies of the database that nanobot keeps by itself, each one complete file.
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { join } from "node:path";

export const SNAPSHOTS_FOLDER = "snapshots";
/** Held by whoever adds, changes or removes a snapshot. */
export const SNAPSHOTS_LOCK = "snapshots";

export type SnapshotKind = "daily" | "before-upgrade";

export interface Snapshot {
  path: string;
  kind: SnapshotKind;
  takenAt: number;
  bytes: number;
}

const MAX_KEPT: Record<SnapshotKind, number> = { daily: 5, "before-upgrade": 2 };
const MAX_TOTAL_BYTES = 2 * 2 ** 30;

const NAME = /^(\d{4}-\d\d-\d\dT\d\d)(\d\d)(\d\d)Z-(daily|before-upgrade)\.db$/;
const UNFINISHED = ".partial";

/** A time as part of a file's name: `2027-01-02T093000Z`. */
export function timeInName(at: number): string {
  return new Date(at).toISOString().replace(/:|\.\d+/g, "");
}

/** The newest first. */
export function listSnapshots(stateFolder: string): Snapshot[] {
  return filesIn(stateFolder).flatMap(({ name, path }) => {
    const [, hour, minute, second, kind] = NAME.exec(name) ?? [];
    const bytes = kind && statSync(path, { throwIfNoEntry: false })?.size;
    return bytes
      ? { path, kind: kind as SnapshotKind, takenAt: Date.parse(`${hour}:${minute}:${second}Z`), bytes }
      : [];
  });
}

function filesIn(stateFolder: string): { name: string; path: string }[] {
  const folder = join(stateFolder, SNAPSHOTS_FOLDER);
  const names = existsSync(folder) ? readdirSync(folder).toSorted().toReversed() : [];
  return names.map((name) => ({ name, path: join(folder, name) }));
}

/** Removes what an interrupted snapshot, backup or restore left. */
export function removeUnfinished(stateFolder: string): void {
  for (const { name, path } of filesIn(stateFolder)) {
    if (name.includes(UNFINISHED)) rmSync(path, { recursive: true, force: true });
  }
}

/** A free path for work in progress, for whoever holds the lock. `removeUnfinished` removes what is put there. */
export function scratchPath(stateFolder: string, name: string): string {
  removeUnfinished(stateFolder);
  const folder = join(stateFolder, SNAPSHOTS_FOLDER);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return join(folder, name + UNFINISHED);
}

/** Returns the file to copy the database to. It counts as a snapshot only after `finishSnapshot`. */
export function beginSnapshot(stateFolder: string, kind: SnapshotKind): string {
  return scratchPath(stateFolder, `${timeInName(Date.now())}-${kind}.db`);
}

/** Gives the copy its final name, and removes the snapshots beyond the limits. The new one stays, however large. */
export function finishSnapshot(stateFolder: string, copy: string): void {
  const path = copy.slice(0, -UNFINISHED.length);
  flushFile(copy);
  renameSync(copy, path);
  const kept: Snapshot[] = [];
  const newFirst = listSnapshots(stateFolder).toSorted((a, b) => Number(b.path === path) - Number(a.path === path));
  for (const snapshot of newFirst) {
    const total = kept.reduce((sum, { bytes }) => sum + bytes, snapshot.bytes);
    const ofItsKind = kept.filter(({ kind }) => kind === snapshot.kind).length;
    if (kept.length === 0 || (total <= MAX_TOTAL_BYTES && ofItsKind < MAX_KEPT[snapshot.kind])) kept.push(snapshot);
    else rmSync(snapshot.path, { force: true });
  }
}

/** Waits until a file is on the disk, so that it is whole after a power cut. */
export function flushFile(path: string): void {
  const file = openSync(path, "r");
  try {
    fsyncSync(file);
  } finally {
    closeSync(file);
  }
}
