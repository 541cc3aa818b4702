import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { applyEdits, numberFacts, parseEdits } from "../../src/assistant/memory/edits.ts";
import { call } from "../fakes/script.ts";
import { botWorld, originOf } from "./bot.ts";

const append = (path: string, line: string) => call("edit_file", { path, old_text: "", new_text: `${line}\n` });
const LARGE = `# Memory\n\n- Lives in Berlin\n- Moved from Berlin to Paris\n${Array.from({ length: 200 }, (_, index) => `- Bottle ${index} of the cellar is a red wine from the south\n`).join("")}`;
const lastPrompt = (model) => JSON.stringify(model.requests.at(-1).body.messages);

async function world(config = {}) {
  const { bot, model, home } = await botWorld({ config });
  const path = join(home.workspace, "memory/MEMORY.md");
  return {
    bot,
    model,
    write: (text: string | Buffer) => writeFileSync(path, text),
    read: () => readFileSync(path, "utf8"),
  };
}

function tidied(text: string, reply: string, meanwhile = text) {
  const file = numberFacts(text, (line) => line.replace("hunter2", "[secret]"));
  return applyEdits(meanwhile, parseEdits(reply, file), file);
}

test("/memory shows each audience its own memory, with no model and no secret", async () => {
  const { bot, model, write } = await world({ providers: { groq: { apiKey: "gsk-0123456789abcdefghij" } } });
  expect(await bot.say("/memory")).toContain("saved nothing yet");
  write(
    "\ufeff# Memory\r\n<!-- a comment -->\r\n- Drinks at the Café ```\r\n- The key is gsk-0123456789abcdefghij\r\n",
  );
  const all = await bot.say("/memory");
  expect(all).toContain("**MEMORY.md**\n````\n# Memory\n- Drinks at the Café ```\n- The key is [secret");
  expect(await bot.say("/memory CAFE")).toMatch(/````\n- Drinks at the Café ```\n````/);
  expect(await bot.say("/memory gsk-0123")).toContain("No line");

  for (const origin of [originOf("cli:guest", "guest:cli:2"), originOf("cli:group", "group:cli:3")]) {
    expect(await bot.say("/memory", { origin })).toContain("saved nothing yet");
    model.reply(append("@bot/MEMORY.md", "- Plays chess"), "Noted");
    await bot.say("Remember that", { origin });
    expect(await bot.say("/memory", { origin })).toContain("```\n- Plays chess\n```");
    expect(await bot.say("/memory tidy", { origin })).toContain("is for the owner");
  }
  expect(await bot.say("/memory")).toBe(all);
  expect(model.requests).toHaveLength(4);
  write(LARGE + LARGE);
  expect(await bot.say("/memory")).toMatch(/and \d+ more lines/);
});

test("a save is asked to correct facts, and is told what was removed since its conversation", async () => {
  const { bot, model, write } = await world();
  write("- Has a cat\n- Lives in Berlin\n");
  model.reply("Nice", append("@bot/MEMORY.md", "- Hates jazz"), "Noted");
  await bot.say("I live in Berlin");
  await bot.say("I hate jazz");
  await bot.say("/undo");
  write("- Has a cat\n- Lives in Paris\n");
  model.reply("Nothing to save");
  await bot.say("/new");
  expect(lastPrompt(model)).toContain("replace its line");
  expect(lastPrompt(model)).toContain(String.raw`Do not bring them back:\n- Lives in Berlin\n- Hates jazz"`);
});

test("a large file is tidied once, as one version, and not again after an undo", async () => {
  const { bot, model, write, read } = await world();
  const before = LARGE.replaceAll("\n", "\r\n");
  write(before);
  model.reply("Hello");
  expect(await bot.say("Hi")).toBe("Hello");

  model.reply(append("@bot/MEMORY.md", "- Has a cat"), "Noted", "MERGE 1 2: Lives in Paris\nDROP 4");
  const reply = await bot.say("I have a cat");
  expect(reply).toMatch(/^Noted\nI tidied `MEMORY.md`[^]*removed: - Lives in Berlin[^]*Undo: `\/undo MEMORY.md 2`$/);
  expect(model.requests.at(-1).tools).toEqual([]);
  const expected = before.replace(/- Lives in Berlin\r\n.*/, "- Lives in Paris").replace(/- Bottle 1 .*\r\n/, "");
  expect(read()).toBe(`${expected}- Has a cat\r\n`);

  await bot.say("/undo");
  expect(read()).toBe(`${before}- Has a cat\r\n`);
  model.reply(append("@bot/MEMORY.md", "- Has a dog"), "Noted");
  expect(await bot.say("And a dog")).toBe("Noted");
  model.reply(append("@bot/MEMORY.md", LARGE), "Noted", "NONE");
  expect(await bot.say("And more")).toBe("Noted");
  expect(model.requests).toHaveLength(9);
});

test("/memory tidy works on request, and a fact that is saved meanwhile stays", async () => {
  const { bot, model, write, read } = await world();
  write("- Likes tea\n- Likes tea\n");
  model.reply(() => (write("- Has a cat\n- Likes tea\n- Likes tea\n"), "DROP 1"));
  expect(await bot.say("/memory tidy")).toContain("I tidied");
  expect(read()).toBe("- Has a cat\n- Likes tea\n");
  model.reply("DROP 1 2");
  expect(await bot.say("/memory tidy")).toContain("removed most of what it says");
  await bot.say("/undo");
  expect(read()).toBe("- Has a cat\n- Likes tea\n- Likes tea\n");
});

test("edits reach only the facts that they name", () => {
  const fixed = "# Notes\n<!--\nA comment\n-->\n```\ncode\n```\n| a | b |\n- The password is hunter2\n";
  const text = `${fixed}  - Likes tea\n  * 喜欢喝茶\n  * 喜欢喝绿茶\n`;
  expect(numberFacts(text, (line) => line.replace("hunter2", "[secret]")).lines.slice(-4)).toEqual([
    "- The password is [secret]",
    "[1]   - Likes tea",
    "[2]   * 喜欢喝茶",
    "[3]   * 喜欢喝绿茶",
  ]);
  expect(tidied(text, "Here you are:\r\n```\r\n- merge [2], [3]： - 喜欢绿茶\r\n```")).toBe(
    `${fixed}  - Likes tea\n  * 喜欢绿茶\n`,
  );
  for (const reply of [
    "NONE",
    "",
    "DROP 4",
    "DROP 1 9",
    "DROP 1-3",
    "MERGE 1 2:",
    `MERGE 1: ${"and more ".repeat(9)}`,
    "Do not DROP 1",
  ]) {
    expect(tidied(text, reply)).toBe(text);
  }
  // The line in whose favour another was merged away cannot be dropped as well.
  expect(tidied(text, "MERGE 2 3: 喜欢绿茶\nDROP 3")).toContain("喜欢绿茶");
  expect(() => tidied(text, "DROP 2", text.replace("  * 喜欢喝绿茶\n", ""))).toThrow("edited meanwhile");
});

test("the line that heads a list is not tidied away from its items", () => {
  const text = "- Anna\n  - Likes tea\nAllergies of Bob:\n\n- Nuts\n- Nuts\n";
  expect([...numberFacts(text, String).facts.values()].map((fact) => fact.text.trim())).toEqual([
    "- Likes tea",
    "- Nuts",
    "- Nuts",
  ]);
});

test("undoing a tidying later keeps what was saved and edited since, and an older version says what it takes back", async () => {
  const { bot, model, write, read } = await world();
  const saved = (text: string) => text.replaceAll("\n", "\r\n");
  write(saved("# Pets\n- Has a cat\n- The cat is Tom\n\n# Food\n- Likes tea\n- Likes jam\n- Likes figs\n"));
  model.reply("MERGE 1 2: Has a cat, Tom\nDROP 5");
  const undo = /`(\/undo .*)`/.exec(await bot.say("/memory tidy"))![1];
  model.reply(append("@bot/MEMORY.md", "- Likes rye"), "Noted");
  await bot.say("I like rye");
  write(read().replace("Tom\r\n", "Tom\r\n- Has a dog\r\n").replace("- Likes jam\r\n", ""));

  expect(await bot.say(undo)).toContain("with what was saved after the tidying");
  const expected =
    "# Pets\n- Has a cat\n- The cat is Tom\n- Has a dog\n\n# Food\n- Likes tea\n- Likes figs\n- Likes rye\n";
  expect(read()).toBe(saved(expected));
  expect(await bot.say(undo)).toContain("Nothing changed");

  const tidiedVersion = Number(undo.split(" ").at(-1)) + 1;
  expect(await bot.say(`/undo MEMORY.md ${tidiedVersion}`)).toContain(
    "also taken back 2 later changes, including what was edited outside nanobot",
  );
});

test("a tidying cannot drop a line that the model was not shown", async () => {
  const { bot, model, write, read } = await world();
  const tooLong = `- ${"tea ".repeat(40_000)}\n`;
  write(`${tooLong}- Likes tea\n- Likes tea\n`);
  model.reply("DROP 1\nDROP 2");
  await bot.say("/memory tidy");
  expect(read()).toBe(`${tooLong}- Likes tea\n`);
});
