// Restores a backup or a snapshot. The plan unpacks, checks and mends a copy, and changes nothing that is in use.
// Applying it only moves things: what was there into a folder where it is kept, and the copy into its place.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { loadConfig, type Config, type ConfigOptions } from "../../config/config.ts";
import { configPath, expandPath, isWithin, locate, type Paths } from "../../config/paths.ts";
import { describeError, errorCode, UsageError } from "../../lib/errors.ts";
import { PACKAGE_ROOT } from "../../lib/package-root.ts";
import { formatSize } from "../../lib/text/format.ts";
import { withFile } from "../../sandbox/files.ts";
import {
  COMPANION_SUFFIXES,
  connect,
  isBusy,
  LATEST_VERSION,
  migrate,
  versionOf,
  type Database,
} from "../../store/database.ts";
import { GATEWAY_LOCK, lock, tryLock } from "../../store/lock.ts";
import {
  flushFile,
  listSnapshots,
  removeUnfinished,
  scratchPath,
  SNAPSHOTS_LOCK,
  timeInName,
} from "../../store/snapshots.ts";
import { isStoreFault } from "../../store/store-error.ts";
import { checkForDamage } from "../../store/whole-file.ts";
import { unpackArchive } from "./archive.ts";
import { carryOver, renewLinkTrust } from "./carry-over.ts";
import {
  botIdOf,
  FORMAT,
  isBackedUp,
  PARTS,
  readManifest,
  REPLACED_FOLDER,
  type LongTask,
  type Manifest,
} from "./contents.ts";
import { pathMender, relocateDatabase, workspacesIn, type Move, type Moves } from "./relocate.ts";
import { fitConfig } from "./restored-config.ts";
import { SET_ASIDE_FILE, setAsideWaitingWork, type SetAside } from "./waiting-work.ts";

/** File times come from a coarse clock, which lags the real one. */
const CLOCK_LAG_MS = 20;

export interface RestorePlan {
  /** An archive has everything, and a snapshot only the database. */
  kind: "archive" | "snapshot";
  madeAt: number;
  paths: Paths;
  /** The files and folders that it puts in place. */
  restores: string[];
  setAside: SetAside[];
  /** People whom the backup lets in, and who have been shut out since. */
  staysRevoked: string[];
  /** The folder that holds the copy. */
  unpacked: string;
  beganAt: number;
  /** Deletes the copy and lets a gateway start again. Call it whether or not the plan was applied. */
  discard(): void;
}

/** `place` names the bot as `--config` and `--workspace` do. Its config may be missing or broken. */
export async function planRestore(given: string, place: ConfigOptions, task: LongTask): Promise<RestorePlan> {
  const beganAt = Date.now() - CLOCK_LAG_MS;
  const file = fs.existsSync(given) ? fs.realpathSync(given) : given;
  const manifest = await identify(file);
  const present = presentConfig(place, manifest);
  const paths = present?.paths ?? newPaths(place, manifest);
  const discard = await takeOver(paths, task.signal);
  try {
    const unpacked = scratchPath(paths.state, "restore");
    const moves = manifest && movesOf(manifest, paths);
    const mend = pathMender(moves ? [...moves.others, ...moves.own] : []);
    await unpack(file, manifest, unpacked, mend, task);
    const { setAside, staysRevoked } = await prepareDatabase(file, join(unpacked, PARTS.database), paths, moves, task);
    const has = (part: string): boolean => fs.existsSync(join(unpacked, part));
    if (has(PARTS.config)) {
      const isSameBot = manifest?.botId === botIdOf(paths.state);
      staysRevoked.push(...fitConfig(join(unpacked, PARTS.config), paths, mend, isSameBot ? present : undefined));
    }
    const snapshot = listSnapshots(paths.state).find(({ path }) => path === file);
    return {
      kind: manifest ? "archive" : "snapshot",
      madeAt: manifest?.createdAt ?? snapshot?.takenAt ?? fs.statSync(file).mtimeMs,
      paths,
      restores: (["config", "database", "workspace", "state"] as const).flatMap((part) =>
        has(PARTS[part]) ? paths[part] : [],
      ),
      setAside,
      staysRevoked,
      unpacked,
      beganAt,
      discard,
    };
  } catch (error) {
    discard();
    throw error;
  }
}

