// Replies when sending goes wrong: lost answers, passing errors, and chats that are gone.
import { expect, test } from "vitest";
import { REPEAT_MARK } from "../../src/gateway/sender.ts";
import type { Running } from "../fakes/home.ts";
import { call, echo } from "../fakes/script.ts";
import { BOB } from "../fakes/telegram.ts";
import { discordWorld, telegramWorld } from "./world.ts";

const LOST_ANSWER = { applied: true, disconnect: true };

async function health(running: Running) {
  const response = await fetch(/"health":"(.*?)"/.exec(running.stderr)![1]);
  return { code: response.status, body: await response.text() };
}

test.each([
  ["its answer is lost three times", { ...LOST_ANSWER, times: 3 }, ["re: hi", `${REPEAT_MARK}\nre: hi`]],
  ["the request is lost twice", { disconnect: true, times: 2 }, [`${REPEAT_MARK}\nre: hi`]],
  ["it times out behind the front end", { applied: true, status: 504 }, ["re: hi", `${REPEAT_MARK}\nre: hi`]],
  ["it is refused twice, and then taken", { status: 403, times: 2 }, ["re: hi"]],
])("a reply on Telegram arrives, with at most one marked repeat, when %s", async (_, fault, copies) => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  model.respond(echo);
  telegram.inject("sendMessage", fault);
  await gateway();
  chat.send("hi");
  chat.send("next");
  await chat.sees("re: next");
  expect(chat.texts.filter((text) => text.includes("re: hi"))).toEqual(copies);
});

test("a reply that fills a message is repeated whole, below the mark", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  const full = "x".repeat(4090);
  model.reply(full, "Next.");
  telegram.inject("sendMessage", LOST_ANSWER);
  await gateway();
  chat.send("hi");
  chat.send("next");
  await chat.sees("Next.");
  expect(chat.texts).toEqual([full, REPEAT_MARK, full, "Next."]);
});

test("a send that a kill left unconfirmed is repeated with the mark", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  model.respond(echo);
  telegram.inject("sendMessage", { applied: true, hang: true });
  const first = await gateway();
  chat.send("hi");
  await chat.sees("re: hi");
  await first.kill("SIGKILL");
  await gateway();
  await chat.sees(/Repeat[^]*re: hi/);
  expect(chat.texts).toHaveLength(2);
});

test("a file whose answers are lost goes twice at most, the second time with the mark", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  model.reply(call("message", { content: "", media: ["SOUL.md"] }), "Sent.");
  telegram.inject("sendDocument", { ...LOST_ANSWER, times: Infinity });
  await gateway();
  chat.send("send it");
  await chat.sees("may have arrived");
  expect(chat.messages.filter(({ file }) => file).map(({ text }) => text)).toEqual(["", REPEAT_MARK]);
});

test("on Discord lost answers leave one copy", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  model.respond(echo);
  discord.inject("createMessage", { ...LOST_ANSWER, times: 2 });
  await (await gateway()).prints("connected");
  chat.send("hi");
  chat.send("next");
  await chat.sees("re: next");
  expect(chat.texts).toEqual(["re: hi", "re: next"]);
});

test("the owner gets the result of a job whose topic was deleted, and the reason", async () => {
  const { model, telegram, home, chat, gateway } = await telegramWorld();
  const topic = telegram.group().topic(7);
  model.reply(
    call("cron", { action: "add", kind: "task", message: "tides", every_seconds: 3600 }),
    "Will do.",
    "High at noon.",
  );
  await gateway();
  topic.send(`@${telegram.bot.username} tides hourly`);
  await topic.sees("Will do.");
  topic.deleteTopic();
  const [job] = JSON.parse((await home.run(["cron", "list", "--json"])).stdout);
  await home.run(["cron", "run", job.id]);
  await chat.sees("High at noon.");
  expect(chat.texts).toEqual([expect.stringMatching(/topic:7.*message thread not found/), "High at noon."]);
  expect(chat.texts[0]).toContain(`cron remove ${job.id}`);
  const [{ runs }] = JSON.parse((await home.run(["cron", "list", "--json"])).stdout);
  expect(runs).toMatchObject([{ status: "failed", result: expect.stringContaining("Not delivered") }]);
});

test("a reply to a guest who blocked the bot reaches the owner as quoted text", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld({
    config: { channels: { telegram: { allowFrom: ["1001", "*"] } } },
  });
  const guest = telegram.direct(BOB);
  model.reply("Open [this](https://a.test).");
  guest.send("hi");
  guest.block();
  await gateway();
  expect(await chat.sees("a.test")).toMatchObject({ entities: [{ type: "pre" }] });
  expect(chat.texts[0]).toContain("bot was blocked by the user");
});

test("what the owner's own chat refuses is kept until that chat takes messages again", async () => {
  const { model, chat, gateway } = await telegramWorld();
  model.respond(echo);
  chat.send("hi");
  const unblock = chat.block();
  await (await gateway()).prints(/could not be delivered[^]*waiting to be sent/);
  unblock();
  await chat.sees("re: hi");
  expect(chat.texts).toEqual([expect.stringContaining("blocked by the user"), "re: hi"]);
});

test.each(["getUpdates", "sendMessage"])(
  "after a passing 401 from %s the bot carries on, and /health tells of it meanwhile",
  async (method) => {
    const { model, telegram, chat, gateway } = await telegramWorld();
    model.respond(echo);
    const lift = telegram.inject(method, { status: 401, message: "Unauthorized", times: Infinity });
    chat.send("hi");
    const running = await gateway();
    await running.prints("@BotFather");
    expect(await health(running)).toEqual({ code: 503, body: expect.stringContaining("token") });
    lift();
    await chat.sees("re: hi");
    await expect.poll(async () => (await health(running)).code, { timeout: 60_000 }).toBe(200);
  },
);

test("Discord connects after a passing 401, and spends no logins while the intent is off", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  model.respond(echo);
  discord.inject("getGateway", { status: 401 });
  discord.settings.messageContent = false;
  const running = await gateway();
  await running.prints("Message Content");
  const asked = discord.callsTo("getApplication").length;
  await discord.until(() => discord.callsTo("getApplication")[asked]?.status);
  discord.settings.messageContent = true;
  await discord.connected();
  chat.send("hi");
  await chat.sees("re: hi");
  expect(discord.counts.identifies).toBe(2);
});
