import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { toStorableMessage } from "../../src/agent/reply.ts";
import { callsOf, text, textOf, type Message } from "../../src/domain/messages.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { bareModel } from "../../src/models/send.ts";
import { ThoughtFilter } from "../../src/models/thoughts.ts";
import { closing } from "../e2e/world.ts";
import { startAnthropic } from "../fakes/anthropic.ts";
import { call, QUIRKS, say, startOpenAI } from "../fakes/openai.ts";
import { sendJson, serve } from "../fakes/server.ts";
import { ask, user } from "./ask.ts";
import { configFrom } from "./providers.ts";

function modelAt(provider, settings, model, preset = {}) {
  const config = configFrom({ providers: { [provider]: settings } });
  return bareModel(config, resolveModel(config, { provider, model, ...preset }));
}

/** The history after the model's first step, with its calls answered. */
async function afterStep(model): Promise<Message[]> {
  const message = toStorableMessage(await ask(model), []);
  const results = callsOf(message).map(({ id, name }) => ({ role: "tool", callId: id, name, content: [text("ok")] }));
  return [user("Hi"), message, ...(results as Message[])];
}

test("GPT-5.6 reasons and calls tools, and a stale item is a fault that can be repaired", async () => {
  const fake = closing(await startOpenAI());
  const model = modelAt("openai", fake.config, "gpt-5.6", { reasoningEffort: "high" });
  fake.reply(call("look"), "Done.");
  const messages = await afterStep(model);
  await ask(model, { messages });
  expect(fake.requests[1]).toMatchObject({
    path: "/v1/responses",
    body: { store: false, reasoning: { effort: "high" }, tools: [{ strict: false }] },
  });
  expect(fake.requests[1].body.input![2]).toHaveProperty("encrypted_content");
  fake.revokeSignatures();
  await expect(ask(model, { messages })).rejects.toHaveProperty("fault", "native");
});

test("openai at a server with only Chat Completions finds that out once", async () => {
  const fake = closing(await startOpenAI({ quirks: { chatOnly: true } }));
  const model = modelAt("openai", fake.config, "gpt-5.6");
  fake.reply(call("look"), "Done.");
  expect(textOf(await ask(model, { messages: await afterStep(model) }))).toBe("Done.");
  expect(fake.rejections).toEqual(["Not found: POST /v1/responses"]);
});

test.each([
  ["deepseek", { reasoning_content: "Let me think." }],
  ["gemini", { tool_calls: [{ extra_content: { google: { thought_signature: expect.stringMatching(/^1\./) } } }] }],
  ["openrouter", { reasoning_details: [{ text: "Let me think." }, { type: "reasoning.encrypted" }] }],
])("the reasoning of %s goes back whole, also through a gateway", async (name, echo) => {
  const fake = closing(await startOpenAI({ quirks: QUIRKS[name] }));
  const model = modelAt("custom", fake.config, "house-model");
  fake.reply(call("look"), "Done.");
  await ask(model, { messages: await afterStep(model) });
  expect(fake.requests[1].body.messages![2]).toMatchObject(echo);
});

test.each([
  QUIRKS.moonshot,
  QUIRKS.gemini,
  QUIRKS.mistral,
  { maxCompletionTokens: true },
  { toolsNeedResponses: true },
])("a gateway's quirk is learned from one complaint: %j", async (quirks) => {
  const fake = closing(await startOpenAI({ quirks }));
  const model = modelAt("custom", fake.config, "house-model");
  const messages: Message[] = [
    user("Look"),
    { role: "assistant", content: [{ type: "call", id: "toolu_1", name: "look", input: {} }] },
    { role: "tool", callId: "toolu_1", name: "look", content: [text("ok")], failed: false },
    user("And?"),
  ];
  fake.reply("One.", "Two.");
  expect([textOf(await ask(model, { messages })), textOf(await ask(model, { messages }))]).toEqual(["One.", "Two."]);
  expect(fake.rejections).toHaveLength(1);
});

test("OpenRouter gets cache marks for Claude alone, and its own figure for the cost is kept", async () => {
  const fake = closing(await startOpenAI({ quirks: { ...QUIRKS.openrouter, cost: 0.25 } }));
  fake.respond(() => "Hello.");
  const messages: Message[] = [user("1"), { role: "assistant", content: [text("2")] }, user("3")];
  await ask(modelAt("openrouter", fake.config, "anthropic/claude-sonnet-5.6"), { messages });
  const reply = await ask(modelAt("openrouter", fake.config, "qwen/qwen3"), { messages });
  const marked = fake.requests.map(({ body }) =>
    body.messages!.map((m) => JSON.stringify(m).includes("cache_control")),
  );
  expect(marked).toEqual([
    [true, true, false, true],
    [false, false, false, false],
  ]);
  expect(reply.dollars).toBe(0.25);
});

