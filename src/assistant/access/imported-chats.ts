// Python nanobot does not always record whose a chat is. Such a chat is closed, and its jobs wait, until that is known.
import type { Origin } from "../../domain/work.ts";
import type { Database } from "../../store/database.ts";
import {
  archiveOf,
  changeAudience,
  findImported,
  forgetImported,
  markImported,
  unclaimed,
} from "../../store/imports.ts";
import { listJobs, saveJob, type Job } from "../../store/jobs.ts";

export function awaitClaim(db: Database, conversation: string): void {
  markImported(db, unclaimed(conversation));
}

/** The job, paused until its chat is claimed. */
export function heldJob(db: Database, job: Job): Job {
  awaitClaim(db, job.origin.conversation);
  if (job.dueAt === undefined) return job;
  markImported(db, `due:${job.id}`, job.dueAt);
  return { ...job, dueAt: undefined, paused: "It starts when its person next writes in its chat." };
}

/** Gives an imported chat to the audience of a message in it. For any other chat it costs one look-up. */
export function claimImported(db: Database, origin: Origin): void {
  const { conversation, audience, address } = origin;
  const closed = unclaimed(conversation);
  if (findImported(db, closed) === undefined) return;
  db.transaction(() => {
    forgetImported(db, closed);
    for (const id of [conversation, archiveOf(conversation)]) changeAudience(db, id, closed, audience);
    for (const job of listJobs(db).filter((each) => each.origin.audience === closed)) {
      const dueAt = findImported(db, `due:${job.id}`);
      // Whoever writes first in a group need not be who made the job.
      if (address.group) saveJob(db, { ...job, paused: "Who made it is unknown. Ask for it again in its chat." });
      else saveJob(db, { ...job, origin, dueAt, paused: dueAt === undefined ? job.paused : undefined });
    }
  });
}
