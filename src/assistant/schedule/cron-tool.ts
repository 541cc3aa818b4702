// The `cron` tool, with which the model adds, lists and removes jobs, and changes the user's time zone.
import * as z from "zod";
import type { Config } from "../../config/config.ts";
import { isBackground } from "../../domain/work.ts";
import { parseZone } from "../../lib/text/zone-name.ts";
import type { Database } from "../../store/database.ts";
import { listJobs, removeJob, type Job } from "../../store/jobs.ts";
import { defineTool, type ToolContext, type ToolDefinition } from "../../tools/define.ts";
import { checkNeedsApproval } from "./check.ts";
import { describeScheduledJob, describeJob, describeMove } from "./describe.ts";
import { saveTimezone, withDestination, mayRemove, pickJob, planJob, skillForJob, storeJob, moveJobs } from "./jobs.ts";

const optionalText = z.string().trim().optional();
const parameters = {
  action: z.enum(["add", "list", "remove", "timezone"]),
  kind: z
    .enum(["task", "reminder"])
    .optional()
    .describe("reminder sends message as it is; task (default) has you do it"),
  name: optionalText,
  message: optionalText.describe("A task sees nothing of this chat"),
  at: optionalText.describe("YYYY-MM-DDTHH:MM, or from now: +20m"),
  every_seconds: z.number().optional(),
  cron_expr: optionalText,
  tz: optionalText.describe("IANA zone, if not the user's"),
  skill: optionalText,
  check: optionalText.describe("Shell command: act only when its output changes"),
  job_id: optionalText,
};

type CronInput = z.output<z.ZodObject<typeof parameters>>;

/** `saveZone` saves the user's new time zone. A skill test passes one that leaves the real config alone. */
export function cronTool(config: Config, db: Database, saveZone: typeof saveTimezone = saveTimezone): ToolDefinition {
  const jobsOf = ({ work }: ToolContext): Job[] =>
    listJobs(db).filter(({ origin }) => origin.audience === work.origin.audience);

  async function add(input: CronInput, context: ToolContext, signal: AbortSignal): Promise<string> {
    const { origin } = context.work;
    if (isBackground(context.work)) throw new Error("Background work cannot add jobs. Do the task now.");
    const { kind, name, message = "", at, every_seconds: everySeconds, cron_expr: cron, tz: zone } = input;
    const skill = input.skill ? skillForJob(context.skills, input.skill) : undefined;
    const check = input.check ? { command: input.check, approved: false } : undefined;
    const request = { origin, kind, name, message, at, everySeconds, cron, zone, skill, check };
    const job = await planJob(config, request, Date.now());
    if (check && (await checkNeedsApproval(config, db, origin))) {
      const approved = await context.approve(`# At every run of a scheduled job:\n${check.command}`, signal, {
        outlivesConversation: true,
      });
      if (!approved) throw new Error("Not added: the check has no sandbox, and the owner did not approve it.");
      job.check = { ...check, approved };
    }
    storeJob(db, job);
    const added = describeScheduledJob(withDestination(config, db, job));
    return `Added ${added}\nTell the user the next run, its zone, and anything in its way.`;
  }

  function remove({ job_id: id, name }: CronInput, context: ToolContext): string {
    const { work } = context;
    const wanted = id || name;
    if (!wanted) throw new Error("Give the job_id of the job to remove.");
    const job = pickJob(jobsOf(context), wanted);
    if (!mayRemove(work.origin, job)) throw new Error("Only the owner can remove a job that someone else made.");
    if (isBackground(work) && !(work.kind === "job" && work.job === job.id)) {
      throw new Error("Background work can remove no job but its own.");
    }
    removeJob(db, job.id);
    return `Removed ${job.id} ${JSON.stringify(job.name)}.`;
  }

  async function changeZone({ tz }: CronInput, context: ToolContext): Promise<string> {
    const { kind, origin } = context.work;
    if (kind !== "message" || origin.audience !== "private") {
      throw new Error("Only the owner can change the time zone, in their direct chat. Give tz with each job instead.");
    }
    if (!tz) throw new Error("Give tz, the user's new IANA zone.");
    const zone = parseZone(tz);
    const now = Date.now();
    await saveZone(config, zone);
    const news = describeMove(db, zone, await moveJobs(db, zone, now), now);
    context.post({ kind: "notice", text: news });
    return `Saved. The user has been told:\n${news}`;
  }

  return defineTool({
    name: "cron",
    description:
      "Schedule reminders and tasks for this chat. To add, give message and one of at, every_seconds, cron_expr. When the user moves, call timezone with tz.",
    parameters,
    run(input, context, signal) {
      if (input.action === "add") return add(input, context, signal);
      if (input.action === "remove") return remove(input, context);
      if (input.action === "timezone") return changeZone(input, context);
      return jobsOf(context).map(describeJob).join("\n") || "There are no jobs.";
    },
  });
}