test("a local model's thinking stays out of the answer", async () => {
  const fake = closing(await startOpenAI({ keyless: true }));
  const model = modelAt("vllm", { apiBase: fake.apiBase }, "qwen3");
  fake.reply(
    say(["\n<thi", "nk>Hmm.</th", "ink>\n\n", "Four."]),
    "Hmm.\n</think>\n\nFive.",
    "Use <think> and </think>.",
    say(["<thou", "ght>Hmm.</thought> <think>Yes.</think>", "Six."]),
  );
  const first = await ask(model);
  expect([first.streamed, textOf(first), textOf(await ask(model)), textOf(await ask(model))]).toEqual([
    "Four.",
    "Four.",
    "Five.",
    "Use <think> and </think>.",
  ]);
  expect((await ask(model)).streamed).toBe("Six.");
  expect(fake.requests[0].headers.authorization).toBeUndefined();
});

test("where a stream is split does not change what is taken for thinking", () => {
  const pieces = fc.array(fc.constantFrom("<think>", "</think>", "<", "</", "think>", "<th", "ink>", " ", "\n", "a"));
  const filtered = (parts: string[], filter = new ThoughtFilter()) =>
    parts.map((part) => filter.push(part)).join("") + filter.end();
  fc.assert(
    fc.property(pieces, (parts) => {
      const expected = parts.join("").replace(/^(\s*<think>.*?(<\/think>|$))+/s, "");
      expect(filtered(parts).trimStart()).toBe(expected.trimStart());
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  [400, [{ error: { code: 400, message: "Please pass a valid API key" } }], "access"],
  [400, { object: "error", message: "Prompt is too large for model with 32768 maximum context length" }, "overflow"],
  [400, { error: { message: "Provider returned error", metadata: { raw: "prompt is too long" } } }, "overflow"],
  [404, { error: "model 'llama3.2-vision' not found" }, "access"],
  [502, "<html>Bad gateway</html>", "transient"],
])("an error in another shape is understood: %s %j", async (status, body, fault) => {
  const { url } = closing(await serve(async (_request, response) => sendJson(response, status, body)));
  await expect(ask(modelAt("custom", { apiBase: url }, "llama3.2-vision"))).rejects.toHaveProperty("fault", fault);
});

test("a server gets its own key, headers and body, and nothing that was meant for OpenAI or Anthropic", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ["OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]) {
    vi.stubEnv(name, "not-for-them");
  }
  for (const maker of ["OPENAI", "ANTHROPIC"]) vi.stubEnv(`${maker}_CUSTOM_HEADERS`, "X-Gateway-Key: not-for-them");
  const [chat, messages] = [closing(await startOpenAI()), closing(await startAnthropic({ auth: "x-api-key" }))];
  const extras = { extraHeaders: { "X-Team": "home" }, extraBody: { metadata: { user_id: "me" } } };
  chat.reply("Hello.");
  messages.reply("Hello.");
  await ask(modelAt("custom", { ...chat.config, ...extras }, "m"));
  await ask(modelAt("minimaxAnthropic", { apiKey: messages.apiKey, apiBase: `${messages.url}/v1/`, ...extras }, "m"));
  for (const { headers, body } of [...chat.requests, ...messages.requests]) {
    expect(JSON.stringify(headers)).not.toContain("not-for-them");
    expect([headers["x-team"], body.metadata]).toEqual(["home", { user_id: "me" }]);
  }
});

test("Anthropic's further stop reasons each have their meaning", async () => {
  const fake = closing(await startAnthropic());
  const model = modelAt("anthropic", { apiKey: fake.apiKey, apiBase: fake.url }, "claude-sonnet-5-6");
  fake.reply(...["pause_turn", "schema_enforcement_failed", "model_context_window_exceeded"].map((stop) => ({ stop })));
  expect([(await ask(model)).stop, (await ask(model)).stop]).toEqual(["paused", "invalid"]);
  await expect(ask(model)).rejects.toHaveProperty("fault", "overflow");
});
