// Describes jobs in words, for the `cron` tool, /cron and the command line.
import type { Origin } from "../../domain/work.ts";
import { MINUTE_MS } from "../../lib/durations.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import type { Database } from "../../store/database.ts";
import { listJobs, type JobRun, type Timing, type Job } from "../../store/jobs.ts";
import type { ScheduledJob, NewJob } from "./jobs.ts";
import { quoted } from "./notices.ts";
import { timeIn } from "./zone.ts";

const UNITS = { d: 86_400, h: 3600, min: 60 };

export function describeTiming(timing: Timing): string {
  if (timing.kind !== "every") return timing.kind === "at" ? "once" : `cron ${timing.expression}`;
  const [unit, size] = Object.entries(UNITS).find(([, seconds]) => timing.seconds % seconds === 0) ?? ["s", 1];
  return `every ${timing.seconds / size} ${unit}`;
}

function describeRun({ status, startedAt, late, missed, interrupted, result }: JobRun, zone: string): string {
  const facts = [
    status,
    status === "done" && !result && "nothing to say",
    late && "late",
    missed > 0 && `${missed} missed`,
    interrupted && "interrupted",
  ];
  return `${timeIn(zone, startedAt)}, ${facts.filter(Boolean).join(", ")}${result ? `: ${brief(result)}` : ""}`;
}

/** How a run by hand has ended, apart from its result. There is no run if the job was removed meanwhile. */
export function describeEnding(run: JobRun | undefined): string {
  switch (run?.status) {
    case undefined:
      return "The job was removed during its run.";
    case "done":
      return run.result ? "The job ran." : "The job ran, and had nothing to say.";
    case "unchanged":
      return "The check's output has not changed, so there was nothing to do.";
    case "running":
      return "The gateway stopped. It finishes the run at its next start.";
    case "stopped":
      return "The run was stopped.";
    default:
      return `The run ${run?.status === "failed" ? "failed" : "was skipped"}. ${run?.result ?? ""}`.trim();
  }
}

function brief(text: string): string {
  return clip(oneLine(text), 200);
}

export function describeJob(job: NewJob): string {
  return describeWith(job, brief);
}

/** With its whole message and check, for one who may rewrite them, or add the job again after its removal. */
export function describeJobInFull(job: NewJob): string {
  return describeWith(job, (text) => text.replaceAll("\n", "\n    "));
}

function describeWith(job: NewJob, show: (text: string) => string): string {
  const { id, name, kind, timing, zone, message, skill, check, dueAt, paused, last, retry, laterRuns = [] } = job;
  const lines = [
    `${id} ${JSON.stringify(name)}: ${kind}, ${describeTiming(timing)}`,
    message !== name && `Message: ${show(message)}`,
    skill && `Skill: ${skill}`,
    check && `Check: ${show(check.command)}`,
    paused && `Paused: ${brief(paused)}`,
    retry && `Next attempt: ${timeIn(zone, retry.at)}`,
    dueAt !== undefined && !paused && `Next run: ${timeIn(zone, dueAt)}`,
    dueAt !== undefined && paused && "It is tried now and then, and resumes by itself once it works.",
    laterRuns.length > 0 && `Then: ${laterRuns.map((at) => timeIn(zone, at)).join(", ")}`,
    last && `Last run: ${describeRun(last, zone)}`,
  ];
  return lines.filter(Boolean).join("\n  ");
}

/** The answer to adding or resuming a job: the job, where its results go, and what stands in their way. */
export function describeScheduledJob({ job, destination, channelIsOff, gatewayIsRunning }: ScheduledJob): string {
  const lines = [
    describeJob(job),
    describeCost(job),
    "refusal" in destination ? `It cannot run. ${destination.refusal}` : describeDelivery(destination, channelIsOff),
    !gatewayIsRunning &&
      "No gateway is running, so nothing will run or deliver it until you start one: nanobot gateway",
  ];
  return lines.filter(Boolean).join("\n");
}

/** A warning about the cost of a task that runs more often than hourly. */
function describeCost({ runsADay = 0, check }: NewJob): string | undefined {
  if (runsADay <= 24) return undefined;
  return `That is ${runsADay.toLocaleString("en")} runs a day. Each one ${check ? "that finds a change " : ""}asks the model, and counts towards the daily budget.`;
}

function describeDelivery(origin: Origin, channelIsOff: boolean): string {
  const { channel, group } = origin.address;
  if (channel === "cli") {
    return "There is no chat to deliver it to, so its result shows only in `nanobot cron list` and in the terminal's conversation. To set up a chat, run: nanobot onboard";
  }
  if (channelIsOff) return `The ${channel} channel is off, so it waits until that is enabled.`;
  const whose = group ? "group" : origin.byOwner ? "owner's direct chat" : "guest's direct chat";
  return `It is delivered to the ${whose} ${origin.conversation}.`;
}

const MAX_NAMED = 10;

/** Tells the owner their new time zone, and when each of their jobs next runs there. */
export function describeMove(db: Database, zone: string, moved: Job[], now: number): string {
  const ids = new Set(moved.filter(({ timing }) => timing.kind === "cron").map(({ id }) => id));
  const jobs = listJobs(db).filter(
    ({ origin, timing, paused }) => origin.byOwner && timing.kind !== "every" && !paused,
  );
  const section = (title: string, members: Job[]): string[] => {
    const lines = members
      .slice(0, MAX_NAMED)
      .map(({ name, dueAt = now }) => `- ${quoted(name)}: ${timeIn(zone, dueAt)}`);
    if (members.length > MAX_NAMED) lines.push(`- and ${members.length - MAX_NAMED} more`);
    return members.length > 0 ? [[title, ...lines].join("\n")] : [];
  };
  return [
    `Your time zone is now ${zone}, where it is ${timeIn(zone, now - (now % MINUTE_MS)).slice(0, 20)}.`,
    ...section(
      "These jobs moved with you, and keep their time of day. They next run:",
      jobs.filter(({ id }) => ids.has(id)),
    ),
    ...section(
      "These did not move, so ask me if one should. By your new clock, they next run:",
      jobs.filter((job) => !ids.has(job.id) && (job.timing.kind === "at" || job.zone !== zone)),
    ),
  ].join("\n\n");
}
