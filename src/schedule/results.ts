import type { Outcome } from "../agent/loop.ts";
import type { TextFormat } from "../channels/markdown/layout.ts";
import type { Assistant, Desk } from "../chat/assistant.ts";
import { ownerOrigin } from "../chat/roles.ts";
import { sentNote, type Origin } from "../chat/work.ts";
import { overBudget } from "../models/budget.ts";
import { readPulse, updatePulse } from "../store/heartbeat.ts";
import { takeReceipt } from "../store/inbox.ts";
import { findJob, findRun, removeJob, saveJob, saveRun, type Job, type Run } from "../store/jobs.ts";
import { codeSpan } from "../text/backticks.ts";
import { clip, oneLine } from "../text/clip.ts";
import { startOfDay } from "../text/time.ts";
import { pausedJob } from "./jobs.ts";
import { HOUR, timeIn } from "./zone.ts";

export const MAX_FAILURES = 3;

export type Ending = Outcome | { kind: "unchanged" } | { kind: "skipped"; reason: string };

/** A job's name is anybody's text, and in a code span it is no markup. */
function quoted(text: string): string {
  return codeSpan(clip(oneLine(text), 400));
}

/** Skips the terminal, to which the gateway cannot write. */
function post(
  { outlet }: Desk,
  origin: Origin | undefined,
  kind: "message" | "notice",
  text: string,
  format?: TextFormat,
): void {
  if (origin && origin.address.channel !== "cli") outlet.post(origin, { kind, text, format });
}

/** Says once a day in each chat that scheduled work is held back. */
export function tellOfBudget({ db }: Assistant, desk: Desk, origin: Origin, refusal: string): void {
  if (takeReceipt(db, `budget:${origin.conversation}:${startOfDay(Date.now())}`)) {
    post(desk, origin, "notice", `Scheduled tasks are on hold, but reminders still come. ${refusal}`);
  }
}

/** Pauses a job and tells the owner, and also `chat` when the job is from elsewhere. */
export function pauseAndTell(
  { config, db, log }: Assistant,
  desk: Desk,
  job: Job,
  reason: string,
  chat?: Origin,
): void {
  saveJob(db, pausedJob(job, reason));
  log.warn({ job: job.id, reason }, "job paused");
  const owner = chat?.audience === "private" ? chat : ownerOrigin(config, db);
  const news = `I paused the job ${quoted(job.name)}: ${job.origin.byOwner ? reason : quoted(reason)}`;
  post(desk, owner, "notice", `${news}\n\nTo resume it, run \`nanobot cron enable ${job.id}\`.`);
  if (chat !== owner) post(desk, chat, "notice", news);
}

/** Records how a run ended and says what there is to say. `origin` is the one that it ran under. */
export function endRun(assistant: Assistant, desk: Desk, origin: Origin, id: number, ending: Ending): void {
  const { db, secrets } = assistant;
  const run = findRun(db, id);
  const job = run && findJob(db, run.job);
  let result = "reason" in ending ? secrets.mask(ending.reason) : undefined;
  if (ending.kind === "answered") {
    const late = job && run.late && run.dueAt ? `Late: this was due ${timeIn(job.zone, run.dueAt)}.\n\n` : "";
    result = secrets.mask(late + ending.text);
    // A reminder is sent as it was typed. One with a check has the check's output below it, as code.
    post(desk, origin, "message", result, job?.kind === "reminder" ? (job.check ? "notice" : "plain") : undefined);
    desk.submit(sentNote(origin, result));
  }
  // The job was removed while it ran, so there is nothing to record.
  if (!job) return;
  saveRun(db, { ...run, status: ending.kind === "answered" ? "done" : ending.kind, result, seen: undefined });
  if (ending.kind === "answered" || ending.kind === "unchanged") {
    saveJob(db, { ...job, failures: 0, seen: run.seen ?? job.seen });
  }
  if (run.dueAt !== undefined) followUp(assistant, desk, origin, job, ending.kind, result ?? "");
}

/** Removes a one-off job that is done, and pauses a job that keeps failing. A run by hand does neither. */
function followUp(
  assistant: Assistant,
  desk: Desk,
  origin: Origin,
  job: Job,
  ending: Ending["kind"],
  result: string,
): void {
  const { config, db } = assistant;
  const once = job.timing.kind === "at";
  if (ending !== "failed") {
    const unseen = ending === "answered" && origin.address.channel === "cli";
    if (once && unseen) saveJob(db, pausedJob(job, "It has run, with no chat to deliver to."));
    else if (once) removeJob(db, job.id);
    return;
  }
  if (once) return pauseAndTell(assistant, desk, job, `It failed. ${result}`, origin);
  const refusal = job.kind === "task" && overBudget(config, db, !origin.byOwner);
  if (refusal) return tellOfBudget(assistant, desk, origin, refusal);

  const failing = { ...job, failures: job.failures + 1 };
  saveJob(db, failing);
  if (job.paused) return;
  if (failing.failures >= MAX_FAILURES) {
    pauseAndTell(assistant, desk, failing, `It failed ${MAX_FAILURES} times in a row. ${result}`, origin);
  } else if (failing.failures === 1 && isLongAfter(job.dueAt, job.last)) {
    // The pause is days away, and somebody is waiting for today's result.
    post(desk, origin, "notice", `The job ${quoted(job.name)} failed, and runs again at its next time. ${result}`);
  }
}

function isLongAfter(dueAt: number | undefined, run: Run | undefined): boolean {
  return dueAt !== undefined && run !== undefined && dueAt - run.startedAt > 6 * HOUR;
}

/** A heartbeat's last words go to the log: it speaks only through the `message` tool. */
export function endHeartbeat(assistant: Assistant, desk: Desk, origin: Origin, outcome: Outcome): void {
  const { config, db, log } = assistant;
  if (outcome.kind === "answered") {
    log.debug({ said: clip(outcome.text, 200) }, "heartbeat");
    updatePulse(db, { failures: 0 });
  }
  if (outcome.kind !== "failed") return;
  const refusal = overBudget(config, db, false);
  if (refusal) return tellOfBudget(assistant, desk, origin, refusal);
  const failures = readPulse(db).failures + 1;
  updatePulse(db, { failures });
  if (failures === MAX_FAILURES) {
    const outlook = "It tries again once a day, after a restart, and when HEARTBEAT.md changes.";
    const news = `I paused the heartbeat: It failed ${MAX_FAILURES} times in a row. ${outcome.reason}`;
    post(desk, origin, "notice", `${news}\n\n${outlook}`);
  }
}
