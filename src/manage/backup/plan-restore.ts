// The first half of a restore. It unpacks a backup or a snapshot into a scratch folder, checks it, and adapts it to
// this machine. Nothing that is in use changes until apply-restore.ts moves the result into place.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { parseSettings, readConfigText, loadConfig, type Config, type ConfigOptions } from "../../config/config.ts";
import type { Paths } from "../../config/paths.ts";
import { findSecrets, maskedCopy } from "../../config/secrets.ts";
import { ConflictError, OperationError, describeError, errorCode, UsageError } from "../../lib/errors.ts";
import { formatSize } from "../../lib/text/format.ts";
import { withFile } from "../../sandbox/files.ts";
import { connect, isBusy, LATEST_VERSION, migrate, versionOf } from "../../store/database.ts";
import { GATEWAY_LOCK, lock, tryLock } from "../../store/lock.ts";
import { pathRewriter, relocateDatabase, type Moves } from "../../store/relocate.ts";
import { listSnapshots, removeUnfinished, scratchPath, SNAPSHOTS_LOCK } from "../../store/snapshots.ts";
import { isStoreFault } from "../../store/store-error.ts";
import { checkForDamage } from "../../store/whole-file.ts";
import { unpackArchive } from "./archive.ts";
import { carryOver, type RevokedPerson } from "./carry-over.ts";
import { botIdOf, FORMAT, PARTS, readManifest, type LongTask, type Manifest } from "./contents.ts";
import { movesOfSnapshot, movesOf, pathsWithoutConfig } from "./relocate.ts";
import { adaptCallers } from "./restored-callers.ts";
import { adaptConfig } from "./restored-config.ts";
import { setAsideWaitingWork, type SetAside } from "./waiting-work.ts";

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
  staysRevoked: RevokedPerson[];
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
  const paths = present?.paths ?? pathsWithoutConfig(place, manifest);
  const discard = await lockOutGateway(paths, task.signal);
  try {
    const unpacked = scratchPath(paths.state, "restore");
    const moves = manifest && movesOf(manifest, paths);
    const rewrite = pathRewriter(moves ? [...moves.others, ...moves.own] : []);
    await unpack(file, manifest, unpacked, rewrite, task);
    const { setAside, staysRevoked } = await prepareDatabase(file, join(unpacked, PARTS.database), paths, moves, task);
    const has = (part: string): boolean => fs.existsSync(join(unpacked, part));
    if (has(PARTS.config)) {
      const isSameBot = manifest?.botId === botIdOf(paths.state);
      staysRevoked.push(...adaptConfig(join(unpacked, PARTS.config), paths, rewrite, isSameBot ? present : undefined));
    }
    staysRevoked.push(...adaptCallers(join(unpacked, PARTS.state), paths.state));
    const snapshot = listSnapshots(paths.state).find(({ path }) => path === file);
    return {
      kind: manifest ? "archive" : "snapshot",
      madeAt: manifest?.createdAt ?? snapshot?.takenAt ?? fs.statSync(file).mtimeMs,
      paths,
      restores: (["config", "database", "workspace", "state"] as const).flatMap((part) =>
        has(PARTS[part]) ? paths[part] : [],
      ),
      setAside: withoutSecrets(setAside, present, join(unpacked, PARTS.config)),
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

/** Waiting messages are stored as they were typed. They may hold a secret of today's config, or of the backup's. */
function withoutSecrets(setAside: SetAside[], present: Config | undefined, unpackedConfig: string): SetAside[] {
  const [settings] = parseSettings(readConfigText(unpackedConfig) ?? "", "in the backup", process.env);
  const masked = maskedCopy(setAside, findSecrets({ ...settings, env: process.env }));
  return present ? maskedCopy(masked, findSecrets(present)) : masked;
}

/** Returns an archive's manifest, and nothing for a database. */
async function identify(file: string): Promise<Manifest | undefined> {
  if (!fs.existsSync(file)) throw new UsageError(`There is no file ${file}.`);
  const start = Buffer.alloc(15);
  withFile(file, ({ fd }) => fs.readSync(fd, start));
  if (start.toString() === "SQLite format 3") return undefined;
  const manifest = await readManifest(file);
  if (!manifest) {
    throw new OperationError(`${file} is not a backup or a snapshot of nanobot's, or its start is damaged.`);
  }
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
 * Takes the locks that keep a gateway from starting and snapshots from being taken. Returns a function that releases
 * them.
 */
async function lockOutGateway(paths: Paths, signal: AbortSignal): Promise<() => void> {
  const releaseGateway = tryLock(paths.state, GATEWAY_LOCK);
  if (!releaseGateway) {
    throw new ConflictError(`A gateway is running for ${paths.config}. Stop it, and then restore.`);
  }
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

/** Throws if another program has the database open, because it would go on writing to the file that was replaced. */
export function requireUnused(database: string): void {
  if (!fs.statSync(database, { throwIfNoEntry: false })?.size) return;
  const db = connect(database, { lockWaitMs: 1000 });
  try {
    db.exec("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK");
  } catch (error) {
    if (isBusy(error)) {
      throw new ConflictError(
        `Another program, such as nanobot agent, has ${database} open. Close it, and then restore.`,
      );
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
  rewriteLink: (target: string) => string,
  { onProgress, signal }: LongTask,
): Promise<void> {
  fs.mkdirSync(folder, { mode: 0o700 });
  const total = manifest?.bytes ?? fs.statSync(file).size;
  const { bavail, bsize } = fs.statfsSync(folder);
  if (bavail * bsize < total) {
    throw new OperationError(`The restore needs ${formatSize(total)} free in ${dirname(folder)}. Nothing was changed.`);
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
    await unpackArchive(file, folder, { onBytes, rewriteLink, signal });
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
    throw new OperationError(`${file} ${verdict}: ${describeError(error)}. Nothing was changed.`);
  }
}

/** Checks the unpacked database, migrates it, rewrites its paths, and takes out the work that was waiting. */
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
      throw new OperationError(`${file} holds no database of nanobot's. Nothing was changed.`);
    }
    onProgress({ step: "Updating the database" });
    migrate(db);
    relocateDatabase(db, moves ?? movesOfSnapshot(db, file, paths));
    return { setAside: await setAsideWaitingWork(db, Date.now()), staysRevoked: carryOver(db, paths) };
  } catch (error) {
    if (isStoreFault(error, "damaged")) {
      throw new OperationError(`The database in ${file} is damaged. Nothing was changed. Try an earlier one.`);
    }
    throw error;
  } finally {
    db.close();
  }
}
