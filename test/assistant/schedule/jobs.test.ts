import { describe, expect, test } from "vitest";
import { terminalOrigin } from "../../../src/assistant/access/terminal.ts";
import { timeIn } from "../../../src/assistant/schedule/zone.ts";
import { saveJob } from "../../../src/store/jobs.ts";
import { setRole } from "../../../src/store/people.ts";
import { deleteSession } from "../../../src/store/sessions.ts";
import { call, fail, held, say } from "../../fakes/script.ts";
import { guest, guestInGroup, HOUR, MINUTE, ownerInGroup, START, startBot } from "./bot.ts";

describe("time", () => {
  test.each([
    ["2027-03-26T12:00Z", ["Sat 2027-03-27 02:30", "Sun 2027-03-28 03:30", "Mon 2027-03-29 02:30"]],
    ["2027-10-29T12:00Z", ["Sat 2027-10-30 02:30", "Sun 2027-10-31 02:30", "Mon 2027-11-01 02:30"]],
  ])("daily jobs keep Berlin's time from %s on, with a restart every half hour", async (from, nights) => {
    const bot = await startBot();
    await bot.goTo(Date.parse(from));
    await bot.add({ kind: "reminder", message: "morning", cron: "0 8 * * *", zone: "Europe/Berlin" });
    await bot.add({ kind: "reminder", message: "night", cron: "30 2 * * *", zone: "Europe/Berlin" });
    for (let step = 0; step < 3 * 48; step++) {
      await bot.pass(30 * MINUTE);
      bot.restart();
    }
    const times = (word: string) =>
      bot.sent.filter(({ text }) => text === word).map(({ at }) => timeIn("Europe/Berlin", at).slice(0, 20));
    expect(times("night")).toEqual(nights);
    expect(times("morning")).toEqual(nights.map((night) => `${night.slice(0, 15)}08:00`));
    expect(bot.model.count()).toBe(0);
  });

  test("what was missed runs once, marked late, and the misses are recorded", async () => {
    const bot = await startBot();
    await bot.add({ kind: "reminder", message: "Dentist", at: "+90m" });
    const hourly = await bot.add({ message: "Check the news", cron: "0 * * * *" });
    bot.model.respond(() => "All quiet");
    bot.restart();
    await bot.pass(5.5 * HOUR);
    await bot.pass(MINUTE, 3);

    expect(bot.texts()).toEqual([
      "Late: this was due Mon 2027-03-01 13:30 (UTC).\n\nDentist",
      "Late: this was due Mon 2027-03-01 13:00 (UTC).\n\nAll quiet",
    ]);
    expect(bot.runs(hourly)).toMatchObject([{ status: "done", late: true, missed: 4 }]);
    expect(bot.jobs()).toMatchObject([{ id: hourly.id, dueAt: START + 6 * HOUR }]);
  });

  test("a slow run is not started again", async () => {
    const bot = await startBot();
    const job = await bot.add({ everySeconds: 60 });
    const slow = held();
    bot.model.reply(slow.reply, "second");
    for (const minute of [1, 2, 3, 4]) await bot.tick(START + minute * MINUTE);
    slow.release("first");
    await bot.queue.idle();
    expect(bot.texts()).toEqual(["first"]);
    await bot.pass(MINUTE);
    expect(bot.runs(job)).toMatchObject([
      { result: "first", missed: 3 },
      { result: "second", missed: 0 },
    ]);
  });
});

