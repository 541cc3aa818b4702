// Finds Python nanobot's data files. Its layout has changed twice, and one home may hold all three.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { dirname } from "node:path";
import type { Config } from "../../config/config.ts";
import { decodeText } from "../../lib/text/decode.ts";
import { entriesOf, inspect } from "../../sandbox/disk.ts";
import { readResolved } from "../../sandbox/files.ts";
import type { Database } from "../../store/database.ts";
import { findImported } from "../../store/imports.ts";

export interface Sources {
  /** The oldest layout first. */
  sessions: string[];
  jobs: string[];
  pairing: string[];
  history: string[];
  /** Folders of sessions that belong to other workspaces. */
  foreign: string[];
  /** Sessions in a database, as some versions keep them. */
  databases: string[];
}

/** Both folders are real paths. */
export function findSources(home: string, workspace: string): Sources {
  const shared = join(home, "sessions");
  const id = workspaceId(workspace);
  const folders = entriesOf(shared).filter(([, entry]) => entry.isDirectory() && /^[\da-f]{32}$/.test(entry.name));
  const own = folders.filter(([, { name }]) => name === id).map(([path]) => path);
  const files = [shared, join(workspace, "sessions"), ...own].flatMap((folder) =>
    entriesOf(folder)
      .map(([path]) => path)
      .toSorted(),
  );
  return {
    sessions: files.filter((path) => path.endsWith(".jsonl")),
    jobs: [join(workspace, "cron", "jobs.json"), join(home, "cron", "jobs.json")].filter(existsSync),
    pairing: [join(home, "pairing.json")].filter(existsSync),
    history: [join(workspace, "memory", "history.jsonl")].filter(existsSync),
    foreign: folders.map(([path]) => path).filter((path) => !own.includes(path)),
    databases: files.filter((path) => /\.(db|sqlite3?)$/.test(path)),
  };
}

function workspaceId(workspace: string): string | undefined {
  const file = join(workspace, ".nanobot", "workspace-id");
  const isPlain = inspect(join(workspace, ".nanobot"))?.isDirectory() && inspect(file)?.isFile();
  return isPlain ? decodeText(readResolved(file, 2 ** 20), file).trim() : undefined;
}

export function filesOf({ sessions, jobs, pairing, history }: Sources): string[] {
  return [...sessions, ...jobs, ...pairing, ...history];
}

/** Under this key the store has the time at which the last complete import from a folder began. */
export function finishedKey(home: string): string {
  return `finished:${home}`;
}

/** A sentence, when Python nanobot's data lies beside the config and has not been imported. No data file is read. */
export function pendingImport({ paths }: Config, db: Database): string | undefined {
  const home = dirname(paths.config);
  const finished = findImported(db, finishedKey(home));
  const isNew = (file: string): boolean => Math.floor(inspect(file)?.mtimeMs ?? 0) > (finished ?? -1);
  if (!filesOf(findSources(home, paths.workspace)).some(isNew)) return undefined;
  const state = finished === undefined ? "has not been imported" : "has changed since it was imported";
  return `Python nanobot's data in ${home} ${state}: run \`nanobot import\`.`;
}