/** Returns an archive's manifest, and nothing for a database. */
async function identify(file: string): Promise<Manifest | undefined> {
  if (!fs.existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  const start = Buffer.alloc(15);
  withFile(file, ({ fd }) => fs.readSync(fd, start));
  if (start.toString() === "SQLite format 3") return undefined;
  const manifest = await readManifest(file);
  if (!manifest) throw new Error(`${file} is not a backup or a snapshot of nanobot's, or its start is damaged.`);
  if (manifest.format > FORMAT) throw newerVersion(file);
  return manifest;
}

function newerVersion(file: string): Error {
  return new UsageError(`${file} was written by a newer version of nanobot. Upgrade nanobot.`);
}

function presentConfig(place: ConfigOptions, manifest: Manifest | undefined): Config | undefined {
  try {
    const config = loadConfig(place);
    return config.text === undefined ? undefined : config;
  } catch (error) {
    // An archive brings a config of its own.
    if (manifest) return undefined;
    throw error;
  }
}

/**
 * With no config to say where the workspace is, it goes back where it was, or to the same place in the new home folder.
 * But a backup from elsewhere never takes over a folder that exists: its workspace then goes beside the config.
 */
function newPaths(place: ConfigOptions, manifest: Manifest | undefined): Paths {
  const file = configPath(place.config);
  const usual = locate(file, place.workspace && expandPath(place.workspace), undefined);
  if (place.workspace || !manifest) return usual;
  const { home, config, workspace } = manifest.places;
  if (config === usual.config && manifest.botId === botIdOf(usual.state)) return locate(file, workspace, undefined);
  if (isWithin(workspace, dirname(config)) || !isWithin(workspace, home)) return usual;
  const moved = join(usual.home, workspace.slice(home.length));
  return isWithin(moved, usual.home) && !fs.existsSync(moved) ? locate(file, moved, undefined) : usual;
}

function movesOf({ places }: Manifest, paths: Paths): Moves {
  return {
    own: [
      [places.workspace, paths.workspace],
      [places.state, paths.state],
    ],
    others: [
      [places.home, paths.home],
      [places.program, PACKAGE_ROOT],
    ],
  };
}

function movesOfSnapshot(db: Database, file: string, { state, workspace }: Paths): Moves {
  const known = workspacesIn(db);
  const [latest = workspace] = known;
  // This bot's own snapshot may be of a workspace that was chosen with --workspace, and is still there.
  const isInPlace = known.includes(workspace) || (isWithin(file, state) && fs.existsSync(latest));
  return { own: isInPlace ? [] : [[latest, workspace]], others: [] };
}

/** Keeps a gateway from starting. Returns what ends that. */
async function takeOver(paths: Paths, signal: AbortSignal): Promise<() => void> {
  const releaseGateway = tryLock(paths.state, GATEWAY_LOCK);
  if (!releaseGateway) throw new Error(`A gateway is running for ${paths.config}. Stop it, and then restore.`);
  try {
    requireUnused(paths.database);
    const releaseSnapshots = await lock(paths.state, SNAPSHOTS_LOCK, signal);
    return () => {
      removeUnfinished(paths.state);
      releaseSnapshots();
      releaseGateway();
    };
  } catch (error) {
    releaseGateway();
    throw error;
  }
}

/** A program that has the database open would go on writing to the one that was replaced. */
function requireUnused(database: string): void {
  if (!fs.statSync(database, { throwIfNoEntry: false })?.size) return;
  const db = connect(database, { lockWaitMs: 1000 });
  try {
    db.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK");
  } catch (error) {
    if (isBusy(error)) {
      throw new Error(`Another program, such as nanobot agent, has ${database} open. Close it, and then restore.`);
    }
    if (!isStoreFault(error, "damaged")) throw error;
  } finally {
    db.close();
  }
}

async function unpack(
  file: string,
  manifest: Manifest | undefined,
  folder: string,
  mendLink: (target: string) => string,
  { onProgress, signal }: LongTask,
): Promise<void> {
  fs.mkdirSync(folder, { mode: 0o700 });
  const total = manifest?.bytes ?? fs.statSync(file).size;
  const { bavail, bsize } = fs.statfsSync(folder);
  if (bavail * bsize < total) {
    throw new Error(`The restore needs ${formatSize(total)} free in ${dirname(folder)}. Nothing was changed.`);
  }
  if (!manifest) {
    onProgress({ step: "Copying the snapshot" });
    // A copy that was made by hand may have its latest changes in the write-ahead log.
    for (const suffix of ["", "-wal"].filter((each) => fs.existsSync(file + each))) {
      await fs.promises.copyFile(file + suffix, join(folder, PARTS.database + suffix));
      fs.chmodSync(join(folder, PARTS.database + suffix), 0o600);
    }
    return;
  }
  let done = 0;
  const onBytes = (count: number): void => onProgress({ step: "Unpacking", done: (done += count), total });
  try {
    await unpackArchive(file, folder, { onBytes, mendLink, signal });
    for (const [part, isFolder] of [
      [PARTS.database, false],
      [PARTS.config, false],
      [PARTS.workspace, true],
      [PARTS.state, true],
    ] as const) {
      const stats = fs.lstatSync(join(folder, part), { throwIfNoEntry: false });
      if (stats && !(isFolder ? stats.isDirectory() : stats.isFile())) throw new Error(`it has a stray entry, ${part}`);
    }
  } catch (error) {
    signal.throwIfAborted();
    const verdict = errorCode(error)?.startsWith("E") ? "could not be unpacked" : "is damaged or incomplete";
    throw new Error(`${file} ${verdict}: ${describeError(error)}. Nothing was changed.`);
  }
}

/** Checks the copy of the database, migrates it, and fits it to this place and this moment. */
async function prepareDatabase(
  file: string,
  copy: string,
  paths: Paths,
  moves: Moves | undefined,
  { onProgress, signal }: LongTask,
): Promise<Pick<RestorePlan, "setAside" | "staysRevoked">> {
  const db = connect(copy);
  try {
    onProgress({ step: "Checking the database" });
    db.exec("PRAGMA journal_mode = DELETE; PRAGMA secure_delete = ON");
    await checkForDamage(db, signal);
    if (versionOf(db) > LATEST_VERSION) throw newerVersion(file);
    if (versionOf(db) === 0 || !db.get("SELECT 1 FROM sqlite_schema WHERE name = 'receipts'")) {
      throw new Error(`${file} holds no database of nanobot's. Nothing was changed.`);
    }
    onProgress({ step: "Updating the database" });
    migrate(db);
    relocateDatabase(db, moves ?? movesOfSnapshot(db, file, paths));
    return { setAside: await setAsideWaitingWork(db, Date.now()), staysRevoked: carryOver(db, paths) };
  } catch (error) {
    if (isStoreFault(error, "damaged")) {
      throw new Error(`The database in ${file} is damaged. Nothing was changed. Try an earlier one.`);
    }
    throw error;
  } finally {
    db.close();
  }
}

/** Returns the folder that keeps what was replaced, if there was anything. If a move fails, all are undone. */
export function applyRestore({ paths, unpacked, kind, setAside, beganAt }: RestorePlan): { keptIn?: string } {
  requireUnused(paths.database);
  const keptIn = newFolderFor(paths);
  const made: Move[] = [];
  function moveIfThere(from: string, to: string): void {
    if (!fs.lstatSync(from, { throwIfNoEntry: false })) return;
    move(from, to);
    made.push([from, to]);
  }
  function replace(path: string, part: string): void {
    moveIfThere(path, join(keptIn, part));
    moveIfThere(join(unpacked, part), path);
  }
  const namesIn = (folder: string): string[] => (fs.existsSync(folder) ? fs.readdirSync(folder) : []);
  const database = join(unpacked, PARTS.database);

  try {
    if (setAside.length > 0) {
      fs.mkdirSync(keptIn, { recursive: true, mode: 0o700 });
      fs.writeFileSync(join(keptIn, SET_ASIDE_FILE), JSON.stringify(setAside, null, 2));
    }
    if (kind === "archive") {
      // The workspace itself stays, since it may be a mount point.
      for (const name of new Set([...namesIn(paths.workspace), ...namesIn(join(unpacked, PARTS.workspace))])) {
        replace(join(paths.workspace, name), join(PARTS.workspace, name));
      }
      for (const name of namesIn(join(unpacked, PARTS.state)).filter(isBackedUp)) {
        replace(join(paths.state, name), join(PARTS.state, name));
      }
      const db = connect(database);
      renewLinkTrust(db, beganAt);
      db.close();
    }
    flushFile(database);
    for (const suffix of COMPANION_SUFFIXES) {
      moveIfThere(paths.database + suffix, join(keptIn, PARTS.database + suffix));
    }
    replace(paths.database, PARTS.database);
    if (fs.existsSync(join(unpacked, PARTS.config))) {
      fs.chmodSync(join(unpacked, PARTS.config), 0o600);
      flushFile(join(unpacked, PARTS.config));
      replace(paths.config, PARTS.config);
    }
  } catch (error) {
    for (const [from, to] of made.toReversed()) move(to, from);
    throw new Error(`The restore failed, and everything is as it was: ${describeError(error)}`);
  }
  return fs.existsSync(keptIn) ? { keptIn } : {};
}

function newFolderFor({ state }: Paths): string {
  const folder = join(state, REPLACED_FOLDER, timeInName(Date.now()));
  let free = folder;
  for (let number = 2; fs.existsSync(free); number++) free = `${folder}-${number}`;
  return free;
}

function move(from: string, to: string): void {
  fs.mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  try {
    fs.renameSync(from, to);
  } catch (error) {
    // Another disk.
    if (errorCode(error) !== "EXDEV") throw error;
    try {
      fs.cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    } catch (cause) {
      fs.rmSync(to, { recursive: true, force: true });
      throw cause;
    }
    fs.rmSync(from, { recursive: true });
  }
}
