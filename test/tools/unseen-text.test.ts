// A write never replaces text that the model does not have in front of it.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { findConversation, saveConversation } from "../../src/store/conversations.ts";
import { lastMessage } from "../../src/store/messages.ts";
import { botWorld } from "../assistant/bot.ts";
import { call, together } from "../fakes/script.ts";
import { workbench } from "./workbench.ts";

const LONG = Array.from({ length: 3000 }, (_, index) => `line ${index + 1} of the notes\n`).join("");
const nextOffset = (result: string) => Number(/offset=(\d+)/.exec(result)?.[1]);

test("only the pages that were shown count as read, and they add up in any order", async () => {
  const { home, use, save } = await workbench();
  const path = save("notes.txt", LONG);
  const write = () => use("write_file", { path, content: "short" });
  const second = nextOffset(await use("read_file", { path }));
  expect(await write()).toContain(`lines that you have not seen, and they would be lost`);

  for (let offset = second + 1; offset;) offset = nextOffset(await use("read_file", { path, offset }));
  expect(nextOffset(await write())).toBe(second);
  expect(home.read(path)).toBe(LONG);
  await use("read_file", { path, offset: second, limit: 1 });
  expect(await write()).toContain("Wrote 5 bytes");
});

test("an edit does not make the rest of a file count as read", async () => {
  const { use, save } = await workbench();
  const path = save("notes.txt", LONG);
  await use("read_file", { path });
  await use("edit_file", { path, old_text: "line 1 of", new_text: "first of" });
  expect(await use("write_file", { path, content: "short" })).toContain("Not written");
});

test("a document is never replaced by the text that was read from it", async () => {
  const { use, save } = await workbench();
  const bytes = readFileSync(new URL("documents/files/lease.docx", import.meta.url));
  const path = save("lease.docx", bytes);
  expect(await use("write_file", { path, content: await use("read_file", { path }) })).toContain("would destroy");
  expect(await use("edit_file", { path, old_text: "", new_text: "x" })).toContain("would destroy");
  expect(readFileSync(path)).toEqual(bytes);
});

test("a clipped result or a page is not saved as if it were whole", async () => {
  const { use, save } = await workbench();
  const path = save("notes.txt", LONG);
  for (const content of [await use("exec", { command: "cat notes.txt" }), await use("read_file", { path })]) {
    expect(await use("write_file", { path: "copy.txt", content })).toContain("only stands for text that was not shown");
  }
});

test("a loaded skill is not its source: the frontmatter was not shown", async () => {
  const { home, use } = await workbench({}, undefined, (fresh) =>
    fresh.skill("tides", "---\ndescription: Tides\n---\nRun {baseDir}/go."),
  );
  const path = `${home.workspace}/skills/tides/SKILL.md`;
  await use("read_file", { path });
  expect(await use("write_file", { path, content: "New" })).toContain("Read it first, with offset=1");
  await use("read_file", { path, offset: 1 });
  expect(await use("write_file", { path, content: "New" })).toContain("Wrote");
});

test("an edit cannot reach into a secret, which the model saw only as a mask", async () => {
  const key = "sk-test-0a1b2c3d4e5f6a7b8c9d";
  const { home, use, save } = await workbench({ providers: { openai: { apiKey: key } } });
  const path = save(".env", `MODE=test\nKEY=${key}\n`);
  await use("edit_file", { path, old_text: "test", new_text: "live", replace_all: true });
  expect(home.read(path)).toBe(`MODE=live\nKEY=${key}\n`);
  expect(await use("edit_file", { path, old_text: "KEY=sk-", new_text: "" })).not.toContain("0a1b");
  await use("write_file", { path, content: (await use("read_file", { path })).replace("live", "off") });
  expect(home.read(path)).toBe(`MODE=off\nKEY=${key}\n`);
});

test("a reading counts only once its result has come back, and until a compaction takes it", async () => {
  const { home, model, bot } = await botWorld();
  const path = home.write(`${home.workspace}/notes.txt`, "precious");
  const [read, write] = [call("read_file", { path }), call("write_file", { path, content: "new" })];
  const results = (request) => request.lastToolResults.at(-1).text;
  model.reply(together(read, write), results);
  expect(await bot.say("go")).toContain("is being read in this same step");

  const conversation = findConversation(bot.db(), "cli:direct")!;
  const start = lastMessage(bot.db(), "cli:direct")!.id + 1;
  saveConversation(bot.db(), { ...conversation, id: "cli:direct", state: { ...conversation.state, start } });
  model.reply(write, results);
  expect(await bot.say("again")).toContain("has left your context");
  expect(home.read(path)).toBe("precious");
  model.reply(read, write, results);
  expect(await bot.say("once more")).toContain("Wrote 3 bytes");
});

test.each([
  ["tabs for spaces", "if (a) {\n\treturn 1;\n}\n", "if (a) {\n  return 1;\n}", "line 3. It has tabs"],
  ["a slip in a word", "The meeting is on Tuesday.\n", "The meting is on Tuesday.", "The meeting is on Tuesday."],
  ["straight quotes", "She said “yes” to it, at once.\n", 'said "yes" to', "said “yes” to"],
  ["a no-break space", "It costs 12\u00a0€.\n", "12 €", String.raw`12\u{a0}€`],
  ["nothing like it", "Apples\n", "Completely different", "Read it again"],
])("a near miss shows the nearest text: %s", async (_, text, oldText, expected) => {
  const { home, use, save } = await workbench();
  const path = save("a.txt", `# Title\n\n${text}`);
  expect(await use("edit_file", { path, old_text: oldText, new_text: "x" })).toContain(expected);
  expect(home.read(path)).toBe(`# Title\n\n${text}`);
});
