import type { TurnFailure } from "../../agent/failure.ts";
import type { Origin } from "../../domain/work.ts";
// What follows a failed run of a job or of the heartbeat. No fault that passes may stop either for good.
import { backoffMs } from "../../lib/backoff.ts";
import { overBudget } from "../../models/budget.ts";
import { saveJob, type Job, type JobRun } from "../../store/jobs.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { notify, notifyDaily, ownersChat, pauseAndNotify, quoted, notifyOverBudget, notifyPaused } from "./notices.ts";
import { HOUR, MINUTE } from "./zone.ts";

export const MAX_FAILURES = 3;

/** After an outage, a run is tried again soon. */
const RETRY = { firstMs: 10_000, maxMs: HOUR };
/** A paused job is tried seldom, since each failure may cost money. Under a day, so a daily job misses no day. */
const REST = { firstMs: 15 * MINUTE, maxMs: 23 * HOUR };
const RESUMES_ITSELF = "I will try it now and then, and it resumes by itself once it works.";

/** Whether a job that was paused for failing lets this due time pass. */
export function isBackingOff({ paused, failures, last }: Job, now: number): boolean {
  if (!paused || !last) return false;
  return Math.abs(now - last.startedAt) < backoffMs(REST, failures - MAX_FAILURES);
}

/** Decides what becomes of a job whose scheduled run has failed, and tells whoever needs to know. */
export function afterFailedRun(
  assistant: Assistant,
  sink: WorkSink,
  origin: Origin,
  job: Job,
  run: JobRun,
  { reason, cause }: TurnFailure,
): void {
  const { config, db } = assistant;
  const once = job.timing.kind === "at";
  // It was disabled by hand during the run.
  if (job.paused && job.dueAt === undefined && !(once && job.failures > 0)) return;
  const retryAfter = (wait: number): Job["retry"] => ({
    at: run.startedAt + wait,
    dueAt: run.dueAt ?? run.startedAt,
    resumes: !job.check || run.seen !== undefined,
  });

  const refusal = job.kind === "task" && overBudget(config, db, !origin.byOwner);
  if (refusal) {
    if (once) saveJob(db, { ...job, retry: retryAfter(RETRY.firstMs) });
    return notifyOverBudget(assistant, sink, origin, refusal);
  }
  if (cause === "outage") {
    const { outages = 0 } = job;
    saveJob(db, { ...job, outages: outages + 1, retry: retryAfter(backoffMs(RETRY, outages)) });
    if (outages + 1 >= MAX_FAILURES) notifyOutage(assistant, sink, origin, reason);
    return;
  }
  // Nobody is there to say whether a one-off task that went wrong by itself should go on.
  if (once && cause !== "access") return pauseAndNotify(assistant, sink, job, `It failed. ${reason}`, origin);

  const failures = job.failures + 1;
  const why = once ? `It failed. ${reason}` : `It failed ${MAX_FAILURES} times in a row. ${reason}`;
  const pauses = !job.paused && (once || failures >= MAX_FAILURES);
  const retry = once ? retryAfter(backoffMs(REST, job.failures)) : undefined;
  saveJob(db, { ...job, failures, retry, paused: pauses ? why : job.paused });
  if (pauses) notifyPaused(assistant, sink, job, why, origin, RESUMES_ITSELF);
  else if (failures === 1 && (job.dueAt ?? 0) - run.startedAt > 6 * HOUR) {
    // The pause is days away, and somebody is waiting for today's result.
    notify(sink, origin, `The job ${quoted(job.name)} failed, and runs again at its next time. ${reason}`);
  }
}

export function notifyOutage(assistant: Assistant, sink: WorkSink, chat: Origin, reason: string): void {
  const news = "Scheduled work is failing for now. I keep trying, and it goes on by itself.";
  const owner = ownersChat(assistant, chat);
  notifyDaily(assistant, sink, owner, "outage", `${news} ${reason}`);
  if (chat !== owner) notifyDaily(assistant, sink, chat, "outage", news);
}
