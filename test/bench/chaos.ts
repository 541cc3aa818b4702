// Kills the gateway again and again in the middle of its work, and then checks what the users saw.
// The seed fixes the messages and the plan of kills. Where exactly each kill lands is up to the machine.
import { readdirSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { audit, type Chat, LEDGER, linesOf, noFaults, perform, type Task } from "./chaos-script.ts";
import { type Random, seeded } from "./corpus.ts";
import { atMost, count, type Scenario } from "./measure.ts";
import { discordUser, type Rig, telegramUser, withRig } from "./rig.ts";

const MOMENTS = ["send", "command", "model", "any time", "update", "preview"] as const;
type Moment = (typeof MOMENTS)[number];

/** After this many kills the gateway may finish, since work that crashes five times is rightly set aside. */
const KILLS_IN_A_ROW = 3;
/** A new home now and then keeps the conversations short of compaction, which the script does not follow. */
const KILLS_PER_HOME = 60;
const WAIT_MS = 60_000;

const newReport = () => ({ kills: 0, messages: 0, commands: 0, inWindow: 0, faults: noFaults() });
type Report = ReturnType<typeof newReport>;

function openChats({ telegram, discord }: Rig) {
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
  };
}

/** Each audience has a folder, and so a ledger, of its own. */
function readLedgers({ home }: Rig): string[] {
  const files = readdirSync(home.dir, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(LEDGER));
  return files.flatMap((file) => home.read(file).split("\n").filter(Boolean));
}

async function torment(rig: Rig, random: Random, kills: number, report: Report): Promise<void> {
  const { home, model, telegram, discord } = rig;
  const { faults } = report;
  const chats = openChats(rig);
  const tasks = new Map<string, Task>();
  let unanswered: Task[] = [];
  let onEvent: (moment: Moment) => void = () => {};

  function ask(chat: Chat, streamMs = random.pick([0, 0, 200, 700]), lines = random.pick([1, 1, 5, 100])): void {
    const name = `task-${++report.messages}`;
    const task = { name, chat, lines, streamMs, quickerAgain: random.below(3) > 0 };
    tasks.set(name, task);
    unanswered.push(task);
    chat.send(`Please do ${name}.`);
  }

  // A fault that never strikes is a way to hear of a call before it takes effect.
  const overhear = (fake: Rig["telegram"] | Rig["discord"], method: string, hear: () => void) =>
    fake.inject(method, { when: () => (hear(), false) });
  overhear(telegram, "sendMessage", () => onEvent("send"));
  overhear(telegram, "editMessageText", () => onEvent("send"));
  overhear(discord, "editMessage", () => onEvent("send"));
  overhear(discord, "createMessage", () => onEvent("send"));
  model.respond((request) => {
    onEvent("model");
    for (const { text, isError } of request.lastToolResults) {
      if (isError && !text.includes("outcome is unknown")) faults.crashed.push(`A command failed: ${text}`);
    }
    return perform(request, tasks);
  });
  const ledger = watch(home.write(join(home.workspace, LEDGER), ""), () => onEvent("command"));

  // Telegram has no nonce. A chat's sends go one by one, so only the last before a kill can have gone unrecorded.
  const mayRepeat = new Set<object>();
  overhear(telegram, "getMe", () => {
    for (const [name, chat] of Object.entries(chats)) {
      if (name.startsWith("Telegram")) mayRepeat.add(chat.messages.at(-1)!);
    }
  });

  let gateway = rig.start("gateway");

  async function killAt(moment: Moment): Promise<void> {
    // Otherwise the messages arrive while it is down or starting, and the kill may fall in the recovery.
    if (moment === "update" || random.below(2)) await rig.connected(gateway);
    const victim = gateway;
    const delayMs = moment === "any time" ? random.below(1200) : random.pick([0, 0, 1, 3, 10]);
    const kill = () => void victim.kill("SIGKILL");
    onEvent = (event) => {
      if (event !== (moment === "preview" ? "send" : moment)) return;
      onEvent = () => {};
      if (delayMs) void sleep(delayMs).then(kill);
      else kill();
    };
    // The first makes sure that the moment comes.
    if (moment === "preview") {
      ask(random.pick([chats["Discord channel"], chats["Discord direct"], chats["Telegram group"]]), 700, 5);
    } else ask(chats[moment === "update" || random.below(2) ? "Telegram direct" : "Discord direct"]);
    for (let more = moment === "preview" ? 0 : random.below(3); more > 0; more--) {
      ask(random.pick(Object.values(chats)));
    }
    if (moment === "update" || moment === "any time") onEvent(moment);

    await victim.until(`the moment "${moment}"`, () => victim.ended, WAIT_MS);
    const end = await rig.stop(victim, "SIGKILL");
    if (end !== "SIGKILL") faults.crashed.push(`Exit ${end}: ${victim.stderr.slice(-500)}`);
    report.kills++;
    gateway = rig.start("gateway");
  }

  /** What never arrives is left for the audit to name. */
  async function settle(): Promise<void> {
    const endings = unanswered.map((task) => ({ chat: task.chat, ending: linesOf(task).at(-1)! }));
    const answered = () => endings.every(({ chat, ending }) => chat.messages.some(({ text }) => text.includes(ending)));
    await rig.connected(gateway);
    await gateway.until("every answer", answered, WAIT_MS).catch(() => {});
    unanswered = [];
  }

  try {
    // Discord is asked for missed messages only in the chats that the bot knows.
    await rig.connected(gateway);
    for (const chat of Object.values(chats)) ask(chat, 0);
    await settle();
    for (let done = 1; done <= kills; done++) {
      await killAt(MOMENTS[report.kills % MOMENTS.length]!);
      if (done % KILLS_IN_A_ROW === 0 || done === kills) await settle();
    }
    await rig.stop(gateway);
  } finally {
    ledger.close();
  }

  for (const [name, chat] of Object.entries(chats)) {
    report.inWindow += audit(name, chat, [...tasks.values()], mayRepeat, faults);
  }
  const ran = readLedgers(rig);
  report.commands += ran.length;
  faults.repeated.push(...ran.filter((name, index) => ran.indexOf(name) !== index));
  faults.rejected.push(...model.rejections);
}

