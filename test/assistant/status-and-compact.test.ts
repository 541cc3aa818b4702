import { onTestFinished, expect, test } from "vitest";
import { defineTool } from "../../src/tools/define.ts";
import { terminalWorld } from "../e2e/world.ts";
import { call } from "../fakes/script.ts";
import { changed, until } from "../fakes/until.ts";
import { botWorld, isSummary, originOf, startBot } from "./bot.ts";

test("/compact summarises now, keeps what it is asked to, and saves memory", async () => {
  const { bot, model } = await botWorld();
  expect(await bot.say("/compact")).toContain("nothing to compact");
  model.reply(`Take flight LH 400. ${"It is a long story. ".repeat(50)}`, `Seat 12A. ${"And so on. ".repeat(90)}`);
  await bot.say("Which flight?");
  await bot.say("Which seat?");

  model.reply("LH 400, seat 12A.", "Nothing to save");
  expect(await bot.say("/compact the flight numbers")).toContain("4 of 4 messages");
  expect(model.requests.find(isSummary)!.system).toContain("the flight numbers");
  expect(await bot.say("/status")).toMatch(/Context: about \d+ of/);
  expect(await bot.say("/compact")).toContain("nothing to compact");

  model.reply("Fine");
  await bot.say("Thanks");
  const prompt = JSON.stringify(model.requests.at(-1).body.messages);
  expect(prompt).toMatch(/LH 400, seat 12A.*Which flight\?.*Which seat\?.*Thanks/);
  expect(prompt).not.toMatch(/long story|You are working on this request/);
});

test("/compact changes nothing when it gets no summary", async () => {
  const { bot, model } = await botWorld();
  model.reply("Take flight LH 400.", "", "Fine");
  await bot.say("Which flight?");
  expect(await bot.say("/compact")).toContain("left the conversation as it is");
  await bot.say("Thanks");
  expect(JSON.stringify(model.requests.at(-1).body.messages)).toContain("Take flight LH 400.");
});

test("/status tells running work from waiting work, and shows guests only their own", async () => {
  const { model, home } = await terminalWorld();
  let calls = 0;
  const hold = defineTool({
    name: "hold",
    description: "Waits.",
    parameters: {},
    run: (_input, _context, signal) => (
      calls++,
      changed(),
      new Promise<string>((resolve) => signal.addEventListener("abort", () => resolve("")))
    ),
  });
  const bot = await startBot(home, { tools: [hold] });
  onTestFinished(bot.close);
  const guest = originOf("cli:guest", "guest:cli:2");
  async function status(origin?: typeof guest) {
    const count = bot.posts.length;
    bot.send("/status", { origin });
    await until(() => bot.posts.length > count);
    return bot.posts[count].text;
  }
  expect(await status()).toContain("Working on: nothing");

  model.reply(call("hold", {}), call("hold", {}));
  bot.send("Plan my holiday");
  bot.send("My own secret plan", { origin: guest });
  await until(() => calls === 2);
  bot.send("/new");
  const [owners, guests] = [await status(), await status(guest)];
  expect(owners).toMatch(
    /Working on: the message `Plan my holiday`, for \d+ s, now at `hold`\n- Waiting: 1 more\n- Also working: in `cli:guest`, for \d+ s\n- Gateway: not running/,
  );
  expect(guests).toContain("`My own secret plan`");
  expect(guests).not.toMatch(/holiday|cli:direct|Spent|Sandbox|Gateway/);
});
