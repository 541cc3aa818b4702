import { setImmediate } from "node:timers/promises";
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
import { DAY } from "./zone.ts";

/** While the gateway is up, only a sleeping machine or a jump of the clock delays a job this much. */
const LATE_MS = 30_000;
/** How long a one-off job that ran late is remembered, in case the clock was wrong. */
const FINISHED_KEPT_MS = 2 * DAY;

export interface Timetable {
  /** At the start, after a jump of the clock and once a day, brings the jobs into line with the clock. */
  review(now: number): Promise<void>;
  /** Has the next `review` look at every job, since some may be made while the clock is not to be trusted. */
  noteJump(): void;
  startDue(now: number): Promise<void>;
}

export function openTimetable(assistant: Assistant, sink: WorkSink, runner: Runner): Timetable {
  const { db } = assistant;
  let previous: number | undefined;
  let reviewedAt: number | undefined;
  let upSince = Infinity;

  /**
   * Acts on each job as it is under the write lock, unless another process has moved it meanwhile. A job that cannot be
   * handled now stays as it is, for the next call.
   */
  function forEachJob(jobs: Job[], act: (job: Job, calendar: Calendar) => void): Promise<void> {
    return eachDespiteErrors(jobs, async (stale) => {
      // Messages are not kept waiting while many jobs start.
      if (stale !== jobs[0]) await setImmediate();
      const withCurrent = (work: (job: Job) => void): void =>
        db.durably(() => {
          const job = findJob(db, stale.id);
          if (job && job.dueAt === stale.dueAt && job.retry?.at === stale.retry?.at) work(job);
        });
      try {
        const calendar = await calendarOf(stale);
        withCurrent((job) => act(job, calendar));
      } catch (error) {
        // Only a schedule that is wrong in itself will not be right at the next call.
        if (!(error instanceof UsageError)) throw error;
        withCurrent((job) => pauseAndNotify(assistant, sink, job, error.message));
      }
    });
  }

  function fire(job: Job, calendar: Calendar, now: number): void {
    const { config } = assistant;
    const { last } = job;
    const origin = destinationOf(config, db, job);
    if ("refusal" in origin) return pauseAndNotify(assistant, sink, job, origin.refusal);
    // The job's next regular time takes the place of a further attempt at the last one.
    const retry = (job.dueAt ?? Infinity) > now ? job.retry : undefined;
    const dueAt = retry?.dueAt ?? job.dueAt ?? now;
    const repeats = job.timing.kind !== "at" && !retry;
    const skips = runner.isRunning(job) || (repeats && isBackingOff(job, now));
    const overspent = job.kind === "task" && overBudget(config, db, !origin.byOwner);
    if (overspent) notifyOverBudget(assistant, sink, origin, overspent);
    // With no next time to go on to, it stays due.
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

  /** A one-off job has fired, and nothing is left that could finish its run. A restored backup can leave one so. */
  function isStranded(job: Job): boolean {
    return job.dueAt === undefined && !job.paused && !job.retry && !runner.isRunning(job);
  }

  return {
    async review(now) {
      upSince = Math.min(upSince, now);
      const hasJumped = previous === undefined || now < previous || now - previous > LATE_MS;
      previous = now;
      if (hasJumped) reviewedAt = undefined;
      if (reviewedAt !== undefined && now - reviewedAt < DAY) return;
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
      return forEachJob(due, (job, calendar) => fire(job, calendar, now));
    },
  };
}

/** Acts on each item in turn. One that fails holds up no other, and the first error is thrown at the end. */
export async function eachDespiteErrors<T>(items: T[], act: (item: T) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  for (const item of items) await act(item).catch((error: unknown) => errors.push(error));
  if (errors.length > 0) throw errors[0];
}
