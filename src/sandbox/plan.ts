// Works out how a command that may run is started: its files, its variables and secrets, its network and its terminal.
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import type { Skill } from "../domain/skill.ts";
import { proxyEnvironment } from "../lib/http/proxy.ts";
import { fingerprint } from "../lib/text/fingerprint.ts";
import { shellWord } from "../lib/text/shell-word.ts";
import type { Confiner } from "./confine/confiner.ts";
import { perlCommand, systemProgram } from "./confine/system.ts";
import { fileSystemViewOf, machineViewOf, type FileSystemView, type MachineView } from "./confine/view.ts";
import {
  certificateEnvironment,
  findProgram,
  HELPERS,
  sandboxEnvironment,
  unconfinedEnvironment,
  withHelpers,
  type Environment,
} from "./environment.ts";
import { grantsOfCommand, withStandIn } from "./grants.ts";
import type { Egress } from "./network/egress.ts";
import { addressRuleFor } from "./network/own-ports.ts";
import { openTrust } from "./network/trust.ts";
import { policyFor, type Policy } from "./policy.ts";
import type { CommandLaunch } from "./processes/command.ts";
import type { AskOwner } from "./questions.ts";
import type { ShellCommand } from "./shell.ts";

/** Each folder that a command may read costs it a mount. */
const MAX_SKILL_FOLDERS = 64;
const USUAL_TERMINAL = { rows: 40, columns: 120 };

/** All that it takes to start one command. */
export interface CommandPlan extends Omit<CommandLaunch, "env"> {
  text: string;
  policy: Policy;
  /** Absent for a command that runs unconfined. */
  confined?: { confiner: Confiner; view: FileSystemView };
  /** `proxy` is the only way out. With `open`, the proxy is used only if there are stand-ins. */
  network: "none" | "proxy" | "open";
  env(proxyAddress: string | undefined): Environment;
  /** Differs between commands that hold different raw secrets. */
  rawSecrets: string;
  /** The start of a Perl command line. Without it the command is started directly, and leaves nothing running. */
  perl?: string[];
  /** Wraps the whole command line of a command that is started directly. */
  wrap?: (argv: string[]) => string[];
  egress: Omit<Egress, "remark" | "ask">;
  ask: AskOwner;
  hasTerminal: boolean;
  /** The names under `skills.entries` whose variables it gets. */
  grantees: string[];
}

export type Planner = (request: ShellCommand, confiner: Confiner | undefined) => Promise<CommandPlan>;

interface Surroundings {
  env: Environment;
  machine: MachineView;
}

