// Decides what happens after a job's run has failed: a retry, a pause or a notice. A temporary fault, such as an outage
// or a spent budget, never stops a job for good.
import type { TurnFailure } from "../../agent/failure.ts";
import type { Origin } from "../../domain/work.ts";
import { backoffMs } from "../../lib/backoff.ts";
import { HOUR_MS, MINUTE_MS } from "../../lib/durations.ts";
import { overBudget } from "../../models/budget.ts";
import { saveJob, type Job, type JobRun } from "../../store/jobs.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { notify, notifyDaily, ownersChat, pauseAndNotify, quoted, notifyOverBudget, notifyPaused } from "./notices.ts";

export const MAX_FAILURES = 3;

/** After an outage, a run is tried again soon. */
const OUTAGE_RETRY = { firstMs: 10_000, maxMs: HOUR_MS };
/**
 * A job that was paused for failing is still tried, but seldom, since each failure may cost money. The longest wait is
 * under a day, so that a daily job is tried every day.
 */
const PAUSED_RETRY = { firstMs: 15 * MINUTE_MS, maxMs: 23 * HOUR_MS };
const RESUMES_ITSELF = "I will try it now and then, and it resumes by itself once it works.";

/** Whether a job that was paused for failing should skip this due time, because its last attempt is too recent. */
export function isBackingOff({ paused, failures, last }: Job, now: number): boolean {
  if (!paused || !last) return false;
  return Math.abs(now - last.startedAt) < backoffMs(PAUSED_RETRY, failures - MAX_FAILURES);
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
  // Do nothing if the owner disabled the job during the run. A job that failures paused looks different: it keeps its
  // due time or, if it is a one-off, has a failure count.
  if (job.paused && job.dueAt === undefined && !(once && job.failures > 0)) return;
  const retryAfter = (wait: number): Job["retry"] => ({
    at: run.startedAt + wait,
    dueAt: run.dueAt ?? run.startedAt,
    resumes: !job.check || run.seen !== undefined,
  });

  const refusal = job.kind === "task" && overBudget(config, db, !origin.byOwner);
  if (refusal) {
    if (once) saveJob(db, { ...job, retry: retryAfter(OUTAGE_RETRY.firstMs) });
    return notifyOverBudget(assistant, sink, origin, refusal);
  }
  if (cause === "outage") {
    const { outages = 0 } = job;
    saveJob(db, { ...job, outages: outages + 1, retry: retryAfter(backoffMs(OUTAGE_RETRY, outages)) });
    if (outages + 1 >= MAX_FAILURES) notifyOutage(assistant, sink, origin, reason);
    return;
  }
  // A one-off task that failed for a reason of its own may be half done, so the owner decides whether to run it again.
  if (once && cause !== "access") return pauseAndNotify(assistant, sink, job, `It failed. ${reason}`, origin);

  const failures = job.failures + 1;
  const why = once ? `It failed. ${reason}` : `It failed ${MAX_FAILURES} times in a row. ${reason}`;
  const pauses = !job.paused && (once || failures >= MAX_FAILURES);
  const retry = once ? retryAfter(backoffMs(PAUSED_RETRY, job.failures)) : undefined;
  saveJob(db, { ...job, failures, retry, paused: pauses ? why : job.paused });
  if (pauses) notifyPaused(assistant, sink, job, why, origin, RESUMES_ITSELF);
  else if (failures === 1 && (job.dueAt ?? 0) - run.startedAt > 6 * HOUR_MS) {
    // A job that runs seldom would take days to fail three times, so report its first failure now.
    notify(sink, origin, `The job ${quoted(job.name)} failed, and runs again at its next time. ${reason}`);
  }
}

export function notifyOutage(assistant: Assistant, sink: WorkSink, chat: Origin, reason: string): void {
  const news = "Scheduled work is failing for now. I keep trying, and it goes on by itself.";
  const owner = ownersChat(assistant, chat);
  notifyDaily(assistant, sink, owner, "outage", `${news} ${reason}`);
  if (chat !== owner) notifyDaily(assistant, sink, chat, "outage", news);
}
