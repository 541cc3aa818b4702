// The names of the bot's own files in the workspace.
import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";

export const PERSONA_FILES = ["SOUL.md", "AGENTS.md"];

export const MEMORY_FILES = ["USER.md", "memory/MEMORY.md"];

export const HEARTBEAT_FILE = "HEARTBEAT.md";

/** Where one of the workspace's files is, in whatever letter case it was saved. */
export function workspacePath(folder: string, name: string): string {
  const path = join(folder, name);
  if (existsSync(path) || !existsSync(dirname(path))) return path;
  const wanted = basename(name).toLowerCase();
  return join(
    dirname(path),
    readdirSync(dirname(path)).find((file) => file.toLowerCase() === wanted) ?? basename(name),
  );
}
