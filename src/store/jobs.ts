import type { Origin } from "../chat/work.ts";
import type { Database } from "./database.ts";

const RUNS_KEPT = 20;

export type Timing =
  | { kind: "at"; at: number }
  | { kind: "every"; seconds: number }
  | { kind: "cron"; expression: string };

/** What a check command printed: a fingerprint of all of it, and as much as the model is shown. */
export interface Sighting {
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
  skill?: string;
  /** `approved` means that the owner lets it run with no sandbox. */
  check?: { command: string; approved: boolean };
  /** The check's output that was last acted on. */
  seen?: Sighting;
  origin: Origin;
  /** Absent while it is paused, and once a one-off job has fired. */
  dueAt?: number;
  /** Why it is paused. Absent while it is enabled. */
  paused?: string;
  /** In a row. */
  failures: number;
  /** The latest run. */
  last?: Run;
}

export interface Run {
  id: number;
  job: string;
  /** `asked` waits for the gateway to start it. `unchanged` ended at the check. */
  status: "asked" | "running" | "done" | "unchanged" | "skipped" | "stopped" | "failed";
  /** Absent when it was run by hand. */
  dueAt?: number;
  startedAt: number;
  late?: boolean;
  /** The further due times that this one run stands for. */
  missed: number;
  /** nanobot stopped during it. */
  interrupted?: boolean;
  seen?: Sighting;
  /** What it sent, or why it did not. */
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
  return jobsWhere(db, "1 ORDER BY due_at NULLS LAST, rowid");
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
  db.run(sql, job.id, job.dueAt, JSON.stringify(job));
}

export function removeJob(db: Database, id: string): void {
  db.run("DELETE FROM jobs WHERE id = ?", id);
}

function runsWhere(db: Database, condition: string, value: string | number): Run[] {
  const rows = db.all<{ id: number; run: string }>(`SELECT id, run FROM job_runs WHERE ${condition}`, value);
  return rows.map(({ id, run }) => ({ ...(JSON.parse(run) as Run), id }));
}

export function findRun(db: Database, id: number): Run | undefined {
  return runsWhere(db, "id = ?", id)[0];
}

/** The latest first. */
export function runsOf(db: Database, job: string): Run[] {
  return runsWhere(db, "job = ? ORDER BY id DESC", job);
}

export function runsThatAre(db: Database, status: Run["status"]): Run[] {
  return runsWhere(db, "status = ? ORDER BY id", status);
}

export function addRun(db: Database, run: Omit<Run, "id">): Run {
  const { id } = db.run("INSERT INTO job_runs VALUES (NULL, ?, ?, ?)", run.job, run.status, JSON.stringify(run));
  const stale = "SELECT id FROM job_runs WHERE job = ? ORDER BY id DESC LIMIT -1 OFFSET ?";
  db.run(`DELETE FROM job_runs WHERE id IN (${stale})`, run.job, RUNS_KEPT);
  return { ...run, id };
}

export function saveRun(db: Database, run: Run): void {
  db.run("UPDATE job_runs SET status = ?, run = ? WHERE id = ?", run.status, JSON.stringify(run), run.id);
}
