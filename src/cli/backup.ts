// `nanobot backup`.
import type { Command } from "commander";
import { expandPath } from "../config/paths.ts";
import { counted, formatSize } from "../lib/text/format.ts";
import { createBackup } from "../manage/backup/create.ts";
import { configOf, print, warn } from "./io.ts";
import { withProgress } from "./long-task.ts";

export function define(command: Command): void {
  command
    .argument("[file]", "the archive to write, or a folder for it (default: your home folder)")
    .action(async (target: string | undefined) => {
      const config = configOf(command, { project: false });
      const { file, bytes, files, problems } = await withProgress((task) =>
        createBackup(config, target === undefined ? undefined : expandPath(target), task),
      );
      print(`Wrote ${file} (${counted(files, "file")}, ${formatSize(bytes)}).`);
      print("It holds your keys and conversations, and only you can read it. Keep a copy on another disk.");
      for (const { path, problem } of problems) warn(`${path}: ${problem}.`);
      if (problems.length > 0) process.exitCode = 1;
    });
}
