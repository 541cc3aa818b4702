import type { Command } from "commander";
import { examineChannels, gatewayState } from "../manage/status/channels.ts";
import { defaultCommand } from "./io.ts";
import { defineReport } from "./status.ts";

export function define(command: Command): void {
  defineReport(
    defaultCommand(command, "status").description("Show whether Telegram and Discord will work"),
    async (config, db, live) => Promise.all(examineChannels(config, db, await gatewayState(config), live)),
  );
}
