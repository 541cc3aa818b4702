// What an owner does with scheduled jobs: list, add, pause, resume and remove them. The rules for jobs are in
// assistant/schedule/jobs.ts, which the model's `cron` tool uses too.
import { pickJob } from "../assistant/schedule/jobs.ts";
import type { Database } from "../store/database.ts";
import { listJobs, type Job } from "../store/jobs.ts";

/** The job with this id or name. */
export function getJob(db: Database, idOrName: string): Job {
  return pickJob(listJobs(db), idOrName);
}