describe("a run", () => {
  test("is labelled, follows its skill, cannot add jobs, and removes only itself", async () => {
    const bot = await startBot();
    bot.home.skill("brew", "---\ndescription: Make tea\n---\nSteep for four minutes.");
    const other = await bot.add({ at: "+9d" });
    const job = await bot.add({ name: "Teatime", skill: "brew", everySeconds: 60 });
    bot.model.reply(
      call("cron", { action: "add", message: "Tea", every_seconds: 60 }),
      call("spawn", { task: "Add a job" }),
      call("cron", { action: "remove", job_id: other.id }),
      call("cron", { action: "remove", job_id: job.id }),
      "The last cup",
    );
    await bot.pass(MINUTE, 2);
    expect(bot.model.requests[0].lastUserText).toMatch(/scheduled job "Teatime".*Steep for four minutes/s);
    expect(bot.model.requests.slice(1).map(({ lastToolResults }) => lastToolResults[0].isError)).toEqual([
      true,
      true,
      true,
      false,
    ]);
    expect(bot.jobs()).toMatchObject([{ id: other.id }]);
    expect(bot.texts()).toEqual(["The last cup"]);
  });

  test("that keeps failing pauses its job until it works again, and the owner is told once", async () => {
    const bot = await startBot();
    const job = await bot.add({ everySeconds: 60 });
    const denied = fail(401, "invalid x-api-key");
    bot.model.reply(denied, denied, "Fine");
    bot.model.respond(() => denied);
    await bot.pass(MINUTE, 20);
    expect(bot.model.count()).toBe(6);
    expect(bot.texts()).toEqual(["Fine", expect.stringMatching(`paused.*3 times.*key[^]*/cron resume ${job.id}`)]);
    expect(bot.jobs()[0].paused).toContain("3 times");

    // It is tried after a quarter of an hour, and again after half an hour.
    await bot.pass(MINUTE, 25);
    expect(bot.model.count()).toBe(7);
    bot.model.respond(() => "Back");
    await bot.pass(MINUTE, 7);
    expect(bot.texts().slice(2)).toEqual(["Back", expect.stringContaining("works again"), "Back"]);
    expect(bot.jobs()[0].paused).toBeUndefined();
  });

  test("that fails says so at once when no other is coming soon", async () => {
    const bot = await startBot();
    await bot.add({ name: "Once", at: "+1h" });
    await bot.add({ name: "Daily", everySeconds: 86_400 });
    bot.model.respond(() => fail(401));
    await bot.pass(HOUR);
    await bot.pass(23 * HOUR);
    expect(bot.texts()).toEqual([expect.stringMatching("`Once`: It failed"), expect.stringMatching("`Daily` failed")]);
  });

  test("waits for the budget, with one notice, while reminders still come", async () => {
    const bot = await startBot({ agents: { defaults: { dailyBudgetUsd: 0.5 } } });
    await bot.add({ message: "often", everySeconds: 60 });
    await bot.add({ message: "once", at: "+3m" });
    await bot.add({ kind: "reminder", at: "+5m" });
    bot.model.reply(call("list_dir", { path: "." }, { usage: { output: 1e6 } }));
    await bot.pass(MINUTE, 10);
    expect(bot.texts()).toEqual([expect.stringContaining("budget of $0.5 is used up"), "Tea"]);
    expect(bot.model.count()).toBe(1);

    bot.config.agents.defaults.dailyBudgetUsd = 1000;
    bot.model.respond(({ lastUserText }) => say(lastUserText.includes("often") ? "often" : "once"));
    await bot.pass(MINUTE);
    expect(bot.texts().slice(2).toSorted()).toEqual([expect.stringMatching(/^Late.*once$/s), "often"]);
  });

  test("waits while its channel is off, and is kept when there is no chat at all", async () => {
    const bot = await startBot({ channels: { telegram: { enabled: false } } });
    await bot.add({ kind: "reminder", at: "+1m" });
    await bot.add({ kind: "reminder", message: "Milk", at: "+1m", origin: terminalOrigin(bot.db, "cli:direct") });
    await bot.pass(MINUTE, 2);
    expect(bot.sent).toEqual([]);
    bot.config.channels.telegram.enabled = true;
    await bot.pass(MINUTE);
    expect(bot.texts()).toEqual([expect.stringMatching(/^Late.*Tea$/s)]);
    expect(bot.jobs()).toMatchObject([{ paused: expect.stringContaining("no chat"), last: { result: "Milk" } }]);
  });
});

