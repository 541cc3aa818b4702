// Where files that people send are saved. They are never deleted for their age or size, so a full folder takes no more.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { DAY_MS } from "../../lib/durations.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { formatSize } from "../../lib/text/format.ts";
import { entriesOf, inspect } from "../../sandbox/disk.ts";
import { readResolved, resolvePath, writeBytes } from "../../sandbox/files.ts";
import type { Policy } from "../../sandbox/policy.ts";
import { takeReceipt } from "../../store/inbox.ts";
import { addToOutbox } from "../../store/outbox.ts";
import { ownerOrigin } from "../access/roles.ts";
import type { Assistant } from "../assistant.ts";

/** For each audience. Only received files count, since the owner may keep others in the same folder. */
const MAX_BYTES = 2 ** 30;
const RECEIVED_NAME = /^chat-[\da-f]{6}-/;

type Parts = Pick<Assistant, "config" | "db">;

/**
 * Saves a received file in the audience's `downloads` folder, and returns its path. `name` must be safe in a path. With
 * `mayRepeat` the same file is saved only once, for an API client, which sends a chat's files again with each request.
 */
export function saveDownload(
  parts: Parts,
  policy: Policy,
  name: string,
  bytes: Uint8Array,
  { mayRepeat = false } = {},
): string {
  const folder = join(policy.folder, "downloads");
  const pathFor = (id: string): string => join(folder, `chat-${id.slice(0, 6)}-${name}`);
  const usual = mayRepeat ? pathFor(fingerprint(bytes)) : undefined;
  if (usual && holds(policy, usual, bytes)) return usual;
  if (receivedBytes(folder) + bytes.length > MAX_BYTES) {
    if (policy.audience !== "private") tellOwnerOfFullFolder(parts, policy, folder);
    const fix = policy.audience === "private" ? "Ask me" : "Ask my owner";
    throw new Error(
      `my downloads folder has reached its limit of ${formatSize(MAX_BYTES)}. ` +
        `${fix} to move or delete some of the files in it, and then send this one again.`,
    );
  }
  return writeBytes(policy, usual && !inspect(usual) ? usual : pathFor(randomUUID()), bytes);
}

/** False also if the file is missing, or has been changed since. */
function holds(policy: Policy, path: string, bytes: Uint8Array): boolean {
  try {
    return readResolved(resolvePath(policy, path, "read"), bytes.length).equals(bytes);
  } catch {
    return false;
  }
}

function receivedBytes(folder: string): number {
  const received = entriesOf(folder).filter(([, entry]) => RECEIVED_NAME.test(entry.name));
  return received.reduce((sum, [path]) => sum + (inspect(path)?.size ?? 0), 0);
}

/** At most once a day for each guest or group. */
function tellOwnerOfFullFolder({ config, db }: Parts, { audience }: Policy, folder: string): void {
  const owner = ownerOrigin(config, db);
  const text =
    `I am refusing new files from \`${audience}\`, because theirs have reached the limit of ${formatSize(MAX_BYTES)}. ` +
    `Nothing was deleted. To make room, move or delete files in \`${folder}\`.`;
  db.transaction(() => {
    if (owner && takeReceipt(db, `downloads-full:${audience}:${Math.floor(Date.now() / DAY_MS)}`)) {
      addToOutbox(db, owner.address, { kind: "notice", text });
    }
  });
}
