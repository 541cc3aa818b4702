// Runs that have nothing to say, that find a change, or that meet a passing fault.
import { describe, expect, test, vi } from "vitest";
import { failureOf } from "../../../src/agent/failure.ts";
import { withoutNoReply } from "../../../src/agent/quiet.ts";
import { terminalOrigin } from "../../../src/assistant/access/terminal.ts";
import { describeDifference } from "../../../src/assistant/schedule/difference.ts";
import { ModelError } from "../../../src/domain/model.ts";
import { saveJob } from "../../../src/store/jobs.ts";
import { StoreError } from "../../../src/store/store-error.ts";
import { call, fail, say } from "../../fakes/script.ts";
import { guest, HOUR, MINUTE, startBot } from "./bot.ts";

describe("nothing to say", () => {
  test.each([
    " ",
    "NO_REPLY",
    "no_reply.",
    "`NO_REPLY`",
    "**NO\\_REPLY**",
    '"No reply"',
    "[NO-REPLY]",
    "```text\nNO_REPLY\n```",
  ])("is what %j means", (reply) => expect(withoutNoReply(reply)).toBe(""));

  test.each([
    ["Rain at five.\n\nNO_REPLY", "Rain at five."],
    ["No reply from the landlord yet.", "No reply from the landlord yet."],
    ["I asked Anna.\nNo reply.", "I asked Anna.\nNo reply."],
    ["The sender is NO_REPLY@example.com", "The sender is NO_REPLY@example.com"],
  ])("is not what %j means", (reply, said) => expect(withoutNoReply(reply)).toBe(said));

  test("is a success for a job, at one request a run, but a reminder is sent whatever it says", async () => {
    const bot = await startBot();
    const job = await bot.add({ message: "Write only if rain is coming", everySeconds: 60 });
    await bot.add({ kind: "reminder", message: "NO_REPLY", at: "+5m" });
    bot.model.reply(say(""), say(""), "NO_REPLY", say(""), call("message", { content: "NO_REPLY" }), say(""));
    await bot.pass(MINUTE, 5);
    expect([bot.model.count(), bot.model.rejections, bot.texts()]).toEqual([6, [], ["NO_REPLY"]]);
    expect(bot.runs(job).map(({ status }) => status)).toEqual(Array(5).fill("done"));
    expect(await bot.cron({ action: "list" })).toContain("done, nothing to say");
  });

  test("at the end does not swallow what the job said beside a call", async () => {
    const bot = await startBot();
    await bot.add({ at: "+1m" });
    bot.model.reply(call("write_file", { path: "rain.txt", content: "told" }, { text: "Rain at 17:00." }), say(""));
    await bot.pass(MINUTE);
    expect(bot.texts()).toEqual(["Rain at 17:00."]);
  });

  test("is a success for the heartbeat and for a subagent", async () => {
    const bot = await startBot();
    bot.home.write(`${bot.home.workspace}/HEARTBEAT.md`, "- Ping");
    bot.model.respond(() => say(""));
    await bot.pass(30 * MINUTE, 5);
    expect([bot.model.count(), bot.texts()]).toEqual([5, []]);

    bot.model.reply(call("spawn", { task: "Tidy up" }));
    bot.model.respond(({ lastUserText: text }) =>
      say(text.includes("You are a subagent") ? "" : text.includes("nothing to report") ? "Tidied" : "Started"),
    );
    await bot.say("Tidy up in the background");
    expect(bot.texts()).toEqual(["Started", "Tidied"]);
  });
});

describe("a long check", () => {
  const lines = Array.from({ length: 300 }, (_, n) => `<li>Item ${n} costs 1,${n + 100} euros</li>`);

  test.each(["task", "reminder"])("gives a %s the line that changed in its middle", async (kind) => {
    const bot = await startBot();
    const write = (page: string[]) => bot.home.write(`${bot.home.workspace}/page`, page.join("\n"));
    await bot.add({ kind, check: { command: "cat page", approved: true }, everySeconds: 60 });
    bot.model.respond(() => "Seen");
    for (const page of [lines, lines.with(150, "Sold out"), lines.with(150, "Back in stock")]) {
      write(page);
      await bot.pass(MINUTE);
    }
    const told = kind === "task" ? bot.model.requests[2].lastUserText : bot.texts()[2];
    expect(told).toContain(`  ${lines[149]}\n- Sold out\n+ Back in stock\n  ${lines[151]}`);
    expect(told.length).toBeLessThan(1000);
    expect(bot.db.all("SELECT job FROM check_outputs")).toHaveLength(1);
  });

  test("shows a change inside one long line, with or without anything to split it at", () => {
    const page = lines.join("");
    expect(describeDifference(page, page.replace("1,250", "1,999"))).toMatch(/^- Item 150 .*1,250.*\n\+ .*1,999/m);
    const run = "x".repeat(9000);
    expect(describeDifference(`${run}OLD${run}`, `${run}NEW${run}`)).toMatch(/^- …x+OLDx+…\n\+ …x+NEWx+…$/);
  });

  test("says how much it leaves out when everything has changed", () => {
    const page = (word: string) => Array.from({ length: 5000 }, (_, n) => `${word} ${n}`).join("\n");
    const difference = describeDifference(page("old"), page("new"));
    expect(difference).toMatch(/^- old 0\n.*\n\+ new 0\n.*\d+ more changed lines]$/s);
    expect(difference.length).toBeLessThan(8100);
  });
});

