// Imports OpenClaw's scheduled jobs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { TERMINAL } from "../../../assistant/access/roles.ts";
import { terminalOrigin } from "../../../assistant/access/terminal.ts";
import { namedChat } from "../../../assistant/schedule/destination.ts";
import type { JobRequest } from "../../../assistant/schedule/jobs.ts";
import { findChannel } from "../../../channels/registry.ts";
import { enabledChannels } from "../../../config/channels.ts";
import { expandPath } from "../../../config/paths.ts";
import { conversationAt } from "../../../domain/channel.ts";
import { DEFAULT_SESSION, type Origin } from "../../../domain/work.ts";
import { UsageError } from "../../../lib/errors.ts";
import { parseIfJson } from "../../../lib/text/keys.ts";
import { hostZone } from "../../../lib/text/time.ts";
import { findImported } from "../../../store/imports.ts";
import { fieldsOf, stringOf, type Fields } from "../files.ts";
import { storeImportedJob } from "../jobs.ts";
import { bareId } from "./channels.ts";
import { importOrLeaveOut, type OpenClawContext } from "./context.ts";
import { fieldsAt, readJson5, stringsOf, type OpenClawHome } from "./home.ts";

/** Such as `agent:main:telegram:direct:123`. An account's name may follow the channel's. */
const SESSION_KEY = /^agent:[^:]+:(\w+):(?:[^:]+:)?((?:direct|dm|group|channel):.+)$/;

function storedJobs({ rows }: OpenClawHome): Fields[] {
  return rows.jobs.map(({ id, job, state }) => ({ ...fieldsOf(parseIfJson(job)), id, state: parseIfJson(state) }));
}

function isOfAgent({ agent }: OpenClawHome, job: Fields): boolean {
  return !job.agentId || job.agentId === agent.id;
}

/** Later versions keep the heartbeat's tasks beside a job of their own, and have no HEARTBEAT.md. */
export function heartbeatTasksOf(home: OpenClawHome): string {
  const monitor = storedJobs(home).find((job) => fieldsOf(job.payload).kind === "heartbeat" && isOfAgent(home, job));
  return home.rows.scratch.find(({ id }) => id === monitor?.id)?.content ?? "";
}

export async function importJobs(context: OpenClawContext): Promise<void> {
  const { home } = context;
  const jobs = storedJobs(home);
  const file = expandPath(stringOf(fieldsAt(home.settings, "cron").store) || join("cron", "jobs.json"), home.folder);
  await importOrLeaveOut(context, file, async () => {
    if (!existsSync(file)) return;
    const stateFile = file.replace(/(\.json)?$/, "-state.json");
    const states = existsSync(stateFile) ? fieldsAt(await readJson5(stateFile), "jobs") : {};
    const saved = await readJson5(file);
    for (const job of [fieldsOf(saved).jobs ?? saved].flat().map(fieldsOf)) {
      const id = stringOf(job.id ?? job.jobId ?? job.name);
      if (id && !jobs.some((other) => other.id === id)) {
        jobs.push({ ...job, id, state: fieldsOf(states[id]).state ?? job.state });
      }
    }
  });
  for (const job of jobs.filter(({ payload }) => fieldsOf(payload).kind !== "heartbeat")) {
    await importOrLeaveOut(context, `The job ${stringOf(job.name) || stringOf(job.id)}`, () => importJob(context, job));
  }
}

async function importJob(context: OpenClawContext, job: Fields): Promise<void> {
  const { home, db, report, mask } = context;
  const key = `openclaw:job:${stringOf(job.id)}`;
  if (findImported(db, key) !== undefined) {
    report.alreadyHere++;
    return;
  }
  const [schedule, payload, state] = [fieldsOf(job.schedule), fieldsOf(job.payload), fieldsOf(job.state)];
  if (!isOfAgent(home, job)) throw new UsageError(`it belongs to the agent ${stringOf(job.agentId)}`);
  if (
    /^(skill-collection-review:|memory-core:|openclaw-)/.test(stringOf(job.declarationKey)) ||
    stringOf(payload.text ?? payload.message).startsWith("__openclaw_")
  ) {
    throw new UsageError("it is OpenClaw's own upkeep");
  }
  if (payload.kind === "command" || payload.kind === "script" || job.trigger) {
    throw new UsageError("it runs a script outside the model. Ask the bot for a job with a check");
  }
  const timing = timingOf(schedule);
  if (timing.at !== undefined && Number(state.lastRunAtMs) >= Number(timing.at)) {
    throw new UsageError("it has already run");
  }

  // Early versions kept the destination in the payload.
  const delivery: Fields = job.delivery
    ? fieldsOf(job.delivery)
    : { ...payload, mode: payload.deliver === false ? "none" : "announce" };
  const { origin, problem } = destinationOf(context, job, delivery);
  const request: JobRequest = {
    ...timing,
    name: mask(stringOf(job.name)),
    message: mask(stringOf(payload.message) || stringOf(payload.text)),
    origin,
    // Without a zone of its own, a job ran by the machine's clock.
    zone: stringOf(schedule.tz) || (timing.cron ? hostZone() : ""),
    paused: reasonToPause(home, job, delivery) ?? problem,
    imported: true,
  };
  await storeImportedJob(context, key, request, Number(state.nextRunAtMs) || Number(schedule.anchorMs));
}

