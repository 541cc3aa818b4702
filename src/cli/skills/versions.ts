import type { Command } from "commander";
import { defineHistory } from "../history.ts";

export function defineVersions(skills: Command): void {
  defineHistory(skills.command("history <name>").description("List a skill's kept versions, or show diffs"), "skill");
  const rollback = skills.command("rollback <name>");
  rollback
    .description("Restore a version of a skill, also of one that was removed")
    .argument("[version]", "its number in `skills history`, or its frontmatter version (default: the previous)")
    .action(async () => (await import("../../versions/history.ts")).runRollback(rollback, "skill"));
}
