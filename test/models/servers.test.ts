// Servers and small models are looser than the protocols, and providers word their limits in their own ways.
import { setInterval } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { textOf } from "../../src/domain/messages.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { bareModel } from "../../src/models/send.ts";
import { spentToday } from "../../src/store/requests.ts";
import { botWorld, originOf } from "../assistant/bot.ts";
import { closing, telegramWorld, terminalWorld } from "../e2e/world.ts";
import { startAnthropic } from "../fakes/anthropic.ts";
import { call, fail, held, QUIRKS, say, startOpenAI } from "../fakes/openai.ts";
import { sendJson, serve } from "../fakes/server.ts";
import { until } from "../fakes/until.ts";
import { ask } from "./ask.ts";
import { configFrom } from "./providers.ts";

function modelAt(provider, settings, model, preset = {}) {
  const config = configFrom({ providers: { [provider]: settings } });
  return bareModel(config, resolveModel(config, { provider, model, ...preset }));
}

const answering = async (status, body) =>
  closing(await serve(async (_request, response) => sendJson(response, status, body)));

test("llama.cpp's Responses API takes a second turn, and its cut-off reply is not taken for a whole one", async () => {
  const server = closing(await startOpenAI({ quirks: QUIRKS.llamacpp }));
  const config = { providers: { openai: server.config }, agents: { defaults: { model: "openai/m" } } };
  const { bot } = await botWorld({ config });
  server.reply("One.", say("Tw", { stop: "max_tokens" }));
  expect([await bot.say("1"), await bot.say("2")]).toEqual(["One.", expect.stringMatching(/^Tw\n\n.*cut off/)]);
  expect(server.requests.map(({ path }) => path)).toEqual(["/v1/responses", "/v1/responses"]);
});

test("requests that crowd each other out of llama.cpp take turns, and one that is stopped leaves the line", async () => {
  const server = closing(await startOpenAI({ quirks: QUIRKS.llamacpp }));
  const providers = { llamaCpp: { ...server.config, retryDelayS: 0.001 } };
  const { bot } = await botWorld({ config: { providers, agents: { defaults: { model: "llamaCpp/m" } } } });
  const first = held();
  server.reply(fail(500, "Context size has been exceeded."), first.reply, "Third.");
  bot.send("One");
  await until(() => server.requests.length === 2);

  const [second, third] = [originOf("cli:second"), originOf("cli:third")];
  bot.send("Two", { origin: second });
  bot.send("Three", { origin: third });
  const stored = () => bot.db().get("SELECT count(*) AS count FROM messages").count;
  await vi.waitUntil(() => stored() === 3, 60_000);
  bot.queue().stop(second);
  await bot.queue().idle(second.conversation);
  expect(server.requests).toHaveLength(2);

  first.release("First.");
  await bot.queue().idle();
  expect(bot.posts.flatMap(({ text }) => text || [])).toEqual(["First.", "Third."]);
  expect(server.requests[2].lastUserText).toContain("Three");
});

test("a stream with no finish_reason, and a reply that is not streamed at all, are answers", async () => {
  const server = closing(await startOpenAI({ quirks: { noFinishReason: true } }));
  server.reply("Streamed.");
  const whole = await answering(200, { choices: [{ message: { content: "Whole." } }] });
  expect(textOf(await ask(modelAt("custom", server.config, "m")))).toBe("Streamed.");
  expect(textOf(await ask(modelAt("custom", { apiBase: whole.url }, "m")))).toBe("Whole.");
});

