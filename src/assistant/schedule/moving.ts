// What happens to existing jobs when the user's time zone changes.
import type { Database } from "../../store/database.ts";
import { findJob, listJobs, saveJob, type Job } from "../../store/jobs.ts";
import { calendarOf } from "./calendar.ts";
import { quoted } from "./notices.ts";
import { timeIn } from "./zone.ts";

const MAX_NAMED = 10;

/**
 * Moves the jobs that follow the user into a zone, and returns them. "Every day at 8" stays at 8 on the user's clock.
 * A one-off job or an interval keeps its instants, which may be appointments, and is only shown in the new zone.
 */
export async function moveJobs(db: Database, zone: string, now: number): Promise<Job[]> {
  const moved: Job[] = [];
  for (const { id, timing } of listJobs(db).filter((job) => job.followsUser && job.zone !== zone)) {
    const next = timing.kind === "cron" ? (await calendarOf({ timing, zone })).next(now) : undefined;
    db.transaction(() => {
      const job = findJob(db, id);
      if (!job || job.zone === zone) return;
      // A run that is overdue is still owed.
      const dueAt = job.dueAt !== undefined && job.dueAt > now ? (next ?? job.dueAt) : job.dueAt;
      const changed = { ...job, zone, dueAt, beforeSetback: undefined };
      saveJob(db, changed);
      moved.push(changed);
    });
  }
  return moved;
}

/** For the owner: the new zone, and when each of their jobs now runs by it. */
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
    `Your time zone is now ${zone}, where it is ${timeIn(zone, now - (now % 60_000)).slice(0, 20)}.`,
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
