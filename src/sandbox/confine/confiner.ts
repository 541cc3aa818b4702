// Finds a sandbox that works on this machine, by trying each kind with a test command.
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
import { shareUserPackages } from "./toolchains.ts";
import { fileSystemViewOf, type FileSystemView } from "./view.ts";

export interface Sandbox {
  name: "bubblewrap" | "sandbox-exec" | "Landlock";
  /** What it cannot enforce on this machine, and why. */
  shortfall?: string;
  /** The command line that runs `argv` under the policy, for a process whose environment is `env`. */
  confine(argv: string[], policy: Policy, env: Record<string, string>): string[];
}

/** Returns the program and arguments to put before a command, so that it sees no more than the view. */
export type Launcher = (view: FileSystemView, policy: Policy) => string[];

/** Gives undefined when its programs are not installed outside the folders that the agent can write. */
type Candidate = (agentFolders: string[]) => Launcher | undefined | Promise<Launcher | undefined>;

const CANDIDATES: [Sandbox["name"], NodeJS.Platform, Candidate, shortfall?: string][] = [
  ["bubblewrap", "linux", supervisedBubblewrap],
  [
    "bubblewrap",
    "linux",
    plainBubblewrap,
    "commands can create new git hooks and the like, which it takes Perl and Landlock to stop",
  ],
  ["sandbox-exec", "darwin", seatbelt],
  ["Landlock", "linux", landlock],
];

const PROBE_TIMEOUT_MS = 20_000;

/** The first sandbox that really confines on this machine. */
export async function findConfiner(config: Config): Promise<Sandbox | undefined> {
  const wanted = wantedNames(config.env.NANOBOT_SANDBOXES);
  const agentFolders = policyFor(config, "private").writable;
  for (const [name, platform, candidate, shortfall] of CANDIDATES) {
    if (platform !== process.platform || (wanted && !wanted.includes(name.toLowerCase()))) continue;
    const launcher = await candidate(agentFolders);
    if (!launcher || !(await confines(launcher, config.tools.exec.network))) continue;
    return {
      name,
      shortfall,
      confine(argv, policy, env) {
        const { home } = config.paths;
        const view = fileSystemViewOf(policy, { home, path: env.PATH ?? "", agentFolders });
        shareUserPackages(home, policy);
        return [...launcher(view, policy), ...argv];
      },
    };
  }
  return undefined;
}

function wantedNames(list: string | undefined): string[] | undefined {
  const names = list?.toLowerCase().match(/[^\s,]+/g) ?? undefined;
  const known = [...CANDIDATES.map(([name]) => name.toLowerCase()), "none"];
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`NANOBOT_SANDBOXES names "${unknown}". Unset it, or use: ${known.join(", ")}.`);
  return names;
}

/** Whether a command can write in its own folder, yet cannot read a file that lies beside it. */
async function confines(launcher: Launcher, network: boolean): Promise<boolean> {
  const scratch = realPath(mkdtempSync(join(existsSync(tmpdir()) ? tmpdir() : "/tmp", "nanobot-probe-")));
  try {
    const [own, canary] = [join(scratch, "own"), join(scratch, "canary")];
    mkdirSync(own);
    writeFileSync(canary, "canary\n");
    const access = { writable: [own], readable: [], shared: [], hidden: [], network };
    const policy: Policy = { audience: "private", folder: own, cwd: own, home: own, tmp: own, ...access };
    // The read-only path makes a launcher start its supervisor, which some systems do not allow.
    const view = {
      ...fileSystemViewOf(policy, { home: scratch, path: "", agentFolders: [] }),
      readOnly: [join(own, "kept")],
    };
    const script = 'echo > written && ! read -r _ < "$0" && echo confined';
    const [program, ...args] = [...launcher(view, policy), "/bin/sh", "-c", script, canary];
    return await new Promise((resolve) => {
      const options = { cwd: own, env: {}, timeout: PROBE_TIMEOUT_MS };
      execFile(program, args, options, (_error, stdout) => resolve(stdout === "confined\n"));
    });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
