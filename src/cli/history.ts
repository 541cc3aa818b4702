import type { Command } from "commander";
import type { Subject } from "../store/versions.ts";

export function define(command: Command): void {
  defineHistory(command.argument("<file>", "SOUL.md, AGENTS.md, USER.md or MEMORY.md"), "file");
}

export function defineHistory(command: Command, kind: Subject["kind"]): void {
  command
    .argument("[version]", "show what changed in this version")
    .argument("[other]", "or between that one and this")
    .option("-p, --diff", "show what changed in each version")
    .option("--json", "print JSON")
    .action(async () => (await import("../versions/history.ts")).showHistory(command, kind));
}
