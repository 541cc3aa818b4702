import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkModel, listModels, retirement } from "../../src/models/check.ts";
import { findEndpoint, resolveModel } from "../../src/models/resolve.ts";
import { closing } from "../e2e/world.ts";
import { startAnthropic } from "../fakes/anthropic.ts";
import { fail, startOpenAI } from "../fakes/openai.ts";
import { configFrom } from "./providers.ts";

function check(provider, settings, model) {
  const config = configFrom({ providers: { [provider]: settings } });
  return checkModel(config, resolveModel(config, { provider, model }));
}

test("a listed model is checked without spending a token, and a wrong key is named", async () => {
  const [claude, gpt] = [closing(await startAnthropic()), closing(await startOpenAI())];
  await check("anthropic", { apiKey: claude.apiKey, apiBase: claude.url }, "claude-sonnet-5-6");
  await check("openai", gpt.config, "gpt-5.6");
  expect(claude.count() + gpt.count()).toBe(0);
  await expect(check("anthropic", { apiKey: "wrong", apiBase: claude.url }, "m")).rejects.toThrow("anthropic.apiKey");
  await expect(check("openai", { ...gpt.config, apiKey: "wrong" }, "gpt-5.6")).rejects.toThrow("openai.apiKey");
});

test("an unlisted name gets one tiny request, and a typo a suggestion", async () => {
  const fake = closing(await startOpenAI({ models: ["llama3:latest", "qwen3:8b"] }));
  fake.reply("OK", fail(404, `No such model for ${fake.apiKey}`));
  await check("vllm", fake.config, "llama3");
  await check("vllm", fake.config, "an-alias");
  expect(fake.requests.map(({ body }) => body.max_tokens)).toEqual([16]);
  await expect(check("vllm", fake.config, "qwen3:8d")).rejects.toThrow(/\[secret:.*Did you mean qwen3:8b/);
});

test("a local server's models are listed, or the way to reach it is explained", async () => {
  const fake = await startOpenAI({ keyless: true, models: ["a", "b"] });
  const list = (apiBase) => {
    const config = configFrom({ providers: { vllm: { apiBase } } });
    return listModels(config, findEndpoint(config, "vllm"));
  };
  expect(await list(fake.apiBase)).toEqual(["a", "b"]);
  expect(await list(fake.url)).toEqual(["a", "b"]);
  await expect(list(`${fake.url}/docs`)).rejects.toThrow("ends in /v1");
  await fake.close();
  await expect(list(fake.apiBase)).rejects.toThrow("The connection to vLLM failed");
});

test("a model's retirement is known before and after the day, for all that the SDK lists", () => {
  const fate = (model, day) => retirement(resolveModel(configFrom({}), model), Date.parse(day));
  const fateOf = (isPast: boolean, words: RegExp) => ({ isPast, message: expect.stringMatching(words) });
  expect(fate("claude-opus-4-5", "2027-01-02")).toEqual(
    fateOf(false, /will be retired on 2027-01-22.*claude-opus-5-6/),
  );
  expect(fate("claude-opus-4-5", "2027-01-23")).toEqual(fateOf(true, /was retired/));
  expect(fate("openrouter/anthropic/claude-sonnet-4.5", "2027-01-02")).toEqual(fateOf(true, /is retired/));
  expect(fate("claude-3-5-haiku-latest", "2027-01-02")).toEqual(fateOf(true, /2026-02-19.*claude-haiku-5-5/));
  for (const model of ["claude-sonnet-4-0", "claude-sonnet-4-20250514"]) {
    expect(fate(model, "2027-01-02")).toEqual(fateOf(true, /2026-06-15.*claude-sonnet-5-6/));
  }
  expect(fate("claude-sonnet-5-6", "2027-01-02")).toBeUndefined();

  // The SDK does not export its table.
  const table = readFileSync("node_modules/@anthropic-ai/sdk/src/internal/data/deprecated-models.ts", "utf8");
  const deprecated = table.match(/claude-[\w.-]+/g)!;
  expect(deprecated.filter((model) => !fate(model, "2027-01-02"))).toEqual([]);
});
