// Scheduled jobs, and the record of their latest runs.
import type { Origin } from "../domain/work.ts";
import type { Database } from "./database.ts";

const RUNS_KEPT = 20;

export type Timing =
  /** `delay` is set when it was asked for as "in so many milliseconds". */
  | { kind: "at"; at: number; delay?: number }
  | { kind: "every"; seconds: number }
  | { kind: "cron"; expression: string };

/** What a job's check printed: a fingerprint of all of it, and its start and end. `findOutput` has the whole text. */
export interface CheckOutput {
  fingerprint: string;
  text: string;
}

export interface Job {
  id: string;
  name: string;
  /** A task goes to the model. A reminder is sent as it is. */
  kind: "task" | "reminder";
  message: string;
  timing: Timing;
  zone: string;
  /** The owner made it for themselves and named no zone, so its zone changes with theirs. */
  followsUser?: boolean;
  skill?: string;
  /** `approved` means that the owner lets it run with no sandbox. */
  check?: { command: string; approved: boolean };
  /** The check's output that was last acted on. */
  seen?: CheckOutput;
  origin: Origin;
  /**
   * The next due time. Absent after a one-off job has fired, and while the job is paused by hand. A job that was paused
   * for failing keeps one, since it is still tried now and then.
   */
  dueAt?: number;
  /** What the clock showed when `dueAt` was worked out. */
  plannedAt?: number;
  /** The due time that the job had before the system clock was set back. */
  beforeSetback?: { dueAt?: number; plannedAt: number; done?: boolean };
  /** A failed run is to be tried again at the time `at`. `dueAt` is when that run was first due. */
  retry?: Pick<JobRun, "resumes"> & { at: number; dueAt: number };
  /** A one-off job that ran late. It is in no list, and is kept for a while in case the clock was wrong. */
  done?: boolean;
  /** Why it is paused. Absent while it is enabled. */
  paused?: string;
  /** Failed runs in a row. Failures caused by an outage are counted in `outages` instead, and never pause the job. */
  failures: number;
  outages?: number;
  /** The latest run. */
  last?: JobRun;
}

export interface JobRun {
  id: number;
  job: string;
  /** `asked` waits for the gateway to start it. `unchanged` ended at the check. */
  status: "running" | "done" | "unchanged" | "skipped" | "stopped" | "failed";
  /** Absent when it was run by hand. */
  dueAt?: number;
  startedAt: number;
  late?: boolean;
  /** How many other due times were missed, and are covered by this one run. */
  missed: number;
  /** It goes on from the steps that a failed attempt had already taken. */
  resumes?: boolean;
  /** nanobot stopped during it. */
  interrupted?: boolean;
  seen?: CheckOutput;
  /** What it sent, or why it failed. Absent when it had nothing to say. */
  result?: string;
}

function jobsWhere(db: Database, condition: string, ...values: (string | number)[]): Job[] {
  return db.all<{ job: string }>(`SELECT job FROM jobs WHERE ${condition}`, ...values).map((row) => {
    const job = JSON.parse(row.job) as Job;
    return { ...job, last: runsWhere(db, "job = ? ORDER BY id DESC LIMIT 1", job.id)[0] };
  });
}

/** The next one due comes first, and paused ones last. */
export function listJobs(db: Database): Job[] {
  return jobsWhere(db, "job ->> 'done' IS NULL ORDER BY due_at NULLS LAST, rowid");
}

export function finishedJobs(db: Database): Job[] {
  return jobsWhere(db, "due_at IS NULL AND job ->> 'done'");
}

/** When the job next starts: at its due time, or earlier for a further attempt. */
export function nextStart({ dueAt, retry }: Pick<Job, "dueAt" | "retry">): number | undefined {
  return retry ? Math.min(retry.at, dueAt ?? Infinity) : dueAt;
}

export function findJob(db: Database, id: string): Job | undefined {
  return jobsWhere(db, "id = ?", id)[0];
}

export function dueJobs(db: Database, now: number): Job[] {
  return jobsWhere(db, "due_at <= ? ORDER BY due_at, rowid", now);
}

export function nextDueTime(db: Database, now: number): number {
  return db.get<{ at: number | null }>("SELECT min(due_at) AS at FROM jobs WHERE due_at > ?", now)?.at ?? Infinity;
}

export function saveJob(db: Database, { last: _last, ...job }: Job): void {
  const sql = "INSERT INTO jobs VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET due_at = ?2, job = ?3";
  db.run(sql, job.id, nextStart(job), JSON.stringify(job));
}

export function removeJob(db: Database, id: string): void {
  db.run("DELETE FROM jobs WHERE id = ?", id);
}

/** Keeps the whole of what a job's check printed, for the next comparison. */
export function saveOutput(db: Database, job: string, fingerprint: string, text: string): void {
  db.run("INSERT OR IGNORE INTO check_outputs VALUES (?, ?, ?)", job, fingerprint, text);
}

export function findOutput(db: Database, job: string, fingerprint: string): string | undefined {
  const sql = "SELECT text FROM check_outputs WHERE job = ? AND fingerprint = ?";
  return db.get<{ text: string }>(sql, job, fingerprint)?.text;
}

export function dropOtherOutputs(db: Database, job: string, fingerprint: string): void {
  db.run("DELETE FROM check_outputs WHERE job = ? AND fingerprint != ?", job, fingerprint);
}

function runsWhere(db: Database, condition: string, value: string | number): JobRun[] {
  const rows = db.all<{ id: number; run: string }>(`SELECT id, run FROM job_runs WHERE ${condition}`, value);
  return rows.map(({ id, run }) => ({ ...(JSON.parse(run) as JobRun), id }));
}

export function findRun(db: Database, id: number): JobRun | undefined {
  return runsWhere(db, "id = ?", id)[0];
}

/** The latest first. */
export function runsOf(db: Database, job: string): JobRun[] {
  return runsWhere(db, `job = ? ORDER BY id DESC LIMIT ${RUNS_KEPT}`, job);
}

const HAS_RESULT = "status = 'done' AND run ->> 'result' IS NOT NULL";

/** The latest run that had something to say. It is kept however many runs have followed it. */
export function lastRunWithResult(db: Database, job: string): JobRun | undefined {
  return runsWhere(db, `job = ? AND ${HAS_RESULT} ORDER BY id DESC LIMIT 1`, job)[0];
}

export function runsThatAre(db: Database, status: JobRun["status"]): JobRun[] {
  return runsWhere(db, "status = ? ORDER BY id", status);
}

export function addRun(db: Database, run: Omit<JobRun, "id">): JobRun {
  const { id } = db.run("INSERT INTO job_runs VALUES (NULL, ?, ?, ?)", run.job, run.status, JSON.stringify(run));
  const stale = "SELECT id FROM job_runs WHERE job = ? ORDER BY id DESC LIMIT -1 OFFSET ?";
  const spared = lastRunWithResult(db, run.job)?.id ?? 0;
  db.run(`DELETE FROM job_runs WHERE id IN (${stale}) AND id != ?`, run.job, RUNS_KEPT, spared);
  return { ...run, id };
}

export function saveRun(db: Database, run: JobRun): void {
  db.run("UPDATE job_runs SET status = ?, run = ? WHERE id = ?", run.status, JSON.stringify(run), run.id);
}
