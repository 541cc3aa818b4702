// A small model is handed the skill that matches, and a larger one chooses from the list.
import { expect, test } from "vitest";
import { closing, terminalWorld } from "../e2e/world.ts";
import { call, startOllama } from "../fakes/ollama.ts";
import { QUIRKS, startOpenAI } from "../fakes/openai.ts";
import { botWorld } from "./bot.ts";

const SMALL = 3_075_098_624;
const QUESTION = "When is high tide at the harbour?";
const tides = (body = "Look at the tide table.", more = "") =>
  `---\nname: tides\ndescription: High and low tide at the harbour.\n${more}---\n${body}\n`;

async function localModel(parameterCount: number, more = {}) {
  const ollama = closing(await startOllama({ parameterCount }));
  ollama.respond(() => "Fine.");
  const config = { providers: { ollama: ollama.config }, agents: { defaults: { model: "ollama/qwen3:8b" } }, ...more };
  return { ollama, config };
}

test.each([
  [SMALL, true],
  [4_022_468_096, false],
])("a model of %i parameters is handed the matching skill: %s", async (parameterCount, isHanded) => {
  const { ollama, config } = await localModel(parameterCount);
  const { bot, home } = await botWorld({ config });
  home.skill("tides", tides());
  await bot.say(QUESTION);
  const [{ system, text, body }] = ollama.requests;
  expect(text.includes("Look at the tide table.")).toBe(isHanded);
  expect(text.includes("only a function call")).toBe(isHanded);
  expect(system.includes("- tides:")).toBe(!isHanded);
  expect(JSON.stringify(body.tools).includes("working_dir")).toBe(!isHanded);
  expect(JSON.stringify(body.tools)).toContain("cron_expr");
});

test("llama.cpp tells the size too", async () => {
  const listed = { meta: { n_ctx: 32_000, n_params: SMALL } };
  const server = closing(await startOpenAI({ quirks: QUIRKS.llamacpp, models: ["m"], listed }));
  const { bot, home } = await botWorld({
    config: { providers: { llamaCpp: server.config }, agents: { defaults: { model: "llamaCpp/m" } } },
  });
  home.skill("tides", tides());
  server.reply("At six.");
  await bot.say(QUESTION);
  expect(server.requests[0].text).toContain("Look at the tide table.");
});

test.each([
  [
    "has a key",
    tides(),
    { skills: { entries: { tides: { env: { TIDE_KEY: "k3y-0192837465" }, raw: ["TIDE_KEY"] } } } },
  ],
  ["is long", tides(`Look at the tide table. ${"Mind the moon. ".repeat(500)}`), {}],
  ["lacks a program", tides(undefined, 'metadata: {"nanobot":{"requires":{"bins":["no-such-program"]}}}\n'), {}],
])("a skill that %s is only suggested", async (_, skill, more) => {
  const { ollama, config } = await localModel(SMALL, more);
  const { bot, home } = await botWorld({ config });
  home.skill("tides", skill);
  await bot.say(QUESTION);
  expect(ollama.requests[0].text).toContain("- tides: High and low tide");
  expect(ollama.requests[0].text).not.toContain("Look at the tide table.");
});

test("a message that matches no skill comes alone", async () => {
  const { ollama, config } = await localModel(SMALL);
  const { bot } = await botWorld({ config });
  await bot.say("Who painted the Mona Lisa?");
  expect(ollama.requests[0].text).not.toMatch(/may fit|may match|only a function call/);
});

test("a guess is counted as one, teaches the ranking nothing, and leaves exec its other parameters", async () => {
  const { ollama, config } = await localModel(SMALL);
  const { home, ask } = await terminalWorld({ config });
  home.skill("tides", tides());
  ollama.reply(call("exec", { command: "echo six", timeout: 5 }), ({ lastToolResults }) => lastToolResults[0].text);
  expect((await ask("Is it high tide for the walrus?", "--yes")).stdout).toBe("six\n");
  const json = async (...args: string[]) => JSON.parse((await home.run(["skills", ...args, "--json"])).stdout);
  expect((await json("stats")).used).toMatchObject([{ name: "tides", via: { guess: 1 } }]);
  expect(await json("search", "walrus")).toEqual([]);
});

test.each([
  [SMALL, "At six."],
  [4_022_468_096, "The tide is at noon."],
])("only a small model is asked again after a call in a code block: %i parameters", async (size, answer) => {
  const { ollama, config } = await localModel(size);
  const { bot } = await botWorld({ config });
  ollama.reply('```json\n{"name": "exec", "arguments": {"command": "tides"}}\n```\nThe tide is at noon.', "At six.");
  expect(await bot.say(QUESTION)).toContain(answer);
});
