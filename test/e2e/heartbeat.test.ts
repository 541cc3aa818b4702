import { expect, test } from "vitest";
import { call, hang, say } from "../fakes/script.ts";
import { telegramWorld } from "./world.ts";

test("the heartbeat sends only its alert, only to the owner, who can ask about it", async () => {
  const { model, telegram, chat, home, gateway } = await telegramWorld({
    config: { gateway: { heartbeat: { intervalS: 0.1 } } },
  });
  const group = telegram.group();
  await gateway();
  model.reply("Hello all");
  group.send(`@${telegram.bot.username} hello`);
  await group.sees("Hello all");

  model.reply(
    "HEARTBEAT_OK",
    "**HEARTBEAT_OK**",
    say(["All well, so HEART", "BEAT_OK it is."]),
    call("message", { content: "The cellar is flooding" }),
    "Told the owner",
    hang(),
  );
  home.write(`${home.workspace}/HEARTBEAT.md`, "- Look at the water sensor");
  await Promise.all([chat.sees("flooding"), model.request(6)]);
  expect([chat.texts, chat.drafts, chat.typing]).toEqual([["The cellar is flooding"], [], 0]);
  expect(group.texts).toEqual(["Hello all"]);

  model.reply("Ankle deep");
  chat.send("How bad?");
  await chat.sees("Ankle deep");
  expect(model.requests[7].text).toContain("The cellar is flooding");
});
