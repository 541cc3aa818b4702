// `nanobot rollback`: restores a version of a persona or memory file.
import type { Command } from "commander";
import { rollback } from "./skills/versions.ts";

export function define(command: Command): void {
  command
    .argument("<file>", "SOUL.md, AGENTS.md, USER.md or MEMORY.md")
    .argument("[version]", "its number in `nanobot history` (default: the previous)")
    .action(() => rollback(command, "file"));
}
