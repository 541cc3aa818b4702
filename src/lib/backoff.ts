// Exponential backoff: how long to wait before trying something again.

export interface Backoff {
  /** The wait after the first failure. */
  firstMs: number;
  /** The longest wait. There is no limit without it. */
  maxMs?: number;
  /** The share by which a wait may vary at random, up or down, so that many callers do not all retry at once. */
  jitter?: number;
}

/** The next wait: `firstMs`, doubled once for each earlier wait. */
export function backoffMs({ firstMs, maxMs = Infinity, jitter = 0 }: Backoff, earlierWaits: number): number {
  const variation = 1 + jitter * (2 * Math.random() - 1);
  return Math.min(firstMs * 2 ** Math.max(earlierWaits, 0) * variation, maxMs);
}