test.each([
  '<tool_call>{"name": "exec", "arguments": {"command": "date"}}</tool_call>',
  "Sure.\n<tool_call>\n<function=exec>\n<parameter=command>date</parameter>",
  'It is 2°C.\n\n<tools>\n{"name": "exec", "arguments": {"command": "date"}}\n</tools>',
  '<tool-call>\n{"name": "exec", "arguments": {"command": "date"}}\n</tool-call>\n\nThe rate is 1.46.',
  '[TOOL_CALLS]exec[ARGS]{"command": "date"}',
  '```json\n{"name": "exec", "parameters": {"command": "date"}}\n```',
])("a call that is written as text is no answer: %s", async (markup) => {
  const { model, bot } = await botWorld();
  model.reply(markup, call("list_dir", { path: "." }), "Done.", markup, markup, markup);
  expect(await bot.say("When?")).toBe("Done.");
  expect(await bot.say("When?")).toMatch(/^\S+ writes its tool calls as text.*does not parse tool calls/);
});

test("talk about the markup of tool calls is an answer", async () => {
  const { model, bot } = await botWorld();
  const answer = 'Qwen wraps a call in <tool_call> tags:\n```\n<tool_call>{"name": "exec"}</tool_call>\n```';
  model.reply(answer);
  expect(await bot.say("How?")).toBe(answer);
});

test.each(["openai", "custom"])("gpt-6.2 under %s reasons, calls tools, and is cached and priced", async (provider) => {
  const server = closing(await startOpenAI({ quirks: QUIRKS.openai }));
  const defaults = { model: `${provider}/gpt-6.2-sol`, reasoningEffort: "none" };
  const { bot } = await botWorld({ config: { providers: { [provider]: server.config }, agents: { defaults } } });
  server.reply(call("list_dir", { path: "." }), "Done.");
  expect(await bot.say("Look")).toBe("Done.");
  const [first, second] = server.requests;
  expect(server.rejections).toEqual([]);
  expect(second.usage!.cacheRead).toBe(first.usage!.input);
  expect(second.body.prompt_cache_key).toBe(first.body.prompt_cache_key);
  const output = first.usage!.output + second.usage!.output;
  const millionths = (first.usage!.input + second.usage!.input) * 2 + second.usage!.cacheRead * 0.1 + output * 10;
  expect(spentToday(bot.db()).dollars).toBeCloseTo(millionths / 1e6, 8);
});

test.each([
  ["claude-sonnet-5-6", "none", { thinking: { type: "adaptive" }, output_config: { effort: "low" } }],
  ["claude-opus-4-6", "xhigh", { thinking: { type: "adaptive" }, output_config: { effort: "high" } }],
  ["claude-opus-4-8", "none", { thinking: { type: "disabled" } }],
  ["claude-haiku-4-5", "none", {}],
  ["claude-haiku-4-5", "medium", { thinking: { type: "enabled", budget_tokens: 8192 } }],
  ["another-makers-model", "high", {}],
])("%s with the effort %s is sent only what it takes", async (name, reasoningEffort, sent) => {
  const server = closing(await startAnthropic());
  server.reply("Hello.");
  await ask(modelAt("anthropic", { apiKey: server.apiKey, apiBase: server.url }, name, { reasoningEffort }));
  const { thinking, output_config } = server.requests[0].body;
  expect({ thinking, output_config }).toEqual(sent);
});

test("what Anthropic lists about a model's thinking counts, and an effort that a model refuses is dropped", async () => {
  const [no, yes] = [{ supported: false }, { supported: true }];
  const capabilities = { thinking: { types: { adaptive: no, enabled: yes } }, effort: { low: no } };
  const { model, bot } = await botWorld({
    model: { listed: { capabilities } },
    config: { agents: { defaults: { model: "anthropic/claude-new", reasoningEffort: "low" } } },
  });
  model.reply("Hello.");
  await bot.say("hi");
  expect(model.requests[0].body.thinking).toEqual({ type: "enabled", budget_tokens: 2048 });

  const server = closing(await startOpenAI());
  server.reply("Hello.");
  expect(textOf(await ask(modelAt("custom", server.config, "plain", { reasoningEffort: "high" })))).toBe("Hello.");
});

