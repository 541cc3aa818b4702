// The bot's own files in the workspace (persona, memory, HEARTBEAT.md): creating, naming and reading them.
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Config } from "../config/config.ts";
import { workspacePath, HEARTBEAT_FILE, MEMORY_FILES, PERSONA_FILES } from "../config/workspace-files.ts";
import { describeError } from "../lib/errors.ts";
import { PACKAGE_ROOT } from "../lib/package-root.ts";
import { AccessDenied, readText, writeBytes } from "../sandbox/files.ts";
import { policyFor, type Policy } from "../sandbox/policy.ts";

const BOT_FILES = [...PERSONA_FILES, ...MEMORY_FILES, HEARTBEAT_FILE];

/**
 * The file tools resolve a path with this prefix in the bot's own folder. Prompts name the bot's files only this way:
 * it is the same for the owner, a guest and a group, and cannot be mistaken for a file in the user's project.
 */
export const BOT_PREFIX = "@bot/";

export const MAX_FILE_BYTES: number = 8 * 2 ** 20;

export function templateOf(name: string): string {
  return readFileSync(join(PACKAGE_ROOT, "workspace-template", name), "utf8");
}

/** Which of the bot's own files has this file name, in any letter case: "MEMORY.md" gives "memory/MEMORY.md". */
export function botFileNamed(fileName: string): string | undefined {
  return BOT_FILES.find((name) => basename(name).toLowerCase() === fileName.toLowerCase());
}

/** What the model is to call one of the bot's own files, such as `@bot/MEMORY.md`. */
export function botName(path: string): string {
  return BOT_PREFIX + basename(botFileNamed(basename(path)) ?? path);
}

/** Whether a memory file or HEARTBEAT.md holds only what it was created with, so that replacing it loses nothing. */
export function isUntouchedTemplate(path: string, text: string): boolean {
  const name = botFileNamed(basename(path));
  return name !== undefined && !PERSONA_FILES.includes(name) && templateOf(name) === text;
}

/** Creates what is missing of the workspace. Nothing is ever overwritten. */
export function prepareWorkspace(config: Config): void {
  const policy = policyFor(config, "private");
  try {
    mkdirSync(policy.folder, { recursive: true, mode: 0o700 });
    if (!readdirSync(policy.folder).includes("skills")) mkdirSync(join(policy.folder, "skills"), { recursive: true });
    for (const name of BOT_FILES) createFromTemplate(policy, name);
  } catch (error) {
    const fix = "Make it writable, or choose another with --workspace.";
    throw new Error(`Cannot set up the workspace ${policy.folder}: ${describeError(error)}. ${fix}`, { cause: error });
  }
}

function createFromTemplate(policy: Policy, name: string): void {
  try {
    const path = workspacePath(policy.folder, name);
    if (!existsSync(path)) writeBytes(policy, path, templateOf(name));
  } catch (error) {
    // The agent may have put a link or a folder in the file's place. Start anyway: reading the file reports the fault.
    if (!(error instanceof AccessDenied) && !/ELOOP|ENOTDIR|ENOENT/.test(describeError(error))) throw error;
  }
}

export interface WorkspaceFile {
  path: string;
  text: string;
  /** Why the text is missing or cut. */
  warning?: string;
}

export function readWorkspaceFile(policy: Policy, name: string): WorkspaceFile {
  let path = join(policy.folder, name);
  try {
    path = workspacePath(policy.folder, name);
    return { path, text: readText(policy, path, MAX_FILE_BYTES)?.trim() ?? "" };
  } catch (error) {
    return { path, text: "", warning: `${name} was left out of the prompt. ${describeError(error)}` };
  }
}
