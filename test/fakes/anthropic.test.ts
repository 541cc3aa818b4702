import { PassThrough } from "node:stream";
import Anthropic from "@anthropic-ai/sdk";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  call,
  cut,
  drip,
  fail,
  failMidStream,
  hang,
  held,
  isPrefix,
  reset,
  say,
  startAnthropic,
  together,
} from "./anthropic.ts";
import { png } from "./images.ts";

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const use = (id, name = "exec") => ({ type: "tool_use", id, name, input: {} });
const result = (id) => ({ type: "tool_result", tool_use_id: id, content: "done" });
const text = (words, more = {}) => ({ type: "text", text: words, ...more });
const image = (data, media_type = "image/png") => ({
  type: "image",
  source: { type: "base64", media_type, data: data.toString("base64") },
});
const mark = { cache_control: { type: "ephemeral" } };

async function setUp(options?) {
  const model = await startAnthropic(options);
  onTestFinished(model.close);
  const client = new Anthropic({ apiKey: model.apiKey, baseURL: model.url, maxRetries: 0 });
  const stream = (messages, more = {}) =>
    client.messages.stream({ model: "claude-sonnet-5-6", max_tokens: 100, messages, ...more });
  return { model, client, stream, ask: (messages, more?) => stream(messages, more).finalMessage() };
}

test("a tool round trip extends its prefix and reads it from the cache", async () => {
  const { model, client, ask } = await setUp();
  model.reply(together(say("Looking"), call("exec", { command: "ls" })), (request) => request.lastToolResults[0].text);
  const setup = { system: "Be brief. ".repeat(300), ...mark };
  const first = await ask([user("hi")], setup);
  expect(first.content).toMatchObject([{ thinking: "" }, { text: "Looking" }, { input: { command: "ls" } }]);
  const second = await ask([user("hi"), assistant(first.content), user([result(first.content[2].id)])], setup);
  expect(second.content[1].text).toBe("done");
  expect(second.usage.cache_read_input_tokens).toBe(first.usage.cache_creation_input_tokens);
  expect(second.usage.cache_read_input_tokens).toBeGreaterThan(700);
  expect(isPrefix(model.requests[0], model.requests[1])).toBe(true);
  expect(isPrefix(model.requests[1], model.requests[0])).toBe(false);
  expect((await client.models.retrieve("claude-sonnet-5-6")).max_input_tokens).toBe(1_000_000);
  expect(model.rejections).toEqual([]);
});

test("thinking is bound to what came before it", async () => {
  const { model, ask } = await setUp();
  model.respond(() => "ok");
  const history = [user("one")];
  for (const next of ["two", "three", "four"]) history.push(assistant((await ask(history)).content), user(next));
  const without = (index) => history.with(index, assistant("ok"));
  await ask(without(1));
  await ask(history.with(0, user([text("one", mark)])));
  await expect(ask(without(3))).rejects.toThrow("bound to a different conversation");
  await expect(ask(history, { system: "New" })).rejects.toThrow("bound to a different conversation");
  model.revokeSignatures();
  await expect(ask(history)).rejects.toThrow("Invalid `signature`");
});

describe("refuses", () => {
  const called = [user("hi"), assistant([use("a")])];
  test.each([
    ["temperature", [user("hi")], { temperature: 0 }],
    ["prefill", [user("hi"), assistant("Well")]],
    ["without `tool_result`", [...called, user("hi")]],
    ["unexpected `tool_use_id`", [user([result("a")])]],
    ["single result", [...called, user([result("a"), result("a")])]],
    ["must be unique", [...called, user([result("a")]), assistant([use("a")]), user([result("a")])]],
    ["must come first", [...called, user([text("hi"), result("a")])]],
    ["tool_use.id", [user("hi"), assistant([use("a:1")]), user([result("a:1")])]],
    ["non-whitespace", [user(" \n")]],
    ["surrogate", [user("😀".slice(0, 1))]],
    ["maximum of 4", [user(Array(5).fill(text("hi", mark)))]],
    ["$schema", [user("hi")], { tools: [{ name: "exec", input_schema: { type: "object", $schema: "x" } }] }],
    ["does not match", [user([image(png(), "image/jpeg")])]],
    ["8000 pixels", [user([image(png(8001, 1))])]],
    ["prompt is too long", [user("word ".repeat(5000))]],
  ])("%s", async (problem, messages, more = {}) => {
    const { model, ask } = await setUp({ contextWindow: 5000 });
    await expect(ask(messages, more)).rejects.toMatchObject({ status: 400 });
    expect(model.rejections).toEqual([expect.stringContaining(problem)]);
  });

  test("a key in the wrong header", async () => {
    const { ask } = await setUp({ auth: "x-api-key" });
    await expect(ask([user("hi")])).rejects.toMatchObject({ status: 401 });
  });
});

test("scripted faults reach the SDK as failures", async () => {
  const { model, ask } = await setUp();
  model.reply(fail(429, "Slow down", { "retry-after": "3" }), failMidStream(), cut(call("exec", { a: 1 })), reset());
  await expect(ask([user("hi")])).rejects.toMatchObject({ status: 429 });
  await expect(ask([user("hi")])).rejects.toMatchObject({ status: undefined, type: "overloaded_error" });
  await expect(ask([user("hi")])).rejects.toThrow();
  await expect(ask([user("hi")])).rejects.toThrow();
  expect(model.rejections).toEqual([]);
});

test("a test can hold a reply back, pace it, and see the client give up", async () => {
  const { model, stream } = await setUp();
  const later = held();
  const words = new PassThrough();
  model.reply(later.reply, hang(), drip(1));
  const paced = stream([user("hi")]);
  await model.request(0);
  later.release(say(words));
  words.write("one ");
  await paced.emitted("text");
  words.end("two");
  expect(await paced.finalText()).toBe("one two");
  for (const index of [1, 2]) {
    const endless = stream([user("hi")]);
    const request = await model.request(index);
    endless.abort();
    await expect(endless.done()).rejects.toThrow("aborted");
    await model.until(() => request.state === "aborted");
  }
});
