import { expect, test } from "vitest";
import { backoffMs } from "../../src/lib/backoff.ts";

test("waits double, up to the longest", () => {
  const waits = [-1, 0, 1, 2, 3, 5000].map((earlier) => backoffMs({ firstMs: 100, maxMs: 500 }, earlier));
  expect(waits).toEqual([100, 100, 200, 400, 500, 500]);
});

test("jitter varies a wait within its share", () => {
  const waits = Array.from({ length: 200 }, () => backoffMs({ firstMs: 100, jitter: 0.25 }, 1));
  expect(Math.min(...waits)).toBeGreaterThanOrEqual(150);
  expect(Math.max(...waits)).toBeLessThanOrEqual(250);
  expect(new Set(waits).size).toBeGreaterThan(1);
});
