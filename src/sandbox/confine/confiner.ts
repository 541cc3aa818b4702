// Finds a way of confining commands that works on this machine, by trying each kind with a test command.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../config/config.ts";
import { realPath } from "../../config/paths.ts";
import { UsageError } from "../../lib/errors.ts";
import { policyFor, type Policy } from "../policy.ts";
import { plainBubblewrap, supervisedBubblewrap } from "./bubblewrap.ts";
import { landlock } from "./landlock.ts";
import { seatbelt } from "./seatbelt.ts";
import { perlCommand } from "./system.ts";
import { fileSystemViewOf, machineViewOf, type FileSystemView } from "./view.ts";

/** One way of keeping commands in, which works on this machine. */
export interface Confiner {
  name: "bubblewrap" | "sandbox-exec" | "Landlock";
  /** What it cannot enforce on this machine, and why. */
  shortfall?: string;
  /** Whether it can leave the proxy as a command's only way to the network. */
  forcesProxy: boolean;
  launcher: Launcher;
}

/** How the processes of a sandbox reach the network. `lasts` says that the program to be run is the runner. */
export type NetworkRoute = { lasts?: boolean } & (
  | { kind: "none" }
  /** The machine's own network. */
  | { kind: "open" }
  /** The machine's loopback, but only the proxy's port on it. Anyone on the machine could reach a server there. */
  | { kind: "port"; port: number; mayListen?: boolean }
  /** A loopback of its own, with a relay to the proxy's Unix socket. */
  | { kind: "relay"; socket: string }
  /** The loopback of another bubblewrap. */
  | { kind: "shared"; withProcess: number }
);

/** Returns the program and arguments to put before a command, so that it sees no more than the view. */
export type Launcher = (view: FileSystemView, policy: Policy, route: NetworkRoute) => string[];

interface Candidate extends Omit<Confiner, "launcher"> {
  platform: NodeJS.Platform;
  /** Gives undefined when its programs are not installed outside the folders that the agent can write. */
  find: (agentFolders: string[]) => Launcher | undefined | Promise<Launcher | undefined>;
}

const NO_NETWORK = "commands have no network until you allow it";

const CANDIDATES: Candidate[] = [
  { name: "bubblewrap", platform: "linux", find: supervisedBubblewrap, forcesProxy: true },
  {
    name: "bubblewrap",
    platform: "linux",
    find: (agentFolders) => perlCommand(agentFolders) && plainBubblewrap(agentFolders),
    forcesProxy: true,
    shortfall: "commands can create new git hooks and the like, which it takes Landlock to stop",
  },
  {
    name: "bubblewrap",
    platform: "linux",
    find: plainBubblewrap,
    forcesProxy: false,
    shortfall: `without Perl, ${NO_NETWORK}, leave nothing running, and can create new git hooks and the like`,
  },
  { name: "sandbox-exec", platform: "darwin", find: seatbelt, forcesProxy: true },
  { name: "Landlock", platform: "linux", find: landlock, forcesProxy: true },
  {
    name: "Landlock",
    platform: "linux",
    find: landlock,
    forcesProxy: false,
    shortfall: `before Linux 6.7, ${NO_NETWORK}`,
  },
];

const PROBE_TIMEOUT_MS = 20_000;

/**
 * The first choice, if it is installed. It has not been tried: bubblewrap either confines or does not start, so starting
 * the real sandbox is as good a test, and saves one.
 */
export function likelyConfiner(config: Config): Confiner | undefined {
  const wanted = wantedNames(config.env.NANOBOT_SANDBOXES);
  if (process.platform !== "linux" || (wanted && !wanted.includes("bubblewrap"))) return undefined;
  const launcher = supervisedBubblewrap(policyFor(config, "private").writable);
  return launcher && { name: "bubblewrap", forcesProxy: true, launcher };
}

/** The first that really confines on this machine. */
export async function findConfiner(config: Config): Promise<Confiner | undefined> {
  const wanted = wantedNames(config.env.NANOBOT_SANDBOXES);
  const agentFolders = policyFor(config, "private").writable;
  for (const { platform, find, ...confiner } of CANDIDATES) {
    if (platform !== process.platform || (wanted && !wanted.includes(confiner.name.toLowerCase()))) continue;
    const launcher = await find(agentFolders);
    const route: NetworkRoute = confiner.forcesProxy ? { kind: "port", port: 1 } : { kind: "none" };
    if (launcher && (await confines(launcher, route))) return { ...confiner, launcher };
  }
  return undefined;
}

function wantedNames(list: string | undefined): string[] | undefined {
  const names = list?.toLowerCase().match(/[^\s,]+/g) ?? undefined;
  const known = [...new Set(CANDIDATES.map(({ name }) => name.toLowerCase())), "none"];
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`NANOBOT_SANDBOXES names "${unknown}". Unset it, or use: ${known.join(", ")}.`);
  return names;
}

/** Whether a command can write in its own folder, yet cannot read a file that lies beside it. */
async function confines(launcher: Launcher, route: NetworkRoute): Promise<boolean> {
  const scratch = realPath(mkdtempSync(join(existsSync(tmpdir()) ? tmpdir() : "/tmp", "nanobot-probe-")));
  try {
    const [own, canary] = [join(scratch, "own"), join(scratch, "canary")];
    mkdirSync(own);
    writeFileSync(canary, "canary\n");
    const access = { writable: [own], readable: [], shared: [], hidden: [], network: false, granted: [] };
    const policy: Policy = { audience: "private", folder: own, cwd: own, home: own, tmp: own, ...access };
    // The read-only path makes a launcher start its supervisor, which some systems do not allow.
    const view = {
      ...fileSystemViewOf(policy, machineViewOf(policy, { home: scratch, path: "", agentFolders: [] })),
      readOnly: [join(own, "kept")],
    };
    const script = 'echo > written && ! read -r _ < "$0" && echo confined';
    const [program, ...args] = [...launcher(view, policy, route), "/bin/sh", "-c", script, canary];
    return await new Promise((resolve) => {
      const options = { cwd: own, env: {}, timeout: PROBE_TIMEOUT_MS };
      execFile(program, args, options, (_error, stdout) => resolve(stdout === "confined\n"));
    });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
