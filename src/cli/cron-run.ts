// `nanobot cron run`: runs a job now and prints its result.
import { Option, type Command } from "commander";
import { describeEnding } from "../assistant/schedule/describe.ts";
import { withoutProject, type Config } from "../config/config.ts";
import { listenForStop } from "../lib/signals.ts";
import { getJob } from "../manage/jobs.ts";
import type { Database } from "../store/database.ts";
import type { Job } from "../store/jobs.ts";
import { print, warn } from "./io.ts";
import { withStore } from "./listing.ts";

export function defineRun(cron: Command): void {
  cron
    .command("run")
    .description("Run a job now, and print its result")
    .argument("<job>", "its id or name")
    .option("--yes", "with no gateway running, approve every command that needs approval")
    .addOption(new Option("-f, --force").hideHelp())
    .action((wanted: string, options: { yes?: true }, self: Command) =>
      withStore(self, (config, db) => run(config, db, getJob(db, wanted), options)),
    );
}

async function run(config: Config, db: Database, job: Job, { yes }: { yes?: true }): Promise<void> {
  const { runJob } = await import("../manage/run-job.ts");
  const stop = listenForStop();
  const ended = await runJob(withoutProject(config), db, job, { say: warn, yes: yes === true, signal: stop.signal });
  if (stop.signal.aborted) process.exitCode = 130;
  else if (ended?.status === "done" && ended.result) print(ended.result);
  else if (!ended || ended.status === "done" || ended.status === "unchanged") warn(describeEnding(ended));
  else throw new Error(ended.result ?? describeEnding(ended));
}
