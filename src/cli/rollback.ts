import type { Command } from "commander";
import { runRollback } from "../versions/history.ts";

export function define(command: Command): void {
  command
    .argument("<file>", "SOUL.md, AGENTS.md, USER.md or MEMORY.md")
    .argument("[version]", "its number in `nanobot history` (default: the previous)")
    .action(() => runRollback(command, "file"));
}
