// What a Telegram chat shows while a turn runs, and its menu of commands.
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { call, say, together } from "../fakes/script.ts";
import { telegramWorld } from "./world.ts";

const waitFor = (file: string) => call("exec", { command: `until [ -e ${file} ]; do sleep 0.05; done` });

test("a draft shows only while text streams, so the user can write during a command", async () => {
  const { telegram, model, home, chat, gateway } = await telegramWorld({
    config: { tools: { exec: { sandbox: "off" } } },
  });
  await gateway();
  const [before, after] = [new PassThrough(), new PassThrough()];
  model.reply(together(say(before), waitFor("one")), waitFor("two"), say(after));
  chat.android = true;
  chat.send("Go");
  before.write("Let me check.");
  await telegram.until(() => chat.draft === "Let me check.");

  before.end();
  const progress = await chat.sees("-e one");
  expect([progress.silent, chat.draft]).toEqual([true, undefined]);
  chat.send("In euros, please");
  home.write(".nanobot/workspace/one", "");
  expect((await chat.sees("-e two")).id).toBe(progress.id);

  home.write(".nanobot/workspace/two", "");
  after.write("It is ");
  await telegram.until(() => chat.draft === "It is");
  after.end("5 euros.");
  expect((await chat.sees("5 euros")).silent).toBe(false);
  expect([chat.texts, chat.draft]).toEqual([["It is 5 euros."], undefined]);
  expect(model.requests.at(-1)!.text).toContain("In euros, please");
  expect(telegram.rejections).toEqual([]);
});

test("a draft's stop button stops the turn", async () => {
  const { telegram, model, chat, gateway } = await telegramWorld();
  await gateway();
  const stream = new PassThrough();
  model.reply(say(stream));
  const topic = chat.topic(7);
  topic.send("Tell a story");
  stream.write("Once upon a time");
  await telegram.until(() => topic.draft);

  topic.stopDraft();
  await topic.sees("Stopped.");
  await telegram.until(() => model.requests[0]!.state === "aborted");
  expect([topic.texts, topic.draft]).toEqual([["Stopped."], undefined]);
});

test("where drafts are refused, the text streams in an edited message", async () => {
  const { telegram, model, chat, gateway } = await telegramWorld();
  telegram.inject("sendMessageDraft", { status: 404 });
  await gateway();
  const stream = new PassThrough();
  model.reply(say(stream));
  chat.send("Tell a story");
  stream.write("Once");
  await chat.sees("Once");
  stream.end(" upon a time.");
  await chat.sees("a time.");
  expect([chat.texts, chat.drafts]).toEqual([["Once upon a time."], []]);
});

test.each([
  [25, "Reads the tide tables of a harbour. "],
  [60, "查询港口的潮汐表。"],
])("the menu holds %i skills with long descriptions", async (count, sentence) => {
  const { telegram, home, gateway } = await telegramWorld();
  const names = Array.from({ length: count }, (_, n) => `tide${n}`);
  for (const name of names) home.skill(name, `---\ndescription: ${sentence.repeat(20)}\n---\nRun it.`);
  await gateway();
  await telegram.until(() => telegram.commands.length > 0);
  expect(
    telegram.commands.map(({ command }) => command).filter((name) => name.startsWith("tide")).length,
  ).toBeGreaterThanOrEqual(Math.min(count, 50));
  expect(telegram.rejections).toEqual([]);
});

test("a refused menu is a warning, and the built-in commands still appear", async () => {
  const { telegram, gateway } = await telegramWorld();
  telegram.inject("setMyCommands", { status: 400 });
  const running = await gateway();
  await running.prints("The command menu does not show the skills");
  await telegram.until(() => telegram.commands.length > 0);
  expect(telegram.commands.map(({ command }) => command)).toContain("stop");
});
