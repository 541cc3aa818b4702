import { expect, test } from "vitest";
import { botWorld, isChat, originOf, windowOf } from "../assistant/bot.ts";
import { call, QUIRKS, startOpenAI } from "../fakes/openai.ts";
import { closing, terminalWorld } from "./world.ts";

test("/model carries a conversation across providers and restarts, and each gets only its own reasoning and key", async () => {
  const thinker = closing(await startOpenAI({ apiKey: "key-of-deepseek", quirks: QUIRKS.deepseek }));
  const strict = closing(await startOpenAI({ apiKey: "key-of-mistral", quirks: QUIRKS.mistral }));
  const { model, ask } = await terminalWorld({
    config: {
      providers: { deepseek: thinker.config, mistral: strict.config },
      modelPresets: { think: { model: "deepseek-v4-pro" }, strict: { model: "mistral-large-latest" } },
    },
  });
  thinker.reply(call("list_dir", { path: "." }, { thinking: "A private thought" }), "From DeepSeek.");
  strict.reply(call("list_dir", { path: "memory" }), "From Mistral.");
  model.reply("From Claude.");

  expect((await ask("/model think")).stdout).toContain("deepseek/deepseek-v4-pro");
  expect((await ask("Look round")).stdout).toBe("From DeepSeek.\n");
  await ask("/model strict");
  expect((await ask("Again")).stdout).toBe("From Mistral.\n");
  await ask("/model default");
  expect((await ask("And you?")).stdout).toBe("From Claude.\n");

  expect(model.requests[0].text).toMatch(/From DeepSeek[^]*From Mistral/);
  const fakes = [thinker, strict, model];
  expect(fakes.map(({ requests }) => JSON.stringify(requests.at(-1)!.body).includes("A private thought"))).toEqual([
    true,
    false,
    false,
  ]);
  expect(fakes.flatMap(({ rejections }) => rejections)).toEqual([]);
});

test("a local model with a cloudy name stays local, under that name, and is sent no key", async () => {
  const local = closing(await startOpenAI({ keyless: true }));
  const { model, ask } = await terminalWorld({
    env: { OPENAI_API_KEY: "sk-for-openai-alone" },
    config: {
      providers: { custom: { apiBase: local.apiBase } },
      agents: { defaults: { model: "org/qwen-claude:7b" } },
    },
  });
  local.reply("Local.");
  expect(await ask("hi")).toMatchObject({ code: 0, stdout: "Local.\n" });
  expect([local.requests[0].model, local.requests[0].headers.authorization]).toEqual(["org/qwen-claude:7b", undefined]);
  expect([model.requests, model.rejections]).toEqual([[], []]);
});

test("a switch holds for one conversation, and outlasts /new", async () => {
  const { model, bot } = await botWorld({ config: { modelPresets: { deep: { model: "claude-opus-5-6" } } } });
  model.respond(() => "Hello.");
  expect(await bot.say("/model depe")).toContain("Did you mean deep?");
  await bot.say("/model Deep");
  await bot.say("/new");
  await bot.say("hi");
  await bot.say("hi", { origin: originOf("other") });
  expect(model.requests.map((request) => request.model)).toEqual(["claude-opus-5-6", "claude-sonnet-5-6"]);
  expect(await bot.say("/model")).toContain("deep: anthropic/claude-opus-5-6 (in use)");
});

test("backgroundModel writes the summaries and saves the memory", async () => {
  const { model, bot, configure } = await botWorld(windowOf(8000));
  configure({ agents: { defaults: { backgroundModel: "claude-haiku-5-5" } } });
  await bot.restart();
  model.respond(() => "Fine.");
  for (let turn = 0; turn < 6; turn++) await bot.say("word ".repeat(800));
  const uses = new Set(
    model.requests.map((request) => `${isChat(request) ? "chat" : request.tools.length} ${request.model}`),
  );
  expect([...uses].toSorted()).toEqual(["0 claude-haiku-5-5", "3 claude-haiku-5-5", "chat claude-sonnet-5-6"]);
});