export function createPlanner(config: Config, secrets: Secrets): Planner {
  const trust = openTrust(config);
  /** A policy is made for one turn, and so is this. It is made again if the owner opens a folder for writing. */
  const known = new WeakMap<Policy, Surroundings & { writable: number }>();

  function surroundingsOf(policy: Policy): Surroundings {
    const earlier = known.get(policy);
    if (earlier?.writable === policy.writable.length) return earlier;
    const env = sandboxEnvironment(config, policy);
    const named = [HELPERS, ...(env.SSL_CERT_DIR?.split(":") ?? [])];
    const machine = machineViewOf(policy, {
      home: config.paths.home,
      path: env.PATH ?? "",
      named,
      agentFolders: agentFoldersOf(config, policy),
    });
    known.set(policy, { env, machine, writable: policy.writable.length });
    return { env, machine };
  }

  return async ({ text, cwd, policy, loaded, background = false, tty, outside, ask, onContact }, confiner) => {
    const network = networkOf(policy, confiner);
    const grants = grantsOfCommand(config, secrets, policy, loaded);
    const hidden = grants.filter(({ form }) => form === "standIn");
    const authority = hidden.length > 0 ? await trust.authority() : undefined;
    const standIns = authority ? hidden.map((secret) => withStandIn(secret, authority.key)) : [];
    const granted = Object.fromEntries([
      ...grants.map(({ name, value }) => [name, value] as const),
      ...standIns.map(({ name, standIn }) => [name, standIn] as const),
    ]);
    const surroundings = confiner && surroundingsOf(policy);
    const base = surroundings?.env ?? unconfinedEnvironment(config, policy);
    const certificates = (confiner ?? authority) && certificateEnvironment(trust, policy, authority?.cert);
    const variables = { ...base, ...(tty && { TERM: "xterm" }), ...granted, ...certificates };
    const confined = confiner &&
      surroundings && { confiner, view: fileSystemViewOf(forCommands(policy, loaded), surroundings.machine) };
    // These three tie a command to its sandbox, so no grant changes them.
    Object.assign(variables, { PATH: base.PATH, HOME: base.HOME, TMPDIR: tempFolderName(policy, confined) });

    const agentFolders = agentFoldersOf(config, policy);
    const argv = [findProgram("bash", "/bin:/usr/bin") ?? "/bin/sh", "-c", text];
    const inTerminal = tty ? terminalWrapper(tty === true ? USUAL_TERMINAL : tty, agentFolders) : undefined;
    // Only bubblewrap has terminals of its own. Elsewhere the terminal is made outside, and the command confined in it.
    const isDirect = outside || (tty && confiner?.name !== "bubblewrap");
    const hosts = policy.granted.flatMap((request) => (request.kind === "host" ? [request.host] : []));
    return {
      grantees: grants.flatMap(({ skill }) => skill ?? []),
      hasTerminal: Boolean(tty),
      text,
      cwd,
      policy,
      network,
      argv: inTerminal && !isDirect ? inTerminal(argv) : argv,
      wrap: isDirect ? inTerminal : undefined,
      perl: isDirect ? undefined : perlCommand(agentFolders),
      takesInput: background,
      confined,
      rawSecrets: fingerprint(JSON.stringify(grants.filter(({ form }) => form === "raw"))),
      env(proxyAddress) {
        const usersProxy = network === "open" && !proxyAddress ? proxyEnvironment(config.env, granted) : {};
        const env = { ...variables, ...usersProxy };
        return (confiner ?? proxyAddress) ? withHelpers(env, proxyAddress) : env;
      },
      egress: {
        rule: addressRuleFor(config, hosts),
        isOpen: network === "open",
        env: config.env,
        standIns,
        trust,
        record: (contact) => onContact?.(contact),
      },
      ask,
    };
  };
}

/** Where the owner's agent can write. No program is taken from there, whichever audience the command is for. */
function agentFoldersOf(config: Config, policy: Policy): string[] {
  return (policy.audience === "private" ? policy : policyFor(config, "private")).writable;
}

/**
 * The shortest path of the audience's temp folder. Chromium and others make sockets there, and a socket's path may have
 * only 107 bytes. Bubblewrap mounts that folder at /tmp, unless the machine's own has been granted.
 */
function tempFolderName(policy: Policy, confined: CommandPlan["confined"]): string {
  const isAtTmp = confined?.confiner.name === "bubblewrap" && !confined.view.layers.some(({ path }) => path === "/tmp");
  return isAtTmp ? "/tmp" : policy.tmp;
}

function networkOf({ network }: Policy, confiner: Confiner | undefined): CommandPlan["network"] {
  if (!confiner || network === "open") return "open";
  return network && confiner.forcesProxy ? "proxy" : "none";
}

/** `script` runs a command line in a new terminal, and passes its input and output on. */
function terminalWrapper(size: typeof USUAL_TERMINAL, agentFolders: string[]): (argv: string[]) => string[] {
  const script = systemProgram("script", agentFolders);
  if (!script) {
    throw new Error("A terminal needs the program `script`, which is part of util-linux. Run it without tty.");
  }
  return (argv) => {
    const line = `command -p stty rows ${size.rows} cols ${size.columns}; exec ${argv.map(shellWord).join(" ")}`;
    return process.platform === "darwin"
      ? [script, "-qF", "/dev/null", "/bin/sh", "-c", line]
      : ["/usr/bin/env", "SHELL=/bin/sh", script, "-qefc", line, "/dev/null"];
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
