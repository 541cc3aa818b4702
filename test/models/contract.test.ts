import { describe, expect, test } from "vitest";
import { runTurn } from "../../src/agent/loop.ts";
import { text, textOf, type Content, type Message } from "../../src/domain/messages.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { bareModel } from "../../src/models/send.ts";
import { closing } from "../e2e/world.ts";
import { png } from "../fakes/images.ts";
import { call, cut, fail, failMidStream, hang, prefixBreak, reset, say, together } from "../fakes/script.ts";
import { ask, LOOK, user } from "./ask.ts";
import { configFrom, PROVIDER_NAMES, SERVED } from "./providers.ts";

const picture: Content = { type: "image", mediaType: "image/png", base64: png().toString("base64") };

describe.each(PROVIDER_NAMES)("%s", (provider) => {
  async function connect() {
    const fake = closing(await SERVED[provider].start({}));
    const config = configFrom({ providers: { [provider]: fake.config } });
    return { fake, model: bareModel(config, resolveModel(config, { provider, model: SERVED[provider].model })) };
  }

  test("streams an answer, and counts cached tokens apart", async () => {
    const { fake, model } = await connect();
    fake.reply(say("你好, 🌍 world", { deltas: 5, usage: { input: 70, cacheRead: 30, output: 9 } }));
    const reply = await ask(model);
    expect([textOf(reply), reply.streamed, reply.stop]).toEqual(["你好, 🌍 world", "你好, 🌍 world", "done"]);
    expect(reply.usage).toEqual({ input: 70, cacheRead: 30, cacheWrite: 0, output: 9 });
    expect(fake.requests[0]).toMatchObject({ model: SERVED[provider].model, system: "Be brief.", tools: ["look"] });
  });

  test("takes a turn of calls, images and broken arguments, each request extending the last", async () => {
    const { fake, model } = await connect();
    fake.reply(
      together(say("Looking."), call("look", { what: "photo" }), call("look", { what: "天气" })),
      call("look", '{"what": '),
      "A black square.",
      "You are welcome.",
    );
    const messages: Message[] = [user("What is there?")];
    const run = async (input) => (input.what === "photo" ? [picture] : [text(`About ${input.what}`)]);
    const outcome = await runTurn(
      {
        model,
        tools: [{ ...LOOK, readOnly: true, run }],
        prompt: async () => ({ system: "Be brief.", messages }),
        maxSteps: 5,
        signal: new AbortController().signal,
      },
      // As the store would hand it back.
      (event) => event.type === "message" && messages.push(JSON.parse(JSON.stringify(event.message))),
    );
    await ask(model, { messages: [...messages, user("Thanks")] });

    expect(outcome).toEqual({ kind: "answered", text: "A black square." });
    expect(fake.rejections).toEqual([]);
    const [, second, third] = fake.requests;
    expect(second.text).toContain("About 天气");
    expect(second.messages.flatMap(({ images }) => images)).toEqual(["image/png"]);
    expect(third.lastToolResults[0].text).toContain("not a valid JSON");
    expect(fake.requests.slice(1).flatMap((next, i) => prefixBreak(fake.requests[i], next) ?? [])).toEqual([]);
  });

  test("takes a history that another model made, without that model's reasoning", async () => {
    const { fake, model } = await connect();
    const block = { type: "reasoning", reasoning_content: "private", encrypted_content: "private" };
    fake.reply("Fine.");
    await ask(model, {
      messages: [
        user("Look"),
        {
          role: "assistant",
          content: [
            { type: "native", model: "other/model", block },
            { type: "call", id: "toolu_0123456789", name: "look", input: {} },
          ],
        },
        { role: "tool", callId: "toolu_0123456789", name: "look", content: [text("Interrupted")], failed: true },
        user("Are you there?"),
        user("Hello?"),
      ],
    });
    expect(fake.rejections).toEqual([]);
    expect(JSON.stringify(fake.requests[0].body)).not.toContain("private");
  });

  test("tells a cut reply and a refusal from an answer", async () => {
    const { fake, model } = await connect();
    fake.reply(call("look", '{"wh', { stop: "max_tokens" }), { stop: "refusal" }, say("x", { stop: "stop_sequence" }));
    expect([(await ask(model)).stop, (await ask(model)).stop, (await ask(model)).stop]).toEqual([
      "cut",
      "refused",
      "done",
    ]);
  });

  test("names each kind of failure, and tries nothing twice by itself", async () => {
    const { fake, model } = await connect();
    const failures = [
      [fail(500), { fault: "transient" }],
      [fail(429, "Slow down", { "retry-after": "7" }), { fault: "transient", retryAfterMs: 7000 }],
      [failMidStream(), { fault: "transient", message: expect.stringContaining("Overloaded") }],
      [cut(call("look", { what: "half" })), { fault: "transient" }],
      [reset(), { fault: "transient" }],
      [fail(401), { fault: "access", message: expect.stringContaining(`providers.${provider}.apiKey`) }],
      [fail(400, "API key not valid."), { fault: "access" }],
      [fail(429, "insufficient_quota"), { fault: "access" }],
      [fail(404), { fault: "access", message: expect.stringContaining(SERVED[provider].model) }],
      [fail(400, "Odd request"), { fault: "rejected" }],
    ] as const;
    for (const [reply, error] of failures) {
      fake.respond(() => reply);
      await expect(ask(model)).rejects.toMatchObject(error);
    }
    // OpenAI's 404 may mean a server that has only Chat Completions, which is then asked too.
    expect(fake.count()).toBe(failures.length + (provider === "openai" ? 1 : 0));

    fake.settings.images = false;
    await expect(ask(model, { messages: [{ role: "user", content: [picture] }] })).rejects.toHaveProperty(
      "fault",
      "image",
    );
    fake.settings.contextWindow = 5;
    await expect(ask(model)).rejects.toHaveProperty("fault", "overflow");
  });

  test("hangs up when it is stopped", async () => {
    const { fake, model } = await connect();
    const control = new AbortController();
    fake.reply(hang(say("Half")));
    const request = { system: "x", messages: [user("Hi")], tools: [], signal: control.signal };
    await expect(model.complete(request, ({ type }) => type === "text" && control.abort())).rejects.toThrow();
    await fake.until(() => fake.requests[0].state === "aborted");
  });
});