function timingOf({ kind, at, atMs, everyMs, expr, cron }: Fields): Pick<JobRequest, "at" | "everySeconds" | "cron"> {
  if (kind === "every" || (!kind && everyMs)) return { everySeconds: Math.ceil(Number(everyMs) / 1000) };
  if (kind === "cron" || (!kind && expr)) return { cron: stringOf(expr ?? cron) };
  if (kind && kind !== "at") throw new UsageError(`its schedule is of the kind ${stringOf(kind)}, and not a time`);
  // A time with no zone is in UTC.
  const time = Number(atMs ?? at) || Date.parse(stringOf(at).replace(/T[\d:.]+$/, "$&Z"));
  if (Number.isNaN(time)) throw new UsageError("its time cannot be read");
  return { at: time };
}

function reasonToPause({ settings }: OpenClawHome, job: Fields, { mode }: Fields): string | undefined {
  const { kind, toolsAllow, toolsAllowIsDefault } = fieldsOf(job.payload);
  if (job.enabled === false || fieldsAt(settings, "cron").enabled === false) return "It was off in OpenClaw.";
  if (mode === "webhook") return "In OpenClaw its result went to a webhook, and here it would go to the chat.";
  if (mode === "none" && kind !== "systemEvent") return "In OpenClaw it sent nothing to the chat, and here it would.";
  const isLimited = Array.isArray(toolsAllow) && !toolsAllowIsDefault && !stringsOf(toolsAllow).includes("*");
  return isLimited ? "In OpenClaw it had only some tools, and here it would have all." : undefined;
}

/** The chat that a job names, or else the one in which it was made, or else the owner's. It gets that chat's rights. */
function destinationOf(context: OpenClawContext, job: Fields, delivery: Fields): { origin: Origin; problem?: string } {
  const { config, db } = context;
  const [, madeOn = "", place = ""] = SESSION_KEY.exec(stringOf(job.sessionKey)) ?? [];
  // OpenClaw writes a session's key in lower case, and Slack's ids are in capitals.
  const madeIn = (madeOn === "slack" ? place.toUpperCase() : place).replace(/^(direct|dm):/i, "user:");
  const [named, to] = [stringOf(delivery.channel).replace(/^last$/, ""), stringOf(delivery.to)];
  const [only, ...more] = enabledChannels(config);
  const channel =
    named || findChannel(to.split(":")[0] ?? "")?.name || madeOn || (to && more.length === 0 && only) || "";
  const target = to || (channel === madeOn ? madeIn : "");

  const owner = terminalOrigin(db, DEFAULT_SESSION);
  if (channel && channel !== "webchat" && !findChannel(channel)) {
    return { origin: owner, problem: `In OpenClaw it wrote to ${channel}, and here it would write to you.` };
  }
  if (target && !channel) throw new UsageError(`it does not say on which channel ${target} is`);
  const origin =
    target && channel !== "webchat" ? chatAt(context, channel, target, stringOf(delivery.threadId)) : owner;
  const isOthers =
    findChannel(madeOn) && origin.audience === "private" && chatAt(context, madeOn, madeIn, "").audience !== "private";
  return {
    origin,
    problem: isOthers ? "It was made by a guest or in a group, and here it would have your access." : undefined,
  };
}

/** `target` is an id as in `123`, `user:123`, `channel:123` or `-100123:topic:7`. Throws for a person who is not let in. */
function chatAt({ config, db }: OpenClawContext, channel: string, target: string, threadId: string): Origin {
  const [, id = "", thread = threadId] =
    /^(?:(?:channel|group|chat):)?([^:]+)(?::(?:topic:|thread:)?(.+))?$/i.exec(bareId(channel, target)) ?? [];
  const origin = namedChat(config, db, channel, id, TERMINAL);
  if (origin.address.group && /(^|:)user:/.test(target)) throw new UsageError(`${id} is not let in on ${channel}`);
  // On Discord a thread is a channel of its own.
  const address = { ...origin.address, ...(thread && (channel === "discord" ? { chat: thread } : { thread })) };
  return { ...origin, address, conversation: conversationAt(address) };
}
