// What the schedule does when the machine's clock jumps.
import type { Job, JobRun } from "../../store/jobs.ts";
import type { Calendar } from "./calendar.ts";
import { DAY } from "./zone.ts";

/** A shorter jump forward is most likely a machine that slept, and what it missed should run at once. */
const SUSPECT_JUMP_MS = 14 * DAY;
const CONFIRM_MS = 30_000;

/** Returns a function that says whether to act on a reading of the clock. One far ahead has to hold for a while first. */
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

/** When the job's next run was worked out, by the clock of that moment. Jobs from older versions do not record it. */
function plannedAt(job: Job): number {
  return job.plannedAt ?? job.last?.startedAt ?? 0;
}

/** Whether the clock has been set back since the job was planned, or has returned from such a setback. */
export function needsReplanning(job: Job, now: number): boolean {
  return plannedAt(job) > now || (job.beforeSetback?.plannedAt ?? Infinity) <= now;
}

/**
 * Plans a job by the clock as it is now. Nobody knows which of the two clocks is the right one, so the old plan is kept,
 * and holds again if the old clock returns.
 */
export function replanned(job: Job, calendar: Calendar, runs: JobRun[], now: number): Job {
  const { beforeSetback, dueAt, done, retry } = job;
  if (beforeSetback && beforeSetback.plannedAt <= now) {
    // JSON has left out the fields that were undefined.
    const { dueAt: formerDueAt, done: wasDone } = beforeSetback;
    return { ...job, dueAt: formerDueAt, done: wasDone, plannedAt: beforeSetback.plannedAt, beforeSetback: undefined };
  }
  const next = dueAfterSetback(job, calendar, runs, now);
  // An occurrence that is due again needs no further attempt.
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

/** A time that ran punctually does not run twice. One that ran late was only caught up by a jump, and is still to come. */
function dueAfterSetback(job: Job, calendar: Calendar, runs: JobRun[], now: number): number | undefined {
  const { timing, dueAt, paused, retry } = job;
  if (paused && dueAt === undefined && !retry) return undefined;
  const punctual = new Set(runs.filter(({ late }) => !late).map((run) => run.dueAt));
  if (timing.kind === "at") {
    // A clock from before a timer was even set does not show that the timer ran early.
    const isBeforeItWasSet = now < timing.at - (timing.delay ?? Infinity);
    const hasRunForGood =
      dueAt === undefined && (timing.at <= now || isBeforeItWasSet || runs.some((run) => run.dueAt && !run.late));
    return hasRunForGood ? undefined : Math.min(timing.at, now + (timing.delay ?? Infinity));
  }
  let next = calendar.next(now);
  while (timing.kind === "cron" && next !== undefined && punctual.has(next)) next = calendar.next(next);
  return Math.min(next ?? Infinity, dueAt ?? Infinity);
}
