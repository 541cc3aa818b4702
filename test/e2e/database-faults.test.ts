// The database is locked, damaged, emptied or copied about while the bot is in use.
import { closeSync, copyFileSync, openSync, readdirSync, rmSync, statSync, truncateSync, writeSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../src/store/database.ts";
import type { Home, Running } from "../fakes/home.ts";
import { call, echo } from "../fakes/script.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const DATABASE = ".nanobot/config.db";

async function healthOf(gateway: Running) {
  const response = await fetch(/"health":"(.*?)"/.exec(gateway.stderr)![1]);
  return { code: response.status, ...((await response.json()) as object) };
}

/** Takes the write lock as another program would, and returns what releases it. */
function lockDatabase(home: Home) {
  const db = connect(home.path(DATABASE));
  onTestFinished(db.close);
  db.exec("BEGIN IMMEDIATE");
  return () => db.exec("ROLLBACK");
}

function zeroPageOf(home: Home, table: string) {
  const db = connect(home.path(DATABASE));
  const { rootpage } = db.get<{ rootpage: number }>("SELECT rootpage FROM sqlite_schema WHERE name = ?", table)!;
  db.close();
  const file = openSync(home.path(DATABASE), "r+");
  writeSync(file, Buffer.alloc(4096), 0, 4096, (rootpage - 1) * 4096);
  closeSync(file);
}

test("after a clean stop the one file is complete, and a copy of it can be put back", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  model.respond(echo);
  async function visit(text: string) {
    const running = await gateway();
    chat.send(text);
    await chat.sees(`re: ${text}`);
    await running.kill();
    expect(statSync(home.path(`${DATABASE}-wal`), { throwIfNoEntry: false })?.size ?? 0).toBe(0);
  }
  await visit("first");
  copyFileSync(home.path(DATABASE), home.path("copy.db"));
  await visit("second");
  copyFileSync(home.path("copy.db"), home.path(DATABASE));
  await visit("third");
  expect(model.requests[2].text).toContain("re: first");
  expect(model.requests[2].text).not.toContain("re: second");
});

test("a lock that is taken during a turn delays the answer, and /health answers meanwhile", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  let unlock = () => {};
  const locking =
    <T>(reply: T) =>
    () => ((unlock = lockDatabase(home)), reply);
  model.reply(locking(call("exec", { command: "echo ran >> runs.txt; echo 42" })), locking("It is 42."));
  const running = await gateway();
  chat.send("run it");
  for (const times of [1, 2]) {
    await running.until(() => running.stderr.match(/Work is waiting/g)?.length === times);
    expect(await healthOf(running)).toMatchObject({ code: 200, database: { status: "locked" } });
    unlock();
  }
  await chat.sees("It is 42.");
  expect(chat.texts).toEqual(["It is 42."]);
  expect(home.read(".nanobot/workspace/runs.txt")).toBe("ran\n");
  expect(model.count()).toBe(2);
  const usage = JSON.parse((await home.run(["usage", "--json"])).stdout);
  expect(usage.model).toMatchObject([{ requests: 2 }]);
});

test("a command that ends while the database is locked keeps its result", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  const command = "touch started; until [ -e go ]; do sleep 0.02; done; echo ran >> runs.txt; echo 42";
  model.reply(call("exec", { command }), ({ lastToolResults }) => `It said ${lastToolResults[0].text}`);
  const running = await gateway();
  chat.send("run it");
  await expect.poll(() => home.exists(".nanobot/workspace/started"), { timeout: 30_000 }).toBe(true);
  const unlock = lockDatabase(home);
  home.write(".nanobot/workspace/go", "");
  await running.prints("Work is waiting");
  unlock();
  await chat.sees("It said 42");
  expect(home.read(".nanobot/workspace/runs.txt")).toBe("ran\n");
});

test("a gateway starts and stops under a lock, and a message from that time is answered once it is gone", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  model.respond(echo);
  await home.run(["sessions", "list"]);
  const unlock = lockDatabase(home);
  chat.send("hello");
  const first = await gateway();
  await first.prints("Work is waiting");
  expect((await first.kill()).code).toBe(0);
  const second = await gateway();
  await second.prints("Work is waiting");
  unlock();
  await chat.sees("re: hello");
  expect(chat.texts).toEqual(["re: hello"]);
});

test.each([
  ["a zeroed page that every start reads", (home: Home) => zeroPageOf(home, "inbox")],
  ["a zeroed page that no query meets", (home: Home) => zeroPageOf(home, "imported")],
  ["an emptied file", (home: Home) => truncateSync(home.path(DATABASE))],
])("%s is reported by status, /health and a message to the paired owner", async (_name, damage) => {
  const { home, chat, telegram, gateway } = await telegramWorld({
    config: { channels: { telegram: { allowFrom: [] } } },
  });
  const first = await gateway();
  chat.send("hello");
  await home.run(["pairing", "approve", /\w{4}-\w{4}/.exec((await chat.sees("pairing code")).text)![0], "--owner"]);
  await chat.sees("approved");
  await first.kill();
  const [snapshot] = readdirSync(home.path(".nanobot/config.state/snapshots"));
  const restore = `nanobot restore ${home.path(".nanobot/config.state/snapshots", snapshot)}`;
  damage(home);

  expect(await home.run(["status"])).toMatchObject({ code: 1, stdout: expect.stringContaining(restore) });
  const running = await gateway();
  await chat.sees(restore);
  expect(await healthOf(running)).toMatchObject({
    code: 503,
    database: { status: "damaged", problem: expect.stringContaining(restore) },
  });
  const { update } = chat.send("Keep this for later");
  expect((await running.kill()).code).toBe(0);
  expect(telegram.pending).toEqual([update]);
});

test("an emptied database is never taken for a new one, and a removed one is", async () => {
  const { model, home, ask } = await terminalWorld();
  model.respond(echo);
  home.write(DATABASE, "");
  expect(await ask("hi")).toMatchObject({ code: 1, stderr: expect.stringMatching(/file is empty.*move it away/) });
  expect(statSync(home.path(DATABASE)).size).toBe(0);
  rmSync(home.path(DATABASE));
  const firstStarts = await Promise.all(["a", "b", "c"].map((session) => ask("hi", "-s", session)));
  expect(firstStarts.map(({ stdout }) => stdout)).toEqual(["re: hi\n", "re: hi\n", "re: hi\n"]);
});

test("a large database, which a process of its own reads, is backed up when whole and refused when damaged", async () => {
  const { home } = await terminalWorld();
  await home.run(["sessions", "list"]);
  const db = connect(home.path(DATABASE));
  db.run("INSERT INTO contents VALUES ('large', zeroblob(6000000))");
  db.close();
  expect((await home.run(["backup", "whole.tgz"])).code).toBe(0);
  zeroPageOf(home, "imported");
  expect(await home.run(["backup", "torn.tgz"])).toMatchObject({ code: 1, stderr: expect.stringContaining("damaged") });
  expect(home.exists("torn.tgz")).toBe(false);
});
