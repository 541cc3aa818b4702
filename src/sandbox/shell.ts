// Decides whether and how a command of the model's may run: in a sandbox, after the owner's approval, or not at all.
import { mkdirSync } from "node:fs";
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Skill } from "../domain/skill.ts";
import { UsageError } from "../lib/errors.ts";
import { recordCommand } from "../store/command-times.ts";
import type { Database } from "../store/database.ts";
import { findConfiner, type Sandbox } from "./confine/confiner.ts";
import { toolchainEnv } from "./confine/system.ts";
import { commandEnvironment, findProgram } from "./environment.ts";
import type { Policy } from "./policy.ts";
import { runCommand, type CommandResult } from "./processes/direct.ts";

/** Each folder that a command may read costs it a mount. */
const MAX_SKILL_FOLDERS = 64;
/** Linux takes no argument longer than 128 KB. */
const MAX_COMMAND_BYTES = 100_000;

export interface ShellCommand {
  text: string;
  cwd: string;
  timeoutMs: number;
  policy: Policy;
  byOwner: boolean;
  /** The skills that the conversation has loaded, whose grants the command gets. */
  loaded: Skill[];
  approve(): Promise<boolean>;
  signal: AbortSignal;
  /** Gets the output piece by piece, as it is printed. */
  onOutput?: (chunk: string) => void;
}

/** Every command that the model asks for is run through this. */
export interface Shell {
  /** What confines the owner's commands. Throws when the config asks for more than can be enforced. */
  confinement(): Promise<Sandbox | "ask" | "off">;
  run(command: ShellCommand): Promise<CommandResult & { confined: boolean }>;
}

export function openShell(config: Config, secrets: Secrets, db: Database): Shell {
  const settings = config.tools.exec;
  let probe: Promise<Sandbox | undefined> | undefined;

  /** Only success is cached, since the test can also fail for a temporary reason, such as a full disk. */
  async function findWorkingSandbox(): Promise<Sandbox | undefined> {
    let found: Sandbox | undefined;
    try {
      return (found = await (probe ??= findConfiner(config)));
    } finally {
      if (!found) probe = undefined;
    }
  }

  async function confinement(): Promise<Sandbox | "ask" | "off"> {
    const found = settings.sandbox === "auto" ? ((await findWorkingSandbox()) ?? "ask") : settings.sandbox;
    if (settings.network || typeof found !== "string") return found;
    throw new UsageError(
      'tools.exec.network is false, and only a sandbox can enforce that. Set tools.exec.sandbox to "auto" and install bubblewrap.',
    );
  }

  /** Throws if the command may not run. Returns its sandbox, or undefined if it is allowed to run without one. */
  async function authorize({ text, policy, byOwner, approve }: ShellCommand): Promise<Sandbox | undefined> {
    if (!settings.enable) throw new Error("Commands are turned off by tools.exec.enable.");
    if (!byOwner && !settings.guests) {
      throw new Error("Guests may not run commands. The owner can allow it with tools.exec.guests.");
    }
    if (Buffer.byteLength(text) > MAX_COMMAND_BYTES) {
      throw new Error("The command is over 100 KB. Save long text with write_file instead.");
    }
    secrets.refuseMasks(text);
    const matches = (pattern: string): boolean => new RegExp(pattern, "i").test(text);
    const denied = settings.denyPatterns.find(matches);
    if (denied !== undefined) throw new Error(`Refused: the command matches ${denied} in tools.exec.denyPatterns.`);
    if (settings.allowPatterns.length > 0 && !settings.allowPatterns.some(matches)) {
      throw new Error("Refused: the command matches none of tools.exec.allowPatterns.");
    }
    // "ask" and "off" are the owner's choice for the owner's own chats.
    const chosen = (policy.audience === "private" ? undefined : await findWorkingSandbox()) ?? (await confinement());
    if (typeof chosen !== "string") return chosen;
    if (policy.audience !== "private") {
      throw new Error("Commands for a guest or a group run only in a sandbox, and this machine has none.");
    }
    if (chosen === "ask" && !(await approve())) throw new Error("Not run: the owner did not approve this command.");
    return undefined;
  }

  return {
    confinement,
    async run(command) {
      const sandbox = await authorize(command);
      const { policy, loaded, cwd, timeoutMs, signal, onOutput } = command;
      for (const folder of [policy.folder, policy.home, policy.tmp]) {
        mkdirSync(folder, { recursive: true, mode: 0o700 });
      }
      const env = commandEnvironment(config, secrets, policy, loaded);
      Object.assign(env, sandbox ? toolchainEnv(env.PATH ?? "") : { HOME: config.paths.home });
      const argv = [findProgram("bash", "/bin:/usr/bin") ?? "/bin/sh", "-c", command.text];
      const confined = sandbox?.confine(argv, forCommands(policy, loaded), env) ?? argv;
      const ended =
        policy.audience === "private" ? await db.whenWritable(() => recordCommand(db, timeoutMs)) : undefined;
      try {
        return {
          ...(await runCommand(confined, { cwd, env, timeoutMs, signal, onOutput })),
          confined: sandbox !== undefined,
        };
      } finally {
        ended?.();
      }
    },
  };
}

/**
 * Limits the skill folders that a command can read, since each costs a mount, and for a guest also a directory walk.
 */
function forCommands(policy: Policy, loaded: Skill[]): Policy {
  const inUse = loaded.map((skill) => skill.folder);
  if (policy.audience !== "private") return { ...policy, shared: inUse };
  const { readable } = policy;
  return readable.length > MAX_SKILL_FOLDERS
    ? { ...policy, readable: [...readable.slice(0, MAX_SKILL_FOLDERS), ...inUse] }
    : policy;
}

export function describeConfinement(confinement: Sandbox | "ask" | "off"): string {
  if (typeof confinement !== "string") return [confinement.name, confinement.shortfall].filter(Boolean).join("; ");
  return confinement === "ask" ? "none, so each command needs your approval" : "off: commands run unconfined";
}
