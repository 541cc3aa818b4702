// Keeps jobs right when the machine's clock jumps forward or is set back.
import { DAY_MS } from "../../lib/durations.ts";
import type { Job, JobRun } from "../../store/jobs.ts";
import type { Calendar } from "./calendar.ts";

/**
 * A jump forward by more than this may be a wrong clock. A shorter one is most likely a machine that slept, and the
 * jobs that it missed should run at once.
 */
const SUSPECT_JUMP_MS = 14 * DAY_MS;
const CONFIRM_MS = 30_000;

/**
 * Returns a function that says whether a reading of the clock can be trusted. After a very long jump forward, the clock
 * is trusted again only once it has stayed there for `CONFIRM_MS`.
 */
export function clockTrustCheck(): (now: number) => boolean {
  let [latestTrusted, suspectSince]: (number | undefined)[] = [];
  return (now) => {
    if (now > (latestTrusted ?? now) + SUSPECT_JUMP_MS) {
      suspectSince = Math.min(suspectSince ?? now, now);
      if (now < suspectSince + CONFIRM_MS) return false;
    }
    suspectSince = undefined;
    latestTrusted = Math.max(latestTrusted ?? now, now);
    return true;
  };
}

/** What the clock showed when the job's next run was worked out. Jobs from older versions do not record it. */
function plannedAt(job: Job): number {
  return job.plannedAt ?? job.last?.startedAt ?? 0;
}

/** Whether the clock has been set back since the job was planned, or has jumped forward again after being set back. */
export function needsReplanning(job: Job, now: number): boolean {
  return plannedAt(job) > now || (job.beforeSetback?.plannedAt ?? Infinity) <= now;
}

/**
 * Plans a job again by the present clock. We cannot know whether the old or the new clock is right, so the old plan is
 * kept in `beforeSetback`, and is restored if the clock returns to the old time.
 */
export function replanned(job: Job, calendar: Calendar, runs: JobRun[], now: number): Job {
  const { beforeSetback, dueAt, done, retry } = job;
  if (beforeSetback && beforeSetback.plannedAt <= now) {
    // Name each field, because those that were undefined are missing from the stored JSON and a spread would skip them.
    const { dueAt: formerDueAt, done: wasDone } = beforeSetback;
    return { ...job, dueAt: formerDueAt, done: wasDone, plannedAt: beforeSetback.plannedAt, beforeSetback: undefined };
  }
  const next = dueAfterSetback(job, calendar, runs, now);
  // Drop the retry of a failed run if that run's time now lies ahead again, since it will run then anyway.
  const isStillDue = retry !== undefined && (retry.dueAt <= now || next === undefined);
  return {
    ...job,
    dueAt: next,
    done: next === undefined ? done : undefined,
    retry: isStillDue ? { ...retry, at: Math.min(retry.at, now) } : undefined,
    plannedAt: now,
    beforeSetback: { dueAt, done, plannedAt: plannedAt(job) },
  };
}

/**
 * When a job is due after the clock was set back. A due time that already ran on time does not run twice. One that ran
 * late was probably started by the wrong clock, so it runs again at its real time.
 */
function dueAfterSetback(job: Job, calendar: Calendar, runs: JobRun[], now: number): number | undefined {
  const { timing, dueAt, paused, retry } = job;
  if (paused && dueAt === undefined && !retry) return undefined;
  const ranOnTime = new Set(runs.filter(({ late }) => !late).map((run) => run.dueAt));
  if (timing.kind === "at") {
    // A clock from before a timer was even set does not show that the timer ran early.
    const isBeforeItWasSet = now < timing.at - (timing.delay ?? Infinity);
    const hasRunForGood =
      dueAt === undefined && (timing.at <= now || isBeforeItWasSet || runs.some((run) => run.dueAt && !run.late));
    return hasRunForGood ? undefined : Math.min(timing.at, now + (timing.delay ?? Infinity));
  }
  let next = calendar.next(now);
  while (timing.kind === "cron" && next !== undefined && ranOnTime.has(next)) next = calendar.next(next);
  return Math.min(next ?? Infinity, dueAt ?? Infinity);
}