test("pings keep a thinking model from being cut off as idle", async () => {
  const { model, bot } = await botWorld({ config: { providers: { anthropic: { idleTimeoutS: 1.5 } } } });
  async function* pings() {
    const end = performance.now() + 2000;
    for await (const _ of setInterval(20)) {
      if (performance.now() < end) yield;
      else return;
    }
  }
  model.reply(() => say("At last.", { pings: pings() }));
  expect([await bot.say("Think"), model.count()]).toEqual(["At last.", 1]);
});

const quota = "You exceeded your current quota, please check your plan and billing details.";
const gemini = (quotaId) => [
  { error: { code: 429, message: quota, details: [{ violations: [{ quotaId }] }, { retryDelay: "34s" }] } },
];

test.each([
  [
    "dashscope",
    429,
    { error: { code: "insufficient_quota", message: quota } },
    { fault: "transient", rateLimited: true },
  ],
  ["openai", 429, { error: { code: "insufficient_quota", message: quota } }, { fault: "access" }],
  ["gemini", 429, gemini("RequestsPerMinute"), { fault: "transient", retryAfterMs: 34_000 }],
  ["gemini", 429, gemini("RequestsPerDayPerProject"), { fault: "access" }],
  ["groq", 429, { error: { message: "Please try again in 1m4.5s." } }, { retryAfterMs: 64_500 }],
  [
    "anthropic",
    429,
    { error: { message: "No", details: { error_code: "enforced_spend_limit_reached" } } },
    { fault: "access" },
  ],
  [
    "vllm",
    400,
    { message: '"auto" tool choice requires --enable-auto-tool-choice' },
    { message: expect.stringContaining("Start vLLM") },
  ],
  ["custom", 404, { detail: "Not Found" }, { message: expect.stringContaining("no API at that address") }],
])("%s's %i %j is understood", async (provider, status, body, error) => {
  const { url } = await answering(status, body);
  await expect(ask(modelAt(provider, { apiKey: "key", apiBase: url }, "m"))).rejects.toMatchObject(error);
});

test("onboarding asks for the workspace of an Anthropic key that has none, and saves it", async () => {
  const { model, home, ask } = await terminalWorld({ model: { workspaceId: "wrkspc_1" } });
  expect((await ask("hi")).stderr).toContain("providers.anthropic.workspaceId");
  const onboard = (...more) => home.run(["onboard", "--api-key", model.apiKey, ...more]);
  expect(await onboard()).toMatchObject({ code: 1, stderr: expect.stringContaining("--workspace-id") });
  expect((await onboard("--workspace-id", "wrkspc_1")).code).toBe(0);
  model.reply("Hello.");
  expect((await ask("hi")).stdout).toBe("Hello.\n");
});

test("status gives the retirement dates that providers publish", async () => {
  const server = closing(await startOpenAI({ models: ["gpt-5.4"], listed: { shutdown_date: "2099-03-01" } }));
  const { home } = await terminalWorld({
    config: { providers: { openai: server.config }, agents: { defaults: { model: "openai/gpt-5.4" } } },
  });
  await home.run(["agent", "-m", "/status"]);
  await home.run(["status", "--check"]);
  expect((await home.run(["status"])).stdout).toContain("gpt-5.4 will be retired on 2099-03-01");
});

test("a voice note goes to OpenAI's current model, and counts against the budget", async () => {
  const server = closing(await startOpenAI());
  const { model, home, chat, gateway } = await telegramWorld({
    config: { providers: { openai: server.config }, transcription: { provider: "openai" } },
  });
  server.hear("What time is it?");
  model.reply("Noon.");
  await gateway();
  chat.voice(Buffer.alloc(120_000, 1));
  await chat.sees("Noon.");
  const { model: rows } = JSON.parse((await home.run(["usage", "--by", "model", "--json"])).stdout);
  expect(rows).toContainEqual(expect.objectContaining({ name: "openai/gpt-transcribe", dollars: 0.0045 }));
});
