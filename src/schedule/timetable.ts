import type { Assistant, Desk } from "../chat/assistant.ts";
import { describeError } from "../errors.ts";
import { overBudget } from "../models/budget.ts";
import {
  addRun,
  dueJobs,
  findJob,
  listJobs,
  runsOf,
  runsThatAre,
  saveJob,
  saveRun,
  type Job,
  type Run,
} from "../store/jobs.ts";
import { destinationOf, isChannelOff } from "./destination.ts";
import { endRun, pauseAndTell, tellOfBudget } from "./results.ts";
import type { Runner } from "./runs.ts";
import { calendarOf, dueTimes, type Calendar } from "./timing.ts";

/** While the gateway is up, only a sleeping machine or a jump of the clock delays a job this much. */
const LATE_MS = 30_000;
const MAX_MISSES_COUNTED = 100;

/** Returns a function that starts every job that the store says is due at `now`. */
export function timetable(assistant: Assistant, desk: Desk, runner: Runner): (now: number) => Promise<void> {
  const { config, db } = assistant;
  let previous: number | undefined;
  let upSince: number | undefined;

  /** Acts on a job as it is under the write lock, unless another process has moved it meanwhile. */
  async function withCalendar(stale: Job, act: (job: Job, calendar: Calendar) => void): Promise<void> {
    const calendar = await calendarOf(stale).catch(describeError);
    db.durably(() => {
      const job = findJob(db, stale.id);
      if (!job || job.dueAt !== stale.dueAt) return;
      if (typeof calendar === "string") pauseAndTell(assistant, desk, job, calendar);
      else act(job, calendar);
    });
  }

  function fire(job: Job, calendar: Calendar, now: number): void {
    const { dueAt = now, last } = job;
    const origin = destinationOf(config, db, job);
    if ("refusal" in origin) return pauseAndTell(assistant, desk, job, origin.refusal);
    const next = calendar(now);
    const busy = runner.isRunning(job);
    const overspent = job.kind === "task" && overBudget(config, db, !origin.byOwner);
    if (overspent) tellOfBudget(assistant, desk, origin, overspent);
    // A one-off job has no next time, so it stays due.
    if (next === undefined && (busy || overspent)) return;

    saveJob(db, { ...job, dueAt: next, ...(!job.origin.byOwner && { origin }) });
    const missed = dueTimes(calendar, dueAt, now, MAX_MISSES_COUNTED).length;
    if (busy) return last && saveRun(db, { ...last, missed: last.missed + missed + 1 });
    const late = dueAt < (upSince ?? now) || now - dueAt > LATE_MS;
    const run = addRun(db, { job: job.id, status: "running", dueAt, startedAt: now, late, missed });
    if (overspent) endRun(assistant, desk, origin, run.id, { kind: "skipped", reason: overspent });
    else runner.start(job, origin, run);
  }

  /** After the clock was set back, plans a job again from the new time. No calendar time runs twice. */
  async function realign(job: Job, now: number): Promise<void> {
    const { timing, dueAt } = job;
    if (dueAt === undefined) return;
    if (timing.kind === "every" && dueAt > now + timing.seconds * 1000) {
      await withCalendar(job, (current, calendar) => saveJob(db, { ...current, dueAt: calendar(now) }));
    }
    const run = timing.kind === "cron" ? runsOf(db, job.id).find((each) => each.dueAt !== undefined) : undefined;
    if (run && run.startedAt > now) {
      const after = Math.max(now, run.dueAt ?? now);
      await withCalendar(job, (current, calendar) => saveJob(db, { ...current, dueAt: calendar(after) }));
    }
  }

  return async (now) => {
    upSince ??= now;
    const setBack = now < (previous ?? Infinity);
    previous = now;
    if (setBack) for (const job of listJobs(db)) await realign(job, now);
    for (const run of runsThatAre(db, "asked")) db.transaction(() => startByHand(assistant, runner, run));
    // A job for a channel that is off stays due, and runs once when the channel is back.
    for (const job of dueJobs(db, now).filter(({ origin }) => !isChannelOff(config, origin))) {
      await withCalendar(job, (current, calendar) => fire(current, calendar, now));
    }
  };
}

/** Starts a run that `nanobot cron run` asked for. The job's own times stay as they are. */
export function startByHand({ config, db }: Assistant, runner: Runner, asked: Run): void {
  const job = findJob(db, asked.job);
  if (!job) return;
  const origin = destinationOf(config, db, job);
  const refuse = (result: string): void => saveRun(db, { ...asked, status: "skipped", result });
  if ("refusal" in origin) return refuse(origin.refusal);
  if (runner.isRunning(job)) return refuse("It is running already, or waits for the gateway to finish a run.");
  const run: Run = { ...asked, status: "running" };
  saveRun(db, run);
  runner.start(job, origin, run);
}
