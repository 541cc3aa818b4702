// Looks after the database while the gateway runs: checks it, takes its snapshots, and tells the owner of damage.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import writeFileAtomic from "write-file-atomic";
import { ownerOrigin } from "../assistant/access/roles.ts";
import type { Assistant } from "../assistant/assistant.ts";
import type { Config } from "../config/config.ts";
import { ChannelError, type Address, type Channel } from "../domain/channel.ts";
import { backoffMs } from "../lib/backoff.ts";
import { HOUR_MS } from "../lib/durations.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { isSnapshotDue, takeDailySnapshot } from "../manage/backup/daily.ts";
import { IN_MEMORY, openDatabase, type Database } from "../store/database.ts";
import { newNonce } from "../store/outbox.ts";
import { isStoreFault, type StoreError } from "../store/store-error.ts";
import { checkForDamage } from "../store/whole-file.ts";

const RETRY_MS = 5000;
/** The owner's direct chat, kept outside the database for the day on which that cannot be read. */
const OWNER_CHAT_FILE = "owner-chat.json";

/** Resolves with the error as soon as a check finds damage, or with nothing when the signal aborts. */
export async function watchStore(assistant: Assistant, signal: AbortSignal): Promise<StoreError | undefined> {
  const { db, log } = assistant;
  for (let first = true; !signal.aborted; first = false) {
    try {
      await sleep(first ? 0 : HOUR_MS, undefined, { signal });
      const { config } = assistant;
      rememberOwnerChat(config, db);
      if (isSnapshotDue(config, Date.now())) await takeDailySnapshot(config, db, signal);
      else if (first) await checkForDamage(db, signal);
    } catch (error) {
      if (isStoreFault(error, "damaged")) return error;
      if (!signal.aborted) log.warn({}, `No snapshot of the database was taken. ${describeError(error)}`);
    }
  }
  return undefined;
}

export function rememberOwnerChat(config: Config, db: Database): void {
  try {
    const text = JSON.stringify(ownerOrigin(config, db)?.address ?? null);
    if (text === JSON.stringify(rememberedOwnerChat(config) ?? null)) return;
    writeFileAtomic.sync(join(config.paths.state, OWNER_CHAT_FILE), text, { mode: 0o600 });
  } catch {
    // The database is damaged or the disk is full. What was remembered earlier stays.
  }
}

function rememberedOwnerChat({ paths }: Config): Address | undefined {
  try {
    return (JSON.parse(readFileSync(join(paths.state, OWNER_CHAT_FILE), "utf8")) as Address | null) ?? undefined;
  } catch {
    return undefined;
  }
}

/** The outbox is in the database, so this message goes straight to the channel, and is tried until it arrives. */
export async function tellOwnerOfDamage(
  config: Config,
  channels: Channel[],
  damage: StoreError,
  log: Logger,
): Promise<void> {
  const address = rememberedOwnerChat(config) ?? ownerOrigin(config, openDatabase(IN_MEMORY))?.address;
  const channel = channels.find(({ name }) => name === address?.channel);
  if (!address || !channel) return;
  const text = `I cannot answer or run jobs until my database is repaired, on the computer where I run.\n\n${damage.message}`;
  for (const part of channel.render(text)) {
    const nonce = newNonce();
    for (let failures = 0; ; failures++) {
      try {
        await channel.send(address, part, { nonce });
        break;
      } catch (error) {
        if (failures === 0) log.warn({}, `The owner has not been told yet. ${describeError(error)}`);
        if (error instanceof ChannelError && error.fault === "rejected") return;
        await sleep(backoffMs({ firstMs: RETRY_MS, maxMs: HOUR_MS }, failures));
      }
    }
  }
}
