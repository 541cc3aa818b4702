// The Jobs screen.
import * as z from "zod";
import { describeTiming } from "../../../assistant/schedule/describe.ts";
import { parseSpan } from "../../../assistant/schedule/parse-time.ts";
import * as jobs from "../../../manage/jobs.ts";
import { ensureOwnerChat } from "../../../manage/web-chats.ts";
import { createPlans, operation, type Plans } from "./operation.ts";

const id = z.string();
const plans = (): Plans<() => jobs.ScheduledJob> => createPlans();

export const JOBS = {
  "jobs/list": operation({}, (_, { assistant: { db } }) =>
    jobs.listJobs(db).map((job) => ({
      id: job.id,
      name: job.name,
      when: describeTiming(job.timing),
      isPaused: job.paused !== undefined,
      nextRunAt: jobs.nextRunOf(job),
      lastStatus: job.last?.status,
    })),
  ),

  "jobs/show": operation({ id }, (input, { assistant: { config, db } }) => {
    const shown = jobs.showJob(config, db, input.id);
    return { ...shown, when: describeTiming(shown.job.timing) };
  }),

  /** For a new job, or with `id` for a change. A time or a name that is left out stays as it is. */
  "jobs/plan": operation(
    {
      id: id.optional(),
      name: z.string().optional(),
      kind: z.enum(["task", "reminder"]),
      message: z.string(),
      at: z.string().optional(),
      every: z.string().optional(),
      cron: z.string().optional(),
      zone: z.string(),
      skill: z.string(),
      check: z.string(),
    },
    async ({ id: existing, every, ...fields }, { assistant: { config, db }, call }) => {
      const input = { ...fields, everySeconds: every ? parseSpan(every) / 1000 : undefined };
      if (existing !== undefined) {
        const change = await jobs.planJobChange(config, db, existing, input);
        const plan = call.serverState(plans).hold(() => jobs.changeJob(config, db, change));
        return { plan, needsApproval: change.needsApproval, ...timesOf(change.update) };
      }
      const planned = await jobs.planNewJob(config, db, input);
      const plan = call.serverState(plans).hold(() => {
        ensureOwnerChat(db);
        return jobs.addJob(config, db, planned);
      });
      return { plan, needsApproval: planned.needsApproval, ...timesOf(planned.job) };
    },
  ),

  "jobs/save": operation({ plan: z.string() }, ({ plan }, { call }) => ({
    id: call.serverState(plans).take(plan)().job.id,
  })),

  "jobs/pause": operation({ id }, (input, { assistant: { db } }) => jobs.pauseJob(db, input.id)),

  "jobs/resume": operation({ id }, (input, { assistant: { config, db } }) => jobs.resumeJob(config, db, input.id)),

  "jobs/remove": operation({ id }, (input, { assistant: { db } }) => jobs.deleteJob(db, input.id)),

  /** It only starts the run, which may take longer than a request can. The job's runs show how it goes. */
  "jobs/run": operation({ id }, (input, { assistant, runJob, call }) => {
    const job = jobs.getJob(assistant.db, input.id);
    call.inBackground(() => runJob(job.id));
  }),
};

function timesOf({ dueAt, laterRuns = [], runsADay }: jobs.JobUpdate): { nextRuns: number[]; runsADay?: number } {
  return { nextRuns: dueAt === undefined ? [] : [dueAt, ...laterRuns], runsADay };
}
