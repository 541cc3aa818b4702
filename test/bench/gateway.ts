// The daemon: its start, its delay, its memory, and many chats at once.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../fakes/script.ts";
import { type History, otherChats, seeded, writeHistory, writeSkills } from "./corpus.ts";
import { atMost, type Options, type Row, type Scenario, time, timeEach } from "./measure.ts";
import { ALL_TOOLS } from "./one-shot.ts";
import { rssOf } from "./processes.ts";
import { discordUser, type Program, type Rig, type RigOptions, telegramUser, withRig } from "./rig.ts";

/** Between two messages, so that no rate limit plays a part. */
const GAP_MS = 150;
const WARM_UP_TURNS = 3;
/** A reply takes so little time that more samples are cheap. */
const TURNS_PER_RUN = 3;

interface Chat {
  texts: string[];
  send(text: string): unknown;
}

/** Returns what takes one more turn, timed from the offer of the update to the arrival of the reply. */
function talk({ model }: Rig, gateway: Program, chat: Chat) {
  const random = seeded(1);
  return async () => {
    await sleep(GAP_MS);
    const answer = `Answer ${model.count()} is ready`;
    model.respond(() => answer);
    const began = performance.now();
    chat.send(`${random.prose(60)}?`);
    await gateway.until("a reply", () => chat.texts.at(-1)?.includes(answer));
    return performance.now() - began;
  };
}

async function warmTalk(rig: Rig) {
  const turn = talk(rig, await rig.gateway(), rig.telegram.direct(telegramUser(0)));
  for (let done = 0; done < WARM_UP_TURNS; done++) await turn();
  return turn;
}

const onTelegram = <T>({ command }: Options, use: (rig: Rig) => Promise<T>, more?: RigOptions) =>
  withRig({ command, channels: ["telegram"], ...more }, use);

async function firstPoll(rig: Rig): Promise<number> {
  const polls = () => rig.telegram.callsTo("getUpdates");
  const before = polls().length;
  const gateway = await rig.gateway();
  await rig.stop(gateway);
  return polls()[before]!.at - gateway.began;
}

async function withManySkills(rig: Rig, { runs }: Options): Promise<Row[]> {
  writeSkills(rig.home, 10_000);
  const turn = talk(rig, await rig.gateway(), rig.telegram.direct(telegramUser(0)));
  await turn();
  const size = atMost("First request with 10,000 skills", rig.model.requests[0]!.bytes / 1000, 20, "KB");
  for (let done = 1; done < WARM_UP_TURNS; done++) await turn();
  return [await time("Update to reply with 10,000 skills", runs * TURNS_PER_RUN, turn, 1.5), size];
}

/** Two gateways take turns: one with an empty store, and one with this history. */
function withHistory(name: string, history: History, options: Options): Promise<Row[]> {
  return onTelegram(options, (empty) =>
    onTelegram(options, async (full) => {
      writeHistory(full.home, history);
      const turns = [await warmTalk(empty), await warmTalk(full)];
      const [base, taken] = await timeEach(options.runs * TURNS_PER_RUN, turns);
      const ratio = taken!.value / base!.value;
      const note = `${ratio.toFixed(2)}× empty; requests of ${Math.round(full.model.requests[0]!.bytes / 1000)} KB`;
      return [{ name, ...taken, target: "1.5× empty", met: ratio <= 1.5, note }];
    }),
  );
}

function memory(name: string, channels: ("telegram" | "discord")[], limit: number, { command }: Options, skills = 0) {
  return withRig({ command, channels }, async (rig) => {
    writeSkills(rig.home, skills);
    const gateway = await rig.gateway();
    const chats = { telegram: rig.telegram.direct(telegramUser(0)), discord: rig.discord.direct(discordUser(0)) };
    const turns = channels.map((channel) => talk(rig, gateway, chats[channel]));
    for (let done = 0; done < 8; done++) await turns[done % turns.length]!();
    return [atMost(name, rssOf(gateway.pid), limit, "MB", "after 8 turns")];
  });
}

async function crowd(rig: Rig, people: number): Promise<Row[]> {
  const { model, telegram } = rig;
  const gateway = await rig.gateway();
  const chats = Array.from({ length: people }, (_, index) => telegram.direct(telegramUser(index)));
  model.respond(({ lastUserText }) => say(`Hello, ${/caller \d+/.exec(lastUserText)?.[0]}`, { delayMs: 1000 }));
  const name = `${people} chats at once, 1 s model: all answered`;
  const row = await time(name, 1, async () => {
    const began = performance.now();
    for (const chat of chats) chat.send(`I am caller ${chat.id}`);
    await gateway.until("every reply", () =>
      chats.every((chat) => chat.texts.some((text) => /caller \d{4}/.test(text))),
    );
    return performance.now() - began;
  });
  for (const { id, texts } of chats) assert(texts.join() === `Hello, caller ${id}`, `Chat ${id} got: ${texts.join()}`);
  const limited = telegram.calls.filter(({ status }) => status === 429).length;
  return [
    {
      ...row,
      target: "10 s",
      met: row.value! <= 10_000 && limited === 0,
      note: `${limited} sends over the rate limit`,
    },
  ];
}

const OWN_CHAT = `telegram:${telegramUser(0).id}`;

export const GATEWAY: Scenario[] = [
  {
    id: "first-poll",
    run: (options) =>
      onTelegram(options, async (rig) => {
        await firstPoll(rig);
        return [await time("Gateway start to first poll", options.runs, () => firstPoll(rig), 5)];
      }),
  },
  {
    id: "reply",
    run: (options) =>
      onTelegram(options, async (rig) => [
        await time("Telegram update to reply sent", options.runs * TURNS_PER_RUN, await warmTalk(rig), 0.5),
      ]),
  },
  {
    id: "reply-skills",
    run: (options) => onTelegram(options, (rig) => withManySkills(rig, options), { tools: ALL_TOOLS }),
  },
  {
    id: "reply-history",
    oursOnly: true,
    run: (options) =>
      withHistory(
        "Update to reply, 100,000 messages in other chats",
        { conversations: otherChats(500), messages: 200 },
        options,
      ),
  },
  {
    id: "reply-long-chat",
    oursOnly: true,
    // A compaction keeps a quarter of what had filled 70% of 200,000 tokens: about 600 of these messages.
    run: (options) =>
      withHistory(
        "Update to reply, 100,000 messages in this chat",
        { conversations: [OWN_CHAT], messages: 100_000, window: 600 },
        options,
      ),
  },
  { id: "memory", run: (options) => memory("Gateway RSS with Telegram", ["telegram"], 78, options) },
  { id: "memory-skills", run: (options) => memory("Gateway RSS with 100 skills", ["telegram"], 78, options, 100) },
  {
    id: "memory-discord",
    run: (options) => memory("Gateway RSS with Discord too", ["telegram", "discord"], 100, options),
  },
  { id: "load", run: (options) => onTelegram(options, (rig) => crowd(rig, 100), { people: 100 }) },
];
