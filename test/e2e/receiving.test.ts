// Messages that are not one plain text at a time: edits, first messages during downtime, and groups that change.
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { call, echo } from "../fakes/script.ts";
import { discordWorld, telegramWorld } from "./world.ts";

const EDITED = "edited an earlier message";

test("on Telegram an edit reaches the model, also one back to the first text, and a reaction does not", async () => {
  const { model, chat, gateway } = await telegramWorld();
  model.respond(echo);
  await gateway();
  const sent = chat.send("at 7");
  await chat.sees("re: at 7");
  for (const [index, text] of ["at 9", "at 7"].entries()) {
    chat.edit(sent, text);
    expect((await model.request(index + 1)).lastUserText).toMatch(new RegExp(`${EDITED}[^]*${text}`));
    chat.edit(sent, text);
  }
  chat.send("thanks");
  await chat.sees("re: thanks");
  expect(chat.texts).toEqual(["re: at 7", "re: at 9", "re: at 7", "re: thanks"]);
});

test("on Discord an edit reaches the model once, also when it is made during downtime, and a pin does not", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  model.respond(echo);
  async function restart(running: Awaited<ReturnType<typeof gateway>>, meanwhile: () => void) {
    await running.kill();
    await discord.until(() => !discord.online);
    meanwhile();
    return gateway();
  }
  const first = await gateway();
  await discord.connected();
  const sent = chat.send("at 7");
  await chat.sees("re: at 7");
  chat.edit(sent);
  chat.edit(sent, "at 9");
  await chat.sees("re: at 9");
  chat.edit(sent);
  const second = await restart(first, () => chat.edit(sent, "at 11"));
  await chat.sees("re: at 11");
  await restart(second, () => chat.send("thanks"));
  await chat.sees("re: thanks");
  expect(model.requests.map(({ lastUserText }) => lastUserText.includes(EDITED))).toEqual([false, true, true, false]);
});

test("an owner's first Discord message is answered although it came before the first start, but not what was answered", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  model.respond(echo);
  chat.send("an old question");
  chat.as(discord.bot).send("an old answer");
  chat.send("anyone there?");
  await gateway();
  await chat.sees("re: anyone there?");
  expect(chat.texts).toEqual(["an old answer", "re: anyone there?"]);
});

test("first messages in a direct chat, a channel and a new thread are answered after downtime, despite passing errors", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  model.respond(echo);
  const other = discord.channel("other");
  const first = await gateway();
  await discord.connected();
  other.send(`${discord.mention} hello`);
  await other.sees("re: hello");
  await first.kill();
  await discord.until(() => !discord.online);

  const places = [chat, discord.channel(), discord.channel().thread("plans")];
  for (const place of places) place.send(`${discord.mention} missed`);
  discord.inject("getMessages", { status: 403, times: 2 });
  await gateway();
  await Promise.all(places.map((place) => place.sees("re: missed")));
  expect([model.count(), discord.counts.identifies]).toEqual([4, 2]);
});

test.each([true, false])(
  "a group that becomes a supergroup keeps its history, files and jobs (announced: %s)",
  async (announced) => {
    const { model, telegram, home, gateway } = await telegramWorld();
    const group = telegram.basicGroup();
    const mention = `@${telegram.bot.username}`;
    model.reply(
      call("write_file", { path: "list.txt", content: "PLUM" }),
      call("cron", { action: "add", kind: "reminder", message: "Water the plants", every_seconds: 3600 }),
      "Noted.",
      call("read_file", { path: "list.txt" }),
      call("cron", { action: "list" }),
      "Still here.",
    );
    const first = await gateway();
    group.send(`${mention} our word is QUINCE`);
    await group.sees("Noted.");

    const supergroup = telegram.upgrade(group, { announced });
    const [job] = JSON.parse((await home.run(["cron", "list", "--json"])).stdout);
    await home.run(["cron", "run", job.id]);
    await supergroup.sees("Water the plants");
    await first.kill();
    await gateway();
    supergroup.send(`${mention} what do you know?`);
    await supergroup.sees("Still here.");

    expect(model.requests[3].text).toContain("QUINCE");
    expect(model.requests[4].lastToolResults[0].text).toContain("PLUM");
    expect(model.requests[5].lastToolResults[0].text).toContain("Water the plants");
    expect(telegram.rejections).toHaveLength(announced ? 0 : 1);
  },
);

test("an anonymous admin is told once why there is no answer", async () => {
  const { model, telegram, gateway } = await telegramWorld();
  const group = telegram.group();
  model.respond(echo);
  const running = await gateway();
  group.sendAnonymously("chatter");
  group.sendAnonymously(`@${telegram.bot.username} hello`);
  await group.sees("Remain Anonymous");
  group.sendAnonymously("/status");
  group.send(`@${telegram.bot.username} it is me`);
  await group.sees("re: it is me");
  expect([group.texts.length, model.count()]).toEqual([2, 1]);
  await running.prints("sent anonymously");
});

test("a file arrives from a Bot API server in --local mode, and through a passing error", async () => {
  const { model, telegram, home, chat, gateway } = await telegramWorld();
  telegram.settings.localFolder = home.path("bot-api");
  telegram.inject("getFile", { status: 502 });
  model.reply("Got it.");
  await gateway();
  chat.document("lease.txt", "the lease");
  await chat.sees("Got it.");
  const [saved] = readdirSync(`${home.workspace}/downloads`);
  expect(home.read(`${home.workspace}/downloads/${saved}`)).toBe("the lease");
});
