// A clock that jumps, either way.
import { expect, test, vi } from "vitest";
import { commandRanBetween, recordActivity } from "../../../src/store/command-times.ts";
import { saveJob } from "../../../src/store/jobs.ts";
import { liveCodes, saveCode } from "../../../src/store/people.ts";
import { DAY, HOUR, MINUTE, START, startBot } from "./bot.ts";

const YEAR = 365 * DAY;

async function botWithReminders() {
  const bot = await startBot();
  await bot.add({ kind: "reminder", message: "once", at: "12:30" });
  await bot.add({ kind: "reminder", message: "daily", cron: "0 13 * * *" });
  await bot.add({ kind: "reminder", message: "interval", everySeconds: 5400 });
  /** What is sent in the two hours from the start, each with its minute. */
  async function nextTwoHours() {
    const before = bot.sent.length;
    for (let minutes = 10; minutes <= 120; minutes += 10) await bot.goTo(START + minutes * MINUTE);
    return bot.sent.slice(before).map(({ text, at }) => `${text} ${(at - START) / MINUTE}`);
  }
  return { ...bot, nextTwoHours };
}
const AS_PLANNED = ["once 30", "daily 60", "interval 90"];

test.each([YEAR, -YEAR, -5 * HOUR])("a clock that is off by %i ms for 7 s changes nothing", async (error) => {
  const bot = await botWithReminders();
  await bot.pass(error);
  await bot.pass(1000, 7);
  await bot.goTo(START + 8000);
  expect(bot.sent).toEqual([]);
  expect(await bot.nextTwoHours()).toEqual(AS_PLANNED);
  expect(bot.jobs()).toHaveLength(2);
});

test.each([
  [YEAR, false],
  [YEAR, true],
  [3 * HOUR, false],
])("what ran by a clock %i ms ahead still comes at its time (restarted: %s)", async (error, restarts) => {
  const bot = await botWithReminders();
  await bot.pass(error);
  await bot.pass(MINUTE);
  expect(bot.texts()).toEqual(Array(3).fill(expect.stringMatching(/^Late/)));
  expect(bot.jobs()).toHaveLength(2);
  if (restarts) bot.restart();
  await bot.goTo(START + 2 * MINUTE);
  expect(await bot.nextTwoHours()).toEqual(AS_PLANNED);
});

test("a clock that returns from far behind is trusted at once", async () => {
  const bot = await startBot();
  await bot.add({ kind: "reminder", cron: "10 0 12 * * *" });
  await bot.pass(-YEAR);
  await bot.goTo(START + 10_000);
  expect(bot.texts()).toEqual(["Tea"]);
});

test("a job that was made while the clock was ahead goes by the corrected one", async () => {
  const bot = await startBot();
  await bot.pass(YEAR);
  await bot.add({ kind: "reminder", message: "timer", at: "+20m" });
  await bot.add({ kind: "reminder", message: "daily", cron: "0 13 * * *" });
  await bot.goTo(START);
  await bot.pass(20 * MINUTE, 6);
  expect(bot.texts()).toEqual(["timer", "daily"]);
});

test("a job that an older version planned by a wrong clock is mended at the start", async () => {
  const bot = await startBot();
  const job = await bot.add({ kind: "reminder", cron: "0 13 * * *" });
  await bot.pass(YEAR);
  await bot.pass(MINUTE);
  saveJob(bot.db, { ...bot.jobs()[0], plannedAt: undefined });
  bot.restart();
  await bot.goTo(START);
  expect(bot.jobs()).toMatchObject([{ dueAt: job.dueAt }]);
});

test("a clock that is set back repeats nothing that ran on time", async () => {
  const bot = await botWithReminders();
  await bot.nextTwoHours();
  await bot.goTo(START);
  expect((await bot.nextTwoHours()).join()).not.toMatch(/once|daily/);
  await bot.goTo(START + 25 * HOUR);
  expect(bot.texts().filter((text) => text === "daily")).toHaveLength(2);
});

test("a timer that ran late does not run again when the clock is set back to before it was made", async () => {
  const bot = await startBot();
  await bot.add({ kind: "reminder", at: "+20m" });
  await bot.pass(HOUR);
  await bot.pass(-3 * HOUR);
  await bot.pass(20 * MINUTE, 12);
  expect(bot.texts()).toEqual([expect.stringMatching(/^Late/)]);
});

test("a machine that starts with yesterday's time does not send a late reminder again", async () => {
  const bot = await startBot();
  await bot.add({ kind: "reminder", at: "12:30" });
  await bot.pass(HOUR);
  bot.restart();
  await bot.pass(-DAY);
  await bot.pass(DAY + MINUTE);
  expect([bot.texts().length, bot.jobs()]).toEqual([1, []]);
  await bot.pass(3 * DAY);
  expect(bot.db.all("SELECT id FROM jobs")).toEqual([]);
});

test.each([YEAR, -YEAR])("the heartbeat goes on after the clock was off by %i ms", async (error) => {
  const bot = await startBot();
  bot.home.write(`${bot.home.workspace}/HEARTBEAT.md`, "- Ping");
  bot.model.respond(() => "Fine");
  await bot.pass(error);
  await bot.pass(MINUTE);
  await bot.goTo(START + 2 * MINUTE);
  const before = bot.model.count();
  await bot.pass(30 * MINUTE, 3);
  expect(bot.model.count() - before).toBe(3);
});

test("a pairing code from a clock that was ahead is not good for a year", async () => {
  const { db } = await startBot();
  const code = { channel: "telegram", person: null, denied: 0 };
  saveCode(db, { ...code, code: "AHEAD", expiresAt: Date.now() + YEAR });
  saveCode(db, { ...code, code: "RIGHT", expiresAt: Date.now() + HOUR });
  expect(liveCodes(db)).toMatchObject([{ code: "RIGHT" }]);
});

test.each([YEAR, -YEAR])(
  "a command during which the clock jumps by %i ms counts on both sides, and not between",
  async (error) => {
    const { db } = await startBot();
    const clock = vi.spyOn(Date, "now").mockReturnValue(START);
    const ended = recordActivity(db);
    clock.mockReturnValue(START + error);
    ended();
    clock.mockRestore();
    const ran = [0, error / 2, error].map((offset) => commandRanBetween(db, START + offset, START + offset));
    expect(ran).toEqual([true, false, true]);
  },
);
