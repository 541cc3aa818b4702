// Takes out of a restored database the work that was waiting when the backup was made. It has probably been done since,
// so it must not run again.
import { calendarOf } from "../../assistant/schedule/calendar.ts";
import { pausedJob } from "../../assistant/schedule/jobs.ts";
import type { Work } from "../../domain/work.ts";
import type { Database } from "../../store/database.ts";
import { listJobs, runsThatAre, saveJob, saveRun } from "../../store/jobs.ts";

/** The file that lists all set-aside work as JSON, in the folder that keeps what a restore replaced. */
export const SET_ASIDE_FILE = "set-aside.json";

export interface SetAside {
  kind: Work["kind"] | "unsent reply" | "paused job";
  conversation: string;
  text: string;
}

/** Empties the inbox and the outbox, skips the jobs' past due times, and returns what was taken out. */
export async function setAsideWaitingWork(db: Database, now: number): Promise<SetAside[]> {
  const inbox = db.all<{ work: string }>("SELECT work FROM inbox ORDER BY id").map((row): SetAside => {
    const work = JSON.parse(row.work) as Work;
    return { kind: work.kind, conversation: work.origin.conversation, text: textOf(work) };
  });
  const outbox = db.all<SetAside>(
    "SELECT 'unsent reply' AS kind, conversation, letter ->> 'text' AS text FROM outbox ORDER BY id",
  );
  db.exec("DELETE FROM inbox; DELETE FROM outbox; DELETE FROM previews");
  for (const run of runsThatAre(db, "running")) {
    saveRun(db, { ...run, status: "stopped", interrupted: true });
  }
  return [...inbox, ...outbox, ...(await skipPastDueTimes(db, now))];
}

function textOf(work: Work): string {
  if (work.kind === "message") return work.input.text;
  return work.kind === "command" ? `/${work.name} ${work.args}`.trim() : work.text;
}

/** A repeating job goes on at its next time. A one-off job has none, so it is paused for the owner to decide. */
async function skipPastDueTimes(db: Database, now: number): Promise<SetAside[]> {
  const paused: SetAside[] = [];
  for (const { retry, ...job } of listJobs(db)) {
    // Drop a planned retry, which may have happened since the backup.
    if (retry) saveJob(db, job);
    if (job.paused || (job.dueAt ?? 0) > now) continue;
    const dueAt = job.timing.kind === "at" ? undefined : (await calendarOf(job)).next(now);
    if (dueAt !== undefined) saveJob(db, { ...job, dueAt });
    else {
      saveJob(db, pausedJob(job, "It fell due between the backup and the restore, so it may have run already."));
      paused.push({ kind: "paused job", conversation: job.origin.conversation, text: `${job.id} ${job.name}` });
    }
  }
  return paused;
}
