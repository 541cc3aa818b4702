// Spaces out the calls to a platform, to stay within its rate limit.
import { setTimeout as sleep } from "node:timers/promises";
import { ChannelError } from "../domain/channel.ts";

/** A little over a second, since calls do not arrive as evenly as they leave. */
const WINDOW_MS = 1150;

/** Keeps one channel's calls within its rate limit, and leaves a chat alone for as long as a 429 says. */
export interface Pacer {
  /** For a reply: waits until the limits allow the call, and makes it. */
  whenFree<T>(chat: string, call: () => Promise<T>): Promise<T>;
  /**
   * For progress, which is soon out of date: makes the call now, or else not at all. It needs half of the rate limit to
   * be unused, and `gapMs` to have passed since the last such call in that chat.
   */
  ifFree<T>(chat: string, gapMs: number, call: () => Promise<T>): Promise<T> | undefined;
}

export function createPacer(perSecond: number, signal: AbortSignal): Pacer {
  let callTimes: number[] = [];
  /** By chat: when the pause that the platform asked for ends, and when the next update of progress may go. */
  const blockedUntil = new Map<string, number>();
  const nextProgressAt = new Map<string, number>();

  function msUntilFree(chat: string, allowance: number): number {
    const now = performance.now();
    callTimes = callTimes.filter((at) => at > now - WINDOW_MS);
    for (const times of [blockedUntil, nextProgressAt]) {
      for (const [key, until] of times) if (until <= now) times.delete(key);
    }
    return Math.max(blockedUntil.get(chat) ?? now, (callTimes.at(-allowance) ?? -Infinity) + WINDOW_MS) - now;
  }

  async function callNow<T>(chat: string, call: () => Promise<T>): Promise<T> {
    callTimes.push(performance.now());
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
    async whenFree(chat, call) {
      for (let wait = msUntilFree(chat, perSecond); wait > 0; wait = msUntilFree(chat, perSecond)) {
        await sleep(wait, undefined, { signal });
      }
      return callNow(chat, call);
    },
    ifFree(chat, gapMs, call) {
      if (msUntilFree(chat, Math.ceil(perSecond / 2)) > 0 || (gapMs > 0 && nextProgressAt.has(chat))) return undefined;
      if (gapMs > 0) nextProgressAt.set(chat, performance.now() + gapMs);
      return callNow(chat, call);
    },
  };
}
