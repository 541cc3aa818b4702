// `nanobot channels status`.
import type { Command } from "commander";
import { getChannelStatus } from "../manage/status/status.ts";
import { defaultCommand } from "./io.ts";
import { defineReport } from "./status.ts";

export function define(command: Command): void {
  defineReport(defaultCommand(command, "status").description("Show whether each chat app will work"), getChannelStatus);
}
