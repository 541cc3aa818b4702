import { expect, onTestFinished, test, vi } from "vitest";
import { botWorld, originOf } from "../assistant/bot.ts";
import { call, say } from "../fakes/script.ts";

const used = (input: number, cacheRead = 0) => ({ usage: { input, cacheRead, cacheWrite: 0, output: 1000 } });
const modelPresets = { odd: { model: "anthropic/claude-odd" } };

test("usage is shown by day, model, conversation and job, and an unlisted price as an estimate", async () => {
  const { model, home, bot } = await botWorld({ config: { modelPresets } });
  const usage = async (...args) => (await home.run(["usage", ...args])).stdout;
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 20 * 86_400_000 });
  onTestFinished(() => void vi.useRealTimers());
  model.reply(say("Long ago.", used(1000)), say("Now.", used(25_000, 100_000)), say("Nothing to save.", used(5000)));
  await bot.say("hi");
  vi.useRealTimers();
  await bot.say("hi");
  await bot.say("/new");

  const origin = originOf("lab");
  model.respond(() => say("Odd.", used(2000)));
  await bot.say("/model odd", { origin });
  expect(await bot.say("hi", { origin })).toMatch(/No price is listed for anthropic\/claude-odd.*estimate.*\nOdd/);
  expect(await bot.say("hi", { origin })).toBe("Odd.");

  const [all, json, wrong] = await Promise.all([
    usage(),
    usage("--by", "model", "--days", "30", "--json"),
    home.run(["usage", "--days", "a week"]),
  ]);
  expect(all).toContain("Today: ~$0.24 of $20.");
  expect(all).toMatch(/^\d{4}-\d\d-\d\d +4 /m);
  expect(all).toMatch(/^anthropic\/claude-sonnet-5-6 +2 +130k +77% +2000 +\$0\.10 +█{12}$/m);
  expect(all).toMatch(/^lab +2 +4000 +0% +2000 +~\$0\.14 +█{16}$/m);
  expect(all).toMatch(/By job.*\nmemory +1 .*\$0\.0200/);
  expect(all).toContain("~ marks an estimate");
  expect(JSON.parse(json)).toEqual({
    days: 30,
    dailyBudgetUsd: 20,
    model: [
      expect.objectContaining({ name: "anthropic/claude-odd", dollars: 0.14, estimated: 2 }),
      expect.objectContaining({ requests: 3, cacheRead: 100_000, dollars: 0.112 }),
    ],
  });
  expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining("whole number") });
  expect(await bot.say("/usage")).toMatch(/By day[^]*claude-odd: ~\$0\.14[^]*By conversation[^]*memory: \$0\.0200/);
});

test("the budget stops a turn with one message, holds after a restart, and ends when raised or at midnight", async () => {
  const { model, bot, configure } = await botWorld();
  const dear = { usage: { input: 100, output: 2_100_000 } };
  model.reply(call("list_dir", { path: "." }, dear));
  const message = /^Today's budget of \$20 is used up.*`\/config set agents.defaults.dailyBudgetUsd DOLLARS`.$/;
  expect(await bot.say("Work hard")).toMatch(message);
  await bot.restart();
  expect([await bot.say("More"), model.count()]).toEqual([expect.stringMatching(message), 1]);

  configure({ agents: { defaults: { dailyBudgetUsd: 30 } } });
  await bot.restart();
  await bot.say("/new");
  model.reply(say("Back.", dear));
  expect(await bot.say("More")).toBe("Back.");
  expect(await bot.say("More")).toContain("$30 is used up");

  vi.useFakeTimers({ toFake: ["Date"], now: new Date().setHours(24, 0, 1) });
  onTestFinished(() => void vi.useRealTimers());
  model.respond(() => "Good morning.");
  expect(await bot.say("Hello")).toBe("Good morning.");
});
