// `nanobot restore`: shows the plan, asks, and applies it.
import type { Command } from "commander";
import type { ConfigOptions } from "../config/config.ts";
import { expandPath } from "../config/paths.ts";
import { UsageError } from "../lib/errors.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { localTime } from "../lib/text/time.ts";
import { applyRestore } from "../manage/backup/apply-restore.ts";
import { planRestore, type RestorePlan } from "../manage/backup/plan-restore.ts";
import { askYesOrNo, hasTerminal } from "./ask.ts";
import { print } from "./io.ts";
import { withProgress } from "./long-task.ts";

const MAX_LISTED = 20;

export function define(command: Command): void {
  command
    .argument("<file>", "an archive from nanobot backup, or a snapshot")
    .option("-y, --yes", "do not ask")
    .action(async (file: string, { yes }: { yes?: true }) => {
      const { config, workspace } = command.optsWithGlobals<ConfigOptions>();
      const plan = await withProgress((task) => planRestore(expandPath(file), { config, workspace }, task));
      try {
        showPlan(plan);
        if (!yes) await confirm();
        const { keptIn } = applyRestore(plan);
        print(keptIn ? `Restored. What was replaced or set aside is kept in ${keptIn}` : "Restored.");
      } finally {
        plan.discard();
      }
    });
}

function showPlan({ kind, madeAt, restores, setAside, staysRevoked }: RestorePlan): void {
  list(`The ${kind} of ${localTime(madeAt)} is whole. It goes to:`, restores);
  list(
    "This was waiting then. It is set aside, and will not be run or sent:",
    setAside.map((work) => `${work.conversation}, ${work.kind}: ${clip(oneLine(work.text), 100)}`),
  );
  list(
    "These have been revoked since, and stay revoked:",
    staysRevoked.map(({ name, admittedAs }) => oneLine(`${name} (${admittedAs})`)),
  );
}

function list(heading: string, items: string[]): void {
  if (items.length === 0) return;
  const more = items.length > MAX_LISTED ? [`and ${items.length - MAX_LISTED} more`] : [];
  print([heading, ...items.slice(0, MAX_LISTED), ...more].join("\n  "));
}

async function confirm(): Promise<void> {
  if (!hasTerminal()) throw new UsageError("Nothing was restored. There is no terminal to ask at, so add --yes.");
  if ((await askYesOrNo("Restore it? What is there now will be kept.")) !== "yes") {
    throw new Error("Nothing was restored.");
  }
}
