import type { Config } from "../../config/config.ts";
import type { Origin } from "../../domain/work.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import type { Database } from "../../store/database.ts";
import type { Run, Timing } from "../../store/jobs.ts";
import { isGatewayRunning } from "../../store/lock.ts";
import { destinationOf, isChannelOff } from "./destination.ts";
import type { NewJob } from "./jobs.ts";
import { timeIn } from "./zone.ts";

const UNITS = { d: 86_400, h: 3600, min: 60 };

export function describeTiming(timing: Timing): string {
  if (timing.kind !== "every") return timing.kind === "at" ? "once" : `cron ${timing.expression}`;
  const [unit, size] = Object.entries(UNITS).find(([, seconds]) => timing.seconds % seconds === 0) ?? ["s", 1];
  return `every ${timing.seconds / size} ${unit}`;
}

function describeRun({ status, startedAt, late, missed, interrupted, result }: Run, zone: string): string {
  const facts = [
    status,
    status === "done" && !result && "nothing to say",
    late && "late",
    missed > 0 && `${missed} missed`,
    interrupted && "interrupted",
  ];
  return `${timeIn(zone, startedAt)}, ${facts.filter(Boolean).join(", ")}${result ? `: ${brief(result)}` : ""}`;
}

function brief(text: string): string {
  return clip(oneLine(text), 200);
}

export function describeJob(job: NewJob): string {
  const { id, name, kind, timing, zone, message, skill, check, dueAt, paused, last, retry, laterRuns = [] } = job;
  const lines = [
    `${id} ${JSON.stringify(name)}: ${kind}, ${describeTiming(timing)}`,
    message !== name && `Message: ${brief(message)}`,
    skill && `Skill: ${skill}`,
    check && `Check: ${brief(check.command)}`,
    paused && `Paused: ${brief(paused)}`,
    retry && `Next attempt: ${timeIn(zone, retry.at)}`,
    dueAt !== undefined && !paused && `Next run: ${timeIn(zone, dueAt)}`,
    dueAt !== undefined && paused && "It is tried now and then, and resumes by itself once it works.",
    laterRuns.length > 0 && `Then: ${laterRuns.map((at) => timeIn(zone, at)).join(", ")}`,
    last && `Last run: ${describeRun(last, zone)}`,
  ];
  return lines.filter(Boolean).join("\n  ");
}

/** The job, where its results go, and what is in their way. */
export function confirmation(config: Config, db: Database, job: NewJob): string {
  const origin = destinationOf(config, db, job);
  const lines = [
    describeJob(job),
    describeCost(job),
    "refusal" in origin ? `It cannot run. ${origin.refusal}` : describeDelivery(config, origin),
    !isGatewayRunning(config.paths.state) &&
      "No gateway is running, so nothing will run or deliver it until you start one: nanobot gateway",
  ];
  return lines.filter(Boolean).join("\n");
}

/** Only for a task that runs more often than hourly. */
function describeCost({ runsADay = 0, check }: NewJob): string | undefined {
  if (runsADay <= 24) return undefined;
  return `That is ${runsADay.toLocaleString("en")} runs a day. Each one ${check ? "that finds a change " : ""}asks the model, and counts towards the daily budget.`;
}

function describeDelivery(config: Config, origin: Origin): string {
  const { channel, group } = origin.address;
  if (channel === "cli") {
    return "There is no chat to deliver it to, so its result shows only in `nanobot cron list` and in the terminal's conversation. To set up a chat, run: nanobot onboard";
  }
  if (isChannelOff(config, origin)) return `The ${channel} channel is off, so it waits until that is enabled.`;
  const whose = group ? "group" : origin.byOwner ? "owner's direct chat" : "guest's direct chat";
  return `It is delivered to the ${whose} ${origin.conversation}.`;
}
