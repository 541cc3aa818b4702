import { setTimeout as sleep } from "node:timers/promises";
import { ChannelError, type Channel, type Listener } from "../channels/channel.ts";
import { describeError } from "../errors.ts";
import type { Logger } from "../log.ts";

const MAX_BACKOFF_MS = 60_000;
const CONFLICT_WAIT_MS = 15_000;
/** A connection that lasted this long starts its backoff afresh. */
const STEADY_MS = 60_000;

export interface ChannelHealth {
  /** When a poll or a heartbeat last completed. Sending proves nothing about receiving. */
  aliveAt?: number;
  problem?: string;
}

/** Keeps a channel listening until the signal aborts. A fault is told once, and never reaches the other channel. */
export async function stayConnected(
  channel: Channel,
  listener: Omit<Listener, "alive">,
  health: ChannelHealth,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const fields = { channel: channel.name };
  let told: string | undefined;
  let failures = 0;
  const alive = (): void => {
    if (health.aliveAt === undefined || health.problem) log.info(fields, "connected");
    Object.assign(health, { aliveAt: Date.now(), problem: undefined });
  };
  while (!signal.aborted) {
    const began = Date.now();
    try {
      await channel.listen({ ...listener, alive }, signal);
    } catch (error) {
      if (signal.aborted) return;
      if ((health.aliveAt ?? 0) - began > STEADY_MS) [failures, told] = [0, undefined];
      health.problem = describeError(error);
      if (health.problem !== told) log.error(fields, (told = health.problem));
      const { fault, retryAfterMs = 0 } = error instanceof ChannelError ? error : { fault: "transient" };
      if (fault === "setup") return;
      const backoff = Math.min((fault === "conflict" ? CONFLICT_WAIT_MS : 500) * 2 ** failures++, MAX_BACKOFF_MS);
      await sleep(Math.max(backoff, retryAfterMs), undefined, { signal }).catch(() => {});
    }
  }
}
