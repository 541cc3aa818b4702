// The commands that are printed as the way to undo a change.
import { dirname, relative } from "node:path";
import type { Config } from "../config/config.ts";
import { configPath, expandPath, locate, realPath } from "../config/paths.ts";
import { shellWord } from "../lib/text/shell-word.ts";
import type { Database } from "../store/database.ts";
import { isNameShared, type TrackedItem } from "../store/versions.ts";

/** The command that restores a version of this item, by default the previous one. It works from any folder. */
export function rollbackCommand(config: Config, db: Database, item: TrackedItem, number?: number): string {
  return commandLine(config, [
    ...(item.kind === "skill" ? ["skills", "rollback"] : ["rollback"]),
    nameToType(config, db, item),
    ...(number === undefined ? [] : [String(number)]),
  ]);
}

/** The same as a chat command. */
export function undoInChat(config: Config, db: Database, item: TrackedItem, number: number): string {
  return `/undo ${nameToType(config, db, item)} ${number}`;
}

/** The item's name, or its path in the workspace where the name could mean something else. */
function nameToType(config: Config, db: Database, item: TrackedItem): string {
  const isPlain = item.kind === "file" || (!item.name.startsWith("-") && !isNameShared(db, item));
  return isPlain ? item.name : relative(config.paths.workspace, item.path);
}

/** A command to paste into a shell, with the `-c` and `-w` that it needs to reach this config and workspace. */
export function commandLine(config: Config, args: string[]): string {
  const { config: file, workspace } = config.paths;
  const configured = config.agents.defaults.workspace;
  const usual = locate(file, configured && expandPath(configured, dirname(file)), undefined).workspace;
  const words = [
    ...args,
    ...(file === realPath(configPath()) ? [] : ["-c", file]),
    ...(workspace === usual ? [] : ["-w", workspace]),
  ];
  return ["nanobot", ...words.map(shellWord)].join(" ");
}
