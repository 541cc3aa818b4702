// `nanobot cron`: list, add, remove, enable and disable. `cron run` is in cron-run.ts.
import { InvalidArgumentError, Option, type Command } from "commander";
import {
  describeScheduledJob,
  describeJob,
  describeJobInFull,
  describeTiming,
} from "../assistant/schedule/describe.ts";
import { parseSpan } from "../assistant/schedule/parse-time.ts";
import { channelNames } from "../channels/registry.ts";
import type { Config } from "../config/config.ts";
import { UsageError } from "../lib/errors.ts";
import {
  addJob,
  deleteJob,
  listJobs,
  listJobsWithRuns,
  pauseJob,
  planNewJob,
  resumeJob,
  type JobWithRuns,
} from "../manage/jobs.ts";
import type { Database } from "../store/database.ts";
import type { Job, JobRun } from "../store/jobs.ts";
import { defineRun } from "./cron-run.ts";
import { defaultCommand, print, printJson } from "./io.ts";
import { withStore } from "./listing.ts";

interface AddOptions {
  message?: string;
  name?: string;
  at?: string;
  every?: number;
  cron?: string;
  tz?: string;
  kind: Job["kind"];
  skill?: string;
  check?: string;
  channel?: string;
  to?: string;
  yes?: true;
}

export function define(command: Command): void {
  defaultCommand(command, "list")
    .description("Show every job, with its next and its last run")
    .option("--json", "print JSON, with the latest runs")
    // Accepted and ignored. Python nanobot needs it to list paused jobs, which are always listed here.
    .addOption(new Option("-a, --all").hideHelp())
    .action(({ json }: { json?: true }, self: Command) => withStore(self, (_config, db) => list(db, json)));
  command
    .command("add")
    .description("Schedule a task or a reminder")
    .option("-m, --message <text>", "the task to do, or the reminder's text")
    .option("-n, --name <name>", "its name in the list")
    .option("--at <time>", 'once: 2027-03-01T08:00, 18:00, 6pm, "tomorrow 8:00" or +1h30m', onlyOnce(String))
    .option("-e, --every <interval>", "repeatedly: seconds, or 30m, 1h30m, 1d", onlyOnce(parseInterval))
    .option("--cron <expression>", 'by the calendar, such as "0 8 * * 1-5"', onlyOnce(String))
    .option("--tz <zone>", "an IANA time zone, such as Europe/Berlin (default: yours)", onlyOnce(String))
    .addOption(new Option("--kind <kind>", "a reminder needs no model").choices(["task", "reminder"]).default("task"))
    .option("--skill <name>", "a skill for the task to follow")
    .option("--check <command>", "act only when this command's output changes")
    .addOption(new Option("--channel <name>", "the channel of --to").choices(channelNames()))
    .option("--to <id>", "a person or a group to deliver to (default: your direct chat)")
    .option("--yes", "let the check run although there is no sandbox")
    .addOption(new Option("-d, --deliver").hideHelp())
    .action((options: AddOptions, self: Command) => withStore(self, (config, db) => add(config, db, options)));

  const onJob = (
    name: string,
    description: string,
    act: (config: Config, db: Database, idOrName: string) => void | Promise<void>,
  ): Command =>
    command
      .command(name)
      .description(description)
      .argument("<job>", "its id or name")
      .action((idOrName: string, _options: unknown, self: Command) =>
        withStore(self, (config, db) => act(config, db, idOrName)),
      );
  onJob("remove", "Delete a job", (_config, db, job) => print(`Removed ${describeJobInFull(deleteJob(db, job))}`));
  onJob("enable", "Resume a paused job", async (config, db, job) =>
    print(`Enabled ${describeScheduledJob(await resumeJob(config, db, job))}`),
  );
  onJob("disable", "Pause a job", (_config, db, job) => print(`Disabled ${describeJob(pauseJob(db, job))}`));
  defineRun(command);
}

/** Refuses an option that is given twice. Commander would silently drop the first value. */
function onlyOnce<T>(parse: (text: string) => T): (text: string, earlier: T | undefined) => T {
  return (text, earlier) => {
    if (earlier === undefined) return parse(text);
    throw new InvalidArgumentError("It is given twice. For several times, use --cron, or add a job for each.");
  };
}

/** Returns seconds. A bare number is taken as seconds. */
function parseInterval(text: string): number {
  const span = parseSpan(/^\s*\d+\s*$/.test(text) ? `${text}s` : text);
  if (span > 0) return span / 1000;
  throw new InvalidArgumentError("An interval is at least 1 second.");
}

function list(db: Database, json: boolean | undefined): void {
  if (!json) {
    const entries = listJobs(db).map((job) => `${describeJob(job)}\n  Belongs to: ${job.origin.conversation}`);
    return print(entries.join("\n\n") || "There are no jobs. Ask the bot for a reminder, or run: nanobot cron add");
  }
  printJson(listJobsWithRuns(db).map(jobAsJson));
}

function jobAsJson({ job, nextRunAt, runs }: JobWithRuns): object {
  const { id, name, kind, message, timing, zone, skill, check, origin, paused } = job;
  return {
    id,
    name,
    kind,
    message,
    schedule: describeTiming(timing),
    zone,
    skill,
    check: check?.command,
    conversation: origin.conversation,
    enabled: paused === undefined,
    paused,
    nextRun: isoTime(nextRunAt),
    runs: runs.map(runAsJson),
  };
}

function runAsJson({ status, dueAt, startedAt, late = false, missed, interrupted = false, result }: JobRun): object {
  return { status, due: isoTime(dueAt), started: isoTime(startedAt), late, missed, interrupted, result };
}

function isoTime(at: number | undefined): string | null {
  return at === undefined ? null : new Date(at).toISOString();
}

async function add(config: Config, db: Database, options: AddOptions): Promise<void> {
  const { kind, name, message = "", at, every: everySeconds, cron, tz: zone, skill, check, channel, to: id } = options;
  const to = channel && id ? { channel, id } : undefined;
  if (!to && (channel || id)) {
    throw new UsageError("--channel and --to go together. With neither, it goes to your direct chat.");
  }
  const plan = await planNewJob(config, db, { kind, name, message, at, everySeconds, cron, zone, skill, check, to });
  if (plan.needsApproval && !options.yes) {
    throw new UsageError("The check would run with no sandbox, at every run of the job. Add --yes to allow that.");
  }
  print(`Added ${describeScheduledJob(addJob(config, db, plan))}`);
}
