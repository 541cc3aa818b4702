// Messages that share a turn: a backlog after downtime, and a forward with its comment.
import { expect, test } from "vitest";
import { originOf } from "../../src/assistant/access/roles.ts";
import { MAX_WAITING } from "../../src/assistant/queue/admission.ts";
import { openDatabase } from "../../src/store/database.ts";
import { addEntry } from "../../src/store/inbox.ts";
import { echo, held } from "../fakes/script.ts";
import { BOB } from "../fakes/telegram.ts";
import { discordWorld, telegramWorld } from "./world.ts";

const numbered = (count: number, name = "item") => Array.from({ length: count }, (_, index) => `${name}-${index}`);
const itemsIn = (text: string) => text.match(/(?:item|guest)-\d+/g) ?? [];
const WITH_GUESTS = { config: { channels: { telegram: { allowFrom: ["1001", "*"], groupPolicy: "open" } } } };

test.each([
  ["Telegram", telegramWorld],
  ["Discord", discordWorld],
])("1,000 messages that wait on %s all reach the model, once and in order, many to a turn", async (_, world) => {
  const { model, chat, gateway } = await world();
  model.respond(({ lastUserText }) => `Up to ${itemsIn(lastUserText).at(-1)}.`);
  const items = numbered(1000);
  for (const item of items) chat.send(item);
  await gateway();
  await chat.sees("Up to item-999.");
  expect(model.requests.flatMap(({ lastUserText }) => itemsIn(lastUserText))).toEqual(items);
  expect(model.count()).toBeLessThan(40);
});

test.each([{}, { forwardedFrom: "Carol" }])(
  "a backlog of long messages comes in turns that fit the window: %o",
  async (options) => {
    const { model, chat, gateway } = await telegramWorld({
      config: { agents: { defaults: { contextWindowTokens: 32_000, maxTokens: 2000 } } },
    });
    const turns: string[] = [];
    model.respond(({ lastUserText, tools }) => {
      if (!tools.includes("cron")) return "A summary.";
      // After a compaction, a recap comes before the turn's own text.
      turns.push(lastUserText.slice(lastUserText.lastIndexOf('From "Alice"')));
      return `Up to ${itemsIn(lastUserText).at(-1)}.`;
    });
    const items = numbered(50);
    for (const item of items) chat.send(`${item} ${"word ".repeat(700)}`, options);
    await gateway();
    await chat.sees("Up to item-49.");
    expect(turns.flatMap(itemsIn)).toEqual(items);
    expect(Math.max(...turns.map(({ length }) => length / 4))).toBeLessThan(9000);
    expect(turns.length).toBeLessThan(20);
  },
);

test("in a group's backlog, the owner's and a guest's messages never share a turn", async () => {
  const { model, telegram, gateway } = await telegramWorld(WITH_GUESTS);
  const group = telegram.group();
  model.respond(({ lastUserText }) => `Up to ${itemsIn(lastUserText).at(-1)}.`);
  for (let index = 0; index < 30; index++) {
    group.send(`item-${index}`);
    group.as(BOB).send(`guest-${index}`);
  }
  await gateway();
  await group.sees("Up to guest-29.");
  expect(model.requests.map(({ lastUserText }) => itemsIn(lastUserText))).toEqual([
    numbered(30),
    numbered(30, "guest"),
  ]);
});

test("a guest who floods the bot is told, and the owner is answered meanwhile", async () => {
  const { model, telegram, home, chat, gateway } = await telegramWorld(WITH_GUESTS);
  const address = { channel: "telegram", chat: String(BOB.id), group: false } as const;
  const sender = { id: String(BOB.id), name: "Bob" };
  const db = openDatabase(home.path(".nanobot/config.db"));
  db.transaction(() => {
    for (const id of numbered(MAX_WAITING + 100, "guest")) {
      const input = { id, address, sender, text: id, addressed: true, attachments: [] };
      addEntry(db, { kind: "message", origin: originOf(address, sender, "guest"), input });
    }
  });
  db.close();
  model.respond((request) => (request.lastUserText.includes("guest-") ? held().reply : echo(request)));
  const guest = telegram.direct(BOB);
  guest.send("one more");
  chat.send("hello");
  await gateway();
  await chat.sees("re: hello");
  expect((await guest.sees("are waiting here")).text).toContain("Send the rest later");
});

test("a forward that follows its comment joins the comment's turn, although the model was already asked", async () => {
  const { model, telegram, gateway } = await telegramWorld();
  const group = telegram.group();
  model.respond(({ text }) => {
    if (text.includes("The lease ends")) return "In May.";
    group.send("The lease ends in May", { forwardedFrom: "Carol" });
    return held().reply;
  });
  await gateway();
  group.send(`@${telegram.bot.username} when does it end?`);
  await group.sees("In May.");
  group.send("/status");
  await group.sees("Working on: nothing");
  expect(model.requests[1].text).toMatch(/when does it end\?[^]*forwarded from "Carol"[^]*The lease ends/);
  expect([model.count(), group.texts.length, model.rejections]).toEqual([2, 2, []]);
});

test("a comment and a forward that wait together are one turn, in which only the forward is someone else's words", async () => {
  const { model, chat, gateway } = await telegramWorld();
  model.reply("In May.");
  chat.send("when does it end?");
  chat.send("The lease ends in May", { forwardedFrom: "Carol" });
  await gateway();
  await chat.sees("In May.");
  const [beforeComment, afterComment] = model.requests[0].lastUserText.split("when does it end?");
  expect(beforeComment).not.toContain("forwarded");
  expect(afterComment).toMatch(/forwarded from "Carol"[^]*The lease ends/);
});

test("on Discord a forward waits for its comment, which in a server is the one that mentions the bot", async () => {
  const { model, discord, gateway } = await discordWorld();
  const room = discord.channel();
  model.reply("In May.");
  await (await gateway()).prints("connected");
  room.forward("The lease ends in May");
  room.send(`${discord.mention} when does it end?`);
  await room.sees("In May.");
  expect(model.requests[0].lastUserText).toMatch(/forwarded[^]*The lease ends[^]*next message[^]*when does it end/);
});
