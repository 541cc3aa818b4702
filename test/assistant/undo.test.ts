import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../fakes/script.ts";
import { botWorld, originOf } from "./bot.ts";

const skill = (body: string) => `---\nname: tide\ndescription: Tide times. Use when asked about tides.\n---\n${body}\n`;
const append = (path: string, line: string) => call("edit_file", { path, old_text: "", new_text: `${line}\n` });
const TIDE = "skills/tide/SKILL.md";

async function world() {
  const { bot, model, home } = await botWorld();
  const path = (name: string) => join(home.workspace, name);
  const turn = (...calls: object[]) => (model.reply(...calls, "Done"), bot.say("Please"));
  return { bot, model, path, turn, read: (name: string) => readFileSync(path(name), "utf8") };
}

test("/undo takes back one whole turn at a time, and can be taken back itself", async () => {
  const { bot, model, path, read, turn } = await world();
  expect(await bot.say("/undo")).toContain("I have changed no skill");
  const [soul, user] = [read("SOUL.md"), read("USER.md")];
  await turn(call("write_file", { path: TIDE, content: skill("One") }), append(TIDE, "Two"));
  await turn(append(TIDE, "Three"), append("SOUL.md", "I am a pirate."), append(TIDE, "Four"));
  await turn(append("USER.md", "- Likes tea"));
  expect((await bot.say("/undo list")).split("\n")).toEqual([
    expect.stringContaining("`/undo USER.md 1`"),
    expect.stringContaining("`/undo tide 2`, `/undo SOUL.md 1`"),
    expect.stringContaining("`/undo tide 0`"),
  ]);

  expect(await bot.say("/undo")).toContain("removed: - Likes tea");
  expect(read("USER.md")).toBe(user);
  await bot.restart();
  await bot.say("/undo");
  expect([read("SOUL.md"), read(TIDE)]).toEqual([soul, `${skill("One")}Two\n`]);
  const reply = await bot.say("/undo");
  expect(existsSync(path("skills/tide"))).toBe(false);
  expect(await bot.say("/undo")).toContain("I have changed no skill");

  await bot.say(/`(\/undo .*)`/.exec(reply)![1]);
  expect(read(TIDE)).toContain("Two");
  await turn();
  expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain("The user has undone changes to: tide");
  expect(await bot.say("/undo")).toContain("Removed the skill `tide`");
  await turn(call("write_file", { path: TIDE, content: skill("Anew") }));
  expect(await bot.say("/undo")).toContain("Removed the skill `tide`");
});

test("a bare /undo spares the owner's later edit and an old change, which a name reaches", async () => {
  const { bot, path, read, turn } = await world();
  const soul = read("SOUL.md");
  await turn(append("SOUL.md", "I am a pirate."));
  writeFileSync(path("SOUL.md"), "My own words\n");
  expect(await bot.say("/undo")).toMatch(/Nothing was undone[^]*`\/undo SOUL.md 1`/);
  expect(read("SOUL.md")).toBe("My own words\n");

  await bot.say("/undo soul");
  expect(read("SOUL.md")).toContain("pirate");
  bot.db().run("UPDATE versions SET at = at - 2 * 86400000");
  expect(await bot.say("/undo")).toContain("more than a day old");
  expect(await bot.say("/undo SOUL.md 99")).toContain("Those that are kept: 4, 3, 2, 1.");
  await bot.say("/undo SOUL.md");
  expect(await bot.say("/undo SOUL.md")).toContain("no earlier change");
  expect(read("SOUL.md")).toBe(soul);
});

test("guests and groups cannot use /undo", async () => {
  const { bot, read, turn } = await world();
  await turn(append("SOUL.md", "I am a pirate."));
  for (const origin of [originOf("cli:guest", "guest:cli:2"), originOf("cli:group", "group:cli:3")]) {
    for (const text of ["/undo", "/undo list", "/undo SOUL.md 1"]) {
      expect(await bot.say(text, { origin })).toBe("/undo is for the owner, in a direct chat.");
    }
  }
  expect(read("SOUL.md")).toContain("pirate");
});
