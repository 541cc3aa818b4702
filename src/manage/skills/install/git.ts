// Reads a git source. One commit is fetched into a bare repository: with no checkout, no hook or filter can run.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import type { InstallSource } from "../../../domain/versions.ts";
import { MINUTE_MS } from "../../../lib/durations.ts";
import { describeError, errorCode, isMissing } from "../../../lib/errors.ts";
import { addressForCurl, describeProxy, proxyFor } from "../../../lib/http/proxy.ts";
import { clip, oneLine } from "../../../lib/text/clip.ts";
import { formatSize } from "../../../lib/text/format.ts";
import { entriesOf, inspect } from "../../../sandbox/disk.ts";
import {
  innerPath,
  sizeLimiter,
  NOT_SHIPPED,
  SOURCE_LIMIT,
  type SourceEntry,
  type FetchContext,
  type FetchedSource,
  type SourceTree,
} from "./source-tree.ts";
import { withoutLogin } from "./source.ts";

const SETTINGS = ["core.hooksPath=/dev/null", "fetch.unpackLimit=1", "maintenance.auto=false", "gc.auto=0"];
const ENVIRONMENT = {
  GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
  GIT_WORK_TREE: undefined,
  GIT_OBJECT_DIRECTORY: undefined,
};
const DEADLINE_MINUTES = 10;
const LINK_MODE = 0o120000;
/** A line of `git ls-tree -l -z`: the mode, type, id, size and path. */
const TREE_LINE = /(\d+) (\w+) (\w+) +(\S+)\t([^\0]+)/g;

type Git = (args: string[], input?: string) => Promise<Buffer>;

async function git(repository: string, args: string[], signal: AbortSignal, input = "", env = {}): Promise<Buffer> {
  signal.throwIfAborted();
  // Detached, ssh has no terminal to ask for a password on, and git's helper processes can be killed with it.
  const child = spawn("git", [...SETTINGS.flatMap((setting) => ["-c", setting]), ...args], {
    env: { ...process.env, ...env, ...ENVIRONMENT, GIT_DIR: repository },
    cwd: "/",
    detached: true,
  });
  const stop = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch (error) {
      if (errorCode(error) !== "ESRCH") throw error;
    }
  };
  signal.addEventListener("abort", stop);
  // A git that fails closes its input early. Its stderr gives the cause, so the broken pipe is ignored.
  child.stdin.on("error", () => {}).end(input);
  try {
    const [output, errorOutput] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, "close")]);
    signal.throwIfAborted();
    if (child.exitCode === 0) return output;
    throw new Error(clip(oneLine(withoutLogin(errorOutput).replace(/^(fatal|error): /gm, "")), 400));
  } catch (error) {
    throw isMissing(error) ? new Error("git is not installed. Install it, or give an archive") : error;
  } finally {
    signal.removeEventListener("abort", stop);
  }
}