describe("a passing fault", () => {
  /** The provider asks for a longer wait than a turn makes, so the turn fails at once. */
  const down = () => fail(429, "Overloaded", { "retry-after": "600" });

  test.each([
    [new ModelError("transient", "It is down."), "outage"],
    [new StoreError("full", "config.db", "disk is full"), "outage"],
    [new Error("ENOSPC: no space left on device"), "outage"],
    [Object.assign(new Error("Cannot find module"), { code: "MODULE_NOT_FOUND" }), "outage"],
    [new ModelError("access", "Wrong key."), "access"],
    [new Error("The skill tide is gone."), undefined],
  ])("%s has the cause %s", (error, cause) => expect(failureOf(error).cause).toBe(cause));

  test("pauses nothing, is told once, and the runs come late", async () => {
    const bot = await startBot();
    await bot.add({ message: "once", at: "+1m" });
    await bot.add({ message: "daily", cron: "1 12 * * *" });
    await bot.add({ message: "often", everySeconds: 900, origin: guest });
    bot.home.write(`${bot.home.workspace}/HEARTBEAT.md`, "- Ping");
    bot.model.respond(down);
    await bot.pass(15 * MINUTE, 8);
    expect(bot.jobs().map(({ paused }) => paused)).toEqual([undefined, undefined, undefined]);
    expect(bot.texts()).toEqual([expect.stringMatching(/keep trying.*limiting requests/)]);
    expect(bot.texts("2")).toEqual([expect.stringMatching(/by itself\.$/)]);

    bot.model.respond(({ lastUserText }) => /\b(once|daily|often|Ping)\b/.exec(lastUserText)[0]);
    const before = bot.model.count();
    await bot.pass(30 * MINUTE);
    expect(bot.model.count() - before).toBe(4);
    expect(bot.texts().slice(1).toSorted()).toEqual(
      ["daily", "once"].map((word) => `Late: this was due Mon 2027-03-01 12:01 (UTC).\n\n${word}`),
    );
    await bot.pass(HOUR);
    expect([bot.texts().length, bot.jobs().length]).toEqual([3, 2]);
  });

  test("in the middle of a run leaves the next attempt the steps that were taken", async () => {
    const bot = await startBot();
    await bot.add({ at: "+1m" });
    bot.model.reply(call("message", { content: "Ordered" }), down(), "Done");
    await bot.pass(MINUTE, 2);
    expect(bot.model.requests[2].text).toMatch(/Sent\.[^]*repeat no step/);
    expect([bot.model.rejections, bot.texts(), bot.jobs()]).toEqual([
      [],
      ["Ordered", expect.stringMatching(/Done$/)],
      [],
    ]);
  });

  test("such as a refused key holds a one-off job back only until the key works", async () => {
    const bot = await startBot();
    await bot.add({ at: "+1m" });
    bot.model.reply(fail(401), fail(401), "Done");
    await bot.pass(10 * MINUTE, 8);
    expect(bot.texts()).toEqual([expect.stringContaining("resumes by itself"), expect.stringMatching(/Done$/)]);
    expect(bot.jobs()).toEqual([]);
  });

  test("in loading the calendar library delays only the jobs that need it", async () => {
    const bot = await startBot();
    await bot.add({ kind: "reminder", message: "calendar", cron: "1 12 * * *" });
    await bot.add({ kind: "reminder", message: "once", at: "+2m" });
    vi.doMock("cron", () => Promise.reject(new Error("Cannot find module")));
    await expect(bot.pass(2 * MINUTE)).rejects.toThrow(Error);
    expect(bot.texts()).toEqual(["once"]);
    vi.doUnmock("cron");
    await bot.pass(MINUTE);
    expect(bot.texts()[1]).toMatch(/^Late.*calendar$/s);
  });
});

test("the owner hears of a one-off job whose run was lost", async () => {
  const bot = await startBot();
  await bot.add({ at: "+1m" });
  saveJob(bot.db, { ...bot.jobs()[0], dueAt: undefined });
  bot.restart();
  await bot.pass(MINUTE, 2);
  expect(bot.texts()).toEqual([expect.stringMatching(/paused.*cut off/)]);
});

test("an owner with no chat hears of a pause in the terminal's conversation", async () => {
  const bot = await startBot({ channels: { telegram: { enabled: false } } });
  const terminal = terminalOrigin(bot.db, "cli:direct");
  await bot.add({ at: "+1m", skill: "gone", origin: terminal });
  await bot.pass(MINUTE);
  bot.model.reply("Hello");
  await bot.say("Hello", terminal);
  expect(bot.model.requests[0].text).toContain("I paused the job");
});
