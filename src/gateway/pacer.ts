import { setTimeout as sleep } from "node:timers/promises";
import { ChannelError } from "../domain/channel.ts";

/** A little over a second, since calls do not arrive as evenly as they leave. */
const WINDOW_MS = 1150;

/** Keeps one channel's calls within its rate limit, and leaves a chat alone for as long as a 429 says. */
export interface Pacer {
  /** For what must arrive: waits for its turn. */
  must<T>(chat: string, call: () => Promise<T>): Promise<T>;
  /** For what goes stale: now, if there is room to spare and `gapMs` has passed in that chat, or else not at all. */
  may<T>(chat: string, gapMs: number, call: () => Promise<T>): Promise<T> | undefined;
}

export function createPacer(perSecond: number, signal: AbortSignal): Pacer {
  let recent: number[] = [];
  const blockedUntil = new Map<string, number>();
  const quietUntil = new Map<string, number>();

  function waitFor(chat: string, allowance: number): number {
    const now = performance.now();
    recent = recent.filter((at) => at > now - WINDOW_MS);
    for (const times of [blockedUntil, quietUntil]) {
      for (const [key, until] of times) if (until <= now) times.delete(key);
    }
    return Math.max(blockedUntil.get(chat) ?? now, (recent.at(-allowance) ?? -Infinity) + WINDOW_MS) - now;
  }

  async function make<T>(chat: string, call: () => Promise<T>): Promise<T> {
    recent.push(performance.now());
    try {
      return await call();
    } catch (error) {
      if (error instanceof ChannelError && error.fault === "limited") {
        blockedUntil.set(chat, performance.now() + (error.retryAfterMs ?? 5000));
      }
      throw error;
    }
  }

  return {
    async must(chat, call) {
      for (let wait = waitFor(chat, perSecond); wait > 0; wait = waitFor(chat, perSecond)) {
        await sleep(wait, undefined, { signal });
      }
      return make(chat, call);
    },
    may(chat, gapMs, call) {
      if (waitFor(chat, Math.ceil(perSecond / 2)) > 0 || (gapMs > 0 && quietUntil.has(chat))) return undefined;
      if (gapMs > 0) quietUntil.set(chat, performance.now() + gapMs);
      return make(chat, call);
    },
  };
}
