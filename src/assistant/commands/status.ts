// /status: the model and the context of this conversation, and what is running at this moment.
import { previewPrompt } from "../../context/preview.ts";
import { isTerminal } from "../../domain/channel.ts";
import { unansweredCalls } from "../../domain/messages.ts";
import { tokensIn } from "../../domain/tokens.ts";
import { laneOf, type Origin, type Work } from "../../domain/work.ts";
import { codeSpan } from "../../lib/text/backticks.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { counted } from "../../lib/text/format.ts";
import { isRecord } from "../../lib/text/keys.ts";
import { knownModel } from "../../models/limits.ts";
import { describeConfinement } from "../../sandbox/shell.ts";
import { findConversation } from "../../store/conversations.ts";
import { entriesOf, GATEWAY, NOBODY, startedEntries, type InboxEntry } from "../../store/inbox.ts";
import { findJob, listJobs, nextStart, runsThatAre } from "../../store/jobs.ts";
import { isGatewayRunning } from "../../store/lock.ts";
import { lastMessage, messagesFrom } from "../../store/messages.ts";
import { lastModelOf } from "../../store/requests.ts";
import type { Assistant } from "../assistant.ts";
import { timeIn } from "../schedule/zone.ts";
import { presetOf } from "../turn/context.ts";
import type { CommandCall } from "./call.ts";
import { describeSpend } from "./reports.ts";

const MAX_LISTED = 8;

export async function run(call: CommandCall): Promise<string> {
  const { assistant, origin } = call;
  const { config, db, shell } = assistant;
  const model = knownModel(config, db, presetOf(config, db, origin.conversation));
  const answeredBy = lastModelOf(db, lastMessage(db, origin.conversation)?.turn ?? 0) ?? model.id;
  const skills = await assistant.skills(origin.audience);
  const lines = [
    `Model: ${model.id}${answeredBy === model.id ? "" : ` (the last request went to ${answeredBy})`}`,
    `Context: ${contextTokens(assistant, origin)} of ${model.contextWindow} tokens`,
    `Skills: ${skills.all.filter(({ status }) => status === "ready").length} ready`,
    ...describeActivity(call),
  ];
  if (origin.audience === "private") {
    lines.push(
      ...describeSchedule(assistant, origin),
      `Sandbox: ${describeConfinement(await shell.confinement())}`,
      `Spent today: ${describeSpend(config, db)}`,
      previewPrompt(assistant, skills, model).summary.shortfall ?? "",
    );
  }
  return lines.flatMap((line) => (line ? `- ${line}` : [])).join("\n");
}

/** The provider's last count. After a compaction there is none, and the messages are estimated. */
function contextTokens({ db }: Assistant, { conversation, audience }: Origin): string {
  const stored = findConversation(db, conversation);
  if (stored?.audience !== audience) return "0";
  const { measured, start, recap } = stored.state;
  if (measured) return String(measured.tokens);
  const messages = messagesFrom(db, conversation, start).map(({ message }) => message);
  const tokens = tokensIn([...messages, ...(recap ? [{ content: [{ type: "text", text: recap.text }] }] : [])]);
  return tokens > 0 ? `about ${tokens}` : "0";
}

/** Everybody sees the work of their own conversation. In a direct chat the owner also sees what runs elsewhere. */
function describeActivity({ assistant, origin, entry: own }: CommandCall): string[] {
  const { config, db } = assistant;
  const isPrivate = origin.audience === "private";
  const entries = entriesOf(db, origin.conversation);
  // What a stopped gateway has left in the inbox is not running. The work of ended terminals has been cleared away.
  const gatewayRuns = entries.find(({ id }) => id === own)?.owner === GATEWAY || isGatewayRunning(config.paths.state);
  const isRunning = ({ attempts, owner }: InboxEntry): boolean => attempts > 0 && (owner !== GATEWAY || gatewayRuns);
  const isShown = ({ id, owner, work }: InboxEntry): boolean => id !== own && owner !== NOBODY && work.kind !== "note";

  const here = entries.filter((entry) => isShown(entry) && entry.work.origin.audience === origin.audience);
  const running = here.filter(isRunning);
  const elsewhere = (isPrivate ? startedEntries(db) : []).filter(
    (entry) => isShown(entry) && isRunning(entry) && entry.work.origin.conversation !== origin.conversation,
  );
  const working = [
    ...running.map((entry) => describeEntry(assistant, entry)),
    ...(gatewayRuns ? runningChecks(assistant, origin) : []),
  ];
  const others = elsewhere.map((entry) => {
    const { audience, conversation } = entry.work.origin;
    const what = audience === "private" ? describeEntry(assistant, entry) : `for ${describeAge(entry.at)}`;
    return `in ${codeSpan(conversation)}, ${what}`;
  });
  const waiting = here.length - running.length;
  return [
    ...(working.length > 0 ? listed("Working on", working) : ["Working on: nothing"]),
    waiting > 0 ? `Waiting: ${waiting} more` : "",
    ...listed("In the sandbox", lastingCommands(assistant, origin)),
    ...listed("Also working", others),
  ];
}

