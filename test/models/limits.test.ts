// The context window and the output limit come from the server, and every prompt is sized for them.
import { expect, test } from "vitest";
import { botWorld, isChat, isSummary } from "../assistant/bot.ts";
import { closing, terminalWorld } from "../e2e/world.ts";
import { png } from "../fakes/images.ts";
import { startOllama } from "../fakes/ollama.ts";
import { call, QUIRKS, say, startOpenAI } from "../fakes/openai.ts";

const using = (provider: string, settings: object, model: string, more = {}) => ({
  config: {
    providers: { [provider]: { ...settings, retryDelayS: 0.001 } },
    agents: { defaults: { model: `${provider}/${model}`, ...more } },
  },
});

test("with Ollama, the model's name is all that it takes, and the whole prompt is read", async () => {
  const ollama = closing(await startOllama());
  const { home, ask } = await terminalWorld({ env: { OLLAMA_HOST: ollama.url, ANTHROPIC_API_KEY: undefined } });
  home.write(".nanobot/workspace/SOUL.md", `I am Ada. ${"I like long walks. ".repeat(700)}`);
  ollama.reply(call("exec", { command: "echo 42" }), ({ lastToolResults }) => `It is ${lastToolResults[0].text}.`);
  expect(await ask("What is it?", "--model", "qwen3:8b", "--yes")).toMatchObject({ code: 0, stdout: "It is 42.\n" });
  expect(ollama.requests[1].system).toContain("I am Ada.");
  expect(ollama.requests[1].body).toMatchObject({ truncate: false, options: { num_ctx: 32_000 } });
});

test.each([
  ["ollama", "/v1"],
  ["ollama", "/api/chat"],
  ["custom", "/v1/"],
  ["custom", ""],
  ["openai", "/v1/chat/completions"],
  ["anthropic", ""],
])("Ollama as the provider %s at …%s is spoken to in its own API, with the model's window", async (provider, path) => {
  const ollama = closing(await startOllama({ contextWindow: 8192 }));
  const { bot } = await botWorld(using(provider, { apiBase: ollama.url + path }, "qwen3:8b"));
  ollama.reply("Hello.");
  expect(await bot.say("hi")).toBe("Hello.");
  expect(ollama.requests[0].body.options).toEqual({ num_ctx: 8192, num_predict: 2731, repeat_penalty: 1 });
});

test("a penalty on repeats in Ollama's Modelfile is kept", async () => {
  const ollama = closing(await startOllama({ parameters: "num_ctx    9000\nrepeat_penalty    1.05" }));
  const { bot } = await botWorld(using("ollama", ollama.config, "qwen3:8b"));
  ollama.reply("Hello.");
  await bot.say("hi");
  expect(ollama.requests[0].body.options).toMatchObject({ num_ctx: 9000, repeat_penalty: 1.05 });
});

test("Ollama is not left to drop an image, and a model without tools or not yet pulled is named", async () => {
  const ollama = closing(await startOllama());
  const { bot, configure } = await botWorld(using("ollama", ollama.config, "qwen3:8b"));
  ollama.reply("I cannot see it.");
  expect(await bot.say("What is this?", { photo: png() })).toContain("would not take an image");

  configure({ agents: { defaults: { model: "ollama/gemma:2b" } } });
  await bot.restart();
  expect(await bot.say("hi")).toContain("ollama pull gemma:2b");
  Object.assign(ollama.settings, { model: "gemma:2b", capabilities: ["completion"] });
  expect(await bot.say("hi")).toContain("cannot call tools");
});

test.each([
  ["llamaCpp", { quirks: QUIRKS.llamacpp }],
  ["vllm", { quirks: { vllm: true } }],
  ["lmStudio", { quirks: { lmStudio: "not-loaded" as const } }],
  ["openrouter", { listed: { context_length: 8192 } }],
])("%s tells its window of 8,192 tokens, and a long chat never overflows it", async (provider, options) => {
  const server = closing(await startOpenAI({ ...options, contextWindow: 8192, models: ["m"] }));
  // The address is written without its /v1.
  const { bot } = await botWorld(using(provider, { ...server.config, apiBase: server.url }, "m"));
  server.respond((request) => (isChat(request) ? "word ".repeat(500) : "ok"));
  while (!server.requests.some(isSummary)) await bot.say("Go on.");
  expect(await bot.say("/status")).toContain("of 8192 tokens");
  expect(server.rejections).toEqual([]);
});

test.each([
  [1_000_000, {}, 200_000],
  [50_000, {}, 50_000],
  [1_000_000, { contextWindowTokens: 500_000 }, 500_000],
])("Anthropic lists %i tokens, the user sets %j, and the window is %i", async (contextWindow, defaults, window) => {
  const { model, bot } = await botWorld({
    model: { contextWindow, listed: { max_tokens: 4000 } },
    config: { agents: { defaults } },
  });
  model.reply("Hello.");
  await bot.say("hi");
  expect(model.requests[0].body.max_tokens).toBe(4000);
  // The answer is cached, so a restart does not ask again.
  model.settings.contextWindow = 9000;
  await bot.restart();
  expect(await bot.say("/status")).toContain(`of ${window} tokens`);
});

test.each([
  ["groq", { quirks: { tokensAMinute: 8000 } }],
  ["deepseek", { quirks: { vllm: true }, contextWindow: 8192, listed: { max_model_len: undefined } }],
  ["mistral", { quirks: { maxOutput: 4096 } }],
])("a limit that %s states only when it refuses costs one request, once", async (provider, options) => {
  const server = closing(await startOpenAI(options));
  const { bot } = await botWorld(using(provider, server.config, "gpt-oss-20b"));
  server.reply("One.", "Two.");
  expect(await bot.say("hi")).toMatch(/One\.$/);
  await bot.restart();
  expect(await bot.say("hi")).toBe("Two.");
  expect(server.rejections).toHaveLength(1);
});

test.each([true, false])(
  "a small window gets a prompt that fits, and the owner is told (listed: %s)",
  async (listed) => {
    const server = closing(await startOpenAI({ contextWindow: 3000, quirks: { llamaCpp: listed } }));
    const { bot, home } = await botWorld(using("custom", server.config, "m"));
    for (const name of ["SOUL.md", "AGENTS.md", "USER.md", "memory/MEMORY.md"]) {
      home.write(`.nanobot/workspace/${name}`, "A long story. ".repeat(2000));
    }
    server.reply("Hello.");
    expect(await bot.say("hi")).toMatch(/window of only 3000 tokens, so it goes without.*spawn[^]*Hello\.$/);
    expect(server.requests[0].tools).toEqual(expect.arrayContaining(["read_file", "exec"]));
    expect(server.requests[0].bytes / 4).toBeLessThan(3000 * 0.7);
  },
);

test("a reply to a prompt that LM Studio has cut is not passed on", async () => {
  const server = closing(await startOpenAI({ contextWindow: 8192, quirks: { lmStudio: "loaded" }, models: ["m"] }));
  const { bot } = await botWorld(using("lmStudio", server.config, "m"));
  server.respond(() => say("From half of it.", { usage: { input: 8170 } }));
  expect(await bot.say("1 ".repeat(4000))).toContain("too long for the context window");
});
