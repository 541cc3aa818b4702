import type { Outcome } from "../../agent/loop.ts";
import { withoutNoReply } from "../../agent/quiet.ts";
// Records how a run of a job or of the heartbeat ended, and sends what it has to say.
import { isTerminal } from "../../domain/channel.ts";
import { sentNote, type Origin } from "../../domain/work.ts";
import { clip } from "../../lib/text/clip.ts";
import { updateHeartbeatState } from "../../store/heartbeat.ts";
import {
  dropOtherOutputs,
  findJob,
  findRun,
  removeJob,
  saveJob,
  saveRun,
  type Job,
  type Run,
} from "../../store/jobs.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { afterFailedHeartbeat, afterFailedRun } from "./failures.ts";
import { pausedJob } from "./jobs.ts";
import { notify, ownersChat, quoted } from "./notices.ts";
import { timeIn } from "./zone.ts";

export type Ending = Outcome | { kind: "unchanged" } | { kind: "skipped"; reason: string };

/** `origin` is the one that the run ran under. */
export function endRun(assistant: Assistant, sink: WorkSink, origin: Origin, id: number, ending: Ending): void {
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
    // The gateway cannot write to a terminal.
    if (!isTerminal(origin.address)) sink.frontend.post(origin, { kind: "message", text: result, format, run: id });
    sink.submit(sentNote(origin, result));
  }
  // The job was removed while it ran, so there is nothing to record.
  if (!job) return;
  saveRun(db, { ...run, status: ending.kind === "answered" ? "done" : ending.kind, result, seen: undefined });
  const succeeded = ending.kind === "answered" || ending.kind === "unchanged";
  const current = succeeded ? recordSuccess(assistant, sink, origin, job, run) : job;

  // A run by hand neither uses up a one-off job nor counts against a job.
  if (run.dueAt === undefined) return;
  if (ending.kind === "failed") {
    return afterFailedRun(assistant, sink, origin, job, run, { ...ending, reason: result ?? "" });
  }
  // A one-off job is due again if the clock was corrected during its run.
  if (job.timing.kind !== "at" || job.dueAt !== undefined) return;
  if (ending.kind === "stopped") notify(sink, origin, `The one-off job ${quoted(job.name)} was stopped, and is gone.`);
  if (said && isTerminal(origin.address)) {
    saveJob(db, pausedJob(current, "It has run, with no chat to deliver to."));
  } else if (run.late && succeeded) {
    // Only the clock says that it was late. Should that be corrected, the job is still to come.
    saveJob(db, { ...current, paused: undefined, done: true });
  } else removeJob(db, job.id);
}

/** Forgets the job's failures, and resumes it if they had paused it. Returns the job as it is now. */
function recordSuccess(assistant: Assistant, sink: WorkSink, origin: Origin, job: Job, run: Run): Job {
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

/** A heartbeat's last words go to the log: it speaks only through the `message` tool. */
export function endHeartbeat(assistant: Assistant, sink: WorkSink, origin: Origin, outcome: Outcome): void {
  const { db, log } = assistant;
  if (outcome.kind === "failed") afterFailedHeartbeat(assistant, sink, origin, outcome);
  if (outcome.kind !== "answered") return;
  log.debug({ said: clip(outcome.text, 200) }, "heartbeat");
  updateHeartbeatState(db, { failures: 0, outages: 0 });
}
