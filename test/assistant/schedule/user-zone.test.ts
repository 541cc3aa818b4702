import { expect, onTestFinished, test, vi } from "vitest";
import { timeIn } from "../../../src/assistant/schedule/zone.ts";
import { editConfig } from "../../../src/store/config-file.ts";
import { spentToday } from "../../../src/store/requests.ts";
import { call } from "../../fakes/script.ts";
import { guest, guestInGroup, MINUTE, ownerInGroup, START, startBot } from "./bot.ts";

const MOVE = { action: "timezone", tz: "America/New_York" };
const savedZone = (bot) => JSON.parse(bot.home.read(".nanobot/config.json")).agents.defaults.timezone;

test("the owner moves: the model's clock and new jobs follow at once, and they are told about the old ones", async () => {
  const bot = await startBot();
  const add = (name: string, more: object, origin?) => bot.cron({ action: "add", message: name, ...more }, origin);
  await add("pills", { cron_expr: "0 8 * * *" });
  await add("market", { cron_expr: "0 8 * * *", tz: "Asia/Tokyo" });
  await add("flight", { at: "2099-01-01T08:00" });
  await add("bins", { cron_expr: "0 8 * * *" }, ownerInGroup);
  await add("quiz", { cron_expr: "0 8 * * *" }, guest);

  await bot.cron(MOVE);
  expect(savedZone(bot)).toBe("America/New_York");
  expect(bot.texts()).toEqual([
    expect.stringMatching(
      /now America\/New_York.*moved with you.*`pills`: \S+ \S+ 08:00.*did not move.*`flight`: \S+ \S+ 03:00/s,
    ),
  ]);
  expect(await add("tea", { at: "8:00" })).toContain("08:00 (America/New_York)");
  expect(bot.model.requests.at(-1).lastUserText).toMatch(/UTC-0[45]00 \(America\/New_York\)/);
  const times = bot.jobs().map(({ name, zone, dueAt }) => [name, timeIn(zone, dueAt).slice(15)]);
  expect(Object.fromEntries(times)).toEqual({
    pills: "08:00 (America/New_York)",
    tea: "08:00 (America/New_York)",
    market: "08:00 (Asia/Tokyo)",
    flight: "03:00 (America/New_York)",
    bins: "08:00 (UTC)",
    quiz: "08:00 (UTC)",
  });
});

test("nobody else changes it, no background work does, and no ambiguous zone is taken", async () => {
  const bot = await startBot();
  for (const origin of [guest, guestInGroup, ownerInGroup]) {
    expect(await bot.cron(MOVE, origin)).toContain("Only the owner");
  }
  expect(await bot.cron({ ...MOVE, tz: "CST" })).toContain("ambiguous");
  await bot.add({ at: "+1m" });
  bot.model.reply(call("cron", MOVE), "Done");
  await bot.pass(MINUTE);
  expect(bot.model.requests.at(-1).lastToolResults[0].text).toContain("Only the owner");
  expect([savedZone(bot), bot.config.agents.defaults.timezone]).toEqual(["UTC", "UTC"]);
});

test("a running gateway follows a zone that is written into the config", async () => {
  const bot = await startBot();
  await bot.add({ kind: "reminder", cron: "0 8 * * *" });
  editConfig(bot.config.paths, { "agents.defaults.timezone": "America/New_York" });
  await bot.pass(MINUTE, 2);
  expect(bot.texts()).toEqual([expect.stringContaining("`Tea`: Mon 2027-03-01 08:00 (America/New_York)")]);
});

test("a zone under a wrong argument's name is not ignored", async () => {
  const bot = await startBot();
  expect(await bot.cron({ action: "add", message: "Tea", at: "8:00", timezone: "Asia/Tokyo" })).toContain(
    "no argument timezone",
  );
  expect(bot.jobs()).toEqual([]);
});

test("a move does not start the day's budget again", async () => {
  const clock = vi.spyOn(Date, "now").mockReturnValue(START);
  onTestFinished(() => clock.mockRestore());
  const bot = await startBot();
  bot.model.reply(call("cron", MOVE, { usage: { output: 100_000 } }), "Welcome");
  await bot.say("I moved");
  expect(savedZone(bot)).toBe("America/New_York");
  expect(spentToday(bot.db).dollars).toBeGreaterThan(0.5);
});
