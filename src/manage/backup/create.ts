// Writes a backup. The gateway may run meanwhile: the database is taken as it is at one moment, and then each file.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import type { Config } from "../../config/config.ts";
import { isWithin, realPath, type Paths } from "../../config/paths.ts";
import { OperationError, describeError, isMissing, UsageError } from "../../lib/errors.ts";
import { PACKAGE_ROOT } from "../../lib/package-root.ts";
import { atPath, listResolved, openFile } from "../../sandbox/files.ts";
import { lock } from "../../store/lock.ts";
import { openStore } from "../../store/open.ts";
import { flushFile, removeUnfinished, scratchPath, SNAPSHOTS_LOCK, timeInName } from "../../store/snapshots.ts";
import { checkForDamage, copyTo } from "../../store/whole-file.ts";
import { CHUNK_BYTES, writeArchive, type ArchiveEntry } from "./archive.ts";
import {
  BOT_ID_FILE,
  botIdOf,
  FORMAT,
  isBackedUp,
  PARTS,
  readManifest,
  type LongTask,
  type Manifest,
} from "./contents.ts";

/** A file up to this size is read in one go, so that a command is unlikely to change it halfway through. */
const READ_WHOLE_BYTES = 8 * 2 ** 20;

export interface Backup {
  file: string;
  /** The size of the archive. */
  bytes: number;
  files: number;
  /** What is missing from it, or may not be whole. */
  problems: { path: string; problem: string }[];
}

/** Something on the disk, and its name in the archive. */
interface Source {
  path: string;
  name: string;
  stats: fs.Stats;
}

type OnProblem = (path: string, problem: string) => void;

/** `target` is a file or a folder. Without it the backup goes into the home folder, which the agent cannot read. */
export async function createBackup(config: Config, target: string | undefined, task: LongTask): Promise<Backup> {
  const { paths } = config;
  if (![paths.config, paths.database].some((path) => fs.existsSync(path))) {
    throw new UsageError(`There is nothing to back up: no config at ${paths.config}, and no database.`);
  }
  const file = await chooseFile(paths, target ?? paths.home);
  const draft = `${file}.${process.pid}.partial`;
  const db = openStore(config);
  const release = await lock(paths.state, SNAPSHOTS_LOCK, task.signal);
  try {
    task.onProgress({ step: "Checking the database" });
    await checkForDamage(db, task.signal);
    task.onProgress({ step: "Copying the database" });
    const copy = scratchPath(paths.state, "backup");
    await copyTo(db, copy, task.signal);

    const backup: Backup = { file, bytes: 0, files: 0, problems: [] };
    await writeArchive(draft, entriesOf(paths, copy, backup, task), task.signal).catch((error: unknown) => {
      task.signal.throwIfAborted();
      throw new OperationError(`No backup was written to ${file}: ${describeError(error)}`);
    });
    flushFile(draft);
    fs.renameSync(draft, file);
    return { ...backup, bytes: fs.statSync(file).size };
  } finally {
    fs.rmSync(draft, { force: true });
    removeUnfinished(paths.state);
    release();
    db.close();
  }
}

async function chooseFile(paths: Paths, target: string): Promise<string> {
  const isFolder = fs.existsSync(target) && fs.statSync(target).isDirectory();
  const file = realPath(isFolder ? join(target, `nanobot-backup-${timeInName(Date.now())}.tar.gz`) : target);
  if (!fs.existsSync(dirname(file))) throw new UsageError(`There is no folder ${dirname(file)}.`);
  const inside = [paths.workspace, paths.state].find((folder) => isWithin(file, folder));
  if (inside) {
    throw new UsageError(
      `A backup holds your keys, so it cannot go into the bot's own ${inside}. Choose another folder.`,
    );
  }
  if (
    fs.existsSync(file) &&
    !(fs.statSync(file).isFile() && (fs.statSync(file).size === 0 || (await readManifest(file))))
  ) {
    throw new UsageError(`${file} exists and is not an earlier backup. Choose another name.`);
  }
  return file;
}

