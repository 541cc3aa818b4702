// A scratch HOME in which the built bin runs as it would for a user.
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { changed, matches, until } from "./until.ts";

/** `undefined` removes a variable. */
type Env = Record<string, string | undefined>;

export interface RunOptions {
  /** Piped to stdin. Without it stdin is ignored. */
  input?: string;
  env?: Env;
  /** Absolute, or relative to HOME. */
  cwd?: string;
}

export interface Result {
  code: number | null;
  /** Present if a signal ended the process. */
  signal?: NodeJS.Signals;
  stdout: string;
  stderr: string;
}

export const repo = fileURLToPath(new URL("../..", import.meta.url));

function launch(command: string[], cwd: string, env: Env, input: string | undefined) {
  const child = spawn(process.execPath, command, { cwd, env, stdio: [input === undefined ? "ignore" : "pipe"] });
  const output = { stdout: "", stderr: "" };
  let result: Result | undefined;
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream]!.setEncoding("utf8").on("data", (text: string) => {
      output[stream] += text;
      changed();
    });
  }
  // The bin may exit without reading its input.
  child.stdin?.on("error", () => {}).end(input);
  const exited = new Promise<Result>((done, failed) => {
    child.on("error", failed).on("close", (code, signal) => {
      done((result = { code, ...(signal && { signal }), stdout: output.stdout, stderr: output.stderr }));
      changed();
    });
  });

  function whileRunning<T>(condition: () => T, deadlineMs?: number) {
    const check = () => {
      const value = condition();
      if (value || !result) return value;
      throw new Error(`Exited (${result.code ?? result.signal}) before: ${String(condition)}\n${output.stderr}`);
    };
    check.toString = () => String(condition);
    return until(check, deadlineMs);
  }

  const kill = (signal: NodeJS.Signals = "SIGTERM") => (child.kill(signal), exited);

  return Object.assign(output, {
    pid: child.pid!,
    exited,
    /** Sends the signal. Await it to wait for the exit. */
    kill,
    /** Like any `until`, but fails at once, with stderr, if the process exits first. */
    until: whileRunning,
    /** Waits for text on stdout or stderr. */
    prints: (pattern: string | RegExp) => whileRunning(() => matches(output.stdout + output.stderr, pattern)),
    /** Gives the process a second to end its own children, then kills it. */
    async end() {
      const timer = setTimeout(() => {
        child.kill("SIGKILL");
        child.stdout!.destroy();
        child.stderr!.destroy();
      }, 1000);
      await kill().finally(() => clearTimeout(timer));
    },
  });
}

export type Running = ReturnType<typeof launch>;

export function createHome(options: { config?: object; env?: Env; bin?: string } = {}) {
  const { bin = resolve(repo, "dist/nanobot.js") } = options;
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "nanobot-home-")));
  const env: Env = { HOME: dir, PATH: process.env.PATH, LANG: "C.UTF-8", TZ: "UTC", ...options.env };
  const running = new Set<Running>();
  const path = (...parts: string[]) => resolve(dir, ...parts);
  const workspace = path(".nanobot/workspace");

  /** Creates the folders on the way, and returns the absolute path. */
  function write(file: string, content: string | Uint8Array, mode?: number): string {
    mkdirSync(dirname(path(file)), { recursive: true });
    writeFileSync(path(file), content, { mode });
    return path(file);
  }

  function start(args: string[], { input, env: extra, cwd = dir }: RunOptions = {}): Running {
    if (!existsSync(bin)) throw new Error(`${bin} is missing. Run "npm run build" first.`);
    const child = launch([bin, ...args], path(cwd), { ...env, ...extra }, input);
    const forget = () => running.delete(child);
    running.add(child);
    child.exited.then(forget, forget);
    return child;
  }

  /** Replaces ~/.nanobot/config.json. */
  const configure = (config: object) => write(".nanobot/config.json", JSON.stringify(config, null, 2), 0o600);
  if (options.config) configure(options.config);

  return {
    dir,
    workspace,
    bin,
    env,
    path,
    write,
    configure,
    start,
    read: (file: string) => readFileSync(path(file), "utf8"),
    exists: (file: string) => existsSync(path(file)),
    /** Saves a workspace skill, and returns the path of its SKILL.md. */
    skill: (name: string, markdown: string) => write(join(workspace, "skills", name, "SKILL.md"), markdown),
    run: (args: string[], runOptions?: RunOptions) => start(args, runOptions).exited,
    /** Ends the processes that this home started, and deletes it. */
    async remove() {
      await Promise.all([...running].map((child) => child.end()));
      await rm(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

export type Home = ReturnType<typeof createHome>;
