// What an owner does with scheduled jobs: list, add, change, pause, resume and remove them. The rules for jobs are in
// assistant/schedule/jobs.ts, which the model's `cron` tool uses too.
import { terminalOrigin } from "../assistant/access/terminal.ts";
import { checkNeedsApproval } from "../assistant/schedule/check.ts";
import { namedChat } from "../assistant/schedule/destination.ts";
import {
  pauseByHand,
  pickJob,
  planJob,
  planUpdate,
  resumeByHand,
  skillForJob,
  storeJob,
  storeUpdate,
  withDestination,
  type JobRequest,
  type JobUpdate,
  type NewJob,
  type ScheduledJob,
} from "../assistant/schedule/jobs.ts";
import { withoutProject, type Config } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { DEFAULT_SESSION, type Origin } from "../domain/work.ts";
import { openSkillLibrary } from "../skills/library.ts";
import type { Database } from "../store/database.ts";
import { listJobs, nextStart, removeJob, runsOf, type Job, type JobRun } from "../store/jobs.ts";

export type { JobUpdate, ScheduledJob };

export interface JobWithRuns {
  job: Job;
  /** Absent while the job is paused. */
  nextRunAt?: number;
  /** The latest first. */
  runs: JobRun[];
}

/** Every job with only its latest run, the next one due first. */
export { listJobs };

/** Absent while the job is paused. */
export function nextRunOf(job: Job): number | undefined {
  return job.paused ? undefined : nextStart(job);
}

/** Every job with all its kept runs, the next one due first. */
export function listJobsWithRuns(db: Database): JobWithRuns[] {
  return listJobs(db).map((job) => withRuns(db, job));
}

function withRuns(db: Database, job: Job): JobWithRuns {
  return { job, nextRunAt: nextRunOf(job), runs: runsOf(db, job.id) };
}

export function showJob(config: Config, db: Database, idOrName: string): JobWithRuns & ScheduledJob {
  const job = getJob(db, idOrName);
  return { ...withRuns(db, job), ...withDestination(config, db, job) };
}

/** The job with this id or name. */
export function getJob(db: Database, idOrName: string): Job {
  return pickJob(listJobs(db), idOrName);
}

export interface JobInput extends Omit<
  JobRequest,
  "origin" | "check" | "paused" | "imported" | "timing" | "usualZone"
> {
  /** A shell command. The job acts only when its output changes. */
  check?: string;
  /** The person or group that gets the results. By default, the owner's direct chat. */
  to?: { channel: string; id: string };
}

export interface NewJobPlan {
  job: NewJob;
  /** The job's check would run with no sandbox. Ask the owner before calling `addJob`. */
  needsApproval: boolean;
}

/** Checks a new job and works out its times. Nothing is stored. */
export async function planNewJob(config: Config, db: Database, { to, ...input }: JobInput): Promise<NewJobPlan> {
  const terminal = terminalOrigin(db, DEFAULT_SESSION);
  const origin = to ? namedChat(config, db, to.channel, to.id, terminal.sender) : terminal;
  const skill = input.skill ? await usableSkill(config, db, origin, input.skill) : undefined;
  const needsApproval = Boolean(input.check) && (await checkNeedsApproval(config, db, origin));
  const check = input.check ? { command: input.check, approved: needsApproval } : undefined;
  return { job: await planJob(config, { ...input, origin, skill, check }, Date.now()), needsApproval };
}

export async function usableSkill(config: Config, db: Database, { audience }: Origin, typed: string): Promise<string> {
  return skillForJob(await openSkillLibrary(withoutProject(config), findSecrets(config), db)(audience), typed);
}

/** Stores a planned job. This counts as the owner's approval, if the plan needs one. */
export function addJob(config: Config, db: Database, { job }: NewJobPlan): ScheduledJob {
  storeJob(db, job);
  return withDestination(config, db, job);
}

export interface JobChangePlan extends Pick<NewJobPlan, "needsApproval"> {
  id: string;
  update: JobUpdate;
}

/** Checks a change. Without a time, the job keeps its own. A skill or a check that is left out is taken away. */
export async function planJobChange(
  config: Config,
  db: Database,
  idOrName: string,
  input: Omit<JobInput, "to">,
): Promise<JobChangePlan> {
  const job = getJob(db, idOrName);
  const typedSkill = input.skill || null;
  const skill =
    typedSkill && typedSkill !== job.skill ? await usableSkill(config, db, job.origin, typedSkill) : typedSkill;
  const command = input.check || undefined;
  const isNewCheck = command !== undefined && command !== job.check?.command;
  const needsApproval = isNewCheck && (await checkNeedsApproval(config, db, job.origin));
  const check = isNewCheck ? { command, approved: needsApproval } : command ? job.check : null;
  return { id: job.id, needsApproval, update: await planUpdate(config, job, { ...input, skill, check }, Date.now()) };
}

/** As with `addJob`, this counts as the owner's approval. */
export function changeJob(config: Config, db: Database, { id, update }: JobChangePlan): ScheduledJob {
  return withDestination(config, db, storeUpdate(db, id, update));
}

/** Returns the job that was removed, with no run to come. */
export function deleteJob(db: Database, idOrName: string): Job {
  const job = getJob(db, idOrName);
  removeJob(db, job.id);
  return { ...job, dueAt: undefined, retry: undefined };
}

export function pauseJob(db: Database, idOrName: string): Job {
  return db.transaction(() => pauseByHand(db, getJob(db, idOrName)));
}

/** A job that is not paused stays as it is. */
export async function resumeJob(config: Config, db: Database, idOrName: string): Promise<ScheduledJob> {
  return resumeByHand(config, db, getJob(db, idOrName));
}