/** Runs a git command that may connect to `location`. Over HTTP it uses the same proxy as nanobot's own requests. */
async function gitRemote(repository: string, location: string, args: string[], signal: AbortSignal): Promise<Buffer> {
  const url = /^https?:/i.test(location) && URL.canParse(location) ? new URL(location) : undefined;
  if (!url) return git(repository, args, signal);
  const proxy = proxyFor(url);
  const address = proxy && addressForCurl(proxy);
  const variables = ["http_proxy", "https_proxy", "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
  const env = Object.fromEntries(variables.map((name) => [name, address]));
  return git(repository, args, signal, "", env).catch((error: unknown) => {
    if (!proxy || signal.aborted) throw error;
    throw new Error(`${describeError(error)} (through the proxy ${describeProxy(proxy)})`);
  });
}

/** `repository` is written as owner/repo. Without a commit, its default branch is read. */
export async function fetchGitHub(
  repository: string,
  commit: string | undefined,
  context: FetchContext,
): Promise<SourceTree> {
  return (await fetchRepository({ kind: "git", location: `https://github.com/${repository}`, ref: commit }, context))
    .tree;
}

export async function fetchRepository(
  source: InstallSource,
  { scratch, signal }: FetchContext,
): Promise<FetchedSource> {
  const repository = mkdtempSync(join(scratch, "git-"));
  const run: Git = (args, input) => git(repository, args, signal, input);
  await run(["init", "--bare", "--quiet", "--template="]);
  const [ref, within] = await withFetchLimits(repository, signal, async (limited) => {
    const remote: Git = (args) => gitRemote(repository, source.location, args, limited);
    const parts = await splitRef(source, remote);
    const options = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"];
    await remote(["fetch", ...options, "--", source.location, parts[0] || "HEAD"]);
    return parts;
  });
  const commit = String(await run(["rev-parse", "FETCH_HEAD^{commit}"])).trim();
  return { tree: await commitTree(run, commit), source: { ...source, ref: ref || undefined }, within };
}

async function commitTree(run: Git, commit: string): Promise<SourceTree> {
  const ids = new Map<string, string>();
  const entries = new Map<string, SourceEntry>();
  const count = sizeLimiter("it", { files: SOURCE_LIMIT.files, bytes: Infinity });
  const links: string[] = [];
  const listing = String(await run(["ls-tree", "-r", "-l", "-z", commit]));
  for (const [, octal = "", type, id = "", size, name = ""] of listing.matchAll(TREE_LINE)) {
    const [path, mode] = [innerPath(name), parseInt(octal, 8)];
    count(0);
    if (NOT_SHIPPED.test(path)) continue;
    ids.set(path, id);
    entries.set(path, type === "blob" ? { mode, size: Number(size) } : { submodule: true });
    if (mode === LINK_MODE && Number(size) <= 4096) links.push(path);
  }

  async function read(paths: string[]): Promise<Buffer[]> {
    if (paths.length === 0) return [];
    const output = await run(["cat-file", "--batch=%(objectsize)"], paths.map((path) => `${ids.get(path)}\n`).join(""));
    let at = 0;
    return paths.map(() => {
      const start = output.indexOf("\n", at) + 1;
      at = start + Number(output.toString("latin1", at, start)) + 1;
      return output.subarray(start, at - 1);
    });
  }
  const targets = await read(links);
  links.forEach((path, at) => entries.set(path, { link: String(targets[at]) }));
  return { entries, read, commit };
}

/**
 * Splits a ref such as `feature/x/skills/tides` into branch and folder. It asks the remote, as a branch's name may have
 * slashes.
 */
async function splitRef({ location, ref = "" }: InstallSource, run: Git): Promise<[string, string]> {
  if (/^[-+^]|[:*\s]/.test(ref.split("/")[0] ?? "")) throw new Error(`"${ref}" is not a branch, a tag or a commit`);
  if (!ref.includes("/")) return [ref, ""];
  const listed = String(await run(["ls-remote", "--heads", "--tags", "--", location]));
  const names = [...listed.matchAll(/\t(refs\/\w+\/(\S+))/g)].flatMap((match) => match.slice(1));
  const name = names.find((known) => `${ref}/`.startsWith(`${known}/`)) ?? ref.slice(0, ref.indexOf("/"));
  return [name, ref.slice(name.length + 1)];
}

/** Aborts a fetch that takes too much time or disk space. git has no such limits of its own. */
async function withFetchLimits<T>(
  repository: string,
  signal: AbortSignal,
  fetch: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limits = new AbortController();
  const deadline = Date.now() + DEADLINE_MINUTES * MINUTE_MS;
  const watch = setInterval(() => {
    const packs = entriesOf(join(repository, "objects/pack"));
    const size = packs.reduce((sum, [path]) => sum + (inspect(path)?.size ?? 0), 0);
    if (size > SOURCE_LIMIT.bytes) limits.abort(new Error(`it is over the limit of ${formatSize(SOURCE_LIMIT.bytes)}`));
    if (Date.now() > deadline) limits.abort(new Error(`it took more than ${DEADLINE_MINUTES} minutes`));
  }, 250);
  try {
    return await fetch(AbortSignal.any([signal, limits.signal]));
  } finally {
    clearInterval(watch);
  }
}

/** The commit that is checked out in a folder, if it is a git working copy. */
export function headOf(folder: string, signal: AbortSignal): Promise<string | undefined> {
  const head = git(join(folder, ".git"), ["rev-parse", "--verify", "HEAD"], signal);
  return head.then((output) => String(output).trim()).catch(() => undefined);
}
