// Imports the jobs of Python nanobot's jobs.json.
import { heldJob } from "../../assistant/access/imported-chats.ts";
import { listedIds } from "../../assistant/access/roles.ts";
import { calendarOf } from "../../assistant/schedule/calendar.ts";
import { planJob, storeJob, type JobRequest } from "../../assistant/schedule/jobs.ts";
import { channelSettings } from "../../config/channels.ts";
import type { Origin } from "../../domain/work.ts";
import { UsageError } from "../../lib/errors.ts";
import { hostZone } from "../../lib/text/time.ts";
import { findImported, markImported, unclaimed } from "../../store/imports.ts";
import { allPeople } from "../../store/people.ts";
import { findChat, originFor, type Chat } from "./chats.ts";
import type { ImportContext } from "./context.ts";
import { fieldsOf, readJson, stringOf, type Fields } from "./files.ts";

export async function importJobs(context: ImportContext, file: string): Promise<void> {
  const { jobs } = fieldsOf(readJson(file));
  if (!Array.isArray(jobs)) throw new Error("it has no list of jobs");
  for (const job of jobs.map(camelCased)) {
    try {
      await importJob(context, job);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      context.report.left.push({ what: `The job ${stringOf(job.name) || stringOf(job.id)}`, why: error.message });
    }
  }
}

/** Python nanobot reads both spellings of a key. */
function camelCased(value: unknown): Fields {
  const camel = (key: string): string => key.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(fieldsOf(value)).map(([key, inner]) => [camel(key), inner]));
}

/** Throws a UsageError with the reason if the job cannot be imported. */
async function importJob(context: ImportContext, source: Fields): Promise<void> {
  const { db, report } = context;
  const schedule = camelCased(source.schedule);
  const payload = camelCased(source.payload);
  const state = camelCased(source.state);
  if (payload.kind === "system_event") {
    throw new UsageError("it is Python nanobot's own, and memory and the heartbeat need no job here");
  }
  const place = camelCased(payload.originChannel ? payload.originMetadata : payload.channelMeta);
  if (place.userId && place.username) context.usernames.set(stringOf(place.userId), stringOf(place.username));
  const key = `job:${stringOf(source.id) || stringOf(source.name)}`;
  if (findImported(db, key) !== undefined) {
    report.alreadyHere++;
    return;
  }
  if (schedule.kind === "at" && state.lastRunAtMs) throw new UsageError("it has already run");

  const request: JobRequest = {
    ...timingOf(schedule),
    name: context.mask(stringOf(source.name)),
    message: context.mask(stringOf(payload.message)),
    origin: originOfJob(context, payload, place),
    // Without a zone of its own, a job ran by the machine's clock.
    zone: stringOf(schedule.tz) || (schedule.kind === "cron" ? hostZone() : ""),
    paused: reasonToPause(source, payload),
    imported: true,
  };
  await storeImportedJob(context, key, request, Number(state.nextRunAtMs));
}

/** Stores a job once under its `key`. A missed one-off job runs late, and an interval goes on from `plannedRun`. */
export async function storeImportedJob(
  { config, db, report }: ImportContext,
  key: string,
  request: JobRequest,
  plannedRun: number,
): Promise<void> {
  const now = Date.now();
  const late = typeof request.at === "number" && request.at <= now;
  const job = await planJob(config, request, late ? Number(request.at) - 1 : now);
  if (job.dueAt && job.timing.kind === "every" && plannedRun) {
    job.dueAt = (await calendarOf({ ...job, dueAt: plannedRun })).next(now);
  }
  db.transaction(() => {
    if (findImported(db, key) !== undefined) return;
    const { conversation, audience } = job.origin;
    const stored = audience === unclaimed(conversation) ? heldJob(db, job) : job;
    storeJob(db, stored);
    markImported(db, key);
    report.jobs.push({ name: job.name, conversation, late, paused: stored.paused });
  });
}

function reasonToPause(source: Fields, payload: Fields): string | undefined {
  if (source.enabled === false) return "It was off in Python nanobot.";
  const isSilent = payload.to && !payload.originChannel && !payload.deliver;
  return isSilent ? "In Python nanobot it sent nothing to the chat, and here it would." : undefined;
}

function timingOf({ kind, atMs, everyMs, expr }: Fields): Pick<JobRequest, "at" | "everySeconds" | "cron"> {
  if (kind === "at") return { at: Number(atMs) };
  if (kind === "every") return { everySeconds: Math.ceil(Number(everyMs) / 1000) };
  // Of six fields, Python takes the last for the seconds, and we take the first.
  return {
    cron: stringOf(expr)
      .trim()
      .replace(/^((?:\S+\s+){5})(\S+)$/, "$2 $1"),
  };
}

/** A job has the rights of whoever made it, so it runs only when that is known. */
function originOfJob(context: ImportContext, payload: Fields, place: Fields): Origin {
  const channel = stringOf(payload.originChannel ?? payload.channel);
  const id = stringOf(payload.originChatId ?? payload.to);
  const topic = channel === "telegram" && place.messageThreadId ? `:topic:${stringOf(place.messageThreadId)}` : "";
  const key = channel && id ? `${channel}:${id}${topic}` : stringOf(payload.sessionKey) || "cli:direct";
  const chat = findChat(context, key, Boolean(place.guildId));
  if (typeof chat === "string") throw new UsageError(chat);
  if (chat.origin) return chat.origin;
  const { conversation, audience, address, person = "" } = chat;
  if (!address.group) return { conversation, audience, address, sender: { id: person, name: person }, byOwner: false };
  const origin = originFor(context, address, stringOf(place.userId) || presumedOwner(context, chat));
  if (origin?.sender.id) return origin;
  throw new UsageError(`whoever made it in ${key} is unknown or not admitted. Ask for it again in that chat`);
}

/** For a group's job whose creator is not recorded: an owner's id if the channel has no guests, and otherwise empty. */
function presumedOwner({ config, db }: ImportContext, { address }: Chat): string {
  const { channel } = address;
  if (channel === "cli") return "";
  const paired = allPeople(db).filter((person) => person.channel === channel && person.role);
  const { allowFrom } = channelSettings(config, channel);
  if (allowFrom.includes("*") || paired.some(({ role }) => role === "guest")) return "";
  return listedIds(config, channel)[0] ?? paired[0]?.sender.id ?? "";
}
