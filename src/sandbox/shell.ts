// Decides whether and how a command of the model's may run (in a sandbox, after the owner's approval, or not at all),
// starts it, and waits for it.
import { mkdirSync } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Skill } from "../domain/skill.ts";
import type { Origin } from "../domain/work.ts";
import { UsageError } from "../lib/errors.ts";
import { recordWritable } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import { findConfiner, likelyConfiner, type Confiner } from "./confine/confiner.ts";
import type { Contact } from "./network/egress.ts";
import { createPlanner, type CommandPlan } from "./plan.ts";
import type { Policy } from "./policy.ts";
import { SandboxPool } from "./pool.ts";
import { isFailure, type Command, type CommandEnd } from "./processes/command.ts";
import { DidNotStart } from "./processes/runner.ts";
import type { AskOwner } from "./questions.ts";
import type { Sandbox } from "./sandbox.ts";

/** Linux takes no argument longer than 128 KB. */
const MAX_COMMAND_BYTES = 100_000;
const MAX_LASTING_COMMANDS = 32;
/** A command that is sent to the background and fails at once is reported like any other. */
const FIRST_MOMENT_MS = 300;
/** After a command has ended, how long its other processes get to end too, before they count as left running. */
const LEFTOVER_WAIT_MS = 100;
const TICK_MS = 100;

export interface ShellCommand {
  text: string;
  cwd: string;
  timeoutMs: number;
  policy: Policy;
  origin: Origin;
  /** Whose sandbox it runs in. */
  lane: string;
  /** The skills that the conversation has loaded, the latest first. The command gets their grants. */
  loaded: Skill[];
  /** It takes input, has no timeout, and is not waited for. */
  background?: boolean;
  tty?: boolean | { rows: number; columns: number };
  /** The owner has let this one command run outside the sandbox. */
  outside?: boolean;
  /** Asks whether it may run, where commands have no sandbox. */
  approve(): Promise<boolean>;
  ask: AskOwner;
  signal: AbortSignal;
  /** Gets the output piece by piece, as it is printed. */
  onOutput?: (chunk: string) => void;
  onContact?: (contact: Contact) => void;
}

export interface CommandResult {
  command: Command;
  output: string;
  /** Absent while it goes on in the background. */
  end?: CommandEnd;
  /** What the proxy and the sandbox have to tell the model. */
  remarks: string[];
  plan: CommandPlan;
}

export interface Started {
  command: Command;
  plan: CommandPlan;
  sandbox: Sandbox;
}

type Finder = () => Promise<Confiner | undefined>;

export type Confinement = Confiner | "ask" | "off";

/** Every command that the model asks for is run through this. */
export interface Shell {
  /** What confines the owner's commands. Throws when the config asks for more than can be enforced. */
  confinement(): Promise<Confinement>;
  run(command: ShellCommand): Promise<CommandResult>;
  /** Starts a command and does not wait for it. */
  start(command: ShellCommand): Promise<Started>;
  /** Throws unless the owner's rules let this text be typed into a running command. */
  permitInput(text: string, asking: Pick<ShellCommand, "policy" | "origin" | "approve">): Promise<void>;
  /** Masks the secrets that a command may have printed. */
  mask(output: string): string;
  sandboxes: SandboxPool;
}

