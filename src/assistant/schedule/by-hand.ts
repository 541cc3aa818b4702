// One run of a job now, as `nanobot cron run`, `/cron run` and the `cron` tool ask for it.
import { withoutProject } from "../../config/config.ts";
import { isTerminal } from "../../domain/channel.ts";
import { laneOf, type Origin } from "../../domain/work.ts";
import { entryOfJob } from "../../store/inbox.ts";
import { addRun, findJob, findRun, type Job, type JobRun } from "../../store/jobs.ts";
import type { Assistant, Queue } from "../assistant.ts";
import { destinationOf } from "./destination.ts";
import type { Runner } from "./runs.ts";

/** A second run beside an unfinished one would repeat its commands. */
const ALREADY_RUNNING = "It is running already, or waits for the gateway to finish a run.";

/** Resolves with the run once it has ended, or with nothing if the job is removed. The job's times stay as they are. */
export async function runJobNow(
  assistant: Assistant,
  queue: Queue,
  runner: Runner,
  id: string,
): Promise<JobRun | undefined> {
  const { config, db } = assistant;
  const job = findJob(db, id);
  if (!job) return undefined;

  const start = (): JobRun => {
    const facts = { job: id, startedAt: Date.now(), missed: 0 };
    const origin = destinationOf(config, db, job);
    if ("refusal" in origin) return addRun(db, { ...facts, status: "skipped", result: origin.refusal });
    if (runner.isRunning(job)) return addRun(db, { ...facts, status: "skipped", result: ALREADY_RUNNING });
    const run = addRun(db, { ...facts, status: "running" });
    runner.start(job, origin, run);
    return run;
  };
  const run = await db.whenWritable(() => db.transaction(start));
  if (run.status !== "running") return run;
  await runner.idle(job);
  const entry = entryOfJob(db, id);
  if (entry) await queue.idle(laneOf(entry.work));
  return findRun(db, run.id);
}

/**
 * Runs a job for somebody in a chat or a terminal, and waits for its end. The run is not work of the asker's queue: a
 * terminal's queue would run it in the terminal's project, and could not deliver its result.
 */
export async function runFromChat(
  { config, db, manage }: Pick<Assistant, "config" | "db" | "manage">,
  job: Job,
  asker: Origin,
  signal: AbortSignal,
): Promise<{ ended: JobRun | undefined; isDeliveredHere: boolean }> {
  const { runJob } = await manage("jobRuns");
  const ended = await runJob(withoutProject(config), db, job, { say() {}, yes: false, signal });
  signal.throwIfAborted();
  const destination = destinationOf(config, db, job);
  const isHere = !("refusal" in destination) && destination.conversation === asker.conversation;
  return { ended, isDeliveredHere: isHere && !isTerminal(asker.address) };
}
