// The life of one run of a job: its check, its task or reminder, the record of how it ended, and the sending of its
// result.
import { failureOf } from "../../agent/failure.ts";
import type { TurnOutcome } from "../../agent/loop.ts";
import { withoutNoReply } from "../../agent/quiet.ts";
import { isTerminal } from "../../domain/channel.ts";
import { sentNote, type Origin } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import type { Database } from "../../store/database.ts";
import { entryOfJob } from "../../store/inbox.ts";
import {
  findJob,
  runsThatAre,
  saveRun,
  dropOtherOutputs,
  findRun,
  lastRunWithResult,
  removeJob,
  saveJob,
  type Job,
  type JobRun,
} from "../../store/jobs.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { CheckRefused, hasChanged, recordCheckOutput, runCheck, withOutput } from "./check.ts";
import { afterFailedRun } from "./failures.ts";
import { pausedJob } from "./jobs.ts";
import { notify, ownersChat, quoted } from "./notices.ts";
import { timeIn } from "./zone.ts";

/** Starts runs. A task goes into the inbox, and a reminder is sent at once. */
export interface Runner {
  isRunning(job: Job): boolean;
  /** Call it inside the transaction that records the run. If the job has a check, that goes on in the background. */
  start(job: Job, origin: Origin, run: JobRun): void;
  /** Resolves when no check is running, or none of that job. */
  idle(job?: Job): Promise<void>;
}

export function openRunner(assistant: Assistant, sink: WorkSink, signal: AbortSignal): Runner {
  const { db, log } = assistant;
  const checks = new Map<string, Promise<void>>();

  function act(job: Job, origin: Origin, run: JobRun, text: string): void {
    if (job.kind === "reminder") return endRun(assistant, sink, origin, run.id, { kind: "answered", text });
    const late = run.late && run.dueAt ? `\n\n(This run is late. It was due ${timeIn(job.zone, run.dueAt)}.)` : "";
    const { id, name: label, skill } = job;
    const { resumes } = run;
    const again = resumes
      ? "\n\n(An earlier attempt at this run broke off. Go on, and repeat no step that it took.)"
      : "";
    const previous = lastRunWithResult(db, id);
    const last = previous?.result ? { when: timeIn(job.zone, previous.startedAt), text: previous.result } : undefined;
    sink.submit({ kind: "job", origin, job: id, run: run.id, label, skill, resumes, last, text: text + late + again });
  }

  async function checkThenAct(job: Job, check: NonNullable<Job["check"]>, origin: Origin, run: JobRun): Promise<void> {
    // Wait until the caller's transaction has ended.
    await Promise.resolve();
    const found = await runCheck(assistant, sink.frontend, { ...job, check }, origin, signal)
      .then(async (output) => {
        const isNews = hasChanged(job, output);
        return { output, news: isNews ? await withOutput(db, job, output) : undefined };
      })
      .catch((error: unknown) =>
        error instanceof CheckRefused ? { kind: "skipped" as const, reason: error.message } : failureOf(error),
      );
    const conclude = (): void => {
      if (signal.aborted || !findJob(db, job.id)) return;
      if ("reason" in found) return endRun(assistant, sink, origin, run.id, found);
      const seen = recordCheckOutput(db, job, found.output);
      if (found.news === undefined) return endRun(assistant, sink, origin, run.id, { kind: "unchanged" });
      // Keep the output with the run for now. It is copied to the job only if the run succeeds, so after a failed run
      // the same change is found again.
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
    async idle(job) {
      await (job ? checks.get(job.id) : Promise.all(checks.values()));
    },
  };
}

function runInInbox(db: Database, job: string): number | undefined {
  const work = entryOfJob(db, job)?.work;
  return work?.kind === "job" ? work.run : undefined;
}

/**
 * Marks the runs that were under way when the last process ended. Those that are still in the inbox go on, and the
 * others count as stopped.
 */
export function markInterrupted(db: Database): void {
  db.transaction(() => {
    for (const run of runsThatAre(db, "running")) {
      saveRun(db, { ...run, interrupted: true, status: runInInbox(db, run.job) === run.id ? "running" : "stopped" });
    }
  });
}

export type RunEnding = TurnOutcome | { kind: "unchanged" } | { kind: "skipped"; reason: string };

/** Records how a run ended, sends its result to `origin`, and decides what becomes of the job. */
export function endRun(assistant: Assistant, sink: WorkSink, origin: Origin, id: number, ending: RunEnding): void {
  const { db, secrets } = assistant;
  const run = findRun(db, id);
  const job = run && findJob(db, run.job);
  let result = "reason" in ending ? secrets.mask(ending.reason) : undefined;
  const said = ending.kind !== "answered" ? "" : job?.kind === "reminder" ? ending.text : withoutNoReply(ending.text);
  if (said) {
    const late = job && run.late && run.dueAt ? `Late: this was due ${timeIn(job.zone, run.dueAt)}.\n\n` : "";
    result = secrets.mask(late + said);
    // A reminder is sent as it was typed. One with a check has the check's output below it, as code.
    const format = job?.kind === "reminder" ? (job.check ? "notice" : "plain") : undefined;
    // A terminal gets no message. There the result shows only in the conversation and in `cron list`.
    if (!isTerminal(origin.address)) sink.frontend.post(origin, { kind: "message", text: result, format, run: id });
    sink.submit(sentNote(origin, result));
  }
  // The job was removed while it ran, so there is nothing to record.
  if (!job) return;
  saveRun(db, { ...run, status: ending.kind === "answered" ? "done" : ending.kind, result, seen: undefined });
  const succeeded = ending.kind === "answered" || ending.kind === "unchanged";
  const current = succeeded ? recordSuccess(assistant, sink, origin, job, run) : job;

  // A run started by hand does not use up a one-off job, and its failure is not counted.
  if (run.dueAt === undefined) return;
  if (ending.kind === "failed") {
    return afterFailedRun(assistant, sink, origin, job, run, { ...ending, reason: result ?? "" });
  }
  // The rest concerns a one-off job that is over. It has a due time again if the clock was corrected during its run.
  if (job.timing.kind !== "at" || job.dueAt !== undefined) return;
  if (ending.kind === "stopped") notify(sink, origin, `The one-off job ${quoted(job.name)} was stopped, and is gone.`);
  if (said && isTerminal(origin.address)) {
    saveJob(db, pausedJob(current, "It has run, with no chat to deliver to."));
  } else if (run.late && succeeded) {
    // It may have seemed late only because the clock was wrong. Keep it hidden for a while, so that it can run at its
    // real time if the clock is corrected.
    saveJob(db, { ...current, paused: undefined, done: true });
  } else removeJob(db, job.id);
}

/** Forgets the job's failures, and resumes it if they had paused it. Returns the job as it is now. */
function recordSuccess(assistant: Assistant, sink: WorkSink, origin: Origin, job: Job, run: JobRun): Job {
  const { db } = assistant;
  const repeats = job.dueAt !== undefined;
  const resumes = repeats && job.paused !== undefined;
  const current: Job = {
    ...job,
    failures: 0,
    outages: undefined,
    retry: repeats ? undefined : job.retry,
    paused: resumes ? undefined : job.paused,
    seen: run.seen ?? job.seen,
  };
  saveJob(db, current);
  if (run.seen) dropOtherOutputs(db, job.id, run.seen.fingerprint);
  if (resumes) notify(sink, ownersChat(assistant, origin), `The job ${quoted(job.name)} works again, so I resumed it.`);
  return current;
}
