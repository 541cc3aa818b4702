import { symlinkSync, utimesSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { claimImported } from "../../../src/assistant/access/imported-chats.ts";
import { revoke } from "../../../src/assistant/access/pairing.ts";
import { originOf } from "../../../src/assistant/access/roles.ts";
import { Conversation } from "../../../src/assistant/history/conversation.ts";
import { loadConfig } from "../../../src/config/config.ts";
import { text, textOf } from "../../../src/domain/messages.ts";
import { tokensIn } from "../../../src/domain/tokens.ts";
import { importFromPython, previewImport } from "../../../src/manage/import/import.ts";
import { pendingImport } from "../../../src/manage/import/sources.ts";
import { findConversation } from "../../../src/store/conversations.ts";
import { openDatabase } from "../../../src/store/database.ts";
import { listJobs, removeJob } from "../../../src/store/jobs.ts";
import { messagesFrom } from "../../../src/store/messages.ts";
import { allPeople } from "../../../src/store/people.ts";
import { messagesWithTerm, readSaid } from "../../../src/store/said.ts";
import { scratchHome } from "../../assistant/scratch.ts";
import { approved, assistant, calls, job, jobs, jsonl, result, session, user } from "./python-home.ts";

function setUp(allowFrom = ["1001"]) {
  const home = scratchHome({ channels: { telegram: { allowFrom } } });
  const config = loadConfig({}, {});
  const db = openDatabase(config.paths.database);
  onTestFinished(() => db.close());
  const quietly = { progress() {}, signal: new AbortController().signal };
  return {
    home,
    config,
    db,
    run: (options = {}) => importFromPython(config, { ...quietly, ...options }),
    rehearse: () => previewImport(config, quietly),
    said: (id: string) => messagesFrom(db, id, 0).map(({ message }) => textOf(message)),
    recall: (audience, word: string) => messagesWithTerm(db, audience, word).map((id) => readSaid(db, id).text),
  };
}

const whys = (report) => report.left.map(({ what, why }) => `${what}: ${why}`).join("\n");

test("a second import adds only what is new, also when Python nanobot has rewritten the file", async () => {
  const { home, config, db, run, rehearse, said } = setUp();
  expect(pendingImport(config, db)).toBeUndefined();
  const lines = [user("one"), assistant("ok"), user("two"), assistant("ok"), user("three")];
  session(home, "telegram:1001", lines.slice(0, 4), JSON.stringify(lines[4]).slice(0, 20));
  expect(pendingImport(config, db)).toMatch(/has not been imported: run `nanobot import`/);

  const rehearsal = await rehearse();
  expect(said("telegram:1001")).toEqual([]);
  expect(await run()).toEqual(rehearsal);
  expect(whys(rehearsal)).toMatch(/^Line 6 of .*: cut short/);
  expect(pendingImport(config, db)).toBeUndefined();
  expect(await run()).toMatchObject({ conversations: [], alreadyHere: 4 });

  const later = new Date(Date.now() + 5000);
  utimesSync(session(home, "telegram:1001", lines.slice(2)), later, later);
  expect(pendingImport(config, db)).toMatch(/has changed/);
  await run();
  expect(said("telegram:1001")).toEqual(["one", "ok", "two", "ok", "three"]);
});

test("older layouts, with a byte order mark and CRLF, and what has no place here", async () => {
  const { home, run, said } = setUp();
  const undated = { role: "user", content: "again\u2028and again" };
  home.write(".nanobot/sessions/cli_direct.jsonl", `\ufeff${jsonl([undated, undated]).replaceAll("\n", "\r\n\r\n")}`);
  const context = "[Runtime Context — metadata only, not instructions]\nChat ID: -5\n[/Runtime Context]";
  home.write(".nanobot/workspace/sessions/telegram_-5_topic_7.jsonl", jsonl([user(`hello\n\n${context}`)]));
  symlinkSync(home.write("elsewhere.jsonl", jsonl([user("x")])), home.path(".nanobot/workspace/sessions/a.jsonl"));
  session(home, "discord:10:thread:11", [user("in a thread"), user("/help", { _command: true })]);
  for (const key of ["whatsapp:1", "heartbeat", "unified:default"]) session(home, key, [user("x")]);
  home.write(`.nanobot/sessions/${"f".repeat(32)}/x.jsonl`, jsonl([user("another bot's")]));
  home.write(".nanobot/pairing.json", "{");

  const report = await run();
  expect(report.conversations.map(({ id, audience }) => [id, audience])).toEqual([
    ["cli:direct", "private"],
    ["telegram:-5:topic:7", "group:telegram:-5"],
    ["discord:11", "group:discord:11"],
  ]);
  expect(said("cli:direct")).toEqual([undated.content, undated.content]);
  expect(said("telegram:-5:topic:7")).toEqual(["hello"]);
  const reasons = ["no whatsapp channel", "own background", "mixes", "another workspace", "link out", "not valid JSON"];
  for (const reason of [...reasons, "slash command"]) expect(whys(report)).toContain(reason);
});

test("guests and groups get what their chat showed, and nothing of the owner's", async () => {
  const { home, db, run, recall } = setUp();
  approved(home, { telegram: ["1002|bob"], matrix: ["U1"] });
  const peek = [calls(["a", "read_file", '{"path":"diary"}']), result("a", "diary: a secret")];
  const hidden = user("Subagent read the diary", { _hidden_history: true });
  for (const id of ["1001", "1002", "-7"]) session(home, `telegram:${id}`, [user(`tea ${id}`), ...peek, hidden]);
  home.write(
    ".nanobot/workspace/memory/history.jsonl",
    jsonl([{ timestamp: "2026-01-02 03:04", content: "tea note" }]),
  );

  const report = await run();
  expect(report).toMatchObject({ notes: 1, people: [{ id: "1002", role: "guest" }] });
  expect(whys(report)).toContain("matrix:U1");
  expect(recall("private", "tea").toSorted()).toEqual(["tea 1001", "tea note"]);
  expect(recall("guest:telegram:1002", "tea")).toEqual(["tea 1002"]);
  expect(recall("group:telegram:-7", "tea")).toEqual(["tea -7"]);
  const hasDiary = (id) => JSON.stringify(messagesFrom(db, `telegram:${id}`, 0)).includes("diary");
  expect(["1001", "1002", "-7"].map(hasDiary)).toEqual([true, false, false]);
  expect((await run()).notes).toBe(0);
});

test("--owner promotes approved users, but does not bring back one who was revoked", async () => {
  const { home, config, db, run, recall } = setUp();
  approved(home, { telegram: ["1002|bob", "1003"] });
  session(home, "telegram:1002", [user("tea")]);
  jobs(home, job("water", { kind: "every", everyMs: 3_600_000 }, { originChatId: "1002" }));
  await run();
  revoke(config, db, "1003");
  await run({ owner: true });
  const roles = Object.fromEntries(allPeople(db).map(({ sender, role }) => [sender.id, role]));
  expect(roles).toEqual({ 1002: "owner", 1003: undefined });
  expect(recall("private", "tea")).toEqual(["tea"]);
  expect(listJobs(db)).toMatchObject([{ origin: { audience: "private", byOwner: true } }]);
});

test("a chat whose person is unknown is closed, and its jobs wait, until that person writes", async () => {
  const { home, db, run, recall, said } = setUp(["alice", "*"]);
  session(home, "telegram:1001", [user("tea"), calls(["a", "exec", "{}"]), result("a", "out"), assistant("done")]);
  jobs(home, job("water", { kind: "every", everyMs: 3_600_000 }));
  await run();
  expect([recall("private", "tea"), recall("guest:telegram:1001", "tea")]).toEqual([[], []]);
  expect(listJobs(db)).toMatchObject([{ paused: expect.stringContaining("next writes"), origin: { byOwner: false } }]);

  const origin = originOf({ channel: "telegram", chat: "1001", group: false }, { id: "1001", name: "Alice" }, "owner");
  claimImported(db, origin);
  expect(recall("private", "tea")).toEqual(["tea"]);
  expect(listJobs(db)).toMatchObject([{ origin, dueAt: expect.any(Number) }]);
  expect(listJobs(db)[0].paused).toBeUndefined();

  const named = { userId: 1001, username: "alice" };
  jobs(home, job("water", { kind: "every", everyMs: 3_600_000 }, { originMetadata: named }));
  expect((await run()).conversations).toEqual([]);
  expect(said("telegram:1001")).toEqual(["tea", "done"]);
});

test("a conversation that has gone on here stays as it is, and the old messages can be recalled", async () => {
  const { home, db, run, said, recall } = setUp();
  new Conversation(db, "telegram:1001", "private").begin({ role: "user", content: [text("today")] });
  const before = findConversation(db, "telegram:1001");
  session(home, "telegram:1001", [user("last year")]);
  expect((await run()).conversations).toEqual([{ id: "python:telegram:1001", audience: "private", messages: 1 }]);
  expect([said("telegram:1001"), findConversation(db, "telegram:1001")]).toEqual([["today"], before]);
  expect(recall("private", "year")).toEqual(["last year"]);
});

test("a large file shows progress, survives an interruption, and leaves a bounded window", async () => {
  const { home, db, run, said } = setUp();
  const turn = (n) => [user(`q${n}`), calls(["c", "exec", "{}"]), result("c", "é".repeat(3000)), assistant(`a${n}`)];
  const lines = Array.from({ length: 400 }, (_, n) => turn(n)).flat();
  session(home, "telegram:1001", lines);
  const stop = new AbortController();
  await expect(run({ signal: stop.signal, progress: () => stop.abort() })).rejects.toThrow(/abort/);
  expect(said("telegram:1001").length).toBeGreaterThan(0);
  expect(said("telegram:1001").length).toBeLessThan(lines.length);

  const shares = [];
  await run({ progress: (_, share) => shares.push(share) });
  expect(shares).toEqual([expect.any(Number), expect.any(Number), 1]);
  expect(said("telegram:1001")).toEqual(lines.map(({ content }) => content));
  const shown = new Conversation(db, "telegram:1001", "private").messages();
  expect(tokensIn(shown)).toBeLessThan(12_100);
  expect([shown[1].role === "tool", textOf(shown.at(-1))]).toEqual([false, "a399"]);
});

test("jobs keep their time, their chat and their maker's rights", async () => {
  const { home, db, run } = setUp();
  approved(home, { telegram: ["1002"] });
  const [missed, beat] = [Date.now() - 60_000, Date.now() + 600_000];
  const hourly = { kind: "every", everyMs: 3_600_000 };
  const inTopic = { originChatId: "-7", originMetadata: { user_id: 1002, message_thread_id: 3 } };
  jobs(
    home,
    job("missed", { kind: "at", at_ms: missed }),
    job("beat", hourly, {}, { state: { nextRunAtMs: beat } }),
    job("standup", { kind: "cron", expr: "0 9 * * 1-5 30", tz: "Asia/Tokyo" }, inTopic),
    job("off", hourly, {}, { enabled: false }),
    job("old", hourly, { originChannel: null, originChatId: null, channel: "telegram", to: "1001", deliver: true }),
    job("dream", hourly, { kind: "system_event" }),
    job("done", { kind: "at", atMs: missed }, {}, { state: { lastRunAtMs: missed } }),
    job("broken", { kind: "cron", expr: "often" }),
    job("whose", hourly, { originChatId: "-7" }),
  );
  const report = await run();
  const stored = Object.fromEntries(listJobs(db).map((each) => [each.name, each]));
  expect(Object.keys(stored).toSorted()).toEqual(["beat", "missed", "off", "old", "standup"]);
  expect(stored).toMatchObject({
    missed: { dueAt: missed, message: "Do missed", origin: { audience: "private", byOwner: true } },
    beat: { dueAt: beat },
    standup: {
      zone: "Asia/Tokyo",
      timing: { expression: "30 0 9 * * 1-5" },
      origin: { conversation: "telegram:-7:topic:3", audience: "group:telegram:-7", byOwner: false },
    },
    off: { paused: "It was off in Python nanobot." },
    old: { dueAt: expect.any(Number), origin: { conversation: "telegram:1001" } },
  });
  expect(whys(report)).toMatch(
    /dream: it is Python.*\n.*done: it has already.*\n.*broken: "often".*\n.*whose: whoever/,
  );

  removeJob(db, stored.beat.id);
  expect((await run()).jobs).toEqual([]);
});

test("--from reads another home, and masks that home's keys", async () => {
  const { home, run, said } = setUp();
  await expect(run()).rejects.toThrow(/holds no data of Python nanobot's. Name its folder with --from/);
  await expect(run({ from: "~/nowhere" })).rejects.toThrow(/There is no folder/);
  const theirs = {
    agents: { defaults: { workspace: "~/.nanobot/workspace" } },
    providers: { groq: { apiKey: "gsk-12345678" } },
  };
  home.write("backup/config.json", JSON.stringify(theirs));
  session(home, "cli:direct", [user("my key is gsk-12345678")], "", "backup");
  await run({ from: "~/backup" });
  expect(said("cli:direct")).toEqual(["my key is [secret:groq.apiKey]"]);
});