describe("a check", () => {
  const check = (command: string, approved = true) => ({ check: { command, approved }, everySeconds: 60 });

  test("wakes the model only for a change, masked and capped, and a failed run loses none", async () => {
    const bot = await startBot();
    const key = bot.home.env.ANTHROPIC_API_KEY;
    const write = (text: string) => bot.home.write(`${bot.home.workspace}/state`, text);
    write("");
    const job = await bot.add(check("cat state"));
    await bot.pass(MINUTE);
    expect(bot.model.count()).toBe(0);

    write("up");
    bot.model.reply("It is up", fail(401), "It is down");
    await bot.pass(MINUTE, 2);
    write(`down ${key} ${"x".repeat(100_000)}`);
    await bot.pass(MINUTE, 3);

    const statuses = bot.runs(job).map(({ status }) => status);
    expect(statuses).toEqual(["unchanged", "done", "unchanged", "failed", "done", "unchanged"]);
    expect(bot.texts()).toEqual(["It is up", "It is down"]);
    const { lastUserText } = bot.model.requests[2];
    expect(lastUserText).toMatch(/has changed.*\n- up\n\+ down /s);
    expect(lastUserText).not.toContain(key);
    expect(lastUserText.length).toBeLessThan(5000);
  });

  test("counts an exit code as news, and a missing program as a failure", async () => {
    const bot = await startBot();
    await bot.add({ kind: "reminder", ...check("exit 7") });
    const broken = await bot.add(check("no-such-program"));
    await bot.pass(MINUTE, 2);
    expect(bot.texts()).toEqual(["Tea\n\n```\nExit code 7\n```"]);
    expect(bot.runs(broken)[0]).toMatchObject({ status: "failed", result: expect.stringContaining("not found") });
  });

  test("passes on output that holds a fence as it is, inside a longer one", async () => {
    const bot = await startBot();
    await bot.add({ kind: "reminder", ...check("echo '```sh'") });
    await bot.pass(MINUTE);
    expect(bot.texts()).toEqual(["Tea\n\n````\n```sh\n````"]);
  });

  test("with no sandbox runs only if the owner approved it when the job was made", async () => {
    const bot = await startBot({ tools: { exec: { sandbox: "ask" } } });
    const input = { action: "add", kind: "reminder", message: "Changed", check: "echo 1", every_seconds: 3600 };
    expect(await bot.cron(input)).toContain("did not approve");
    expect(await bot.cron(input, guest)).toContain("guests may not run commands");
    expect(bot.jobs()).toEqual([]);

    bot.approvals.push("once");
    await bot.cron(input);
    const unasked = await bot.add(check("touch ran", false));
    await bot.goTo(Math.max(...bot.jobs().map(({ dueAt }) => dueAt)));
    expect(bot.asked).toEqual(Array(2).fill("# At every run of a scheduled job:\necho 1"));
    expect(bot.texts()).toEqual([expect.stringContaining("Changed\n\n```\n1\n```")]);
    expect(bot.runs(unasked)).toMatchObject([{ status: "failed", result: expect.stringContaining("no sandbox") }]);
    expect(bot.home.exists(`${bot.home.workspace}/ran`)).toBe(false);
  });
});

