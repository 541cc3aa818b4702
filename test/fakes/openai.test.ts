import OpenAI, { toFile } from "openai";
import { expect, onTestFinished, test } from "vitest";
import { call, failMidStream, isPrefix, QUIRKS, say, startOpenAI, together } from "./openai.ts";

const hi = { role: "user", content: "hi" };
const tools = [{ type: "function", function: { name: "exec", parameters: { type: "object" } } }];
const toolCall = { id: "a", type: "function", function: { name: "exec", arguments: "{}" } };
const called = [
  hi,
  { role: "assistant", tool_calls: [toolCall] },
  { role: "tool", tool_call_id: "a", content: "done" },
];

async function setUp(options?) {
  const model = await startOpenAI(options);
  onTestFinished(model.close);
  const client = new OpenAI({ apiKey: model.apiKey, baseURL: model.apiBase, maxRetries: 0 });
  async function deltas(more = {}) {
    const all = [];
    const stream = await client.chat.completions.create({ model: "local", messages: [hi], stream: true, ...more });
    for await (const chunk of stream) all.push(chunk.choices[0].delta);
    return all;
  }
  return { model, client, deltas };
}

test("a tool round trip on Chat Completions", async () => {
  const { model, client } = await setUp({ quirks: { comments: true } });
  model.reply(together(say("Looking"), call("exec", { command: "ls" })), (request) => request.lastToolResults[0].text);
  const ask = (messages) =>
    client.chat.completions
      .stream({ model: "local", messages, tools, stream_options: { include_usage: true } })
      .finalChatCompletion();
  const first = await ask([hi]);
  const { message } = first.choices[0];
  expect(message).toMatchObject({ content: "Looking", tool_calls: [{ function: { arguments: '{"command":"ls"}' } }] });
  expect(first.usage.prompt_tokens).toBeGreaterThan(0);
  const second = await ask([hi, message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "done" }]);
  expect(second.choices[0].message.content).toBe("done");
  expect(isPrefix(model.requests[0], model.requests[1])).toBe(true);
});

test("Responses wants its reasoning back", async () => {
  const { model, client } = await setUp();
  model.reply(together(say("Looking", { thinking: "Hm" }), call("exec"), call("exec")), "Finished");
  async function ask(input) {
    const include = ["reasoning.encrypted_content"];
    let last;
    const stream = client.responses.stream({
      model: "gpt-5.6",
      instructions: "Be brief",
      input,
      include,
      store: false,
    });
    for await (const event of stream) last = event;
    return last.response.output;
  }
  const [reasoning, message, ...calls] = await ask([hi]);
  const results = calls.map(({ call_id }) => ({ type: "function_call_output", call_id, output: "done" }));
  const rest = [message, ...calls, ...results];
  expect((await ask([hi, reasoning, ...rest]))[1].content[0].text).toBe("Finished");
  expect(model.requests[1]).toMatchObject({
    system: "Be brief",
    lastToolResults: [{ text: "done" }, { text: "done" }],
  });
  await expect(ask([hi, ...rest])).rejects.toThrow("required 'reasoning' item");
  model.revokeSignatures();
  await expect(ask([hi, reasoning, ...rest])).rejects.toThrow("could not be verified");
});

test.each([
  ["/v1/responses", {}, { model: "gpt-5.6", tools }],
  ["max_completion_tokens", {}, { model: "gpt-5.6", max_tokens: 9 }],
  ["not followed by their results", {}, { messages: [...called.slice(0, 2), hi] }],
  ["No tool call found", {}, { messages: [hi, called[2]] }],
  ["Duplicate", {}, { messages: [...called, ...called] }],
  ["reasoning_content", QUIRKS.deepseek, { messages: called }],
  ["thought_signature", QUIRKS.gemini, { messages: called }],
  ["Unknown parameter", QUIRKS.mistral, { messages: [{ ...hi, reasoning_content: "" }] }],
  ["available context size", QUIRKS.llamacpp, { messages: [{ role: "user", content: "word ".repeat(999) }] }],
])("refuses: %s", async (problem, quirks, body) => {
  const { model, deltas } = await setUp({ quirks, contextWindow: 1000 });
  await expect(deltas(body)).rejects.toMatchObject({ status: 400 });
  expect(model.rejections).toEqual([expect.stringContaining(problem)]);
});

test("Gemini's calls come whole, without an index, and are accepted back with their signature", async () => {
  const { model, deltas } = await setUp({ quirks: QUIRKS.gemini });
  model.reply(together(call("exec", { n: 1 }), call("exec", { n: 2 })), "ok");
  const calls = (await deltas()).flatMap((delta) => delta.tool_calls ?? []);
  expect(calls.map((each) => [each.index, each.function.arguments])).toEqual([
    [undefined, '{"n":1}'],
    [undefined, '{"n":2}'],
  ]);
  const results = calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "done" }));
  await deltas({ messages: [hi, { role: "assistant", tool_calls: calls }, ...results] });
});

test("OpenRouter wants its reasoning details back, and fails inside a 200", async () => {
  const { model, deltas } = await setUp({ quirks: QUIRKS.openrouter });
  model.reply(call("exec"), failMidStream());
  const all = await deltas();
  const { id } = all.find((delta) => delta.tool_calls).tool_calls[0];
  const history = (reasoning_details?) => ({
    messages: [
      hi,
      { ...called[1], tool_calls: [{ ...toolCall, id }], reasoning_details },
      { ...called[2], tool_call_id: id },
    ],
  });
  await expect(deltas(history())).rejects.toThrow("reasoning_details");
  await expect(deltas(history(all.flatMap((delta) => delta.reasoning_details ?? [])))).rejects.toThrow("Overloaded");
});

test("transcribes and lists models", async () => {
  const { model, client } = await setUp();
  model.hear("Buy milk");
  const file = await toFile(Buffer.from("OggS"), "voice.ogg");
  expect(await client.audio.transcriptions.create({ file, model: "whisper-1" })).toMatchObject({ text: "Buy milk" });
  expect(model.transcriptions[0].file.data.toString()).toBe("OggS");
  expect((await client.models.list()).data).toMatchObject([{ id: "gpt-5.6" }]);
});
