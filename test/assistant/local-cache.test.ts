// Background work leaves a local server's cache of the chat alone.
import { expect, onTestFinished, test, vi } from "vitest";
import { closing } from "../e2e/world.ts";
import { call, startOllama } from "../fakes/ollama.ts";
import { botWorld, isMemorySave, isSummary } from "./bot.ts";
import { MINUTE, START, startBot } from "./schedule/bot.ts";

async function localBot() {
  vi.useFakeTimers({ toFake: ["Date"], now: START });
  onTestFinished(() => void vi.useRealTimers());
  const ollama = closing(await startOllama());
  const bot = await startBot({
    providers: { ollama: ollama.config },
    agents: { defaults: { model: "ollama/qwen3:8b" } },
  });
  ollama.respond(() => "Fine.");
  async function atMinute(minute: number, message?: string) {
    vi.setSystemTime(START + minute * MINUTE);
    if (message) await bot.say(message);
    await bot.goTo(Date.now());
  }
  return { bot, ollama, atMinute };
}

test("the heartbeat waits for a pause in the chat, but no longer than one interval", async () => {
  const { bot, ollama, atMinute } = await localBot();
  bot.home.write(`${bot.home.workspace}/HEARTBEAT.md`, "- Look at the barometer");
  const beats = () => ollama.requests.filter(({ text }) => text.includes("barometer")).length;
  await atMinute(30, "Hello");
  await atMinute(34);
  expect(beats()).toBe(0);
  await atMinute(36);
  expect(beats()).toBe(1);

  await atMinute(95, "Still here");
  expect(beats()).toBe(1);
  await atMinute(96, "And again");
  expect(beats()).toBe(2);
});

test("a memory save begins as the chat's requests do, and still cannot run a command", async () => {
  const { bot, ollama, atMinute } = await localBot();
  await atMinute(1, "I live in Oslo.");
  ollama.reply(call("exec", { command: "true" }), "Saved.");
  await bot.say("/new");
  const [chat, save, afterCall] = ollama.requests;
  expect([save.system, save.body.tools]).toEqual([chat.system, chat.body.tools]);
  expect(afterCall.lastToolResults[0].text).toContain("There is no tool exec.");
});

test("the memory save after a compaction waits until the chat has its answer", async () => {
  const ollama = closing(await startOllama());
  const defaults = { model: "ollama/qwen3:8b", contextWindowTokens: 8192 };
  const { bot } = await botWorld({ config: { providers: { ollama: ollama.config }, agents: { defaults } } });
  ollama.respond((request) => {
    const isDone = isSummary(request) || isMemorySave(request) || request.lastToolResults.length > 0;
    return isDone ? "Fine." : call("list_dir", { path: "." });
  });
  while (!ollama.requests.some(isSummary)) await bot.say("The tide comes in and goes out. ".repeat(150));
  const afterSummary = ollama.requests.slice(ollama.requests.findLastIndex(isSummary) + 1);
  expect(afterSummary.map(isMemorySave).slice(0, 3)).toEqual([false, false, true]);
});
