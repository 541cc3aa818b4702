// The tests that need real servers. They share the processor with a model, so they run one at a time.
import { defineConfig } from "vitest/config";

const HOUR_MS = 60 * 60_000;

export default defineConfig({
  test: { include: ["test/real/*.real.ts"], fileParallelism: false, testTimeout: HOUR_MS, hookTimeout: HOUR_MS },
});
