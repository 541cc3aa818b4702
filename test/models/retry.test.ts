import { expect, onTestFinished, test, vi } from "vitest";
import { withSlowNotice } from "../../src/assistant/turn/progress.ts";
import { textOf } from "../../src/domain/messages.ts";
import { openModels } from "../../src/models/models.ts";
import { IN_MEMORY, openDatabase } from "../../src/store/database.ts";
import { spentToday, totalsBy } from "../../src/store/requests.ts";
import { closing } from "../e2e/world.ts";
import { cut, drip, fail, failMidStream, hang, reset, say, startOpenAI } from "../fakes/openai.ts";
import { ask } from "./ask.ts";
import { configFrom } from "./providers.ts";

async function setUp({ provider = {}, defaults = {}, byGuest = false } = {}) {
  const [main, spare] = [closing(await startOpenAI()), closing(await startOpenAI())];
  const config = configFrom({
    providers: {
      main: { ...main.config, retryDelayS: 0.001, ...provider },
      spare: { ...spare.config, retryDelayS: 0.001 },
    },
    modelPresets: { default: { model: "main/big", price: { input: 1, output: 1 } } },
    agents: { defaults },
  });
  const db = closing(openDatabase(IN_MEMORY));
  return { main, spare, db, model: openModels(config, db).open({ account: () => ({ conversation: "c", byGuest }) }) };
}

test("five faults of five kinds in a row are outlasted, and half an answer is taken back", async () => {
  const { main, model } = await setUp();
  main.reply(fail(529), failMidStream(), cut(), reset(), fail(429, "Wait", { "retry-after": "0.05" }), "Whole.");
  const { streamed, events } = await ask(model);
  const waits = events.flatMap((event) => (event.type === "retry" ? [event.waitMs] : []));
  expect(streamed).toBe("Whole.");
  expect(waits[3]).toBeGreaterThan(waits[0] * 4);
  expect(waits[4]).toBe(50);
});

test.each([
  ["never answers", hang(), { idleTimeoutS: 0.02 }, "providers.main.idleTimeoutS"],
  ["falls silent", hang(say("Half")), { idleTimeoutS: 0.02 }, "providers.main.idleTimeoutS"],
  ["drips for ever", drip(2), { timeoutS: 0.03 }, "providers.main.timeoutS"],
])("a model that %s is given up, naming the setting", async (_what, reply, provider, setting) => {
  const { main, model } = await setUp({ provider });
  main.respond(() => reply);
  await expect(ask(model)).rejects.toThrow(setting);
  await main.until(() => main.requests.every(({ state }) => state === "aborted"));
});

test("a slow model is waited for, and the user is told after a minute", async () => {
  const { main, model } = await setUp({ provider: { idleTimeoutS: 1000 } });
  const told: string[] = [];
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  main.reply(() => (vi.advanceTimersByTime(999_000), "At last."));
  expect(textOf(await ask(withSlowNotice(model, (text) => told.push(text))))).toBe("At last.");
  expect([main.count(), told]).toEqual([1, [expect.stringContaining("still waiting")]]);
});

test("a long Retry-After is announced, and a stop ends the wait", async () => {
  const { main, model } = await setUp();
  const control = new AbortController();
  main.reply(fail(429, "Slow down", { "retry-after": "60" }));
  const patient = withSlowNotice(model, (text) => control.abort(text));
  await expect(ask(patient, { signal: control.signal })).rejects.toThrow();
  expect(control.signal.reason).toMatch(/Slow down.*still trying/);
});

test.each([true, false])("the notice of a slow model offers /stop only where that works (%s)", async (offersStop) => {
  const { model } = await setUp();
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const told: string[] = [];
  const silent = { ...model, complete: () => new Promise<never>(() => {}) };
  void ask(withSlowNotice(silent, (text) => told.push(text), { offersStop }));
  await vi.advanceTimersByTimeAsync(60_000);
  expect(told.map((text) => text.includes("/stop"))).toEqual([offersStop]);
});

test.each([
  ["is down", fail(503), 6],
  ["refuses the key", fail(401), 1],
  ["asks for an hour", fail(429, "Later", { "retry-after": "3600" }), 1],
])("when a provider %s, the fallback answers and is booked", async (_what, failure, attempts) => {
  const { main, spare, model, db } = await setUp({ defaults: { fallbackModels: ["spare/small"] } });
  main.respond(() => failure);
  spare.reply("Standing in.");
  expect(textOf(await ask(model))).toBe("Standing in.");
  expect(main.count()).toBe(attempts);
  expect(totalsBy(db, "model", 0)).toMatchObject([{ name: "spare/small", requests: 1 }]);
});

test("a rejected request goes nowhere else, and when all are down the first cause is given", async () => {
  const { main, spare, model } = await setUp({ defaults: { fallbackModels: ["spare/small"] } });
  main.reply(fail(400, "Odd"), fail(401));
  spare.respond(() => fail(503));
  await expect(ask(model)).rejects.toThrow("Odd");
  expect(spare.count()).toBe(0);
  await expect(ask(model)).rejects.toThrow("providers.main.apiKey");
});

test("a server that reports no tokens still uses up the budget", async () => {
  const { main, model, db } = await setUp({ defaults: { dailyBudgetUsd: 0.001 } });
  main.settings.quirks.noUsage = true;
  main.reply("word ".repeat(1000));
  await ask(model);
  expect(spentToday(db).dollars).toBeCloseTo(0.0013, 4);
  await expect(ask(model)).rejects.toThrow("dailyBudgetUsd");
});

test("guests stop at their share, and are not told the owner's figures", async () => {
  const { main, model } = await setUp({ byGuest: true });
  main.reply(say("Dear.", { usage: { input: 5_000_000 } }));
  await ask(model);
  await expect(ask(model)).rejects.toThrow(/^Today's budget for guests is used up[^$]*$/);
});