/** The archive's entries, in order. As they are produced, the files and the problems are counted in `backup`. */
function* entriesOf(paths: Paths, database: string, backup: Backup, task: LongTask): Generator<ArchiveEntry> {
  if (!botIdOf(paths.state)) fs.writeFileSync(join(paths.state, BOT_ID_FILE), randomUUID());
  function* sources(onProblem: OnProblem): Generator<Source> {
    yield* walk(paths.config, PARTS.config, onProblem);
    yield* walk(database, PARTS.database, onProblem);
    yield* walk(paths.workspace, PARTS.workspace, onProblem);
    yield* walk(paths.state, PARTS.state, onProblem, (name) => isBackedUp(name.slice(PARTS.state.length + 1)));
  }
  let [done, total] = [0, 0];
  for (const { stats } of sources(() => {})) total += stats.isFile() ? stats.size : 0;
  yield manifestEntry(paths, total);

  const onProblem: OnProblem = (path, problem) => void backup.problems.push({ path, problem });
  const onBytes = (count: number): void => task.onProgress({ step: "Packing", done: (done += count), total });
  for (const source of sources(onProblem)) {
    const isVital = source.name === PARTS.config || source.name === PARTS.database;
    const read = (): ArchiveEntry | undefined => entryFor(source, onBytes, onProblem);
    const entry = isVital ? read() : unlessUnreadable(source.path, onProblem, read);
    if (entry?.type === "File") backup.files++;
    if (entry) yield entry;
  }
}

function manifestEntry({ home, config, state, workspace }: Paths, bytes: number): ArchiveEntry {
  const places = { home, config, state, workspace, program: PACKAGE_ROOT };
  const manifest: Manifest = { format: FORMAT, createdAt: Date.now(), bytes, botId: botIdOf(state) ?? "", places };
  const text = Buffer.from(JSON.stringify(manifest, null, 2));
  return { path: PARTS.manifest, type: "File", mode: 0o600, mtime: new Date(), size: text.length, content: [text] };
}

/** A file, or a folder and then all that is in it. A link is never followed. */
function* walk(
  path: string,
  name: string,
  onProblem: OnProblem,
  wanted?: (name: string) => boolean,
): Generator<Source> {
  const stats = wanted?.(name) === false ? undefined : unlessUnreadable(path, onProblem, () => fs.lstatSync(path));
  if (!stats) return;
  yield { path, name, stats };
  if (!stats.isDirectory()) return;
  for (const child of unlessUnreadable(path, onProblem, () => listResolved(path)) ?? []) {
    yield* walk(join(path, child.name), `${name}/${child.name}`, onProblem, wanted);
  }
}

/**
 * Reports a path that cannot be read, and returns undefined. A file that has been deleted meanwhile is not reported.
 */
function unlessUnreadable<T>(path: string, onProblem: OnProblem, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!isMissing(error)) onProblem(path, `it is left out: ${describeError(error)}`);
    else if (path.includes("\ufffd")) onProblem(path, "it is left out: its name is not UTF-8. Rename it");
    return undefined;
  }
}

/** Undefined for a socket or a pipe, which holds no data. */
function entryFor(
  { path, name, stats }: Source,
  onBytes: (count: number) => void,
  onProblem: OnProblem,
): ArchiveEntry | undefined {
  const common = { path: name, mode: stats.mode & 0o777, mtime: stats.mtime };
  if (stats.isDirectory()) return { ...common, type: "Directory" };
  if (stats.isSymbolicLink()) {
    return { ...common, type: "SymbolicLink", linkpath: atPath(path, (link) => fs.readlinkSync(link)) };
  }
  if (!stats.isFile()) return undefined;

  const { fd, size } = openFile(path);
  function* pieces(): Generator<Buffer> {
    try {
      const before = fs.fstatSync(fd).mtimeMs;
      for (let at = 0; at < size; at += CHUNK_BYTES) {
        const piece = Buffer.alloc(Math.min(CHUNK_BYTES, size - at));
        fs.readSync(fd, piece, 0, piece.length, at);
        onBytes(piece.length);
        yield piece;
      }
      const after = fs.fstatSync(fd);
      if (after.mtimeMs !== before || after.size !== size) onProblem(path, "it changed while it was being copied");
    } finally {
      fs.closeSync(fd);
    }
  }
  return { ...common, type: "File", size, content: size <= READ_WHOLE_BYTES ? [...pieces()] : pieces() };
}
