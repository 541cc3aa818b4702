import { readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { botWorld, originOf } from "../assistant/bot.ts";
import { call, together } from "../fakes/script.ts";
import { workbench } from "./workbench.ts";

const append = (path: string, text = "a fact") => ({ path, old_text: "", new_text: text });

test("every way of naming the memory file reaches it, and makes no stray file", async () => {
  const { home, use, at } = await workbench();
  const names = ["@bot/MEMORY.md", "@bot/memory/MEMORY.md", "MEMORY.md", "./MEMORY.md", "memory.md", at("MEMORY.md")];
  for (const name of names) await use("edit_file", append(name, `via ${name}`));
  await use("edit_file", append("memory/USER.md"));
  expect(home.read(at("memory/MEMORY.md"))).toContain(names.map((name) => `via ${name}`).join("\n"));
  expect(home.read(at("USER.md"))).toContain("a fact");
  expect(await use("list_dir", { path: "@bot/", recursive: true })).toBe(
    "AGENTS.md\nHEARTBEAT.md\nSOUL.md\nUSER.md\nmemory/\nmemory/MEMORY.md\nskills/",
  );
  expect(await use("read_file", { path: "@bot/../config.json" })).toContain("Access denied");
});

test("in a project, personal notes stay out of it, and its own AGENTS.md can still be edited", async () => {
  const { home, use, at } = await workbench({}, "shop");
  for (const name of ["USER.md", "MEMORY.md", "@bot/SOUL.md"]) await use("edit_file", append(name));
  for (const name of ["USER.md", "memory/MEMORY.md", "SOUL.md"]) expect(home.read(at(name))).toContain("a fact");
  for (const name of ["SOUL.md", "AGENTS.md", "HEARTBEAT.md"]) {
    expect(await use("edit_file", append(name))).toContain(`Your own is @bot/${name}`);
    expect(await use("edit_file", append(home.path(`shop/${name}`)))).toContain(`Your own is @bot/${name}`);
    expect(await use("write_file", { path: name, content: "x" })).toContain(`the project's is ./${name}`);
  }
  expect(readdirSync(home.path("shop"))).toEqual(["README.md"]);

  await use("write_file", { path: "./AGENTS.md", content: "Use npm.\n" });
  expect(await use("edit_file", append("AGENTS.md"))).toContain("say which AGENTS.md you mean");
  await use("edit_file", { path: "AGENTS.md", old_text: "npm", new_text: "pnpm" });
  await use("edit_file", append("./AGENTS.md", "Test first."));
  expect(await use("read_file", { path: "AGENTS.md" })).toBe("Use pnpm.\nTest first.");
  await use("write_file", { path: "memory.md", content: "A page of the manual" });
  expect(home.exists("shop/memory.md")).toBe(true);
});

test.each(["guest:telegram:7", "group:telegram:-7"] as const)(
  "for %s the same names mean its own memory, and the owner's files are closed",
  async (audience) => {
    const { home, model, bot } = await botWorld();
    const origin = originOf("chat", audience);
    const calls = ["@bot/MEMORY.md", "@bot/SOUL.md", "HEARTBEAT.md"].map((name) => call("edit_file", append(name)));
    model.reply(together(...calls), "Saved.", "Hello.");
    await bot.say("Remember", { origin });
    await bot.say("hi", { origin });
    const [first, second, third] = model.requests;
    expect(first.system.match(/(?<!@bot\/)\b(SOUL|AGENTS|USER|MEMORY|HEARTBEAT)\.md/g)).toBeNull();
    expect(second.lastToolResults.map(({ isError }) => isError)).toEqual([false, true, true]);
    expect(second.lastToolResults[2].text).toContain("Use a cron job");
    expect(third.lastUserText).toContain("@bot/MEMORY.md has changed.\nadded: a fact");
    expect(home.read(`${home.workspace}/memory/MEMORY.md`)).not.toContain("a fact");
  },
);

test.each([
  ["Screenshot at 9.41.07\u202fAM.txt", "Screenshot at 9.41.07 AM.txt"],
  ["Bücher/Café.txt".normalize("NFD"), "Bücher/Café.txt"],
  ["Bücher/Café.txt", "Bücher/Café.txt".normalize("NFD")],
  ["Anna’s list – new.txt", "Anna's list - new.txt"],
  ["报告（终稿）.txt", "报告(终稿).txt"],
])("%s is found by a name that looks the same", async (real, typed) => {
  const { home, use, save } = await workbench();
  const path = save(`in/${real}`, "one");
  expect(await use("read_file", { path: `in/${typed}` })).toBe("one");
  await use("edit_file", append(`in/${typed}`, "two"));
  await use("write_file", { path: `in/${typed}`, content: `${home.read(path)}\nthree` });
  expect(home.read(path)).toBe("one\ntwo\nthree");
  expect(readdirSync(`${home.workspace}/in`)).toHaveLength(1);
});

test("an exact name wins, several look-alikes are listed, and none leads out of reach", async () => {
  const { home, use, save, at } = await workbench();
  save("my\u00a0files/a\u00a0b", "no-break");
  save("my\u00a0files/a\u202fb", "narrow");
  expect(await use("list_dir", { path: "my files" })).toBe("a\u00a0b\na\u202fb");
  expect(await use("exec", { command: "cat a*b", working_dir: "my files" })).toContain("narrow");
  expect(await use("read_file", { path: "my files/a\u202fb" })).toBe("narrow");
  expect(await use("read_file", { path: "my files/a b" })).toMatch(/Several names[^]*a\\u\{a0\}b[^]*a\\u\{202f\}b/);
  expect(await use("read_file", { path: "SOUL.mf" })).toContain("Did you mean SOUL.md?");

  symlinkSync(home.write("private\u00a0notes", "canary"), at("link\u00a0out"));
  expect(await use("read_file", { path: "link out" })).toContain("There is no file");
  expect(await use("read_file", { path: home.path("private notes") })).toContain("Access denied");
});
