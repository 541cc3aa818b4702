import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { terminalOrigin } from "../../src/assistant/access/terminal.ts";
import { Conversation } from "../../src/assistant/history/conversation.ts";
import { text } from "../../src/domain/messages.ts";
import { openDatabase } from "../../src/store/database.ts";
import { addEntry } from "../../src/store/inbox.ts";
import { addToOutbox } from "../../src/store/outbox.ts";
import { call, held, say } from "../fakes/anthropic.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const CANARY = "zqxcanarybird";

/** The index stores a word without the beginning that it shares with the one before. */
function filesWithCanary(home) {
  const files = ["", "-wal", "-shm"].map((suffix) => home.path(`.nanobot/config.db${suffix}`));
  return files.filter((file) => home.exists(file) && readFileSync(file).includes(CANARY.slice(3)));
}

test("the owner lists conversations, reads a turn's trace and exports them", async () => {
  const { home, model, ask } = await terminalWorld({ config: { tools: { exec: { sandbox: "off" } } } });
  const file = home.skill("tide", "---\ndescription: Reads tide tables\n---\nRun the script.");
  const usage = { input: 1000, output: 10, cacheRead: 500, cacheWrite: 0 };
  model.reply(
    say("Hello."),
    call("read_file", { path: file }, { usage }),
    call("exec", { command: "printf '```\\033[2Jno table'; exit 4" }, { usage }),
    say("I found no table.", { usage }),
  );
  await ask("Hi");
  await ask("高潮是几点?");
  const sessions = async (...args: string[]) => (await home.run(["sessions", ...args])).stdout;

  expect(await sessions("list")).toMatch(/^cli:direct +private +8 +\$0\.\d+ /m);
  const shown = await sessions("show", "-n", "1");
  expect(shown).toMatch(/^Turn 3, .*\n {2}user +高潮是几点\?\n {2}call +skill: tide\n/);
  expect(shown).toMatch(/exec: printf.*\n +failed +\(.*s\) .*no table Exit code 4/);
  expect(shown).toMatch(
    /skills +tide \(read_file\)\n.*3 requests in .*4500 tokens in \(1500 cached\), 30 out, cost \$/,
  );
  expect(shown).not.toContain("\u001b");
  expect(JSON.parse(await sessions("show", "cli:direct", "--json"))).toMatchObject([
    { turn: 1, steps: [{ text: "Hi" }, { text: "Hello." }] },
    { turn: 3, skills: [{ name: "tide" }], spend: [{ requests: 3 }] },
  ]);

  expect(await sessions("export")).toMatch(/^# cli:direct\n\n## User, .*\n\nHi\n[^]*Failure of exec:\n\n````\n```/);
  const lines = (await sessions("export", "--format", "jsonl")).trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).role[0]).join("")).toBe("uauatata");

  expect(await home.run(["sessions", "delete", "cli:direkt"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Did you mean cli:direct?"),
  });
  expect(await home.run(["sessions", "show", "--turn", "2"])).toMatchObject({ code: 1 });
});

test("a deleted conversation leaves no trace in the database's files, and its neighbours stay whole", async () => {
  const { home } = await terminalWorld();
  const db = openDatabase(home.path(".nanobot/config.db"));
  const lanes = ["cli:a", "cli:a#memory", "cli:a2", "python:cli:a"].map((id) => new Conversation(db, id, "private"));
  for (let n = 0; n < 1200; n++) {
    const lane = lanes[n % 4];
    const words = `${lane.id === "cli:a2" ? "sparrow" : CANARY} ${"filler ".repeat((n * 37) % 700)}`;
    lane.begin({ role: "user", content: [text(words)] });
  }
  addEntry(db, { kind: "task", id: "t", label: CANARY, text: CANARY, origin: terminalOrigin(db, "cli:a") });
  addToOutbox(db, { channel: "cli", chat: "a", group: false }, { kind: "answer", text: CANARY });
  db.close();
  expect(filesWithCanary(home)).not.toEqual([]);

  expect(await home.run(["sessions", "delete", "cli:a", "--yes"])).toMatchObject({
    code: 0,
    stdout: "Deleted cli:a, with 900 messages.\n",
  });
  expect(filesWithCanary(home)).toEqual([]);
  expect((await home.run(["sessions", "export", "cli:a2", "-f", "jsonl"])).stdout.match(/sparrow/g)).toHaveLength(300);
  expect((await home.run(["sessions", "search", "sparrow"])).stdout).toContain("cli:a2");
});

test("under a running gateway, a deletion waits for the turn, and the chat then starts afresh", async () => {
  const { home, model, chat, gateway } = await telegramWorld();
  home.skill("tide", "---\ndescription: Reads tide tables\n---\nRun the script.");
  await gateway();
  const slow = held();
  model.reply(slow.reply);
  chat.send(`/tide my password is ${CANARY}`);
  await model.request(0);
  const [{ id }] = JSON.parse((await home.run(["sessions", "list", "--json"])).stdout);
  expect(filesWithCanary(home)).not.toEqual([]);

  const deletion = home.start(["sessions", "delete", id, "--yes"]);
  await deletion.prints("Waiting for the turn");
  slow.release(say(`Noted: ${CANARY}`));
  expect(await deletion.exited).toMatchObject({ code: 0, stdout: `Deleted ${id}, with 2 messages.\n` });
  expect(filesWithCanary(home)).toEqual([]);

  chat.send("/usage");
  await chat.sees(/Today: \$0\.0*[1-9][^]*\(deleted\)/);
  model.reply(say("Hello again."));
  chat.send("Hello");
  await chat.sees("Hello again.");
  expect(model.requests[1].text).not.toContain(CANARY);
});
