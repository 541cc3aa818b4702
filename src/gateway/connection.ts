// Keeps a channel connected, through faults of the platform and of the store.
import { setTimeout as sleep } from "node:timers/promises";
import { ChannelError, type Channel, type Listener } from "../domain/channel.ts";
import { backoffMs } from "../lib/backoff.ts";
import { describeError } from "../lib/errors.ts";
import type { Logger } from "../lib/log.ts";
import { saveCursor } from "../store/cursors.ts";
import type { Database } from "../store/database.ts";
import { isStoreFault } from "../store/store-error.ts";

/** For when another program receives for the same bot. Each attempt takes messages away from it, so they are rare. */
const CONFLICT_BACKOFF = { firstMs: 15_000, maxMs: 60_000 };
/** A connection that lasted this long starts its backoff afresh. */
const STEADY_MS = 60_000;

export interface ChannelHealth {
  /** When a poll or a heartbeat last completed: by `performance.now()` to measure its age, and as a date to show. */
  alive?: { at: number; date: Date };
  problem?: string;
  /** Why replies are waiting, if the platform is at fault. */
  sendProblem?(): string | undefined;
}

/**
 * Keeps a channel listening until the signal aborts. No fault is final, since even a refused token can be a passing
 * error of the platform's. A fault is logged once, and does not affect other channels.
 */
export async function stayConnected(
  channel: Channel,
  listener: Omit<Listener, "alive">,
  health: ChannelHealth,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const fields = { channel: channel.name };
  let loggedProblem: string | undefined;
  let failures = 0;
  const alive = (): void => {
    if (!health.alive || health.problem) log.info(fields, "connected");
    Object.assign(health, { alive: { at: performance.now(), date: new Date() }, problem: undefined });
  };
  while (!signal.aborted) {
    const began = performance.now();
    try {
      await channel.listen({ ...listener, alive }, signal);
    } catch (error) {
      if (signal.aborted) return;
      if ((health.alive?.at ?? 0) - began > STEADY_MS) [failures, loggedProblem] = [0, undefined];
      health.problem = describeError(error);
      if (health.problem !== loggedProblem) log.error(fields, (loggedProblem = health.problem));
      const { fault, retryAfterMs = 0 } = error instanceof ChannelError ? error : { fault: "transient" };
      const backoff = fault === "conflict" ? CONFLICT_BACKOFF : { firstMs: 500, maxMs: channel.limits.reconnectMs };
      await sleep(Math.max(backoffMs(backoff, failures++), retryAfterMs), undefined, { signal }).catch(() => {});
    }
  }
}

/**
 * Wraps a channel so that it stops listening while the database is locked or the disk is full. New messages stay with
 * the platform meanwhile. It listens again as soon as a write succeeds, and does not use up logins by trying earlier.
 */
export function pausingForStore(channel: Channel, db: Database): Channel {
  return {
    ...channel,
    async listen(listener, signal) {
      while (!signal.aborted) {
        try {
          return await channel.listen(listener, signal);
        } catch (error) {
          const isFull = isStoreFault(error, "full");
          if (!isFull && !isStoreFault(error, "locked")) throw error;
          await db.whenWritable(() => saveCursor(db, "gateway", "writable-at", String(Date.now())));
          // There may be room for this write and not for a message, so here the backoff does apply.
          if (isFull) throw error;
        }
      }
    },
  };
}
