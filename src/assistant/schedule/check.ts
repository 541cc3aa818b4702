// A job's check: a shell command that runs at each due time. The job acts only when the command's output has changed.
import type { Config } from "../../config/config.ts";
import { findSecrets } from "../../config/secrets.ts";
import type { Origin } from "../../domain/work.ts";
import { UsageError } from "../../lib/errors.ts";
import { codeBlock } from "../../lib/text/backticks.ts";
import { clip, clipMiddle } from "../../lib/text/clip.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { policyFor } from "../../sandbox/policy.ts";
import { describeEnd } from "../../sandbox/processes/command.ts";
import { openShell } from "../../sandbox/shell.ts";
import { isUsable } from "../../skills/library.ts";
import type { Database } from "../../store/database.ts";
import { dropOtherOutputs, findOutput, saveOutput, type Job, type CheckOutput } from "../../store/jobs.ts";
import { requestAccess } from "../access/requests.ts";
import type { Assistant, Frontend } from "../assistant.ts";
import { contactRecorder } from "../turn/command-context.ts";

const MAX_OUTPUT = 4000;
/** What a shell exits with when it cannot start the command at all. */
const NOT_RUN = [126, 127];

/**
 * Whether the owner must approve a check, because it would run with no sandbox. This is decided when the job is added,
 * since nobody is there to ask when it runs. Throws if the check could never run.
 */
export async function checkNeedsApproval(
  config: Config,
  db: Database,
  { byOwner, audience }: Origin,
): Promise<boolean> {
  const { enable, guests } = config.tools.exec;
  if (!enable) throw new UsageError("A check is a command, and commands are turned off by tools.exec.enable.");
  if (!byOwner && !guests) throw new UsageError("A check is a command, and guests may not run commands.");
  return audience === "private" && (await openShell(config, findSecrets(config), db).confinement()) === "ask";
}

/** The check needs something that the owner has yet to allow. That is neither a change nor a failure. */
export class CheckRefused extends Error {}

/**
 * Runs a check with the rights of the job's creator, and returns its output. A failing exit code is part of the output
 * and no error, because "the site is down" is a change worth reporting.
 */
export async function runCheck(
  assistant: Assistant,
  frontend: Frontend,
  job: Job & Required<Pick<Job, "check">>,
  origin: Origin,
  signal: AbortSignal,
): Promise<string> {
  const { config, db, secrets, shell, skills } = assistant;
  const { command, approved } = job.check;
  const library = await skills(origin.audience);
  const skill = job.skill ? library.find(job.skill) : undefined;
  const policy = policyFor(config, origin.audience, library.folders);
  const { timeout } = config.tools.exec;
  const lane = `${origin.conversation}#job-${job.id}`;
  const record = { conversation: lane, turn: undefined, message: undefined, command, skill: skill?.name };
  let wasRefused = false;
  const running = shell.run({
    text: command,
    cwd: policy.cwd,
    timeoutMs: timeout * 1000,
    policy,
    origin,
    lane,
    loaded: skill && isUsable(skill) ? [skill] : [],
    async approve() {
      if (approved) return true;
      throw new Error("Its check has no sandbox to run in. Install bubblewrap, or add the job again and approve it.");
    },
    ask(request) {
      wasRefused = origin.audience === "private";
      return requestAccess(request, { assistant, frontend, origin, policy, job: job.name, signal });
    },
    onContact: contactRecorder(db, record),
    signal,
  });
  const { output, end, remarks } = await running.finally(() => shell.sandboxes.end(lane));
  if (wasRefused) throw new CheckRefused(`Its check was refused. ${remarks.join(" ")}`);
  if (!end || end.kind === "stopped") throw new Error(`Its check was cut off. ${end ? describeEnd(end) : ""}`);
  const printed = secrets.mask(output).trim();
  if (end.kind === "timeout") {
    throw new Error(
      `Its check took longer than ${timeout} s. The owner can allow more with \`/config set tools.exec.timeout SECONDS\`.`,
    );
  }
  if (end.kind === "signal") throw new Error(`Its check was killed by ${end.signal}.`);
  if (NOT_RUN.includes(end.code)) throw new Error(`Its check could not run: ${clip(printed, 300)}`);
  return end.code === 0 ? printed : `${printed}\nExit code ${end.code}`.trim();
}

/**
 * Returns the short form of an output that is stored with the job. The whole of a long output goes into a table of its
 * own, so that listing the jobs does not read it.
 */
export function recordCheckOutput(db: Database, job: Job, output: string): CheckOutput {
  const seen = { fingerprint: fingerprint(output), text: clipMiddle(output, MAX_OUTPUT) };
  const isKnown = seen.fingerprint === job.seen?.fingerprint;
  // Delete the outputs that failed runs left. Only the one that the job last acted on is still needed.
  if (!isKnown) dropOtherOutputs(db, job.id, job.seen?.fingerprint ?? "");
  if (seen.text !== output) saveOutput(db, job.id, seen.fingerprint, output);
  return seen;
}

/** Before the first run a check counts as having printed nothing. */
export function hasChanged({ seen }: Job, output: string): boolean {
  return fingerprint(output) !== (seen?.fingerprint ?? fingerprint(""));
}

/**
 * The job's message, followed by what its check printed, or by the difference if the output is too long to show. The
 * output is put in a code block that no backticks in it can close.
 */
export async function withOutput(db: Database, { id, kind, message, seen }: Job, output: string): Promise<string> {
  const block = (text: string): string => codeBlock(clipMiddle(text, MAX_OUTPUT) || "(nothing)");
  const before = seen && (findOutput(db, id, seen.fingerprint) ?? seen.text);
  if (before && Math.max(output.length, kind === "task" ? before.length : 0) > MAX_OUTPUT) {
    const { describeDifference } = await import("./difference.ts");
    const heading = kind === "task" ? "The output of the job's check has changed (- before, + now):\n" : "";
    return `${message}\n\n${heading}${codeBlock(describeDifference(before, output))}`;
  }
  if (kind === "reminder") return `${message}\n\n${block(output)}`;
  const earlier = before === undefined ? "" : `\nBefore, it printed:\n${block(before)}`;
  return `${message}\n\nThe job's check now prints:\n${block(output)}${earlier}`;
}
