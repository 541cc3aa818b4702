import { expect, test } from "vitest";
import { call } from "../fakes/script.ts";
import { discordWorld, telegramWorld } from "./world.ts";

test.each([
  ["Telegram", telegramWorld],
  ["Discord", discordWorld],
])("the owner can type the answer that the question shows in %s, in place of a button", async (_, open) => {
  const { model, chat, gateway } = await open({ config: { tools: { exec: { sandbox: "ask" } } } });
  await (await gateway()).prints("connected");
  model.reply(call("exec", { command: "echo first" }), call("exec", { command: "echo second" }), "Done.");
  chat.send("go");
  chat.send(/always Q\d+/.exec((await chat.sees("May I run")).text)![0]);
  await chat.sees("Done.");
  expect(model.requests.slice(1).map(({ lastToolResults }) => lastToolResults[0].text)).toEqual(["first", "second"]);
  expect(JSON.stringify(model.requests.at(-1)!.messages)).not.toContain("always Q");
});
