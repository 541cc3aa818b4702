// Defines `nanobot skills` and its subcommands. Their code is in skills/, and is loaded on use.
import type { Command } from "commander";
import { withHistoryOptions } from "./history.ts";
import { defaultCommand, repeated } from "./io.ts";

/** An action whose code loads on use. It is given the command, and takes its arguments and options from there. */
function lazy<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, (command: Command) => Promise<void>>>,
  name: Name,
) {
  return async function (this: Command): Promise<void> {
    await (await load())[name](this);
  };
}

export function define(skills: Command): void {
  defaultCommand(skills, "list")
    .description("List every skill, with its status")
    .option("--json", "print JSON")
    .action(lazy(() => import("./skills/browse.ts"), "list"));
  skills
    .command("show <name>")
    .description("Show a skill's details and instructions")
    .option("--json", "print JSON")
    .action(lazy(() => import("./skills/browse.ts"), "show"));
  skills
    .command("search <words...>")
    .description("Find the skills that best match some words")
    .option("--online", "search ClawHub and skills.sh for skills to install")
    .option("-n, --limit <count>", "how many to show", "10")
    .option("--why", "show what each score is made of")
    .option("--json", "print JSON")
    .action(lazy(() => import("./skills/browse.ts"), "search"));
  skills
    .command("new <name>")
    .description("Start a skill in the workspace")
    .option("-d, --description <text>", "what it does, and when to use it")
    .action(lazy(() => import("./skills/change.ts"), "create"));
  skills
    .command("install <source>")
    .description("Install from clawhub:SLUG, skills-sh:OWNER/REPO/SKILL, owner/repo, a git URL, a folder or an archive")
    .option("-s, --skill <name>", "which of several, by name or folder; can be repeated", repeated)
    .option("--all", "every skill in the source")
    .option("--name <name>", "install it under another name")
    .option("--force", "replace a skill of the same name")
    .option("--allow-suspicious", "take a skill that its registry has flagged as suspicious")
    .option("-y, --yes", "do not ask")
    .action(lazy(() => import("./skills/change.ts"), "install"));
  skills
    .command("update [names...]")
    .description("Update installed skills from their sources: those named, or all")
    .option("--force", "overwrite local changes that are in the way")
    .option("--allow-suspicious", "take a release that its registry has flagged as suspicious")
    .option("-y, --yes", "do not ask")
    .action(lazy(() => import("./skills/change.ts"), "update"));
  skills
    .command("remove <names...>")
    .description("Remove skills from the workspace")
    .option("-y, --yes", "do not ask, even when it cannot be undone")
    .action(lazy(() => import("./skills/change.ts"), "remove"));
  skills
    .command("enable <names...>")
    .description("Turn skills back on")
    .action(lazy(() => import("./skills/browse.ts"), "enable"));
  skills
    .command("disable <names...>")
    .description("Turn skills off, and keep their files")
    .action(lazy(() => import("./skills/browse.ts"), "disable"));
  skills
    .command("doctor [name]")
    .description("Say why a skill does not fire, or check them all")
    .option("-m, --message <question>", "a message that should lead to it")
    .option("--json", "print JSON")
    .action(lazy(() => import("./skills/doctor.ts"), "doctor"));
  skills
    .command("test [name]")
    .description("Run a skill's cases with the real model, or those of every skill that has some")
    .option("--case <id>", "only this task case, or trigger-N; can be repeated", repeated)
    .option("--model <name>", "a preset, or a model such as ollama/qwen3:4b, in place of the default")
    .option("--runs <n>", "runs of each case (default: 1, or 3 with --against and --tune)")
    .option("--concurrency <n>", "runs at a time (default: 4)")
    .option("--against <version>", "compare with a version from `skills history`, or with `none`")
    .option("--generate", "have the model draft cases")
    .option("--tune", "look for a description that is chosen more reliably")
    .option("--yes", "approve what task cases ask for, or the tuned description")
    .option("--json", "print the results as JSON")
    .action(lazy(() => import("./skills/test.ts"), "runTests"));
  skills
    .command("proposals [id]")
    .description("Show the changes to skills that the assistant has tested and proposes")
    .option("--all", "also those that were decided or dropped")
    .option("--review", "first look through the latest turns, as the gateway does by itself")
    .option("--json", "print JSON")
    .action(lazy(() => import("./skills/proposals.ts"), "proposals"));
  skills
    .command("accept <id>")
    .description("Accept a proposal")
    .action(lazy(() => import("./skills/proposals.ts"), "accept"));
  skills
    .command("reject <id>")
    .description("Reject a proposal")
    .action(lazy(() => import("./skills/proposals.ts"), "reject"));
  withHistoryOptions(skills.command("history <name>"))
    .description("List a skill's kept versions, or show diffs")
    .action(lazy(() => import("./skills/versions.ts"), "history"));
  skills
    .command("rollback <name>")
    .description("Restore a version of a skill, also of one that was removed")
    .argument("[version]", "its number in `skills history`, or its frontmatter version (default: the previous)")
    .action(lazy(() => import("./skills/versions.ts"), "rollback"));
  skills
    .command("stats")
    .description("Show how each skill is used and what it costs, and which are never used")
    .option("--json", "print JSON")
    .action(lazy(() => import("./skills/stats.ts"), "stats"));
}
