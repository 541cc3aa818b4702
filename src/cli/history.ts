// `nanobot history`: the versions of a persona or memory file.
import type { Command } from "commander";

export function define(command: Command): void {
  withHistoryOptions(command.argument("<file>", "SOUL.md, AGENTS.md, USER.md or MEMORY.md")).action(async () => {
    const { history } = await import("./skills/versions.ts");
    await history(command, "file");
  });
}

/** What `history FILE` and `skills history NAME` both take. */
export function withHistoryOptions(command: Command): Command {
  return command
    .argument("[version]", "show what changed in this version")
    .argument("[other]", "or between that one and this")
    .option("-p, --diff", "show what changed in each version")
    .option("--json", "print JSON");
}
