import type { Command } from "commander";
import { defineStats } from "./skills/stats.ts";
import { defineTest } from "./skills/test.ts";
import { defineVersions } from "./skills/versions.ts";

export function define(command: Command): void {
  defineTest(command);
  defineVersions(command);
  defineStats(command);
}
