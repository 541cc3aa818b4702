// How often a real model follows the right skill to the right number. Usage: npm run real-model -- [options]
import { rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createHome } from "../fakes/home.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { CACHE } from "./install.ts";
import { startLargerModel } from "./servers.ts";
import { rateOf, startServices, temperatureIn } from "./services.ts";

const { values: options } = parseArgs({
  options: {
    /** A running OpenAI-compatible server and its model. Without one, Ollama is started with `smollm3` or `granite`. */
    server: { type: "string" },
    model: { type: "string", default: "smollm3" },
    /** The questions on which wording was tried out, in place of those that it is measured on. */
    tuning: { type: "boolean" },
    /** How to ask: `agent`, `telegram`, or `outright`, which puts /exchange-rate or /weather before the question. */
    way: { type: "string", multiple: true },
    /** Asks only the questions for this skill. */
    skill: { type: "string" },
    /** Runs `nanobot skills test` on this skill after the questions. */
    "skills-test": { type: "string", multiple: true },
    temperature: { type: "string" },
    transcripts: { type: "boolean" },
  },
});

const money = (text: string, amount: number, from: string, to: string) => ({
  text,
  skill: "exchange-rate",
  number: amount * rateOf(from, to),
});
const weather = (text: string, city: string) => ({ text, skill: "weather", number: temperatureIn(city) });

// All of these are model-written.
const TUNING = [
  money("How much is 100 US dollars in yuan?", 100, "USD", "CNY"),
  money("Convert 250 euros to pounds.", 250, "EUR", "GBP"),
  money("1000 美元等于多少人民币？", 1000, "USD", "CNY"),
  weather("What is the temperature in Lisbon right now?", "Lisbon"),
  weather("How warm is it in Oslo now?", "Oslo"),
  weather("北京现在多少度？", "Beijing"),
];
const HELD_OUT = [
  money("What is 75 GBP in Japanese yen?", 75, "GBP", "JPY"),
  money("I have 420 Canadian dollars. How many euros is that?", 420, "CAD", "EUR"),
  money("Exchange 60 Swiss francs into US dollars at today's rate.", 60, "CHF", "USD"),
  money("300 欧元可以换多少人民币？", 300, "EUR", "CNY"),
  money("帮我把 5000 日元换算成美元。", 5000, "JPY", "USD"),
  weather("What's the weather like in Tokyo at the moment?", "Tokyo"),
  weather("Tell me the current temperature in Cairo.", "Cairo"),
  weather("I'm heading out in London. How many degrees is it?", "London"),
  weather("上海现在的气温是多少？", "Shanghai"),
  weather("巴黎现在天气怎么样？", "Paris"),
];

/** The number may be rounded, if that changes it little. The digits of a date or a time do not count. */
const hasNumber = (answer: string, expected: number) =>
  (answer.replace(/\d+(-\d+-\d+|:\d+)/g, "").match(/\d[\d,]*(\.\d+)?/g) ?? []).some((found) => {
    const lastDigit = 10 ** -(found.split(".")[1]?.length ?? 0);
    return Math.abs(Number(found.replaceAll(",", "")) - expected) <= Math.min(lastDigit * 0.501, expected * 0.002);
  });

const [services, telegram] = [await startServices(), await startTelegram()];
const server = options.server ? undefined : await startLargerModel(options.model);
const extraBody = options.temperature ? { temperature: Number(options.temperature) } : undefined;
// The prompt names the workspace. While that stays the same, a running server need not read the prompt again.
const workspace = join(CACHE, "workspace");
rmSync(workspace, { recursive: true, force: true });
const home = createHome({
  env: services.env,
  config: {
    ...services.config,
    providers: { custom: { apiBase: options.server ?? server!.url, extraBody, idleTimeoutS: 3600 } },
    // The limits only keep a run that has gone astray short.
    agents: { defaults: { model: `custom/${options.model}`, workspace, maxTokens: 120, maxToolIterations: 5 } },
    channels: { telegram: telegram.config },
    gateway: { port: 0, heartbeat: { enabled: false } },
  },
});

/** Each question has a conversation of its own. */
async function ask(way: string, text: string, index: number): Promise<{ session: string; answer: string }> {
  if (way !== "telegram") {
    const session = `${way}-${index}`;
    const { code, stdout, stderr } = await home.run(["agent", "-s", session, "-m", text]);
    if (code !== 0) console.error(stderr);
    return { session, answer: stdout };
  }
  // Topic 1 is the chat itself.
  const topic = index + 2;
  const session = `telegram:${telegram.config.allowFrom[0]}:topic:${topic}`;
  const chat = telegram.direct().topic(topic);
  const ended = new RegExp(`"conversation":"${session}","work":"message"`);
  chat.send(text);
  await gateway!.until(() => ended.test(gateway!.stderr), 3_600_000);
  // A command's answer follows the turn's, so once it shows the chat is complete.
  chat.send("/help");
  await chat.sees("Ask me anything");
  return { session, answer: chat.texts.at(-2) ?? "" };
}

async function askQuestions(way: string): Promise<void> {
  const questions = (options.tuning ? TUNING : HELD_OUT).filter(({ skill }) => skill === (options.skill ?? skill));
  let right = 0;
  for (const [index, { text, skill, number }] of questions.entries()) {
    const [began, lookups] = [performance.now(), services.lookups()];
    const { session, answer } = await ask(way, way === "outright" ? `/${skill} ${text}` : text, index);
    // A model that makes up a whole forecast may hit the number by chance.
    const passed = services.lookups() > lookups && hasNumber(answer, number);
    right += Number(passed);
    console.log(`${passed ? "right" : "wrong"}  ${Math.round((performance.now() - began) / 1000)} s  ${text}`);
    if (options.transcripts) console.log((await home.run(["sessions", "show", session, "--full"])).stdout);
  }
  console.log(`${way}: ${right} of ${questions.length}`);
}

const ways = options.way ?? (options["skills-test"] ? [] : ["agent", "outright", "telegram"]);
const gateway = ways.includes("telegram") ? home.start(["gateway"]) : undefined;
try {
  await gateway?.prints("gateway started");
  for (const way of ways) await askQuestions(way);
  for (const skill of options["skills-test"] ?? []) {
    const { stdout, stderr } = await home.run(["skills", "test", skill, "--concurrency", "1", "--yes"]);
    console.log(stdout || stderr);
  }
} finally {
  await home.remove();
  await Promise.all([server?.close(), services.close(), telegram.close()]);
}
