import { expect, onTestFinished, test, vi } from "vitest";
import { botWorld, isChat, isMemorySave, originOf, OWNER, windowOf } from "../assistant/bot.ts";
import { call, fail, held, prefixBreak, together } from "../fakes/script.ts";
import { terminalWorld } from "./world.ts";

const MEMORY = "memory/MEMORY.md";
const append = (fact: string) => call("edit_file", { path: MEMORY, old_text: "", new_text: fact });

test("after /new, facts are saved while the chat goes on, and then reach it", async () => {
  const { model, home, bot } = await botWorld();
  const save = held();
  model.respond((request) => (isChat(request) ? "Fine." : request.lastToolResults.length ? "Saved." : save.reply));
  await bot.say("I am allergic to walnuts");
  bot.send("/new");
  bot.send("Hello again");
  await model.until(() => bot.posts.length === 3 && model.requests.some(isMemorySave));
  expect(model.requests.find(isMemorySave)!.text).toContain("I am allergic to walnuts");
  expect(model.requests.findLast(isChat)!.text).not.toContain("walnuts");

  save.release(append("- Allergic to walnuts"));
  await bot.queue().idle();
  expect(home.read(`${home.workspace}/${MEMORY}`)).toContain("- Allergic to walnuts");
  await bot.say("What may I eat?");
  expect(model.requests.at(-1)!.text).toContain("- Allergic to walnuts");
  expect(bot.posts.map(({ text }) => text)).toEqual(["Fine.", "Started a new conversation.", "Fine.", "Fine."]);
});

test("a save that the provider refuses is made after the next answer, even across a restart", async () => {
  const { model, home, bot } = await botWorld();
  model.respond((request) => (isChat(request) ? "Fine." : fail(401)));
  await bot.say("I am allergic to walnuts");
  await bot.say("/new");
  await bot.queue().idle();
  expect(model.requests.filter(isMemorySave)).toHaveLength(1);
  await bot.restart();

  model.respond((request) =>
    isChat(request) ? "Fine." : request.lastToolResults.length ? "Saved." : append("- Nuts"),
  );
  await bot.say("Hello again");
  await bot.queue().idle();
  expect(model.requests.findLast(isMemorySave)!.text).toContain("I am allergic to walnuts");
  await bot.say("And again");
  await bot.queue().idle();
  expect(home.read(`${home.workspace}/${MEMORY}`).match(/- Nuts/g)).toHaveLength(1);
});

test("what a compaction takes away is saved without delaying the reply, even across a restart", async () => {
  const { model, home, bot } = await botWorld(windowOf(8000));
  model.respond((request) => (isMemorySave(request) ? held().reply : "Fine."));
  await bot.say("My sister is called Ilse");
  for (let turn = 2; turn < 7; turn++) {
    bot.send("word ".repeat(800));
    await model.until(() => bot.posts.length === turn);
  }
  expect((await model.until(() => model.requests.find(isMemorySave))).text).toContain("My sister is called Ilse");

  model.reply(append("- Sister: Ilse"));
  model.respond(() => "Saved.");
  await bot.restart();
  await bot.queue().idle();
  expect(home.read(`${home.workspace}/${MEMORY}`)).toContain("- Sister: Ilse");
});

test("over 50 turns with restarts and memory edits, edits arrive as notes and the input is an unchanged prefix", async () => {
  const { model, home, bot } = await botWorld();
  model.respond(({ lastUserText, lastToolResults }) =>
    lastUserText.includes("Remember") && !lastToolResults.length ? append(`- Fact ${model.count()}`) : "Very well.",
  );
  for (let turn = 1; turn <= 50; turn++) {
    if (turn % 10 === 0) await bot.restart();
    if (turn % 7 === 0) home.write(`${home.workspace}/USER.md`, `Lives at number ${turn}`);
    await bot.say(turn % 5 === 0 ? "Remember this" : `Tell me about the number ${turn}`);
  }
  const { requests } = model;
  expect(requests.at(-1)!.text).toContain(
    "@bot/USER.md has changed.\nremoved: Lives at number 42\nadded: Lives at number 49",
  );
  expect(requests.slice(1).flatMap((next, i) => prefixBreak(requests[i], next) ?? [])).toEqual([]);
  const sum = (count) => requests.reduce((total, { usage }) => total + count(usage), 0);
  const share = sum((usage) => usage.cacheRead) / sum((usage) => usage.input + usage.cacheRead + usage.cacheWrite);
  expect(share).toBeGreaterThan(0.9);
});

