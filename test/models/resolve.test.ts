import { expect, test } from "vitest";
import { costOf, priceOf } from "../../src/models/prices.ts";
import { endpoints, requireAccess, resolveModel } from "../../src/models/resolve.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { closing } from "../e2e/world.ts";
import { configFrom } from "./providers.ts";

const server = { apiBase: "http://127.0.0.1:1/v1" };
const key = { apiKey: "configured" };
const env = { ANTHROPIC_API_KEY: "anthropic's", OPENAI_API_KEY: "openai's" };

test.each([
  ["claude-sonnet-5-6", {}, "anthropic/claude-sonnet-5-6"],
  ["gpt-5.6", {}, "openai/gpt-5.6"],
  ["deepseek/deepseek-chat", { deepseek: key, openrouter: key }, "deepseek/deepseek-chat"],
  ["deepseek/deepseek-chat", { openrouter: key }, "openrouter/deepseek/deepseek-chat"],
  ["openrouter/anthropic/claude-sonnet-5.6", { openrouter: key }, "openrouter/anthropic/claude-sonnet-5.6"],
  ["anthropic/claude-sonnet-5.6", { openrouter: key }, "openrouter/anthropic/claude-sonnet-5.6"],
  ["openai/gpt-oss-20b", { lm_studio: server }, "lmStudio/openai/gpt-oss-20b"],
  ["openai/gpt-oss-120b", { groq: key }, "groq/openai/gpt-oss-120b"],
  ["org/qwen-claude:7b", { custom: server, anthropic: key }, "custom/org/qwen-claude:7b"],
  ["qwen3:8b", { ollama: server, dashscope: key }, "ollama/qwen3:8b"],
  ["gpt-5.6", { custom: server }, "custom/gpt-5.6"],
  ["qwen-max", { openai: { ...server, ...key } }, "openai/qwen-max"],
  ["llama.cpp/any", {}, "llamaCpp/any"],
  ["office/big", { office: server, custom: server }, "office/big"],
])("%s with %j goes to %s", (model, providers, id) => {
  expect(resolveModel(configFrom({ providers, agents: { defaults: { model } } }, env)).id).toBe(id);
});

test("a preset's provider, limits and price win over all else", () => {
  const own = { model: "claude-opus-5-6", provider: "custom", maxTokens: 900, price: { input: 1, output: 2 } };
  const config = configFrom({ providers: { anthropic: key, custom: server }, modelPresets: { own } });
  expect(resolveModel(config, "own")).toMatchObject({ id: "custom/claude-opus-5-6", maxTokens: 900, price: own.price });
});

test("a key goes only to its own provider", () => {
  const config = configFrom({ providers: { custom: server, minimaxAnthropic: server, deepseek: key } }, env);
  expect(Object.fromEntries(endpoints(config).flatMap(({ key, apiKey }) => (apiKey ? [[key, apiKey]] : [])))).toEqual({
    anthropic: "anthropic's",
    openai: "openai's",
    deepseek: "configured",
  });
});

test("what is missing is named, with its fix", () => {
  const attempt = (defaults, providers = {}) => {
    const config = configFrom({ agents: { defaults }, providers, modelPresets: { fast: { model: "gpt-5.6" } } });
    return () => requireAccess(config, resolveModel(config).endpoint);
  };
  expect(attempt({ model: "gemini-3.8-flash" })).toThrow(/providers.gemini.apiKey.*GEMINI_API_KEY/);
  expect(attempt({ model: "mystery" })).toThrow("agents.defaults.provider");
  expect(attempt({ provider: "olama" })).toThrow("ollama");
  expect(attempt({ provider: "custom" })).toThrow("providers.custom.apiBase");
  expect(attempt({ modelPreset: "fats" })).toThrow(/fats.*fast/);
});

test.each([
  ["anthropic/claude-sonnet-5.6", { openrouter: key }, 2 + 10],
  ["claude-haiku-5-5", {}, 5 * (0.1 + 0.5)],
  ["gpt-5.4-2026-03-05", {}, 2 * 2.5 + 1.5 * 15],
  ["gpt-6.2-sol", {}, 2 * 2 + 1.5 * 10],
  ["kimi-k3", { moonshot: key }, 3 + 15],
  ["openai/gpt-oss-120b", { groq: key }, 0.15 + 0.6],
  ["qwen-next", { dashscope: key }, "estimated"],
  ["house", { custom: { apiBase: "https://llm.example.com/v1" } }, "estimated"],
  ["house", { custom: { apiBase: "http://192.168.1.20:8000/v1" } }, 0],
  ["house", { openai: server }, 0],
  ["house", { deepseek: { ...key, ...server } }, "estimated"],
  // A relay on this machine, such as LiteLLM.
  ["claude-opus-5-6", { custom: server }, 4 + 20],
])("a million tokens each way on %s with %j cost %s", async (model, providers, expected) => {
  const price = await priceOf(closing(openDatabase(IN_MEMORY)), resolveModel(configFrom({ providers }), model));
  const cost = costOf({ input: 1e6, output: 1e6, cacheRead: 0, cacheWrite: 0 }, price);
  expect(price.estimated ? "estimated" : Number(cost.toFixed(4))).toBe(expected);
});

test.each([
  ["0.0.0.0", "http://127.0.0.1:11434"],
  [":9000", "http://127.0.0.1:9000"],
  ["https://ollama.example.com", "https://ollama.example.com"],
])("a tagged name alone means Ollama, at OLLAMA_HOST=%s", (OLLAMA_HOST, apiBase) => {
  expect(resolveModel(configFrom({}, { OLLAMA_HOST }), "qwen3:8b").endpoint).toMatchObject({ key: "ollama", apiBase });
});
