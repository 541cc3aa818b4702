import { spawnSync } from "node:child_process";
import { expect, it } from "vitest";
import { megabytesOf } from "../../src/sandbox/processes/table.ts";

it.runIf(process.platform === "linux")("a process that has ended since it was listed holds no memory", () => {
  const { pid } = spawnSync("true");
  expect(megabytesOf([{ pid, parent: process.pid, name: "true", bytes: 500 * 2 ** 20 }])).toBe(0);
});
