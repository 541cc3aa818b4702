import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { startOpenAI } from "../fakes/openai.ts";
import { PROXY_MARK, startMarkingProxy } from "../fakes/proxy.ts";
import { call, echo, hang, say } from "../fakes/script.ts";
import { closing, discordWorld, telegramWorld, terminalWorld } from "./world.ts";

test("a reminder that was set in a topic arrives there, and only that topic knows of it", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld({
    config: { channels: { telegram: { groupPolicy: "open" } } },
  });
  const [seven, nine, general] = [7, 9, 1].map((id) => telegram.group().topic(id));
  model.reply(call("cron", { action: "add", kind: "reminder", message: "code PLUM", at: "+1s" }), "Will do.");
  model.respond(({ text }) => (text.includes("PLUM") ? "I know it." : "I do not know."));
  await gateway();
  seven.send("remind me of the code");
  await seven.sees("code PLUM");
  for (const topic of [seven, nine, general]) {
    topic.send("which code?");
    await topic.sees(/know.*\./);
  }

  expect(seven.texts.toSorted()).toEqual(["I know it.", "Will do.", "code PLUM"]);
  expect([nine.texts, general.texts, chat.texts]).toEqual([["I do not know."], ["I do not know."], []]);
  expect(telegram.rejections).toEqual([]);
});

test("when Telegram calls the last edit not modified, the streamed reply is not sent again", async () => {
  const { model, telegram, gateway } = await telegramWorld();
  const [group, stream] = [telegram.group(), new PassThrough({ objectMode: true })];
  const words = Array.from({ length: 50 }, (_, n) => `word${n} `);
  const message = "Bad Request: message is not modified";
  telegram.inject("editMessageText", { applied: true, status: 400, message, times: Infinity });
  model.reply(say(stream));
  await gateway();
  group.send(`@${telegram.bot.username} count`);
  stream.write(words[0]);
  await group.sees("word0");
  for (const word of words.slice(1)) stream.write(word);
  stream.end("end");
  await group.sees("word49 end");
  group.send("/help");
  await group.sees("/new");

  expect(group.texts.slice(0, -1)).toEqual([`${words.join("")}end`]);
  expect(telegram.callsTo("sendMessage")).toHaveLength(2);
  expect(telegram.callsTo("editMessageText").at(-1)!.status).toBe(400);
});

test("a Discord channel answers a mention, its role and a reply but no chatter, and each thread has its own history", async () => {
  const { model, discord, gateway } = await discordWorld();
  const room = discord.channel();
  const [plans, meals] = [room.thread("plans"), room.thread("meals")];
  model.respond(echo);
  await gateway();
  await discord.connected();
  async function ask(place: typeof room, text: string, mention = discord.mention, options = {}) {
    place.send(`${mention} ${text}`.trim(), options);
    await place.sees(`re: ${text}`);
    return model.requests.at(-1)!.text.match(/\b(?:room|plans|meals)-\d/g)!;
  }

  await ask(room, "room-1");
  room.send("lunch, anyone?");
  await ask(plans, "plans-1");
  expect(await ask(meals, "meals-1")).toEqual(["meals-1"]);
  expect(await ask(plans, "plans-2")).toEqual(["plans-1", "plans-1", "plans-2"]);
  expect(await ask(room, "room-2", discord.roleMention)).toEqual(["room-1", "room-1", "room-2"]);
  await ask(room, "room-3", "", { replyTo: room.messages[0] });

  expect([room, plans, meals].map(({ texts }) => texts)).toEqual([
    ["re: room-1", "re: room-2", "re: room-3"],
    ["re: plans-1", "re: plans-2"],
    ["re: meals-1"],
  ]);
  expect([model.count(), discord.rejections]).toEqual([6, []]);
});

test("Discord's slash commands list the skills and start one, however it was saved, and drop it once deleted", async () => {
  const { model, discord, home, chat, gateway } = await discordWorld();
  const long = `${"Bread and more. ".repeat(55)}Also for sourdough`;
  const tides = home.skill(
    "tide-times",
    "---\ndescription: Tides. Use when: asked about surf\n---\nLook up $ARGUMENTS.",
  );
  home.skill("bread", `\ufeff---\r\ndescription: >\r\n  Folded.\r\n  ${long}\r\n---\r\nKnead.\r\n`);
  home.skill("unclosed", "---\ndescription: Never ends.");
  const offered = () => discord.commands.map(({ name }) => name);
  model.reply("High at noon.", "Hello.");
  await gateway();
  await discord.until(() => discord.online && offered().includes("tide-times"));

  const listing = chat.command("skill");
  await chat.sees(/unclosed.*never closes/);
  expect(model.count()).toBe(0);
  const asking = chat.command("tide-times", "tomorrow");
  await chat.sees("High at noon.");
  await discord.until(() => listing.message && asking.message);
  const [{ system, lastUserText }] = model.requests;
  expect(lastUserText).toContain("Look up tomorrow.");
  for (const description of ["Tides. Use when: asked about surf", `Folded. ${long}`]) {
    expect(system).toContain(description);
  }

  rmSync(dirname(tides), { recursive: true });
  chat.send("hi");
  await chat.sees("Hello.");
  await discord.until(() => !offered().includes("tide-times"));
  expect(model.requests[1].system).not.toContain("tide-times");
  expect(offered()).toEqual(expect.arrayContaining(["bread", "stop"]));
  expect(discord.rejections).toEqual([]);
});

test("what was written on Discord while the gateway was down is answered once, however often it restarts", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  const room = discord.channel();
  model.respond(echo);
  async function visit(direct: string, inRoom: string, away: boolean) {
    const write = () => [chat.send(direct), room.send("chatter"), room.send(`${discord.mention} ${inRoom}`)];
    if (away) write();
    const running = await gateway();
    await discord.connected();
    if (!away) write();
    await Promise.all([chat.sees(`re: ${direct}`), room.sees(`re: ${inRoom}`)]);
    await running.kill();
    await discord.until(() => !discord.online);
  }

  await visit("before", "hello all", false);
  await visit("missed", "still there?", true);
  await visit("missed again", "and now?", true);
  expect(chat.texts).toEqual(["re: before", "re: missed", "re: missed again"]);
  expect(room.texts).toEqual(["re: hello all", "re: still there?", "re: and now?"]);
  expect(model.count()).toBe(6);
});

test("each model provider is reached through its own proxy, or without one", async () => {
  const [proxy, other] = [closing(await startMarkingProxy()), closing(await startOpenAI())];
  const { model, ask, configure } = await terminalWorld({
    config: { providers: { anthropic: { proxy: proxy.url }, custom: other.config } },
  });
  for (const fake of [model, other]) fake.respond(({ headers }) => (headers[PROXY_MARK] ? "Proxied." : "Direct."));

  expect((await ask("hi")).stdout).toBe("Proxied.\n");
  configure({ agents: { defaults: { provider: "custom", model: "local" } } });
  expect((await ask("hi")).stdout).toBe("Direct.\n");
  configure({ providers: { custom: { proxy: proxy.url } } });
  expect((await ask("hi")).stdout).toBe("Proxied.\n");
  expect([model.count(), other.count()]).toEqual([1, 2]);
});

test("a one-shot whose model stalls ends with the reason, and prints no half answer", async () => {
  const { model, ask } = await terminalWorld({ config: { providers: { anthropic: { idleTimeoutS: 0.05 } } } });
  model.respond(() => hang(say("Half an ans")));
  expect(await ask("hi")).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("idleTimeoutS") });
});
