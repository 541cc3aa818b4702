import { dirname } from "node:path";
import type { Config } from "../../config/config.ts";
import { inspect } from "../../sandbox/disk.ts";
import type { Database } from "../../store/database.ts";
import { findImported } from "../../store/imports.ts";
import { filesOf, findSources, finishedKey } from "./sources.ts";

/** A sentence, when Python nanobot's data lies beside the config and has not been imported. No data file is read. */
export function pendingImport({ paths }: Config, db: Database): string | undefined {
  const home = dirname(paths.config);
  const finished = findImported(db, finishedKey(home));
  const isNew = (file: string): boolean => Math.floor(inspect(file)?.mtimeMs ?? 0) > (finished ?? -1);
  if (!filesOf(findSources(home, paths.workspace)).some(isNew)) return undefined;
  const state = finished === undefined ? "has not been imported" : "has changed since it was imported";
  return `Python nanobot's data in ${home} ${state}: run \`nanobot import\`.`;
}
