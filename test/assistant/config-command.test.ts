import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { botWorld, originOf } from "./bot.ts";

async function world(config = {}) {
  const made = await botWorld({ config });
  return { ...made, file: () => readFileSync(made.home.path(".nanobot/config.json"), "utf8") };
}

test("/config lists, sets and unsets a setting, however a phone types it", async () => {
  const { bot, file } = await world();
  expect(await bot.say("/config")).toContain("- **agents.defaults.dailyBudgetUsd** is `20`.");
  const ways = [
    "set agents.defaults.dailyBudgetUsd 5",
    "SET daily_budget_usd = 6",
    "dailybudgetusd=7",
    "dailyBudgetUsd “8”",
  ];
  for (const [index, way] of ways.entries()) {
    expect(await bot.say(`/config ${way}`)).toContain(`agents.defaults.dailyBudgetUsd is now \`${5 + index}\`.`);
    expect(JSON.parse(file()).agents.defaults.dailyBudgetUsd).toBe(5 + index);
  }
  expect(await bot.say("/config unset dailyBudgetUsd")).toContain("is now `20`.");
  expect(file()).not.toContain("dailyBudgetUsd");
});

test("/config changes nothing that bears on security, and nothing that would not work", async () => {
  const { bot, file } = await world();
  const before = file();
  const refusals = {
    "set tools.exec.sandbox off": "For safety",
    'set channels.telegram.allowFrom ["*"]': "For safety",
    "set providers.anthropic.apiBase http://127.0.0.1:1": "For safety",
    "get providers.anthropic.apiKey": "For safety",
    "unset tools.exec.denyPatterns": "For safety",
    "set agents.defaults.workspace /": "For safety",
    'set tools.exec {"sandbox":"off"}': "is a section",
    "set model ${HOME}": "refers to a variable",
    "set model groq/llama-4": "was not changed",
    "set modelPreset nothing": "was not changed",
    "set transcription.provider groq": "was not changed",
    "set timezone Mars/Olympus": "was not changed",
    "set maxTokens many": "is a number",
    "set enabled false": "may mean skills.proposals.enabled or gateway.heartbeat.enabled",
    "set provider anthropic": "For safety, agents.defaults.provider",
    "set intervalS 30": "It is in seconds",
    "set timezone": "Give a value",
    "set timezon UTC": "Did you mean timezone?",
  };
  for (const [args, reason] of Object.entries(refusals)) {
    expect(await bot.say(`/config ${args}`)).toContain(reason);
  }
  expect(file()).toBe(before);
});

test("/config is not for guests, nor for the owner in a group", async () => {
  const { bot, file } = await world();
  for (const origin of [originOf("cli:guest", "guest:cli:2"), originOf("cli:group", "group:cli:3")]) {
    expect(await bot.say("/config set dailyBudgetUsd 99", { origin })).toBe(
      "/config is for the owner, in a direct chat.",
    );
    expect(await bot.say("/help", { origin })).not.toContain("/config");
  }
  expect(file()).not.toContain("dailyBudgetUsd");
});

test("a preset that has no key is answered with the way back", async () => {
  const { bot } = await world({ modelPresets: { other: { model: "llama-4", provider: "groq" } } });
  await bot.say("/model other");
  expect(await bot.say("Hello")).toContain("send `/model default`");
});
