import { expect, test } from "vitest";
import { call } from "../fakes/script.ts";
import { telegramWorld } from "./world.ts";

test("one gateway is run from Telegram: jobs, settings, memory, undo and status", async () => {
  const { home, model, chat } = await telegramWorld({
    config: { agents: { defaults: { disabledSkills: ["weather"] } } },
  });
  await home.start(["gateway"]).prints("gateway started");
  const send = (text: string, expected: string) => (chat.send(text), chat.sees(expected));

  model.reply(
    call("cron", { action: "add", name: "News", message: "Tell the news", cron_expr: "0 7 * * *" }),
    "Scheduled.",
  );
  await send("The news every morning", "Scheduled.");
  model.reply(call("cron", { action: "run", name: "News" }), "All is quiet.", "There you are.");
  await send("Run it now", "There you are.");
  expect(model.requests.at(-1).lastToolResults[0].text).toContain("do not repeat it");
  model.reply("A ship has come in.");
  await send("/cron run news", "The job ran.");
  expect(JSON.stringify(model.requests.at(-1).body.messages)).toMatch(/last result.*All is quiet/);
  expect(chat.texts).toEqual(["Scheduled.", "All is quiet.", "There you are.", "A ship has come in.", "The job ran."]);
  await send("/cron pause news", "/cron resume");
  await send("/status", "Scheduled: 1 job, 1 paused");

  // A terminal whose session runs in the gateway has the same commands.
  expect((await home.run(["agent", "-m", "/config set dailyBudgetUsd 0"])).stdout).toContain("is now");
  await send("Hello", "/config set agents.defaults.dailyBudgetUsd");
  await send("/config set dailyBudgetUsd 5", "is now 5");
  await send("/weather Paris", "/skill enable weather");

  model.reply(call("edit_file", { path: "@bot/USER.md", old_text: "", new_text: "- Likes <b>tea</b>\n" }), "Noted.");
  await send("I like tea", "Noted.");
  await send("/memory", "- Likes <b>tea</b>");
  await send("/undo", "Restored USER.md");
  await send("/memory", "saved nothing yet");
  model.reply("News was scheduled.", "Nothing to save.");
  await send("/compact", "Compacted");
});