export function openShell(
  config: Config,
  secrets: Secrets,
  db: Database,
  sandboxes: SandboxPool = new SandboxPool(db, config),
): Shell {
  const settings = config.tools.exec;
  const planFor = createPlanner(config, secrets);
  const recorded = new Set<string>();
  let probe: Promise<Confiner | undefined> | undefined;

  /** Only success is cached, since the test can also fail for a temporary reason, such as a full disk. */
  async function findWorkingConfiner(): Promise<Confiner | undefined> {
    let found: Confiner | undefined;
    try {
      return (found = await (probe ??= findConfiner(config)));
    } finally {
      if (!found) probe = undefined;
    }
  }

  async function confinement(find: Finder = findWorkingConfiner): Promise<Confinement> {
    const found = settings.sandbox === "auto" ? ((await find()) ?? "ask") : settings.sandbox;
    if (settings.network || typeof found !== "string") return found;
    throw new UsageError(
      'tools.exec.network is false, and only a sandbox can enforce that. Set tools.exec.sandbox to "auto" and install bubblewrap.',
    );
  }

  /** Throws if the text may not run. Returns what confines it, or undefined if it is allowed to run unconfined. */
  async function authorize(
    text: string,
    { policy, origin, approve, outside }: Pick<ShellCommand, "policy" | "origin" | "approve" | "outside">,
    find: Finder,
  ): Promise<Confiner | undefined> {
    if (!settings.enable) throw new Error("Commands are turned off by tools.exec.enable.");
    if (!origin.byOwner && !settings.guests) {
      throw new Error("Guests may not run commands. The owner can allow it with tools.exec.guests.");
    }
    if (Buffer.byteLength(text) > MAX_COMMAND_BYTES) {
      throw new Error("The command is over 100 KB. Save long text with write_file instead.");
    }
    secrets.refuseMasks(text);
    const denied = settings.denyPatterns.find((pattern) => matches(text, pattern));
    if (denied !== undefined) throw new Error(`Refused: the command matches ${denied} in tools.exec.denyPatterns.`);
    if (settings.allowPatterns.length > 0 && !settings.allowPatterns.some((pattern) => matches(text, pattern))) {
      throw new Error("Refused: the command matches none of tools.exec.allowPatterns.");
    }
    // "ask" and "off" are the owner's choice for the owner's own chats.
    const chosen = (policy.audience === "private" ? undefined : await find()) ?? (await confinement(find));
    if (typeof chosen !== "string" && !outside) return chosen;
    if (policy.audience !== "private") {
      throw new Error("Commands for a guest or a group run only in a sandbox, and this machine has none.");
    }
    if ((outside || chosen === "ask") && !(await approve())) {
      throw new Error("Not run: the owner did not approve this command.");
    }
    return undefined;
  }

  /** The machine is tested only if the likely sandbox does not start. */
  async function start(request: ShellCommand): Promise<Started> {
    const likely = probe || request.outside ? undefined : likelyConfiner(config);
    try {
      if (likely) return await startWith(request, async () => likely);
    } catch (error) {
      if (!(error instanceof DidNotStart)) throw error;
    }
    return startWith(request, findWorkingConfiner);
  }

  async function startWith(request: ShellCommand, find: Finder): Promise<Started> {
    const confiner = await authorize(request.text, request, find);
    const { policy, lane, origin, signal } = request;
    for (const folder of [policy.folder, policy.home, policy.tmp]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    const unrecorded = policy.writable.filter((folder) => !recorded.has(folder));
    if (unrecorded.length > 0) await db.whenWritable(() => db.transaction(() => recordWritable(db, unrecorded)));
    for (const folder of unrecorded) recorded.add(folder);
    const plan = await planFor(request, confiner);
    signal.throwIfAborted();
    const sandbox = sandboxes.open(lane, origin);
    if (request.background && sandbox.running.length >= MAX_LASTING_COMMANDS) {
      throw new Error(`Not run: ${MAX_LASTING_COMMANDS} commands are running already. Stop one with process.`);
    }
    sandbox.waiting++;
    const command = await sandbox.start(plan).finally(() => sandbox.waiting--);
    return { command, plan, sandbox };
  }

  return {
    confinement: () => confinement(),
    sandboxes,
    mask: secrets.mask,
    start,
    async permitInput(text, asking) {
      await authorize(text, asking, findWorkingConfiner);
    },
    async run(request) {
      const { command, plan, sandbox } = await start(request);
      const decoder = new StringDecoder();
      const show = (chunk: Buffer): void => request.onOutput?.(decoder.write(chunk));
      command.outputListeners.add(show);
      sandbox.waiting++;
      try {
        await waitFor(command, sandbox, request);
      } finally {
        command.outputListeners.delete(show);
        sandbox.waiting--;
        sandbox.touch();
      }
      const { end } = command;
      command.isEndSeen = end !== undefined;
      if (command.isGone) sandbox.commands.delete(command.id);
      else sandboxes.remember(request.lane, command);
      if (!end) command.outputListeners.add(() => sandbox.touch());
      sandboxes.trim();
      const remarks = sandbox.takeRemarks({ hasFailed: isFailure(end) });
      return { command, output: command.read(), end, remarks, plan };
    },
  };
}

function matches(text: string, pattern: string): boolean {
  return new RegExp(pattern, "i").test(text);
}

/** Returns when the command has ended, or has had its first moment in the background. */
async function waitFor(command: Command, sandbox: Sandbox, request: ShellCommand): Promise<void> {
  const { background, timeoutMs, signal } = request;
  const over = new AbortController();
  const pause = (ms: number): Promise<unknown> => sleep(ms, undefined, { signal: over.signal }).catch(() => {});
  const aborted = new Promise<void>((resolve) => {
    const stop = (): void => void command.stop({ kind: "stopped", reason: "the turn was stopped" }).then(resolve);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop, { signal: over.signal });
  });
  const expire = (): void => void (command.end ?? command.stop({ kind: "timeout" }));
  const deadline = background ? undefined : afterTimeAwake(timeoutMs, () => sandbox.questions.isOpen, expire);
  try {
    await Promise.race([command.exited, ...(background ? [pause(FIRST_MOMENT_MS)] : [])]);
    if (!command.end) return;
    const wasKilled = command.end.kind === "timeout" || command.end.kind === "stopped";
    await Promise.race([command.gone, ...(wasKilled ? [] : [pause(LEFTOVER_WAIT_MS)])]);
    if (!signal.aborted) await Promise.race([sandbox.questions.answered(command), aborted]);
  } finally {
    clearInterval(deadline);
    over.abort();
  }
}

/**
 * Calls `expire` after `ms` of running time. Time during which the machine sleeps or this process is suspended counts
 * as only two ticks, since the command may have had no chance to finish. Clear the returned interval to cancel.
 */
function afterTimeAwake(ms: number, isPaused: () => boolean, expire: () => void): NodeJS.Timeout {
  let [awake, lastTick] = [0, performance.now()];
  const timer = setInterval(
    () => {
      const now = performance.now();
      if (!isPaused()) awake += Math.min(now - lastTick, 2 * TICK_MS);
      lastTick = now;
      if (awake < ms) return;
      clearInterval(timer);
      // Timers run before input is read, and the command's result may be waiting there.
      setImmediate(expire);
    },
    Math.min(ms, TICK_MS),
  );
  return timer;
}

export function describeConfinement(confinement: Confinement): string {
  if (typeof confinement !== "string") return [confinement.name, confinement.shortfall].filter(Boolean).join("; ");
  return confinement === "ask" ? "none, so each command needs your approval" : "off: commands run unconfined";
}
