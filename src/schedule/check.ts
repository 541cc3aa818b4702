import type { Assistant } from "../chat/assistant.ts";
import type { Origin } from "../chat/work.ts";
import type { Config } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { UsageError } from "../errors.ts";
import { policyFor } from "../sandbox/policy.ts";
import { openShell } from "../sandbox/shell.ts";
import { isUsable } from "../skills/library.ts";
import type { Database } from "../store/database.ts";
import type { Job, Sighting } from "../store/jobs.ts";
import { codeBlock } from "../text/backticks.ts";
import { clip, clipMiddle } from "../text/clip.ts";
import { fingerprint } from "../text/fingerprint.ts";

const MAX_OUTPUT = 4000;
/** What a shell exits with when it cannot start the command at all. */
const NOT_RUN = [126, 127];

/** Nobody is there to ask when a check runs, so that is settled when its job is made. Throws if it could never run. */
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

/** Runs a job's check as its creator would. An exit code is part of what it sees: a site that is down is news. */
export async function runCheck(
  { config, secrets, shell, skills }: Assistant,
  { command, approved }: NonNullable<Job["check"]>,
  skillName: string | undefined,
  { audience, byOwner }: Origin,
  signal: AbortSignal,
): Promise<Sighting> {
  const library = await skills(audience);
  const skill = skillName ? library.find(skillName) : undefined;
  const policy = policyFor(config, audience, library.folders);
  const { timeout } = config.tools.exec;
  const { output, end } = await shell.run({
    text: command,
    cwd: policy.cwd,
    timeoutMs: timeout * 1000,
    policy,
    byOwner,
    loaded: skill && isUsable(skill) ? [skill] : [],
    async approve() {
      if (approved) return true;
      throw new Error("Its check has no sandbox to run in. Install bubblewrap, or add the job again and approve it.");
    },
    signal,
  });
  const printed = secrets.mask(output).trim();
  if (end.kind === "timeout") throw new Error(`Its check took longer than the ${timeout} s of tools.exec.timeout.`);
  if (end.kind === "signal") throw new Error(`Its check was killed by ${end.signal}.`);
  if (NOT_RUN.includes(end.code)) throw new Error(`Its check could not run: ${clip(printed, 300)}`);
  const text = end.code === 0 ? printed : `${printed}\nExit code ${end.code}`.trim();
  return { fingerprint: fingerprint(text), text: clipMiddle(text, MAX_OUTPUT) };
}

/** Before the first run a check counts as having printed nothing. */
export function hasChanged({ seen }: Job, now: Sighting): boolean {
  return now.fingerprint !== (seen?.fingerprint ?? fingerprint(""));
}

/** The job's message with what its check saw. The output stays data, whatever backticks it holds. */
export function withSighting({ kind, message, seen }: Job, now: Sighting): string {
  const block = ({ text }: Sighting): string => codeBlock(text || "(nothing)");
  if (kind === "reminder") return `${message}\n\n${block(now)}`;
  return `${message}\n\nThe job's check now prints:\n${block(now)}${seen ? `\nBefore, it printed:\n${block(seen)}` : ""}`;
}
