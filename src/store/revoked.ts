// Who has ever been revoked. It is a file beside the database, so that a restore knows it even when that is damaged.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { withLock } from "./lock.ts";

const FILE = "revoked.json";

/** Each as `channel:id`. */
export function everRevoked(stateFolder: string): string[] {
  const file = join(stateFolder, FILE);
  return existsSync(file) ? (JSON.parse(readFileSync(file, "utf8")) as string[]) : [];
}

export function recordRevocation(stateFolder: string, channel: string, id: string): void {
  withLock(stateFolder, FILE, () => {
    const all = new Set([...everRevoked(stateFolder), `${channel}:${id}`]);
    writeFileAtomic.sync(join(stateFolder, FILE), JSON.stringify([...all]), { mode: 0o600 });
  });
}
