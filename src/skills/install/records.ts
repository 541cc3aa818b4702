// Where each installed skill came from. It is kept in the state folder, where the agent can neither read nor forge it.
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import type { Config } from "../../config/config.ts";
import { isMissing } from "../../errors.ts";
import { entriesOf } from "../../sandbox/disk.ts";
import { fingerprint } from "../../text/fingerprint.ts";
import { hashesOf, type Contents } from "./contents.ts";
import type { Fetched } from "./git.ts";

const recordSchema = z.object({
  source: z.object({ kind: z.enum(["folder", "archive", "git"]), location: z.string(), ref: z.string().optional() }),
  /** The skill's folder in the source. */
  folder: z.string(),
  commit: z.string().optional(),
  installedAt: z.string(),
  /** Each path with its hash, as the source had it. */
  hashes: z.array(z.tuple([z.string(), z.string()])),
});

export type InstallRecord = z.infer<typeof recordSchema>;

export function recordOf({ source, tree }: Fetched, folder: string, contents: Contents): InstallRecord {
  return {
    source,
    folder,
    commit: tree.commit,
    installedAt: new Date().toISOString(),
    hashes: [...hashesOf(contents)],
  };
}

/** With --workspace, one config serves several workspaces. */
const folderOf = ({ paths }: Config): string => join(paths.state, "installed", fingerprint(paths.workspace));
const fileOf = (config: Config, name: string): string => join(folderOf(config), `${name}.json`);

export function installedNames(config: Config): string[] {
  return entriesOf(folderOf(config)).flatMap(([, { name }]) => /^.+(?=\.json$)/.exec(name) ?? []);
}

export function readRecord(config: Config, name: string): InstallRecord | undefined {
  const file = fileOf(config, name);
  try {
    return recordSchema.parse(JSON.parse(readFileSync(file, "utf8")));
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw new Error(`${file} is damaged. Install ${name} again with --force.`, { cause: error });
  }
}

export function saveRecord(config: Config, name: string, record: InstallRecord): void {
  const file = fileOf(config, name);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(file, JSON.stringify(record), { mode: 0o600 });
}

export function forgetRecord(config: Config, name: string): void {
  rmSync(fileOf(config, name), { force: true });
}
