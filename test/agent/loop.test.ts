import { expect, test } from "vitest";
import { runTurn, type Turn } from "../../src/agent/loop.ts";
import { text, textOf, type Message } from "../../src/domain/messages.ts";
import { resolveModel } from "../../src/models/resolve.ts";
import { bareModel } from "../../src/models/send.ts";
import { closing } from "../e2e/world.ts";
import { call, fail, say, startAnthropic, together, type Step } from "../fakes/anthropic.ts";
import { LOOK, user } from "../models/ask.ts";
import { configFrom } from "../models/providers.ts";

const tool = (name, run, readOnly = false) => ({
  ...LOOK,
  name,
  readOnly,
  run: async (input, signal) => [text(await run(input, signal))],
});

async function turn(script: Step[], more: Partial<Turn> = {}) {
  const fake = closing(await startAnthropic());
  const config = configFrom({}, fake.env);
  const messages: Message[] = [user("Go")];
  const ran: unknown[] = [];
  fake.reply(...script);
  const outcome = await runTurn(
    {
      model: bareModel(config, resolveModel(config)),
      tools: [tool("look", (input) => (ran.push(input), "the same"))],
      prompt: async () => ({ system: "Be brief.", messages }),
      maxSteps: 10,
      signal: new AbortController().signal,
      ...more,
    },
    (event) => event.type === "message" && messages.push(event.message),
  );
  expect([fake.rejections, fake.unused()]).toEqual([[], 0]);
  const said = (role) => messages.filter((message) => message.role === role).map(textOf);
  return { outcome, ran, replies: said("assistant"), results: said("tool") };
}

const times = (count, reply) => Array.from({ length: count }, () => reply);

test.each([
  ["a refusal", [call("look", {}, { stop: "refusal" })], "declined"],
  ["empty replies", times(3, say(" \n")), "empty reply"],
  ["thinking up to the limit", times(3, { thinking: "Hmm", stop: "max_tokens" }), "agents.defaults.maxTokens"],
  ["cut-off calls", times(3, call("look", { what: "x" }, { stop: "max_tokens" })), "cut off"],
  ["disowned calls", times(3, call("look", {}, { stop: "schema_enforcement_failed" })), "malformed"],
  ["a rejection", [fail(400, "No such luck")], "No such luck"],
])("after %s the true cause is given, and nothing is run or stored", async (what, script, reason) => {
  expect(await turn(script)).toEqual({
    outcome: { kind: "failed", reason: expect.stringContaining(reason), declined: what === "a refusal" || undefined },
    ran: [],
    replies: [],
    results: [],
  });
});

test("an empty reply is asked again, a paused one goes on, and a cut one says so", async () => {
  const { outcome } = await turn([{}, say("One, ", { stop: "pause_turn" }), say("two", { stop: "max_tokens" })]);
  expect(outcome).toEqual({ kind: "answered", text: expect.stringMatching(/^One, two\n\n\(The reply was cut off/) });
});

test("the same call with the same result ends the turn, also in alternation, but polling goes on", async () => {
  const reason = expect.stringContaining("the same look call gave the same result 4 times");
  expect((await turn(times(4, call("look")))).outcome).toEqual({ kind: "failed", reason });
  const pair = [call("look", { what: "a" }), call("look", { what: "b" })];
  expect((await turn(times(4, pair).flat().slice(0, 7))).outcome).toEqual({ kind: "failed", reason });
  let percent = 0;
  const polled = await turn([...times(6, call("look")), "Ready."], { tools: [tool("look", () => `${++percent}%`)] });
  expect(polled.outcome).toEqual({ kind: "answered", text: "Ready." });
});

test("the step limit names its setting", async () => {
  const { outcome } = await turn(times(2, call("look")), { maxSteps: 2 });
  expect(outcome).toEqual({ kind: "failed", reason: expect.stringMatching(/2 steps.*maxToolIterations/) });
});

test("a wrong call, a throw and silence all go back to the model as results", async () => {
  const tools = [tool("look", () => Promise.reject(new Error("It broke"))), tool("quiet", () => " ")];
  const { results } = await turn([together(call("loook"), call("look", "[1]"), call("look"), call("quiet")), "Oh."], {
    tools,
  });
  expect(results).toEqual([
    expect.stringContaining("Did you mean look?"),
    expect.stringContaining("not a valid JSON object"),
    "It broke",
    "(no output)",
  ]);
});

test("neighbouring reads run together, a write runs alone, and results keep their order", async () => {
  const log: string[] = [];
  const run = async ({ what }) => {
    log.push(`+${what}`);
    for (let ticks = what === "a" ? 2 : 1; ticks > 0; ticks--) await new Promise(setImmediate);
    log.push(`-${what}`);
    return what;
  };
  const calls = ["a", "b", "W", "c"].map((what) => call(what === "W" ? "write" : "read", { what }));
  const { results } = await turn([together(...calls), "Done."], {
    tools: [tool("read", run, true), tool("write", run)],
  });
  expect(log.join(" ")).toBe("+a +b -b -a +W -W +c -c");
  expect(results).toEqual(["a", "b", "W", "c"]);
});

test("a stop answers the call that was running and those that were waiting", async () => {
  const control = new AbortController();
  const tools = [tool("look", (_input, signal) => (control.abort(), signal.throwIfAborted()))];
  const { outcome, results } = await turn([together(call("look"), call("look"))], { tools, signal: control.signal });
  expect(outcome).toEqual({ kind: "stopped" });
  expect(results).toEqual([expect.stringContaining("outcome is unknown"), expect.stringContaining("Not run")]);
});
