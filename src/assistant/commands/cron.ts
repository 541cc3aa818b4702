// /cron: lists everybody's jobs for the owner, and pauses, resumes, runs or removes one.
import { codeBlock } from "../../lib/text/backticks.ts";
import { listJobs, nextStart, type Job } from "../../store/jobs.ts";
import { runFromChat } from "../schedule/by-hand.ts";
import { describeEnding, describeJobInFull, describeTiming } from "../schedule/describe.ts";
import { quoted } from "../schedule/notices.ts";
import { timeIn } from "../schedule/zone.ts";
import { splitWord, unquoted, type CommandCall } from "./call.ts";

const MAX_LISTED = 40;
const IN_WORDS = "To add or change a job, tell me in your own words.";
const USAGE = `\`/cron ID\` shows a job. \`/cron pause ID\`, \`resume\`, \`run\` and \`remove\` act on it. ${IN_WORDS}`;

/** Each word that is understood, with its action. The command line says enable and disable. */
const ACTIONS = new Map([
  ...["list", "show", "pause", "resume", "run", "remove"].map((action): [string, string] => [action, action]),
  ...Object.entries({ "": "list", disable: "pause", enable: "resume", delete: "remove" }),
]);

export async function run(call: CommandCall): Promise<string> {
  const { config, db, manage } = call.assistant;
  const { getJob, pauseJob, resumeJob, deleteJob } = await manage("jobs");
  const [word, rest] = splitWord(call.args);
  if (/^(add|update|edit|help)$/i.test(word)) throw new Error(USAGE);
  const action = ACTIONS.get(word.toLowerCase());
  const wanted = unquoted(action ? rest : call.args);
  if (action === "list") return list(listJobs(db), wanted);
  if (!wanted) throw new Error(`Name the job, as in \`/cron ${action} ID\`. /cron lists the ids.`);

  switch (action) {
    case "pause": {
      const job = pauseJob(db, wanted);
      return `Paused ${quoted(job.name)}. To resume it: \`/cron resume ${job.id}\``;
    }
    case "resume": {
      const { job, destination } = await resumeJob(config, db, wanted);
      const obstacle = "refusal" in destination ? ` But it cannot run. ${destination.refusal}` : "";
      return `Resumed ${quoted(job.name)}, ${outlook(job)}.${obstacle}`;
    }
    case "remove":
      return `Removed this job:\n${codeBlock(describeJobInFull(deleteJob(db, wanted)))}`;
    case "run":
      return runNow(call, getJob(db, wanted));
    default: {
      const job = getJob(db, wanted);
      return codeBlock(`${describeJobInFull(job)}\n  Belongs to: ${job.origin.conversation}`);
    }
  }
}

function list(all: Job[], filter: string): string {
  if (all.length === 0) return `There are no jobs. ${IN_WORDS}`;
  const jobs = all.filter(({ name, message }) => `${name} ${message}`.toLowerCase().includes(filter.toLowerCase()));
  const lines = jobs.slice(0, MAX_LISTED).map((job) => {
    const { id, name, timing, origin, last } = job;
    const facts = [
      timing.kind === "cron" ? `cron ${quoted(timing.expression)}` : describeTiming(timing),
      outlook(job),
      last?.status === "failed" && "last run failed",
      origin.audience !== "private" && `in ${quoted(origin.conversation)}`,
    ];
    return `- \`${id}\` ${quoted(name)}: ${facts.filter(Boolean).join(", ")}`;
  });
  const more = jobs.length - MAX_LISTED;
  if (more > 0) lines.push(`…and ${more} more. Narrow the list with \`/cron list WORD\`.`);
  return `${lines.join("\n") || "No job matches."}\n\n${USAGE}`;
}

function outlook({ paused, retry, dueAt, zone }: Job): string {
  const next = nextStart({ retry, dueAt });
  return paused ? "paused" : next === undefined ? "running" : `next ${timeIn(zone, next)}`;
}

async function runNow({ assistant, origin, signal, isRepeat }: CommandCall, job: Job): Promise<string> {
  if (isRepeat) {
    return `nanobot stopped during this run, so I did not start another. \`/cron ${job.id}\` shows how it went.`;
  }
  const { ended, isDeliveredHere } = await runFromChat(assistant, job, origin, signal);
  const result = ended?.status === "done" ? ended.result : undefined;
  if (result) return isDeliveredHere ? describeEnding(ended) : `The job ran, with this result:\n${codeBlock(result)}`;
  // The reason for a failure of a guest's job may hold the guest's words.
  return job.origin.byOwner || !ended?.result ? describeEnding(ended) : quoted(describeEnding(ended));
}
