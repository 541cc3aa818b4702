// Strikes the gateway with one fault after another in the middle of its work, and then checks what the users saw.
// The seed fixes the messages and the plan of faults. Where exactly each fault lands is up to the machine.
import { readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { EDITS, PASSING_FAULTS, type PassingFault, planFault, type Scene, SENDS } from "./chaos-faults.ts";
import { type Machine, openMachine } from "./chaos-machine.ts";
import { audit, type Chat, LEDGER, linesOf, noFindings, noTolerated, perform, type Task } from "./chaos-script.ts";
import { type Random, seeded } from "./corpus.ts";
import { atMost, count, median, type Row, type Scenario } from "./measure.ts";
import { discordUser, type Rig, telegramUser, withRig } from "./rig.ts";

const MOMENTS = ["send", "command", "model", "any time", "update", "preview"] as const;
type Moment = (typeof MOMENTS)[number];

export type Kind = PassingFault | "kill";
export const ALL_KINDS: Kind[] = ["kill", ...PASSING_FAULTS];

/** After this many kills the gateway may finish, since work that crashes five times is rightly set aside. */
const KILLS_IN_A_ROW = 3;
/** A new home now and then keeps the conversations short of compaction, which the script does not follow. */
const FAULTS_PER_HOME = 32;
/** Most of a run is waiting, so homes run side by side. */
const HOMES_AT_ONCE = 11;
/** Longer than the longest pause between two attempts to connect. */
const WAIT_MS = 90_000;
const REPEATING_JOB_S = 60;

const newReport = () => ({
  struck: {} as Partial<Record<Kind, number>>,
  messages: 0,
  jobs: 0,
  commands: 0,
  /** From the end of each passing fault until everything was answered and /health was well. */
  recoveryMs: [] as number[],
  tolerated: noTolerated(),
  findings: noFindings(),
});
type Report = ReturnType<typeof newReport>;

function openChats({ telegram, discord, slack, feishu, email }: Rig) {
  const group = (id: number) => telegram.group(id).as(telegramUser(0));
  const channel = discord.channel().as(discordUser(0));
  return {
    "Telegram direct": telegram.direct(telegramUser(0)),
    "Telegram other direct": telegram.direct(telegramUser(1)),
    "Telegram group": group(-1001),
    "Telegram topic": group(-1002).topic(7),
    "Discord direct": discord.direct(discordUser(0)),
    "Discord channel": channel,
    "Discord thread": channel.thread("plans"),
    "Slack direct": slack.direct(),
    "Slack thread": slack.channel().thread(slack.channel().send("Plans")),
    "Feishu direct": feishu.direct(),
    "Feishu topic": feishu.group().topic(feishu.group().send("Plans")),
    "Email thread": Object.assign(email!.thread(), { takesNoEdits: true }),
  };
}

/** Each audience has a folder, and so a ledger, of its own. */
function readLedgers({ disk }: Machine): string[] {
  const files = readdirSync(disk, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(LEDGER));
  return files.flatMap((file) => readFileSync(join(disk, file), "utf8").split("\n").filter(Boolean));
}

async function torment(rig: Rig, machine: Machine, random: Random, kinds: Kind[], report: Report): Promise<void> {
  const { model, telegram, discord, slack, feishu, email } = rig;
  const { findings } = report;
  const chats = openChats(rig);
  // A mail to the owner that answers nothing is in no thread.
  const unthreaded = Object.assign(email!.thread(), { takesNoEdits: true });
  const directChats = Object.entries(chats).flatMap(([name, chat]) => (name.endsWith("direct") ? chat : []));
  const ownersChats = [...directChats, unthreaded];
  // In half of the homes, what these two send to a dead gateway has to be fetched.
  slack.settings.redelivers = feishu.settings.redelivers = random.below(2) === 0;
  const tasks = new Map<string, Task>();
  const start = (...args: string[]) => rig.run([...machine.command, ...args]);
  const scene: Scene = { rig, machine, gateway: start("gateway") };
  let unanswered: Task[] = [];
  let onEvent: (moment: Moment) => void = () => {};
  /** For the findings, which name the fault that caused them. */
  let latest = "the start";

  function newTask(chat: Chat, streamMs: number, lines: number): Task {
    const task = { name: `task-${tasks.size + 1}`, chat, lines, streamMs, quickerAgain: random.below(3) > 0, latest };
    tasks.set(task.name, task);
    unanswered.push(task);
    return task;
  }

  function ask(chat: Chat, streamMs = random.pick([0, 0, 200, 700]), lines = random.pick([1, 1, 5, 100])): void {
    report.messages++;
    chat.send(`Please do ${newTask(chat, streamMs, lines).name}.`);
  }

  async function cron(...args: string[]): Promise<string> {
    const program = start("cron", ...args);
    await program.succeeds();
    return program.stdout;
  }

  /** Adds a reminder or a task that falls due at about the time of the next fault. */
  async function schedule(kind: Kind): Promise<void> {
    const task = newTask(chats["Telegram direct"], 0, 1);
    // A job that a wrong clock sets off early rightly runs again at its time, so there it must not be a command.
    const job =
      random.below(2) && kind !== "clock jump"
        ? ["-m", `Please do ${task.name}.`]
        : ["--kind", "reminder", "-m", linesOf(task)[0]!];
    report.jobs++;
    await cron("add", "-n", "once", ...job, "--at", "+2s", "--channel", "telegram", "--to", String(telegramUser(0).id));
  }

  // A fault that never strikes is a way to hear of a call before it takes effect.
  for (const fake of [telegram, discord, slack, feishu, email!]) {
    for (const method of [...SENDS, ...EDITS]) fake.inject(method, { when: () => (onEvent("send"), false) });
  }
  model.respond((request) => {
    onEvent("model");
    for (const { text, isError } of request.lastToolResults) {
      if (isError && !text.includes("outcome is unknown")) findings.crashed.push(`After ${latest}: ${text}`);
    }
    return scene.outage ?? perform(request, tasks);
  });

  /** Sends messages, and calls `strike` at that moment of the work on them. */
  function provoke(moment: Moment, strike: () => void): void {
    const delayMs = moment === "any time" ? random.below(1200) : random.pick([0, 0, 1, 3, 10]);
    onEvent = (event) => {
      if (event !== (moment === "preview" ? "send" : moment)) return;
      onEvent = () => {};
      if (delayMs) void sleep(delayMs).then(strike);
      else strike();
    };
    // The first makes sure that the moment comes.
    if (moment === "preview") {
      ask(
        random.pick([
          chats["Discord channel"],
          chats["Discord direct"],
          chats["Telegram group"],
          chats["Slack thread"],
          chats["Feishu direct"],
        ]),
        700,
        5,
      );
    } else ask(random.pick([...directChats, chats["Email thread"]]));
    for (let more = moment === "preview" ? 0 : random.below(3); more > 0; more--) {
      ask(random.pick(Object.values(chats)));
    }
    if (moment === "update" || moment === "any time") onEvent(moment);
  }

  async function killAt(moment: Moment): Promise<void> {
    const victim = scene.gateway;
    // Otherwise the messages arrive while it is down or starting, and the kill may fall in the recovery.
    if (moment === "update" || random.below(2)) await rig.connected(victim);
    provoke(moment, () => void victim.kill("SIGKILL"));
    await victim.until(`the moment "${moment}"`, () => victim.ended, WAIT_MS);
    const end = await rig.stop(victim, "SIGKILL");
    if (end !== "SIGKILL") findings.crashed.push(`Exit ${end}: ${victim.stderr.slice(-500)}`);
    scene.gateway = start("gateway");
  }

  async function passThrough(kind: PassingFault, moment: Moment): Promise<void> {
    const [begin, lastsMs] = [planFault(kind, random), random.pick([100, 600, 1200, 2500])];
    const lift = await Promise.race([
      new Promise<Awaited<ReturnType<typeof begin>>>((resolve) => provoke(moment, () => resolve(begin(scene)))),
      sleep(WAIT_MS, undefined, { ref: false }),
    ]);
    if (!lift) throw new Error(`${latest} never came:\n${scene.gateway.stderr.slice(-1000)}`);
    ask(random.pick(Object.values(chats)));
    await sleep(lastsMs);
    await lift();
    const lifted = performance.now();
    await settle();
    report.recoveryMs.push(performance.now() - lifted);
  }

  async function isHealthy(): Promise<boolean> {
    const url = /"health":"(.*?)"/.exec(scene.gateway.stderr)?.[1];
    return url !== undefined && (await fetch(url).then(async (response) => (await response.text(), response.ok)));
  }

  function isAnswered(task: Task): boolean {
    const ending = linesOf(task).at(-1)!;
    return [task.chat, ...ownersChats].some(({ messages }) => messages.findLast(({ text }) => text.includes(ending)));
  }

  /** Waits until every task is answered and /health is well. It polls: checking at every event of every home is slow. */
  async function settle(): Promise<void> {
    const deadline = performance.now() + WAIT_MS;
    const lastWords = () => scene.gateway.stderr.slice(-1500);
    for (;;) {
      if (scene.gateway.ended) {
        findings.crashed.push(`After ${latest}: ${lastWords()}`);
        scene.gateway = start("gateway");
      }
      unanswered = unanswered.filter((task) => !isAnswered(task));
      if (unanswered.length === 0 && (await isHealthy())) return;
      if (performance.now() > deadline) break;
      await sleep(unanswered.length > 0 ? 100 : 250);
    }
    findings.stuck.push(`After ${latest}, ${unanswered[0]?.name ?? "/health"} waits: ${lastWords()}`);
    unanswered = [];
  }

  /** The repeating job must still be on its way, and the others must be done. */
  async function wrongJobs(): Promise<string[]> {
    const jobs = JSON.parse(await cron("list", "--json")) as { name: string; nextRun?: string }[];
    const repeating = jobs.find(({ name }) => name === "tick");
    const isOnTime = Date.parse(repeating?.nextRun ?? "") <= Date.now() + REPEATING_JOB_S * 1000;
    const leftOver = jobs.filter((job) => job !== repeating).map((job) => `Left over: ${JSON.stringify(job)}`);
    return isOnTime ? leftOver : [`The repeating job is now ${JSON.stringify(repeating)}`, ...leftOver];
  }

  /** The schedule needs a moment to notice that the clock was put right. */
  async function checkJobs(): Promise<void> {
    const deadline = performance.now() + WAIT_MS;
    let wrong = await wrongJobs();
    while (wrong.length > 0 && performance.now() < deadline) wrong = await sleep(1000).then(wrongJobs);
    findings.jobs.push(...wrong);
  }

  // With this every ledger has its block on the disk, so that commands still work when that is full.
  await rig.connected(scene.gateway);
  for (const chat of Object.values(chats)) ask(chat, 0);
  await settle();
  await cron("add", "-n", "tick", "-m", "Tick.", "--every", String(REPEATING_JOB_S));
  const ledger = watch(join(machine.disk, "workspace", LEDGER), () => onEvent("command"));
  try {
    let kills = 0;
    for (const kind of kinds) {
      const moment = random.pick([...MOMENTS]);
      if (kills > 0 && (kind !== "kill" || kills === KILLS_IN_A_ROW)) {
        await settle();
        kills = 0;
      }
      latest = `${kind} at "${moment}"`;
      if (random.below(3) === 0) await schedule(kind);
      await (kind === "kill" ? killAt(moment) : passThrough(kind, moment));
      if (kind === "kill") kills++;
      report.struck[kind] = (report.struck[kind] ?? 0) + 1;
    }
    // A chat's replies go in order, so once these are answered nothing else is on its way.
    for (const chat of Object.values(chats)) ask(chat, 0, 1);
    await settle();
    await checkJobs();
    await rig.stop(scene.gateway);
  } finally {
    ledger.close();
  }

  audit({ ...chats, "Email to the owner": unthreaded }, ownersChats, [...tasks.values()], report);
  const ran = readLedgers(machine);
  report.commands += ran.length;
  findings.repeated.push(...ran.filter((name, index) => ran.indexOf(name) !== index));
  findings.rejected.push(...model.rejections);
}

interface ChaosOptions {
  kinds?: Kind[];
  faultsPerHome?: number;
  progress?: (report: Report) => void;
}

/** Every kind of fault comes equally often, in an order that the seed shuffles. */
export async function chaos(faults: number, seed: number, options: ChaosOptions = {}): Promise<Report> {
  const { kinds = ALL_KINDS, faultsPerHome = FAULTS_PER_HOME, progress } = options;
  const random = seeded(seed);
  const report = newReport();
  const plan = Array.from({ length: faults }, (_, index) => ({
    kind: kinds[index % kinds.length]!,
    at: random.below(2 ** 30),
  }))
    .toSorted((a, b) => a.at - b.at)
    .map(({ kind }) => kind);
  const limit = pLimit(HOMES_AT_ONCE);
  const inHome = (share: Kind[], own: Random) =>
    withRig({ channels: ["telegram", "discord", "slack", "feishu", "email"], people: 2 }, async (rig) => {
      const machine = await openMachine(rig.home);
      await torment(rig, machine, own, share, report).finally(machine.close);
      progress?.(report);
    });
  const homes: Promise<void>[] = [];
  while (plan.length > 0) homes.push(limit(inHome, plan.splice(0, faultsPerHome), seeded(random.below(2 ** 30))));
  await Promise.allSettled(homes);
  await Promise.all(homes);
  return report;
}

const FINDINGS: Record<keyof Report["findings"], string> = {
  lost: "messages and jobs not answered in full",
  repeated: "commands run twice",
  jobs: "jobs paused, lost or put off",
  stuck: "faults with no recovery in 90 s",
  misplaced: "replies in the wrong chat",
  doubled: "unmarked or third copies, and stray messages",
  rejected: "requests that the provider rejected",
  crashed: "crashes and failed commands",
};

const TOLERATED: Record<keyof Report["tolerated"], string> = {
  repeats: "second copies, marked as repeats",
  marks: "marks of a repeat left on their own",
  early: "reminders that a wrong clock also set off early",
  previews: "previews left behind",
  forwarded: "refused replies that went to the owner",
};

export function chaosScenario(faults: number, seed: number, kinds: Kind[]): Scenario {
  const total = ({ struck }: Report) => Object.values(struck).reduce((sum, each) => sum + each, 0);
  return {
    id: "chaos",
    oursOnly: true,
    async run() {
      const progress = (report: Report) => {
        const found = Object.values(report.findings).flat().length;
        console.error(`  ${total(report)} of ${faults} faults, ${found} findings`);
      };
      const { struck, messages, jobs, commands, recoveryMs, tolerated, findings } = await chaos(faults, seed, {
        kinds,
        progress,
      });
      for (const [kind, found] of Object.entries(findings)) {
        for (const finding of found) console.error(`  ${kind}: ${finding}`);
      }
      console.error(
        `  ${Object.entries(struck)
          .map(([kind, times]) => `${kind}: ${times}`)
          .join(", ")}`,
      );
      const title = `${count(faults)} faults`;
      const note = `seed ${seed}; ${count(jobs)} jobs; ${count(commands)} commands ran`;
      const slowest = `the slowest took ${count(Math.round(Math.max(...recoveryMs)))} ms`;
      const recovery: Row = { name: `${title}: recovery`, value: median(recoveryMs), unit: "ms", note: slowest };
      return [
        { name: `${title}: messages sent`, value: messages, unit: "", note },
        ...Object.entries(FINDINGS).map(([key, name]) =>
          atMost(`${title}: ${name}`, findings[key as keyof typeof FINDINGS].length, 0),
        ),
        ...Object.entries(TOLERATED).map(([key, name]): Row => ({
          name: `${title}: ${name}`,
          value: tolerated[key as keyof typeof TOLERATED],
          unit: "",
        })),
        ...(recoveryMs.length > 0 ? [recovery] : []),
      ];
    },
  };
}