export async function chaos(kills: number, seed: number, progress?: (report: Report) => void): Promise<Report> {
  const random = seeded(seed);
  const report = newReport();
  while (report.kills < kills) {
    const share = Math.min(KILLS_PER_HOME, kills - report.kills);
    await withRig({ channels: ["telegram", "discord"], people: 2 }, (rig) => torment(rig, random, share, report));
    progress?.(report);
  }
  return report;
}

const FINDINGS = {
  lost: "messages not answered in full",
  repeated: "commands run twice",
  misplaced: "replies in the wrong chat",
  doubled: "surplus messages outside Telegram's window",
  rejected: "requests that the provider rejected",
  crashed: "crashes and failed commands",
};

export function chaosScenario(kills: number, seed: number): Scenario {
  return {
    id: "chaos",
    oursOnly: true,
    async run() {
      const { messages, commands, inWindow, faults } = await chaos(kills, seed, (report) =>
        console.error(`  ${report.kills} of ${kills} kills`),
      );
      for (const [kind, found] of Object.entries(faults)) {
        for (const fault of found) console.error(`  ${kind}: ${fault}`);
      }
      const title = `${count(kills)} kills`;
      return [
        {
          name: `${title}: messages sent`,
          value: messages,
          unit: "",
          note: `seed ${seed}; ${count(commands)} commands ran`,
        },
        ...Object.entries(faults).map(([kind, found]) =>
          atMost(`${title}: ${FINDINGS[kind as keyof typeof FINDINGS]}`, found.length, 0),
        ),
        { name: `${title}: Telegram sends accepted but not recorded`, value: inWindow, unit: "", note: "shown twice" },
      ];
    },
  };
}
