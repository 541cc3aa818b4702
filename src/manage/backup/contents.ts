// What a backup holds, and under which names. A restore keeps the files that it replaces under the same names.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { MCP_LOGINS_FILE } from "../../config/mcp-logins.ts";
import { SANDBOX_FOLDER } from "../../sandbox/network/trust.ts";
import { SNAPSHOTS_FOLDER } from "../../store/snapshots.ts";
import { CONTROL_FOLDER } from "../control/protocol.ts";
import { readFirstEntry } from "./archive.ts";

export const PARTS = {
  manifest: "nanobot-backup.json",
  config: "config.json",
  database: "database.db",
  workspace: "workspace",
  state: "state",
} as const;

/** In the state folder: one folder for each restore, with what it replaced. */
export const REPLACED_FOLDER = "replaced";

/** Entries of the state folder that belong to this machine or this moment. All others are backed up. */
const LOCAL_STATE = new Set([
  SNAPSHOTS_FOLDER,
  REPLACED_FOLDER,
  CONTROL_FOLDER,
  "gateway.log",
  "installing",
  "locks",
  // A refresh token often works only once, so a copy would be stale, and using it could end the login that is in use.
  MCP_LOGINS_FILE,
  "owner-chat.json",
  "program",
  "revoked.json",
  "terminal-history",
  SANDBOX_FOLDER,
]);

/** `path` is relative to the state folder. */
export function isBackedUp(path: string): boolean {
  return !LOCAL_STATE.has(path) && !/^audiences\/[^/]+\/tmp$/.test(path);
}

/** The first entry of an archive. */
const manifestSchema = z.object({
  format: z.number(),
  createdAt: z.number(),
  /** The size of all its files together. */
  bytes: z.number(),
  /** The same for every backup of one bot. */
  botId: z.string(),
  /** Where things were when the backup was made, so that a restore in another place can rewrite the paths. */
  places: z.object({
    home: z.string(),
    config: z.string(),
    state: z.string(),
    workspace: z.string(),
    program: z.string(),
  }),
});

export type Manifest = z.infer<typeof manifestSchema>;

export const FORMAT = 1;

/** The file in the state folder that holds the bot's id. The first backup writes it. */
export const BOT_ID_FILE = "bot-id";

export interface Progress {
  step: string;
  /** Bytes, where the step can count them. */
  done?: number;
  total?: number;
}

export interface LongTask {
  onProgress(progress: Progress): void;
  signal: AbortSignal;
}

/** Undefined for a file that is no backup. */
export async function readManifest(file: string): Promise<Manifest | undefined> {
  const text = await readFirstEntry(file, PARTS.manifest);
  try {
    return manifestSchema.parse(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}

export function botIdOf(stateFolder: string): string | undefined {
  const file = join(stateFolder, BOT_ID_FILE);
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}
