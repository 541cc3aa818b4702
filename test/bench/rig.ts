// What every scenario starts from: the fakes, a scratch home, and the program under test.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { startAnthropic } from "../fakes/anthropic.ts";
import { startDiscord } from "../fakes/discord.ts";
import { startDovecot } from "../fakes/dovecot.ts";
import { startEmail } from "../fakes/email.ts";
import { startFeishu } from "../fakes/feishu.ts";
import { createHome } from "../fakes/home.ts";
import { startSlack } from "../fakes/slack.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { changed, until } from "../fakes/until.ts";

export interface RigOptions {
  /** Another program, with its first arguments, in place of the built bin. */
  command?: string[];
  channels?: ("telegram" | "discord" | "slack" | "feishu" | "email")[];
  /** How many people may write. Default 1. */
  people?: number;
  /** False for long runs, in which the fakes must forget. */
  retain?: boolean;
  defaults?: object;
  tools?: object;
}

/** Enough for a cold start on the largest input, or for a slow peer. */
export const PATIENCE_MS = 300_000;

export const telegramUser = (index: number) => ({ id: 2000 + index, first_name: `User ${index}` });
export const discordUser = (index: number) => ({ id: `81${String(index).padStart(16, "0")}`, username: `u${index}` });

function launch([program = "", ...args]: string[], cwd: string, env: NodeJS.ProcessEnv) {
  const began = performance.now();
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const state = { began, ended: undefined as number | undefined, stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text: string) => (state[stream] += text));
  }
  const exited = new Promise<number | string | null>((resolve) => {
    child.on("error", (error) => (state.stderr += error.message));
    child.on("close", (code, signal) => {
      state.ended = performance.now();
      resolve(signal ?? code);
      changed();
    });
  });
  const lastWords = () => (state.stderr.trim() || state.stdout.trim()).split("\n").at(-1);
  return Object.assign(state, {
    pid: child.pid ?? -1,
    /** The exit code, or the name of a signal. */
    exited,
    kill: (signal: NodeJS.Signals) => (child.kill(signal), exited),
    /** Waits for an event at the fakes, and fails at once if the program ends first. */
    async until(what: string, condition: () => unknown, deadlineMs = PATIENCE_MS) {
      const check = () => condition() || (state.ended && assert.fail(`Ended before ${what}: ${lastWords()}`));
      await until(Object.assign(check, { toString: () => what }), deadlineMs);
    },
    /** Waits for exit code 0, and gives the time that the program took. */
    async succeeds() {
      await until(
        Object.assign(() => state.ended, { toString: () => "the exit" }),
        PATIENCE_MS,
      );
      assert((await exited) === 0, `Exit ${await exited}: ${lastWords()}`);
      return state.ended! - began;
    },
  });
}

export type Program = ReturnType<typeof launch>;

async function openRig({ command, channels = [], people = 1, retain = true, defaults, tools }: RigOptions) {
  const model = await startAnthropic({ retain: false });
  const telegram = await startTelegram({ retain, rateLimit: true });
  const discord = await startDiscord({ retain });
  const [slack, feishu] = [await startSlack({ retain }), await startFeishu({ retain })];
  const dovecot = channels.includes("email") ? await startDovecot() : undefined;
  const email = dovecot && (await startEmail(dovecot));
  const allow = (user: (index: number) => { id: number | string }) => ({
    allowFrom: Array.from({ length: people }, (_, index) => String(user(index).id)),
    groupPolicy: "open",
  });
  const settings = {
    telegram: { ...telegram.config, ...allow(telegramUser) },
    discord: { ...discord.config, ...allow(discordUser) },
    slack: { ...slack.config, groupPolicy: "open" },
    feishu: { ...feishu.config, groupPolicy: "open" },
    email: { ...email?.config, ownerRights: true },
  };
  const home = createHome({
    config: {
      // Thousands of turns would spend a real day's budget.
      agents: { defaults: { model: "anthropic/claude-sonnet-5-6", dailyBudgetUsd: 1_000_000, ...defaults } },
      providers: { anthropic: { apiKey: model.apiKey, apiBase: model.url } },
      channels: Object.fromEntries(channels.map((name) => [name, settings[name]])),
      gateway: { port: 0 },
      tools,
    },
  });
  assert(command ?? home.exists(home.bin), `${home.bin} is missing. Run "npm run build" first.`);

  const running = new Set<Program>();
  let closed = false;
  /** Starts any program in the scratch home. It ends with the rig. */
  function run(line: string[]): Program {
    assert(!closed, "The rig is closed, and nothing would end this program.");
    const program = launch(line, home.dir, home.env);
    running.add(program);
    void program.exited.then(() => running.delete(program));
    return program;
  }
  const start = (...args: string[]) => run([...(command ?? [process.execPath, home.bin]), ...args]);
  const up = {
    telegram: () => telegram.polling,
    discord: () => discord.online,
    slack: () => slack.online,
    feishu: () => feishu.online,
    email: () => email?.online,
  };
  const connected = (gateway: Program) => gateway.until("connecting", () => channels.every((name) => up[name]()));

  return {
    model,
    telegram,
    discord,
    slack,
    feishu,
    /** Only if it is one of the channels. */
    email,
    home,
    run,
    start,
    connected,
    async gateway() {
      const gateway = start("gateway");
      await connected(gateway);
      return gateway;
    },
    /** Ends a program, and waits until the platforms have noticed. */
    async stop(program: Program, signal: NodeJS.Signals = "SIGTERM") {
      const end = await program.kill(signal);
      await until(() => !Object.values(up).some((isUp) => isUp()));
      return end;
    },
    async close() {
      closed = true;
      await Promise.all([...running].map((program) => program.kill("SIGKILL")));
      await Promise.all([
        model.close(),
        telegram.close(),
        discord.close(),
        slack.close(),
        feishu.close(),
        email?.close(),
        dovecot?.close(),
        home.remove(),
      ]);
    },
  };
}

export type Rig = Awaited<ReturnType<typeof openRig>>;

const open = new Set<Rig>();

export async function withRig<T>(options: RigOptions, use: (rig: Rig) => Promise<T>): Promise<T> {
  const rig = await openRig(options);
  open.add(rig);
  try {
    return await use(rig);
  } finally {
    await rig.close();
    open.delete(rig);
  }
}

/** For an interrupted run, which would leave daemons and gigabytes behind. */
export const closeRigs = () => Promise.all([...open].map((rig) => rig.close()));
