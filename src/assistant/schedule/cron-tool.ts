// The `cron` tool, with which the model adds, changes, runs and removes jobs, and changes the user's time zone.
import * as z from "zod";
import { isBackground, type Origin } from "../../domain/work.ts";
import { parseZone } from "../../lib/text/zone-name.ts";
import { listJobs, removeJob, type Job } from "../../store/jobs.ts";
import { defineTool, type ToolContext, type ToolDefinition } from "../../tools/define.ts";
import type { Assistant } from "../assistant.ts";
import { runFromChat } from "./by-hand.ts";
import { checkNeedsApproval } from "./check.ts";
import { describeEnding, describeScheduledJob, describeJob, describeJobInFull, describeMove } from "./describe.ts";
import {
  mayChange,
  moveJobs,
  pauseByHand,
  pickJob,
  planJob,
  planUpdate,
  resumeByHand,
  saveTimezone,
  skillForJob,
  storeJob,
  storeUpdate,
  withDestination,
  type JobChanges,
} from "./jobs.ts";

const optionalText = z.string().trim().optional();
const parameters = {
  action: z.enum(["add", "list", "update", "pause", "resume", "run", "remove", "timezone"]),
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
type Action = (input: CronInput, context: ToolContext, signal: AbortSignal) => string | Promise<string>;

const CONFIRM = "Tell the user the next run, its zone, and anything in its way.";

/** Takes a job's skill or check away. An empty text cannot mean that, because some models send one for every argument. */
const NONE = "none";

/** `saveZone` saves the user's new time zone. A skill test passes one that leaves the real config alone. */
export function cronTool(
  { config, db, manage }: Pick<Assistant, "config" | "db" | "manage">,
  saveZone: typeof saveTimezone = saveTimezone,
): ToolDefinition {
  const jobsOf = ({ work }: ToolContext): Job[] =>
    listJobs(db).filter(({ origin }) => origin.audience === work.origin.audience);

  /** The job that a call names, if the caller may do that with it. */
  function jobToChange({ action, job_id: id, name }: CronInput, context: ToolContext): Job {
    const { work } = context;
    const wanted = id || name;
    if (!wanted) throw new Error(`Give the job_id of the job to ${action}.`);
    const job = pickJob(jobsOf(context), wanted);
    if (!mayChange(work.origin, job)) throw new Error(`Only the owner can ${action} a job that someone else made.`);
    if (!isBackground(work)) return job;
    if (action !== "remove" && action !== "pause") throw new Error(`Background work cannot ${action} jobs.`);
    if (work.kind === "job" && work.job === job.id) return job;
    throw new Error(`Background work can ${action} no job but its own.`);
  }

  /** Asks the owner, if the check would run with no sandbox. `undone` says what has not happened if they refuse. */
  async function approvedCheck(
    command: string,
    origin: Origin,
    { approve, signal, undone }: Pick<ToolContext, "approve"> & { signal: AbortSignal; undone: string },
  ): Promise<Job["check"]> {
    if (!(await checkNeedsApproval(config, db, origin))) return { command, approved: false };
    const question = `# At every run of a scheduled job:\n${command}`;
    if (await approve(question, signal, { outlivesConversation: true })) return { command, approved: true };
    throw new Error(`${undone}: the check has no sandbox, and the owner did not approve it.`);
  }

  async function add(input: CronInput, context: ToolContext, signal: AbortSignal): Promise<string> {
    const { origin } = context.work;
    if (isBackground(context.work)) throw new Error("Background work cannot add jobs. Do the task now.");
    const { message = "", skill, check, ...rest } = changesIn(input, context);
    const request = { ...rest, origin, message, skill: skill ?? undefined, check: check ?? undefined };
    const job = await planJob(config, request, Date.now());
    if (check) job.check = await approvedCheck(check.command, origin, { ...context, signal, undone: "Not added" });
    storeJob(db, job);
    return `Added ${describeScheduledJob(withDestination(config, db, job))}\n${CONFIRM}`;
  }

  async function update(input: CronInput, context: ToolContext, signal: AbortSignal): Promise<string> {
    const job = jobToChange(input, context);
    // With no id, the name says which job is meant.
    const changes = changesIn(input.job_id ? input : { ...input, name: undefined }, context);
    if (Object.values(changes).every((value) => value === undefined)) {
      throw new Error("Give what is to change, such as message, cron_expr or check.");
    }
    const planned = await planUpdate(config, job, changes, Date.now());
    const { check, skill } = planned;
    // A check gets the secrets of the job's skill, so an approval holds only for that command with that skill.
    const isNewCheck = check && (check.command !== job.check?.command || skill !== job.skill);
    if (isNewCheck) {
      planned.check = await approvedCheck(check.command, job.origin, { ...context, signal, undone: "Not changed" });
    } else if (check) planned.check = job.check;
    return `Updated ${describeScheduledJob(withDestination(config, db, storeUpdate(db, job.id, planned)))}\n${CONFIRM}`;
  }

  async function runNow(input: CronInput, context: ToolContext, signal: AbortSignal): Promise<string> {
    const job = jobToChange(input, context);
    const { ended, isDeliveredHere } = await runFromChat({ config, db, manage }, job, context.work.origin, signal);
    const advice = isDeliveredHere ? "The user has been sent this result, so do not repeat it:\n" : "";
    return ended?.status === "done" && ended.result ? advice + ended.result : describeEnding(ended);
  }

  function remove(input: CronInput, context: ToolContext): string {
    const job = jobToChange(input, context);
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

  const actions: Record<CronInput["action"], Action> = {
    add,
    list: (_input, context) => jobsOf(context).map(describeJobInFull).join("\n") || "There are no jobs.",
    update,
    pause: (input, context) =>
      `Paused ${describeJob(db.transaction(() => pauseByHand(db, jobToChange(input, context))))}`,
    resume: async (input, context) =>
      `Resumed ${describeScheduledJob(await resumeByHand(config, db, jobToChange(input, context)))}`,
    run: runNow,
    remove,
    timezone: changeZone,
  };
  return defineTool({
    name: "cron",
    description:
      'Reminders and tasks for this chat. add: message and one of at, every_seconds, cron_expr. update: job_id and what changes ("none" clears). timezone: tz, when the user moves.',
    parameters,
    run: (input, context, signal) => actions[input.action](input, context, signal),
  });
}

/** What a call gives for a job. An empty argument counts as left out. */
function changesIn(input: CronInput, { skills }: ToolContext): JobChanges {
  const optional = <T>(text: string | undefined, read: (text: string) => T): T | null | undefined =>
    !text ? undefined : text.toLowerCase() === NONE ? null : read(text);
  return {
    kind: input.kind,
    name: input.name || undefined,
    message: input.message || undefined,
    at: input.at || undefined,
    everySeconds: input.every_seconds || undefined,
    cron: input.cron_expr || undefined,
    zone: input.tz || undefined,
    skill: optional(input.skill, (name) => skillForJob(skills, name)),
    check: optional(input.check, (command) => ({ command, approved: false })),
  };
}
