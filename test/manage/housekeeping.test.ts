import { readdirSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { terminalOrigin } from "../../src/assistant/access/terminal.ts";
import { Conversation } from "../../src/assistant/history/conversation.ts";
import { receiveAttachment } from "../../src/assistant/turn/attachments.ts";
import { loadConfig } from "../../src/config/config.ts";
import { text, textOf } from "../../src/domain/messages.ts";
import { pruneOldData } from "../../src/manage/housekeeping.ts";
import { policyFor } from "../../src/sandbox/policy.ts";
import { commandRanBetween } from "../../src/store/command-times.ts";
import { openDatabase } from "../../src/store/database.ts";
import { addEntry, takeReceipt } from "../../src/store/inbox.ts";
import { tryLock } from "../../src/store/lock.ts";
import { messagesFrom } from "../../src/store/messages.ts";
import { howMuchSeen, recordWritten } from "../../src/store/readings.ts";
import { OWNER } from "../assistant/bot.ts";
import { scratchHome } from "../assistant/scratch.ts";

const DAY = 24 * 60 * 60_000;

function setUp() {
  const home = scratchHome({});
  const config = loadConfig({}, {});
  const db = openDatabase(config.paths.database);
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => {
    vi.useRealTimers();
    db.close();
  });
  const pass = (days: number) => vi.setSystemTime(Date.now() + days * DAY);
  const keepAfter = (days: number) => (pass(days), pruneOldData(config, db));
  const [owner, guest] = [policyFor(config, "private"), policyFor(config, "guest:telegram:1")];
  return { home, config, db, pass, keepAfter, owner, guest };
}

test("temporary files last a week, and what people sent or saved stays", async () => {
  const { home, config, keepAfter, owner, guest } = setUp();
  const attachment = { kind: "file", name: "a.txt", source: "" } as const;
  const frontend = { download: async () => Buffer.from("x") };
  await receiveAttachment({ config } as never, owner, OWNER, attachment, frontend, new AbortController().signal);
  const own = ["240115-invoice.pdf", "facade-plan.pdf", "notes.txt"];
  for (const name of own) home.write(`${owner.folder}/downloads/${name}`, "mine");
  const [spilled, sent] = [`${owner.tmp}/output/a.txt`, `${guest.folder}/downloads/photo.jpg`];
  const kept = [`${guest.folder}/USER.md`, `${guest.home}/.profile`];
  for (const file of [spilled, sent, ...kept]) home.write(file, "x");
  // As `tar` would leave it.
  utimesSync(spilled, 0, 0);

  keepAfter(6.5);
  expect([spilled, sent].map(home.exists)).toEqual([true, true]);
  keepAfter(0.6);
  expect(home.exists(spilled), "it runs once a day").toBe(true);
  keepAfter(1);
  expect([dirname(spilled), owner.tmp, sent].map(home.exists)).toEqual([false, true, true]);
  keepAfter(400);
  expect([sent, ...kept].map(home.exists)).toEqual([true, true, true]);
  expect(readdirSync(`${owner.folder}/downloads`)).toHaveLength(4);
});

test("past its size, a temp folder loses its oldest files", () => {
  const { home, keepAfter, owner } = setUp();
  const files = [0, 1, 2].map((hours) => {
    const file = home.write(`${owner.tmp}/${hours}`, "");
    truncateSync(file, 200 * 2 ** 20);
    utimesSync(file, new Date(), new Date(Date.now() + hours * 3_600_000));
    return file;
  });
  keepAfter(1);
  expect(files.map(home.exists)).toEqual([false, true, true]);
});

test("no link is followed", () => {
  const { home, keepAfter, owner, guest } = setUp();
  const precious = home.write("documents/d0abc123-thesis.txt", "x");
  for (const folder of [owner.folder, owner.tmp, guest.folder]) {
    home.write(`${folder}/x`, "");
    symlinkSync(dirname(precious), `${folder}/downloads`);
  }
  symlinkSync(dirname(precious), guest.tmp);
  keepAfter(40);
  expect([precious, `${owner.tmp}/downloads`].map(home.exists)).toEqual([true, false]);
});

test("the store forgets old background work, and keeps chats and whatever still waits", () => {
  const { config, db, pass, keepAfter } = setUp();
  const { state } = config.paths;
  const say = (lane: string, words: string) => {
    const conversation = new Conversation(db, lane, "private");
    if (lane.includes("#")) conversation.reset();
    conversation.begin({ role: "user", content: [text(words)] });
  };
  const lanes = ["chat", "chat#task-done", "chat#task-waiting", "chat#task-held", "chat#heartbeat"];
  for (const lane of lanes) {
    say(lane, "old");
    tryLock(state, lane)();
  }
  onTestFinished(tryLock(state, "chat#task-held"));
  addEntry(db, { kind: "task", id: "waiting", label: "", text: "", origin: terminalOrigin(db, "chat") });
  const file = { conversation: "chat", path: "/a", bytes: Buffer.from("x"), encoding: "utf-8" };
  recordWritten(db, file);
  takeReceipt(db, "first");
  pass(10);
  takeReceipt(db, "last before a long pause");
  pass(30);
  say("chat#heartbeat", "new");
  keepAfter(0);

  const said = lanes.map((lane) => messagesFrom(db, lane, 0).map(({ message }) => textOf(message)));
  expect(said).toEqual([["old"], [], ["old"], [], ["new"]]);
  expect(readdirSync(`${state}/locks`)).toHaveLength(4);
  expect(tryLock(state, "chat#task-held")).toBeUndefined();
  expect(howMuchSeen(db, file).kind).toBe("nothing");
  expect([takeReceipt(db, "first"), takeReceipt(db, "last before a long pause")]).toEqual([true, false]);
});

test("no moment changes from the agent's to the user's, or back", () => {
  const { db, keepAfter } = setUp();
  for (const span of ["10,20", "10,20", "12,15", "18,25", "30,31"]) {
    db.exec(`INSERT INTO command_times VALUES (${span})`);
  }
  const verdicts = () => Array.from({ length: 40 }, (_, at) => commandRanBetween(db, at, at));
  const before = verdicts();
  keepAfter(0);
  expect(verdicts()).toEqual(before);
  expect(db.all("SELECT * FROM command_times")).toHaveLength(3);
});
