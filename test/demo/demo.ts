// `npm run demo`: the main job on the built bin, with no key and no network.
import assert from "node:assert/strict";
import { call, type ModelRequest, type Reply, say, startAnthropic } from "../fakes/anthropic.ts";
import { createHome } from "../fakes/home.ts";
import { sendJson, serve } from "../fakes/server.ts";
import { startTelegram } from "../fakes/telegram.ts";
import { chapter, narrate, quote, step } from "./print.ts";

const RATES = { CNY: 7.12, EUR: 0.92 };

const model = await startAnthropic();
const telegram = await startTelegram();
const rates = await serve(async ({ url }, response) => {
  step("rates", `GET ${url.pathname}`);
  sendJson(response, 200, { rates: RATES });
});
const home = createHome({
  env: model.env,
  config: {
    channels: { telegram: telegram.config },
    gateway: { port: 0 },
    tools: { ssrfWhitelist: [new URL(rates.url).host] },
  },
});
const short = (text: string) => text.replaceAll(home.dir, "~");

const DESCRIPTION = "Convert US dollars to another currency at today's rate.";
const INSTRUCTION = "Never guess a rate. Run this with the amount and the currency's code:";
const SKILL = `---
name: exchange-rate
description: ${DESCRIPTION}
---

${INSTRUCTION}

\`\`\`sh
node -e 'fetch("${rates.url}/latest/USD").then((reply) => reply.json())
  .then(({ rates }) => console.log((AMOUNT * rates.CODE).toFixed(2)))'
\`\`\``;

/** Stands in for a model. It knows the three steps, and takes the path, the command and the figure from nanobot. */
function script(
  amount: number,
  code: string,
  answer: (figure: string) => string,
  first?: (request: ModelRequest) => void,
) {
  const act = (name: string, input: { path: string } | { command: string }): Reply => {
    step("model", `${name} ${short(Object.values(input).join())}`);
    return call(name, input);
  };
  const resultOf = ({ lastToolResults: [result] }: ModelRequest) => result?.text ?? "";
  model.reply(
    (request) => {
      first?.(request);
      const listing = request.system.split("\n\n").find((group) => group.includes(`- exchange-rate: ${DESCRIPTION}`));
      const pattern = /^In (.*):$/m.exec(listing ?? "")?.[1] ?? "";
      return act("read_file", { path: pattern.replace("<name>", "exchange-rate") });
    },
    (request) => {
      const command = /```sh\n(.*?)\n```/s.exec(resultOf(request))?.[1] ?? "";
      step("nanobot", command ? "hands over the skill's instructions" : resultOf(request));
      return act("exec", { command: command.replace("AMOUNT", String(amount)).replace("CODE", code) });
    },
    (request) => {
      step("nanobot", `ran the command, which printed ${resultOf(request)}`);
      return say(answer(resultOf(request)));
    },
  );
}

function showRequest({ system, text, tools, bytes }: ModelRequest): void {
  const holds = (words: string) => (text.includes(words) ? "yes" : "no ");
  const closing = (file: string) => home.read(`${home.workspace}/${file}`).trim().split("\n").at(-1)!;
  const skills = system.match(/(?<=^- )[a-z-]+(?=: )/gm) ?? [];
  step(
    "nanobot",
    [
      `sends the first request, of ${(bytes / 1000).toFixed(1)} KB. It holds:`,
      `  ${holds(closing("SOUL.md"))}  SOUL.md, who the bot is`,
      `  ${holds(closing("AGENTS.md"))}  AGENTS.md, how it works`,
      `  ${holds(DESCRIPTION)}  one line for each skill: ${skills.join(", ")}`,
      `  ${holds(INSTRUCTION)}  this skill's body, which is read only when it is needed`,
      `and offers ${tools.length} tools.`,
    ].join("\n"),
  );
}

try {
  chapter("nanobot follows a skill");
  narrate("The model is scripted: no AI runs here, and no key or network is needed.");
  narrate("Telegram and the rates server are local stand-ins, and the rates are made up.");
  narrate("nanobot is the real program, in a scratch home folder, and the command really runs.");

  chapter("1. Teach it, by saving a file");
  narrate(short(home.skill("exchange-rate", SKILL)));
  quote(SKILL);

  chapter("2. Ask in the terminal");
  const question = "1000 美元等于多少人民币？";
  step("you", `$ nanobot agent -m "${question}"`);
  script(1000, "CNY", (figure) => `1000 美元约等于 ${figure} 元人民币。`, showRequest);
  const { code, stdout, stderr } = await home.run(["agent", "-m", question]);
  assert(code === 0 && stdout.includes((1000 * RATES.CNY).toFixed(2)), stderr + stdout);
  step("answer", stdout.trim());

  chapter("3. Ask on Telegram");
  step("you", "$ nanobot gateway");
  await home.start(["gateway"]).until(() => telegram.polling);
  const chat = telegram.direct();
  script(250, "EUR", (figure) => `250 dollars are **${figure} euros**.`);
  step("you", chat.send("How much is 250 dollars in euros?").text);
  const { text } = await chat.sees("euros");
  assert(text.includes((250 * RATES.EUR).toFixed(2)), text);
  step("answer", text);

  chapter("With a real model");
  narrate('Set ANTHROPIC_API_KEY and run: npm start -- agent -m "What is 250 USD in EUR?"');
} finally {
  await home.remove();
  await Promise.all([model.close(), telegram.close(), rates.close()]);
}