/** The commands that have gone on after their tool call. */
function lastingCommands(assistant: Assistant, { conversation, audience }: Origin): string[] {
  const sandbox = assistant.shell.sandboxes.find(conversation);
  const running = sandbox?.origin.audience === audience ? sandbox.running : [];
  return running
    .filter(({ takesInput, end }) => takesInput || end)
    .map(({ text, startedAt }) => `${excerpt(assistant, text)}, for ${describeAge(startedAt)}`);
}

function listed(label: string, items: string[]): string[] {
  const more = items.length - MAX_LISTED;
  return [...items.slice(0, MAX_LISTED), ...(more > 0 ? [`${more} more`] : [])].map((item) => `${label}: ${item}`);
}

/** A job's check runs before its task is in the inbox. */
function runningChecks(assistant: Assistant, { audience }: Origin): string[] {
  const { db } = assistant;
  return runsThatAre(db, "running").flatMap(({ job: id, seen, startedAt }) => {
    const job = findJob(db, id);
    if (!job?.check || seen || job.origin.audience !== audience) return [];
    return `the check of the job ${excerpt(assistant, job.name)}, for ${describeAge(startedAt)}`;
  });
}

function describeEntry(assistant: Assistant, { work, turn, at }: InboxEntry): string {
  const steps = turn === undefined ? [] : messagesFrom(assistant.db, laneOf(work), turn);
  const [call] = unansweredCalls(steps.map(({ message }) => message));
  const input = isRecord(call?.input) ? call.input : {};
  const subject = [input.command, input.path, input.url, input.query, input.action].find(
    (value) => typeof value === "string",
  );
  const step = call ? `, now at ${excerpt(assistant, `${call.name} ${subject ?? ""}`)}` : "";
  return `${describeWork(assistant, work)}, for ${describeAge(steps[0]?.at ?? at)}${step}`;
}

function describeWork(assistant: Assistant, work: Work): string {
  switch (work.kind) {
    case "message":
      return work.input.text.trim() ? `the message ${excerpt(assistant, work.input.text)}` : "a message";
    case "command":
      // Its arguments may hold a secret.
      return `/${work.name}`;
    case "hook":
      return `the hook ${codeSpan(work.label)}`;
    case "job":
      return `the job ${excerpt(assistant, work.label)}`;
    case "task":
      return `the subagent's task ${excerpt(assistant, work.label)}`;
    case "memory":
      return work.tidies ? "tidying memory" : "saving memory";
    default:
      return `the ${work.kind}`;
  }
}

function excerpt({ secrets }: Assistant, text: string): string {
  return codeSpan(clip(oneLine(secrets.mask(text)), 60));
}

function describeAge(since: number): string {
  const seconds = Math.max(0, Math.round((Date.now() - since) / 1000));
  return seconds < 120
    ? `${seconds} s`
    : seconds < 7200
      ? `${Math.round(seconds / 60)} min`
      : `${Math.round(seconds / 3600)} h`;
}

function describeSchedule(assistant: Assistant, { address }: Origin): string[] {
  const { config, db } = assistant;
  const jobs = listJobs(db);
  const paused = jobs.filter((job) => job.paused).length;
  const next = jobs.find((job) => !job.paused);
  const at = next && nextStart(next);
  const facts = [
    counted(jobs.length, "job"),
    paused > 0 && `${paused} paused`,
    next && at && `next ${excerpt(assistant, next.name)} on ${timeIn(next.zone, at)}`,
  ];
  const isStopped = isTerminal(address) && !isGatewayRunning(config.paths.state);
  return [
    jobs.length > 0 ? `Scheduled: ${facts.filter(Boolean).join(", ")}` : "",
    isStopped ? "Gateway: not running, so chats and jobs wait" : "",
  ];
}
