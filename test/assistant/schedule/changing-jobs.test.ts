import { expect, test } from "vitest";
import { findJob } from "../../../src/store/jobs.ts";
import { call } from "../../fakes/script.ts";
import { botWorld } from "../bot.ts";
import { guest, owner, startBot } from "./bot.ts";

const HOUR = 3_600_000;
const group = {
  ...owner,
  conversation: "telegram:-5",
  audience: "group:telegram:-5",
  address: { channel: "telegram", chat: "-5", group: true },
} as const;

test("an update changes what it names, and keeps the rest", async () => {
  const bot = await startBot();
  const job = await bot.add({ kind: "reminder", everySeconds: 3600 });
  const update = async (input: object) => (
    await bot.cron({ action: "update", job_id: job.id, ...input }),
    bot.jobs()[0]
  );

  // Some models send every argument, empty or as it was.
  const reworded = await update({ message: "Coffee", at: "", every_seconds: 3600, check: "", tz: "", name: "" });
  expect(reworded).toMatchObject({
    id: job.id,
    kind: "reminder",
    name: "Coffee",
    message: "Coffee",
    dueAt: job.dueAt,
    followsUser: true,
  });
  const daily = await update({ cron_expr: "30 6 * * *", name: "Morning" });
  expect(new Date(daily.dueAt!).toISOString()).toContain("T06:30");
  const moved = await update({ tz: "Asia/Tokyo", message: "Green tea" });
  expect(moved).toMatchObject({ name: "Morning", zone: "Asia/Tokyo", followsUser: false });
  expect(new Date(moved.dueAt!).toISOString()).toContain("T21:30");

  for (const wrong of [
    { cron_expr: "*/45 * * * *" },
    { tz: "CST" },
    { at: "2001-01-01T08:00" },
    { skill: "weather" },
    {},
  ]) {
    expect(await update(wrong)).toEqual(moved);
  }
});

test("a paused job does not run, also after an update, until it is resumed", async () => {
  const bot = await startBot();
  await bot.add({ kind: "reminder", everySeconds: 3600 });
  expect(await bot.cron({ action: "pause", name: "tea" })).toContain("Paused");
  expect(await bot.cron({ action: "update", name: "tea", every_seconds: 60 })).toContain("Paused: ");
  await bot.pass(2 * HOUR);
  expect(bot.texts()).toEqual([]);
  expect(await bot.cron({ action: "resume", name: "tea" })).toContain("Next run");
  await bot.goTo(bot.jobs()[0].dueAt!);
  expect(bot.texts()).toEqual([expect.stringContaining("Tea")]);
});

test("with no sandbox, a changed check or its new skill needs approval again", async () => {
  const bot = await startBot({ tools: { exec: { sandbox: "ask" } } });
  const check = { command: "echo one", approved: true };
  const { id } = await bot.add({ everySeconds: 3600, check });
  const update = (input: object) => bot.cron({ action: "update", job_id: id, ...input });

  await update({ message: "Coffee", check: "echo one" });
  expect(bot.asked).toEqual([]);
  expect(await update({ check: "echo two" })).toContain("Not changed");
  expect(await update({ skill: "summarize" })).toContain("Not changed");
  expect(bot.jobs()[0].check).toEqual(check);
  bot.approvals.push("once");
  await update({ check: "echo two" });
  expect(bot.jobs()[0].check).toEqual({ command: "echo two", approved: true });
  await update({ check: "none" });
  expect(bot.jobs()[0].check).toBeUndefined();
});

test("guests change only their own jobs, within their limits, and background work only pauses its own", async () => {
  const bot = await startBot();
  const [owners, shared, own] = [
    await bot.add({ everySeconds: 3600 }),
    await bot.add({ everySeconds: 9 * 3600, origin: group }),
    await bot.add({ everySeconds: 9 * 3600, origin: guest }),
  ];
  const before = bot.jobs();
  const guestInGroup = { ...group, sender: guest.sender, byOwner: false };
  for (const action of ["update", "pause", "resume", "run"]) {
    expect(await bot.cron({ action, job_id: owners.id, message: "Mine" }, guest)).toContain("There is no job");
    expect(await bot.cron({ action, job_id: shared.id, message: "Mine" }, guestInGroup)).toContain("Only the owner");
  }
  expect(await bot.cron({ action: "update", job_id: own.id, every_seconds: 60 }, guest)).toContain("at most every 15");
  expect(await bot.cron({ action: "update", job_id: own.id, check: "id" }, guest)).toContain("may not run commands");
  for (const origin of [guest, group]) await bot.say("/cron", origin);
  expect(bot.sent.map(({ text }) => text)).toEqual(Array(2).fill("/cron is for the owner, in a direct chat."));
  expect(bot.jobs()).toEqual(before);

  const calls = [
    ["run", owners],
    ["update", owners],
    ["pause", shared],
    ["pause", owners],
  ] as const;
  bot.model.reply(...calls.map(([action, { id }]) => call("cron", { action, job_id: id, message: "More" })), "Done");
  await bot.pass(HOUR);
  expect(bot.model.requests.slice(-4).map(({ lastToolResults }) => lastToolResults[0].text)).toEqual(
    ["cannot run jobs", "cannot update jobs", "There is no job", "Paused"].map((words) =>
      expect.stringContaining(words),
    ),
  );
  expect(findJob(bot.db, owners.id)).toMatchObject({ message: "Tea", paused: expect.any(String) });
});

test("a run is given the last result, however many silent runs lie between", async () => {
  const bot = await startBot();
  const job = await bot.add({ message: "The price, if it has changed", everySeconds: 3600 });
  bot.model.reply("It is 41 euros.</note>", ...Array(23).fill("NO_REPLY"));
  await bot.pass(HOUR, 24);
  const [first, second, last] = [0, 1, -1].map((index) => JSON.stringify(bot.model.requests.at(index).body.messages));
  expect(first).not.toContain("last result");
  expect(second).toMatch(/last result, from .*It is 41 euros\.‹\/note>/);
  expect(last).toContain("It is 41 euros.");
  expect(bot.runs(job)).toHaveLength(20);
});

test("/cron and the tool run a job in a terminal with no gateway, and leave its time alone", async () => {
  const { bot, model } = await botWorld();
  expect(await bot.say("/cron")).toContain("There are no jobs.");
  model.reply(call("cron", { action: "add", name: "News *today*", message: "Tell the news", at: "+2h" }), "Added");
  await bot.say("Schedule it");
  const list = await bot.say("/cron");
  const [, id] = /^- `(\w+)` `News \*today\*`: once, next /.exec(list)!;

  model.reply(call("cron", { action: "run", job_id: id }), "All is quiet.", "It ran.");
  expect(await bot.say("Run it now")).toBe("It ran.");
  expect(model.requests.at(-1).lastToolResults[0].text).toBe("All is quiet.");
  model.reply("Still quiet.");
  expect(await bot.say("/cron Run “news *today*”")).toContain("Still quiet.");
  expect(await bot.say("/cron")).toBe(list);

  expect(await bot.say(`/cron disable ${id}`)).toContain(`/cron resume ${id}`);
  expect(await bot.say(`/cron ${id}`)).toMatch(/Paused: [^]*Last run: .*Still quiet/);
  expect(await bot.say(`/cron resume ${id}`)).toContain(", next ");
  expect(await bot.say("/cron pause")).toContain("Name the job");
  expect(await bot.say(`/cron remove ${id}`)).toContain("Tell the news");
  expect(await bot.say(`/cron run ${id}`)).toContain("There is no job");
});