test("two processes that write at once lose nothing, and a blind or stale overwrite is refused", async () => {
  const { model, home, ask } = await terminalWorld();
  const notes = home.write(`${home.workspace}/${MEMORY}`, "- A\n");
  const facts = (name) => Array.from({ length: 10 }, (_, i) => `- ${name}${i}`);
  model.respond(async ({ lastUserText, lastToolResults }) => {
    await model.until(() => model.count() >= 2);
    return lastToolResults.length ? "Saved." : together(...facts(lastUserText.at(-1)).map(append));
  });
  await Promise.all([ask("Save B", "-s", "b"), ask("Save C", "-s", "c")]);

  const overwrite = call("write_file", { path: MEMORY, content: "- Only this" });
  const editByHand = () => (home.write(notes, `${home.read(notes)}\n- D`), overwrite);
  model.reply(overwrite, call("read_file", { path: MEMORY }), editByHand, "Oh.");
  await ask("Overwrite");
  expect(model.requests.at(-1)!.text).toMatch(/you have not read it[^]*has changed since you read it/);
  expect(home.read(notes).split("\n").toSorted()).toEqual(["- A", ...facts("B"), ...facts("C"), "- D"]);
});

test("an oversized memory is reported to the owner and the model, and stays whole on disk", async () => {
  const { model, home, bot } = await botWorld(windowOf(16_000));
  const long = "- A fact worth keeping\n".repeat(2000);
  const file = home.write(`${home.workspace}/${MEMORY}`, long);
  model.respond(() => "Hello.");
  expect([await bot.say("hi"), await bot.say("hi")]).toEqual([
    expect.stringContaining("MEMORY.md is too long"),
    "Hello.",
  ]);
  expect(model.requests[0].system).toContain("left out because the file is too long");
  expect(home.read(file)).toBe(long);
});

test("recall finds earlier conversations in English and Chinese, with dates, for the right ears, until they are deleted", async () => {
  const { model, home, bot } = await botWorld();
  const [guest, group] = [originOf("telegram:7", "guest:telegram:7"), originOf("telegram:-1", "group:telegram:-1")];
  model.respond(() => "Noted.");
  vi.useFakeTimers({ toFake: ["Date"], now: new Date(2026, 2, 14, 12) });
  onTestFinished(() => void vi.useRealTimers());
  await bot.say("We are painting the kitchen ochre", { origin: originOf("house") });
  await bot.say("我下个月要去杭州看西湖", { origin: originOf("travel") });
  await bot.say("My own kitchen is green", { origin: guest });
  vi.useRealTimers();

  async function recall(query: string, origin = OWNER) {
    model.reply(call("recall", { query }), "Hm.");
    await bot.say("Think back", { origin });
    return model.requests.at(-1)!.lastToolResults[0].text;
  }
  expect(await recall("what did we paint in the Kitchens?")).toBe(
    "- 2026-03-14 12:00 (house) user: We are painting the kitchen ochre #1\n  assistant: Noted. #2",
  );
  for (const query of ["西湖", "杭州旅行的计划", "湖"]) expect(await recall(query)).toMatch(/2026-03-14.*杭州看西湖/);
  expect(await recall("kitchen 西湖", guest)).toMatch(/^[^\n]*My own kitchen is green #5\n[^\n]*Noted. #6$/);
  expect(await recall("kitchen 西湖", group)).toBe("Nothing was found.");
  for (const query of ['"', "NEAR(* OR", "words: -\0", ""]) expect(await recall(query)).toBe("Nothing was found.");

  expect(await home.run(["sessions", "delete", "house", "--yes"])).toMatchObject({ code: 0 });
  expect(await recall("ochre")).toBe("Nothing was found.");
});