describe("people", () => {
  test("each see and remove only their own jobs", async () => {
    const bot = await startBot();
    const secret = await bot.add({ message: "Buy the ring", at: "+1d" });
    const shared = await bot.add({ message: "Bins", at: "+1d", origin: ownerInGroup });
    await bot.add({ message: "Quiz", at: "+1d", origin: guestInGroup });

    expect(await bot.cron({ action: "list" }, guest)).toBe("There are no jobs.");
    expect((await bot.cron({ action: "list" }, guestInGroup)).match(/".*"/g)).toEqual(['"Bins"', '"Quiz"']);
    expect(await bot.cron({ action: "remove", job_id: secret.id }, guest)).toContain("There is no job");
    expect(await bot.cron({ action: "remove", job_id: shared.id }, guestInGroup)).toContain("Only the owner");
    expect(await bot.cron({ action: "remove", name: "quiz" }, guestInGroup)).toContain("Removed");
    expect(bot.jobs()).toHaveLength(2);
  });

  test("who are guests get few and infrequent jobs, which see nothing of the owner's", async () => {
    const bot = await startBot();
    bot.home.write(`${bot.home.workspace}/USER.md`, "canary");
    for (const when of [{ everySeconds: 899 }, { cron: "0,1 8 * * *" }, { cron: "* 0 8 1 1 *" }]) {
      await expect(bot.add({ ...when, origin: guest })).rejects.toThrow("at most every 15 minutes");
    }
    await bot.add({ cron: "*/15 * * * *", origin: guest });
    for (let count = 1; count < 10; count++) await bot.add({ at: "+1d", origin: guestInGroup });
    await expect(bot.add({ at: "+1d", origin: guest })).rejects.toThrow("10 jobs");

    bot.model.reply(call("read_file", { path: `${bot.home.workspace}/USER.md` }), "For Bob");
    await bot.pass(15 * MINUTE);
    expect(bot.sent).toMatchObject([{ chat: "2", text: "For Bob" }]);
    expect(bot.model.requests[1].text).not.toContain("canary");
  });

  test.each([
    ["guest", undefined, "no longer let in"],
    ["owner", "guest", "no longer an owner"],
    ["guest", "owner", "now an owner"],
  ])("whose role goes from %s to %s have their tasks paused", async (before, after, reason) => {
    const bot = await startBot();
    const origin = before === "owner" ? { ...guest, audience: "private", byOwner: true } : guest;
    await bot.add({ everySeconds: 3600, origin });
    setRole(bot.db, "telegram", "2", after);
    await bot.pass(HOUR, 3);
    expect(bot.model.count()).toBe(0);
    expect(bot.sent).toMatchObject([{ chat: after === "owner" ? "2" : "1", text: expect.stringContaining(reason) }]);
  });

  test("who become owners still get their reminders, and can remove them", async () => {
    const bot = await startBot();
    await bot.add({ kind: "reminder", everySeconds: 3600, origin: guest });
    setRole(bot.db, "telegram", "2", "owner");
    await bot.pass(HOUR);
    expect(bot.texts("2")).toEqual(["Tea"]);
    expect(await bot.cron({ action: "remove", name: "Tea" })).toContain("Removed");
  });
});

test("the tool is small, takes blanks for omissions, and names what is wrong", async () => {
  const bot = await startBot();
  const { spec } = bot.assistant.tools.find((tool) => tool.spec.name === "cron");
  expect(JSON.stringify(spec).length).toBeLessThan(1100);

  const add = (input: object) => bot.cron({ action: "add", message: "Tea", cron_expr: "0 8 * * *", ...input });
  expect(await add({ tz: "Europe/Berlim" })).toContain("Did you mean Europe/Berlin?");
  expect(await add({ skill: "brew" })).toContain("There is no skill brew");
  expect(await add({ message: " " })).toContain("needs a message");
  expect(await add({ message: "x".repeat(16_001) })).toContain("at most 16000");
  expect(await add({ cron_expr: "", at: "+1h", check: "date" })).toContain("has to repeat");
  expect(bot.jobs()).toEqual([]);
  expect(await add({ tz: "Asia/Kolkata", at: "", every_seconds: 0, skill: "", check: "" })).toMatch(
    /Next run: \w+ [\d-]+ 08:00 \(Asia\/Kolkata\)/,
  );
});

test("a frequent task is accepted, with its runs a day", async () => {
  const bot = await startBot();
  const add = (when: object) => bot.cron({ action: "add", message: "Look", ...when });
  expect(await add({ every_seconds: 1 })).toContain("That is 86,400 runs a day");
  expect(await add({ cron_expr: "*/10 * * * *" })).toContain("That is 144 runs a day");
  expect(await add({ cron_expr: "* * * * *" })).toContain("That is 1,440 runs a day");
  expect(await add({ every_seconds: 3600 })).toMatch(/^Added(?![^]*runs a day)/);
  expect(await add({ every_seconds: 1, kind: "reminder" })).toMatch(/^Added(?![^]*runs a day)/);
});

test("deleting a conversation ends a one-off job that is in its run, and no other", async () => {
  const bot = await startBot();
  const [fired, waiting] = [await bot.add({ at: "+1m" }), await bot.add({ at: "+1h" })];
  saveJob(bot.db, { ...fired, dueAt: undefined });
  expect(deleteSession(bot.db, fired.origin.conversation).jobs).toBe(1);
  expect(bot.jobs()).toMatchObject([{ id: waiting.id }]);
});
