import { failureOf } from "../../agent/failure.ts";
import type { Origin } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import type { Database } from "../../store/database.ts";
import { entryAfter, waitingLanes } from "../../store/inbox.ts";
import { findJob, runsThatAre, saveRun, type Job, type Run } from "../../store/jobs.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { hasChanged, recordSighting, runCheck, withOutput } from "./check.ts";
import { endRun } from "./results.ts";
import { timeIn } from "./zone.ts";

/** Starts runs. A task goes into the inbox, and a reminder is sent at once. */
export interface Runner {
  isRunning(job: Job): boolean;
  /** Call it in the transaction that records the run. Only a check goes on after it. */
  start(job: Job, origin: Origin, run: Run): void;
  /** Resolves when no check is running. */
  idle(): Promise<void>;
}

export function openRunner(assistant: Assistant, sink: WorkSink, signal: AbortSignal): Runner {
  const { db, log } = assistant;
  const checks = new Map<string, Promise<void>>();

  function act(job: Job, origin: Origin, run: Run, text: string): void {
    if (job.kind === "reminder") return endRun(assistant, sink, origin, run.id, { kind: "answered", text });
    const late = run.late && run.dueAt ? `\n\n(This run is late. It was due ${timeIn(job.zone, run.dueAt)}.)` : "";
    const { id, name: label, skill } = job;
    const { resumes } = run;
    const again = resumes
      ? "\n\n(An earlier attempt at this run broke off. Go on, and repeat no step that it took.)"
      : "";
    sink.submit({ kind: "job", origin, job: id, run: run.id, label, skill, resumes, text: text + late + again });
  }

  async function checkThenAct(job: Job, check: NonNullable<Job["check"]>, origin: Origin, run: Run): Promise<void> {
    // The caller's transaction ends first.
    await Promise.resolve();
    const found = await runCheck(assistant, check, job.skill, origin, signal)
      .then(async (output) => {
        const isNews = hasChanged(job, output);
        return { output, news: isNews ? await withOutput(db, job, output) : undefined };
      })
      .catch(failureOf);
    const conclude = (): void => {
      if (signal.aborted || !findJob(db, job.id)) return;
      if ("reason" in found) return endRun(assistant, sink, origin, run.id, found);
      const seen = recordSighting(db, job, found.output);
      if (found.news === undefined) return endRun(assistant, sink, origin, run.id, { kind: "unchanged" });
      // It becomes the job's own only once it has been acted on, so a failed run loses no change.
      saveRun(db, { ...run, seen });
      act(job, origin, run, found.news);
    };
    await db.whenWritable(() => db.transaction(conclude));
  }

  return {
    isRunning: ({ id }) => checks.has(id) || runInInbox(db, id) !== undefined,
    start(job, origin, run) {
      if (!job.check) return act(job, origin, run, job.message);
      const checking = checkThenAct(job, job.check, origin, run)
        .catch((error: unknown) => log.error({ job: job.id }, describeError(error)))
        .finally(() => checks.delete(job.id));
      checks.set(job.id, checking);
    },
    async idle() {
      await Promise.all(checks.values());
    },
  };
}

/** A job has a lane to itself, beside whichever conversation it delivers to. */
function runInInbox(db: Database, job: string): number | undefined {
  const lane = waitingLanes(db).find((each) => each.endsWith(`#job-${job}`));
  const work = lane === undefined ? undefined : entryAfter(db, lane, 0)?.work;
  return work?.kind === "job" ? work.run : undefined;
}

/** Marks the runs that an earlier process left. The queue takes up those in the inbox where they stopped. */
export function markInterrupted(db: Database): void {
  db.transaction(() => {
    for (const run of runsThatAre(db, "running")) {
      saveRun(db, { ...run, interrupted: true, status: runInInbox(db, run.job) === run.id ? "running" : "stopped" });
    }
  });
}
