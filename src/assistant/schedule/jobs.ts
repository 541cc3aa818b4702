// The rules for adding, finding, changing, pausing and resuming jobs, and for moving them to a new time zone. The `cron`
// tool and manage/jobs.ts both use them.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../config/config.ts";
import { userZone } from "../../config/timezone.ts";
import type { SkillSet } from "../../domain/skill.ts";
import type { Origin } from "../../domain/work.ts";
import { DAY_MS, MINUTE_MS } from "../../lib/durations.ts";
import { ConflictError, NotFoundError, UsageError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { didYouMean } from "../../lib/text/suggest.ts";
import { parseZone, resolveZone } from "../../lib/text/zone-name.ts";
import { explainUnusable, isUsable } from "../../skills/library.ts";
import type { Database } from "../../store/database.ts";
import { findJob, listJobs, saveJob, type Job, type Timing } from "../../store/jobs.ts";
import { isGatewayRunning } from "../../store/lock.ts";
import { calendarOf, nextTimes, refuseMisleading } from "./calendar.ts";
import { destinationOf, isChannelOff } from "./destination.ts";
import { parseTiming, type When } from "./parse-time.ts";

const MAX_TEXT = 16_000;
const MAX_JOBS = 500;
const MAX_GUEST_JOBS = 10;
const MIN_GUEST_MINUTES = 15;

export interface JobRequest extends When, Pick<Job, "message" | "origin" | "skill" | "check" | "paused"> {
  /** The start of the message by default. */
  name?: string;
  kind?: Job["kind"];
  /** As it was typed. By default `usualZone`, or the config's, or else the host's. */
  zone?: string;
  usualZone?: string;
  /** The job comes from another program. Its zone and cron expression are accepted even if they could be misread. */
  imported?: boolean;
  /** In place of `When`, a timing that was accepted earlier. */
  timing?: Timing;
}

export interface NewJob extends Job {
  /** How often it runs in a day. Only for a task, since its runs cost money. */
  runsADay?: number;
  /** For a cron expression, the two runs after the next, which show how it was understood. */
  laterRuns?: number[];
}

/** Checks a request and returns the job, which is not stored yet. Throws a UsageError for what is wrong with it. */
export async function planJob(config: Config, request: JobRequest, now: number): Promise<NewJob> {
  const { kind = "task", skill, check, origin, paused, usualZone } = request;
  const message = checkedMessage(request);
  const named = request.zone?.trim();
  const zone = named ? (request.imported && resolveZone(named)) || parseZone(named) : (usualZone ?? userZone(config));
  const timing = request.timing ?? parseTiming(request, zone, now);
  if (timing.kind === "cron" && !request.imported && !request.timing) refuseMisleading(timing.expression);
  if (check && timing.kind === "at") throw new UsageError("A check looks for changes, so its job has to repeat.");

  const calendar = await calendarOf({ timing, zone });
  if (!origin.byOwner) {
    const times = nextTimes(calendar, now, 60);
    if (times.some((at, index) => (times[index + 1] ?? Infinity) - at < MIN_GUEST_MINUTES * MINUTE_MS)) {
      throw new UsageError(`A guest's job runs at most every ${MIN_GUEST_MINUTES} minutes.`);
    }
  }
  const name = nameFrom(oneLine(request.name ?? "") || message);
  const [next = now, ...later] = nextTimes(calendar, now, timing.kind === "cron" ? 3 : 1);
  const id = randomBytes(4).toString("hex");
  const plan = { timing, zone, dueAt: paused ? undefined : next, plannedAt: now };
  const followsUser = !named && origin.audience === "private";
  const job = { id, name, kind, message, skill, check, origin, paused, failures: 0, followsUser, ...plan };
  const runsADay = kind === "task" ? 1 + calendar.count(next, next + DAY_MS - 1) : undefined;
  return { ...job, runsADay, laterRuns: later };
}

/** The text that a job or a hook is stored with. Throws a UsageError for what is wrong with it. */
export function checkedMessage(request: Pick<JobRequest, "message" | "kind" | "skill" | "check">): string {
  const { kind, skill, check } = request;
  const message = request.message.trim() || (skill ? `Use the skill ${skill}.` : "");
  if (!message) throw new UsageError("A job needs a message: the text to send, or the task to do.");
  if (Math.max(message.length, check?.command.length ?? 0) > MAX_TEXT) {
    throw new UsageError(`A job's text has at most ${MAX_TEXT} characters. Put the rest in a file or a skill.`);
  }
  if (skill && kind === "reminder") throw new UsageError("A reminder runs no skill. Make it a task.");
  return message;
}

function nameFrom(text: string): string {
  return clip(oneLine(text), 60);
}

/** What is left out stays as it is. `null` takes a skill or a check away. */
export interface JobChanges extends When, Pick<JobRequest, "name" | "kind" | "zone"> {
  message?: string;
  skill?: string | null;
  check?: Job["check"] | null;
}

/** The fields that a change gives new values. The rest of a job may change meanwhile, as when it runs. */
export type JobUpdate = Partial<NewJob>;

/** Checks a change by the rules for a new job. Nothing is stored. */
export async function planUpdate(config: Config, job: Job, changes: JobChanges, now: number): Promise<JobUpdate> {
  const hasNewTime = Boolean(changes.at || changes.everySeconds || changes.cron);
  const planned = await planJob(
    config,
    {
      ...changes,
      origin: job.origin,
      kind: changes.kind ?? job.kind,
      // A name that was only the start of the message follows the message.
      name: changes.name ?? (job.name === nameFrom(job.message) ? undefined : job.name),
      message: changes.message ?? job.message,
      skill: changes.skill === null ? undefined : (changes.skill ?? job.skill),
      check: changes.check === null ? undefined : (changes.check ?? job.check),
      usualZone: job.zone,
      timing: hasNewTime ? undefined : job.timing,
    },
    now,
  );
  const { name, kind, message, skill, check, zone, timing, dueAt, runsADay, laterRuns } = planned;
  // An interval that is given again goes on counting, since a model often repeats what it does not mean to change.
  const movesInTime = !isDeepStrictEqual(timing, job.timing) || (timing.kind === "cron" && zone !== job.zone);
  return {
    name,
    kind,
    message,
    skill,
    check,
    zone,
    runsADay,
    ...(zone !== job.zone && { followsUser: false }),
    ...(check?.command !== job.check?.command && { seen: undefined }),
    ...(movesInTime && { timing, dueAt, laterRuns, plannedAt: now, retry: undefined, beforeSetback: undefined }),
  };
}

/** Stores a planned change, and returns the job as it now is. A job that was paused by hand stays paused. */
export function storeUpdate(db: Database, id: string, { runsADay, laterRuns, ...update }: JobUpdate): NewJob {
  return db.transaction(() => {
    const job = findJob(db, id);
    if (!job || job.done) throw new NotFoundError("The job has ended or been removed meanwhile. Add it again.");
    const staysOff = job.paused !== undefined && job.dueAt === undefined;
    const updated = { ...job, ...update, ...(staysOff && { dueAt: undefined }) };
    saveJob(db, updated);
    return staysOff ? updated : { ...updated, runsADay, laterRuns };
  });
}

/** Stores a new job, if its creator may have one more. */
export function storeJob(db: Database, { runsADay: _runsADay, laterRuns: _laterRuns, ...job }: NewJob): void {
  const { byOwner, sender } = job.origin;
  const limit = byOwner ? MAX_JOBS : MAX_GUEST_JOBS;
  db.transaction(() => {
    const own = listJobs(db).filter(({ origin }) => (byOwner ? origin.byOwner : origin.sender.id === sender.id));
    if (own.length >= limit) throw new UsageError(`You have ${limit} jobs, which is the limit. Remove one first.`);
    saveJob(db, job);
  });
}

/** A stored job, with what decides whether its results will arrive. */
export interface ScheduledJob {
  job: NewJob;
  /** The chat that gets its results, or the reason why it must not run. */
  destination: Origin | { refusal: string };
  channelIsOff: boolean;
  gatewayIsRunning: boolean;
}

export function withDestination(config: Config, db: Database, job: NewJob): ScheduledJob {
  const destination = destinationOf(config, db, job);
  const channelIsOff = !("refusal" in destination) && isChannelOff(config, destination);
  return { job, destination, channelIsOff, gatewayIsRunning: isGatewayRunning(config.paths.state) };
}

/** The one job that an id or a name stands for. */
export function pickJob(jobs: Job[], wanted: string): Job {
  const key = wanted.trim().toLowerCase();
  const byId = jobs.filter(({ id }) => id === key);
  const found = byId.length > 0 ? byId : jobs.filter(({ name }) => name.toLowerCase() === key);
  if (!found[0]) {
    throw new NotFoundError(`There is no job "${clip(wanted, 60)}". The list shows each job's id.`);
  }
  if (found[1]) {
    throw new ConflictError(`Several jobs have that name. Give an id: ${found.map(({ id }) => id).join(", ")}.`);
  }
  return found[0];
}

/** Whether someone who can see a job may also change, run or remove it. */
export function mayChange({ byOwner, sender }: Origin, { origin }: Job): boolean {
  return byOwner || (!origin.byOwner && origin.sender.id === sender.id);
}

export function pausedJob(job: Job, reason: string): Job {
  return { ...job, paused: reason, dueAt: undefined, failures: 0, retry: undefined, beforeSetback: undefined };
}

/** The job, enabled and with its next run worked out again. A one-off job whose time has passed is due at once. */
async function resumedJob(job: Job, now: number): Promise<Job> {
  const dueAt = job.timing.kind === "at" ? job.timing.at : (await calendarOf(job)).next(now);
  return { ...job, paused: undefined, failures: 0, retry: undefined, dueAt, plannedAt: now };
}

/** Pauses a stored job until somebody resumes it. */
export function pauseByHand(db: Database, job: Job): Job {
  const paused = pausedJob(job, "It was disabled by hand.");
  saveJob(db, paused);
  return paused;
}

/** Resumes a stored job. One that is not paused stays as it is. */
export async function resumeByHand(config: Config, db: Database, job: Job): Promise<ScheduledJob> {
  if (!job.paused) return withDestination(config, db, job);
  const resumed = await resumedJob(job, Date.now());
  saveJob(db, resumed);
  return withDestination(config, db, resumed);
}

/** The exact name of the skill that was typed. Throws if there is no such skill, or it cannot be used. */
export function skillForJob(skills: SkillSet, typed: string): string {
  const skill = skills.find(typed);
  if (skill && isUsable(skill)) return skill.name;
  if (skill) throw new UsageError(explainUnusable(skill));
  const names = skills.offered.map(({ name }) => name);
  throw new UsageError(`There is no skill ${clip(typed, 60)}.${didYouMean(typed, names)}`);
}

/**
 * Moves the jobs that follow the user's time zone into a new one, and returns them. "Every day at 8" stays at 8 on the
 * user's clock. A one-off job may be an appointment, so it keeps its moment, as does an interval. Those are only shown
 * in the new zone.
 */
export async function moveJobs(db: Database, zone: string, now: number): Promise<Job[]> {
  const moved: Job[] = [];
  for (const { id, timing } of listJobs(db).filter((job) => job.followsUser && job.zone !== zone)) {
    const next = timing.kind === "cron" ? (await calendarOf({ timing, zone })).next(now) : undefined;
    db.transaction(() => {
      const job = findJob(db, id);
      if (!job || job.zone === zone) return;
      // An overdue run keeps its due time, so that it still happens.
      const dueAt = job.dueAt !== undefined && job.dueAt > now ? (next ?? job.dueAt) : job.dueAt;
      const changed = { ...job, zone, dueAt, beforeSetback: undefined };
      saveJob(db, changed);
      moved.push(changed);
    });
  }
  return moved;
}

/** Writes the zone into the config file, and uses it in this process from now on. */
export async function saveTimezone(config: Config, zone: string): Promise<void> {
  const { editConfig } = await import("../../store/config-file.ts");
  editConfig(config.paths, { "agents.defaults.timezone": zone });
  config.agents.defaults.timezone = zone;
  process.env.TZ = zone;
}
