// The notices that the schedule sends by itself, such as that a job was paused or that the budget is spent.
import { isCaller } from "../../domain/callers.ts";
import { isTerminal } from "../../domain/channel.ts";
import type { Origin } from "../../domain/work.ts";
import { codeSpan } from "../../lib/text/backticks.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { startOfDay } from "../../lib/text/time.ts";
import { takeReceipt } from "../../store/inbox.ts";
import { saveJob, type Job } from "../../store/jobs.ts";
import { ownerOrTerminal } from "../access/terminal.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { pausedJob } from "./jobs.ts";

/** Puts a text that anybody may have written, such as a job's name, in a code span, where it cannot act as markup. */
export function quoted(text: string): string {
  return codeSpan(clip(oneLine(text), 400));
}

/**
 * Sends a notice to a chat. No terminal may be open, so a notice for one is added to its conversation, and the model
 * passes it on.
 */
export function notify(sink: WorkSink, origin: Origin, text: string): void {
  if (!isTerminal(origin.address)) return sink.frontend.post(origin, { kind: "notice", text });
  sink.submit({ kind: "note", origin, text: `The user has not seen this notice yet. Pass it on:\n${text}` });
}

/** Where to notify the owner: in `chat` if it is theirs, or else in their direct chat, or else in the terminal. */
export function ownersChat({ config, db }: Assistant, chat?: Origin): Origin {
  return chat?.audience === "private" && !isCaller(chat.address) ? chat : ownerOrTerminal(config, db);
}

/** Sends a notice at most once a day for each chat and topic, however many jobs it concerns. */
export function notifyDaily({ db }: Assistant, sink: WorkSink, origin: Origin, topic: string, text: string): void {
  if (takeReceipt(db, `${topic}:${origin.conversation}:${startOfDay(Date.now())}`)) notify(sink, origin, text);
}

export function notifyOverBudget(assistant: Assistant, sink: WorkSink, origin: Origin, refusal: string): void {
  notifyDaily(assistant, sink, origin, "budget", `Scheduled tasks are on hold, but reminders still come. ${refusal}`);
}

/** Pauses a job until it is enabled again, and tells the owner, and also `chat` when the job is from elsewhere. */
export function pauseAndNotify(assistant: Assistant, sink: WorkSink, job: Job, reason: string, chat?: Origin): void {
  saveJob(assistant.db, pausedJob(job, reason));
  notifyPaused(assistant, sink, job, reason, chat);
}

/**
 * Tells the owner that a job was paused, and `chat` too if it is not theirs. `outlook` says what will happen if nobody
 * acts.
 */
export function notifyPaused(
  assistant: Assistant,
  sink: WorkSink,
  job: Job,
  reason: string,
  chat: Origin | undefined,
  outlook?: string,
): void {
  assistant.log.warn({ job: job.id, reason }, "job paused");
  const owner = ownersChat(assistant, chat);
  const news = `I paused the job ${quoted(job.name)}: ${job.origin.byOwner ? reason : quoted(reason)}`;
  const how = isTerminal(owner.address) ? `run \`nanobot cron enable ${job.id}\`` : `send \`/cron resume ${job.id}\``;
  const remedy = `${outlook ? `${outlook} To resume it now` : "To resume it"}, ${how}.`;
  notify(sink, owner, `${news}\n\n${remedy}`);
  if (chat && chat !== owner) notify(sink, chat, news);
}
