// Starts the jobs that are due, and plans jobs again after the clock has jumped.
import { setImmediate } from "node:timers/promises";
import { DAY_MS } from "../../lib/durations.ts";
import { UsageError } from "../../lib/errors.ts";
import { overBudget } from "../../models/budget.ts";
import {
  addRun,
  dueJobs,
  findJob,
  finishedJobs,
  listJobs,
  removeJob,
  runsOf,
  saveJob,
  saveRun,
  type Job,
} from "../../store/jobs.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { calendarOf, type Calendar } from "./calendar.ts";
import { needsReplanning, replanned } from "./clock.ts";
import { destinationOf, isChannelOff } from "./destination.ts";
import { isBackingOff } from "./failures.ts";
import { pauseAndNotify, notifyOverBudget } from "./notices.ts";
import { endRun, type Runner } from "./runs.ts";

/**
 * A run that starts this long after its due time is marked as late. While the gateway runs, only a sleeping machine or
 * a jump of the clock causes such a delay.
 */
const LATE_MS = 30_000;
/** How long a one-off job that ran late is remembered, in case the clock was wrong. */
const FINISHED_KEPT_MS = 2 * DAY_MS;

export interface Timetable {
  /**
   * Plans jobs again where the clock has changed, pauses those whose run was lost, and removes finished ones. It does
   * this at the start, after a jump of the clock, and once a day.
   */
  review(now: number): Promise<void>;
  /** Makes the next `review` look at every job, because some may have been added while the clock was wrong. */
  noteJump(): void;
  startDue(now: number): Promise<void>;
}

export function openTimetable(assistant: Assistant, sink: WorkSink, runner: Runner): Timetable {
  const { db } = assistant;
  let previous: number | undefined;
  let reviewedAt: number | undefined;
  let upSince = Infinity;

  /**
   * Reads each job again under the write lock and acts on it, unless another process has changed its times meanwhile. A
   * job that fails here stays as it is, and is tried at the next call.
   */
  function forEachJob(jobs: Job[], act: (job: Job, calendar: Calendar) => void): Promise<void> {
    return eachDespiteErrors(jobs, async (listed) => {
      // Yield between jobs, so that messages are not kept waiting while many start.
      if (listed !== jobs[0]) await setImmediate();
      const withCurrent = (work: (job: Job) => void): void =>
        db.durably(() => {
          const job = findJob(db, listed.id);
          if (job && job.dueAt === listed.dueAt && job.retry?.at === listed.retry?.at) work(job);
        });
      try {
        const calendar = await calendarOf(listed);
        withCurrent((job) => act(job, calendar));
      } catch (error) {
        // A UsageError means an invalid schedule, which pauses the job. Any other error may pass, so the job stays due.
        if (!(error instanceof UsageError)) throw error;
        withCurrent((job) => pauseAndNotify(assistant, sink, job, error.message));
      }
    });
  }

  function startRun(job: Job, calendar: Calendar, now: number): void {
    const { config } = assistant;
    const { last } = job;
    const origin = destinationOf(config, db, job);
    if ("refusal" in origin) return pauseAndNotify(assistant, sink, job, origin.refusal);
    // If the job's next regular time has come, that run replaces the retry of the failed one.
    const retry = (job.dueAt ?? Infinity) > now ? job.retry : undefined;
    const dueAt = retry?.dueAt ?? job.dueAt ?? now;
    const repeats = job.timing.kind !== "at" && !retry;
    const skips = runner.isRunning(job) || (repeats && isBackingOff(job, now));
    const overspent = job.kind === "task" && overBudget(config, db, !origin.byOwner);
    if (overspent) notifyOverBudget(assistant, sink, origin, overspent);
    // A one-off job or a retry has no later time to move to, so it stays due until it can run.
    if (!repeats && (skips || overspent)) return;

    const next = repeats ? calendar.next(now) : retry && job.dueAt;
    const plan = { dueAt: next, plannedAt: now, retry: undefined, beforeSetback: undefined };
    saveJob(db, { ...job, ...plan, ...(!job.origin.byOwner && { origin }) });
    const missed = repeats ? calendar.count(dueAt, now) : 0;
    if (skips) return last && saveRun(db, { ...last, missed: last.missed + missed + 1 });
    const late = dueAt < upSince || now - dueAt > LATE_MS;
    const run = addRun(db, {
      job: job.id,
      status: "running",
      dueAt,
      startedAt: now,
      late,
      missed,
      resumes: retry?.resumes,
    });
    if (overspent) endRun(assistant, sink, origin, run.id, { kind: "skipped", reason: overspent });
    else runner.start(job, origin, run);
  }

  /**
   * Whether a one-off job was started, and nothing is left that could finish its run. Restoring a backup can cause
   * this.
   */
  function isStranded(job: Job): boolean {
    return job.dueAt === undefined && !job.paused && !job.retry && !runner.isRunning(job);
  }

  return {
    async review(now) {
      upSince = Math.min(upSince, now);
      const hasJumped = previous === undefined || now < previous || now - previous > LATE_MS;
      previous = now;
      if (hasJumped) reviewedAt = undefined;
      if (reviewedAt !== undefined && now - reviewedAt < DAY_MS) return;
      const jobs = [...listJobs(db), ...finishedJobs(db)].filter((job) => needsReplanning(job, now));
      await forEachJob(jobs, (job, calendar) => saveJob(db, replanned(job, calendar, runsOf(db, job.id), now)));
      for (const job of listJobs(db).filter(isStranded)) {
        db.transaction(() => pauseAndNotify(assistant, sink, job, "Its run was cut off, and may be partly done."));
      }
      for (const { id, plannedAt = 0 } of finishedJobs(db)) if (now - plannedAt > FINISHED_KEPT_MS) removeJob(db, id);
      reviewedAt = now;
    },
    noteJump() {
      reviewedAt = undefined;
    },
    startDue(now) {
      // A job for a channel that is off stays due, and runs once when the channel is back.
      const due = dueJobs(db, now).filter(({ origin }) => !isChannelOff(assistant.config, origin));
      return forEachJob(due, (job, calendar) => startRun(job, calendar, now));
    },
  };
}

/** Acts on each item in turn. One that fails holds up no other, and the first error is thrown at the end. */
export async function eachDespiteErrors<T>(items: T[], act: (item: T) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  for (const item of items) await act(item).catch((error: unknown) => errors.push(error));
  if (errors.length > 0) throw errors[0];
}
