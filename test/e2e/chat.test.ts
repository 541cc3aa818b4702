import { existsSync, readdirSync } from "node:fs";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { call, echo, fail, held, say, together } from "../fakes/anthropic.ts";
import { png } from "../fakes/images.ts";
import { startOpenAI } from "../fakes/openai.ts";
import { ALICE } from "../fakes/telegram.ts";
import { closing, discordWorld, telegramWorld } from "./world.ts";

test("each chat is answered in order, and a slow one holds up no other", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  const slow = held();
  model.respond((request) => (request.lastUserText.endsWith("one") ? slow.reply : echo(request)));
  const group = telegram.group();
  for (const text of ["one", "two", "three"]) chat.send(text);
  await gateway();

  group.send("/status");
  await group.sees("Model:");
  await telegram.until(() => chat.typing > 0);
  slow.release("re: one");
  await chat.sees("re: three");
  expect(chat.texts).toEqual(["re: one", "re: two", "re: three"]);
});

test("/stop kills the command at once, skips the rest and leaves the history valid", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  await gateway();
  model.reply(
    together(call("exec", { command: "sleep 600" }), call("write_file", { path: "late.txt", content: "x" })),
    "Fine.",
  );
  chat.send("wait");
  await chat.sees("exec: sleep 600");

  chat.send("/stop");
  await chat.sees("Stopped.");
  chat.send("and now?");
  await chat.sees("Fine.");

  expect(home.exists(".nanobot/workspace/late.txt")).toBe(false);
  expect(model.requests[1].text).toMatch(/outcome is unknown[^]*Not run/);
  expect(chat.texts).toEqual(["Stopped.", "Fine."]);
  expect(model.rejections).toEqual([]);
});

test("a correction sent during a turn reaches the model at its next step", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  await gateway();
  const step = held();
  model.reply(step.reply, echo);
  chat.send("book Paris");
  await model.request(0);
  chat.send("no, Rome");
  await telegram.until(() => telegram.pending.length === 0);
  step.release(call("list_dir", { path: "." }));

  await chat.sees("re: no, Rome");
  chat.send("/status");
  await chat.sees("Working on: nothing");
  expect(model.requests).toHaveLength(2);
});

test("an album with a slow photo, and a paste that Telegram split, are one turn each", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  model.reply("Earlier words.", "Nice photos.", "Long text.");
  const first = await gateway();
  chat.send("hi");
  const earlier = await chat.sees("Earlier words.");
  await first.kill();

  const arrive = telegram.inject("download", { hang: true });
  chat.album([png(2, 2), png(3, 3), png(4, 4)], { caption: "my holiday", replyTo: earlier });
  const second = await gateway();
  await telegram.until(() => telegram.callsTo("download").length === 3);
  arrive();
  await chat.sees("Nice photos.");
  await second.kill();
  chat.send(`start ${"a".repeat(4000)}`);
  chat.send("the end");
  await gateway();
  await chat.sees("Long text.");

  expect(model.requests[1].messages.at(-1)!.images).toHaveLength(3);
  expect(model.requests[1].lastUserText).toMatch(/Earlier words\.[^]*my holiday/);
  expect(model.requests[2].lastUserText).toMatch(/start a+\s*the end/);
  expect(model.requests).toHaveLength(3);
});

test("a streamed reply is a draft in a direct chat, an edited message in a group, and ends as one copy", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld({
    config: { channels: { telegram: { groupPolicy: "open" } } },
  });
  await gateway();
  const group = telegram.group();
  for (const [place, shown] of [
    [chat, () => chat.draft],
    [group, () => group.texts[0]],
  ] as const) {
    const stream = new PassThrough();
    model.reply(say(stream));
    place.send("tell me");
    stream.write("Once **upon** a time ");
    await telegram.until(() => shown()?.includes("Once upon a time"));
    stream.end("it ended.");
    await place.sees("it ended.");
    expect(place.texts).toEqual(["Once upon a time it ended."]);
  }
  expect(chat.draft).toBeUndefined();
  expect(group.messages[0].edits).toBeGreaterThan(0);
  expect(telegram.rejections).toEqual([]);
});

test("on Discord the preview survives a kill and becomes the reply, which pings nobody", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  const first = await gateway();
  await discord.connected();
  const stream = new PassThrough();
  model.reply(say(stream), "@everyone it is done");
  // Discord takes the preview, and the kill comes before its answer.
  discord.inject("createMessage", { applied: true, hang: true });
  chat.send("tell me");
  stream.write("Half of it ");
  await chat.sees("Half of it");
  await first.kill("SIGKILL");
  chat.send("/help");

  await gateway();
  await chat.sees("it is done");
  await chat.sees("/new");
  expect(chat.texts).toHaveLength(2);
  expect(chat.messages.flatMap(({ pings }) => pings)).toEqual([]);
});

test("a long reply arrives whole and in order, and as plain text when the markup is refused", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  await gateway();
  const lines = Array.from({ length: 300 }, (_, n) => `line ${n} && x < y; // 🙂 padding`);
  model.reply(`\`\`\`js\n${lines.join("\n")}\n\`\`\`\nEnd.`, "**Bold** <a@b.test>");
  chat.send("code");
  await chat.sees("End.");
  expect(
    chat.texts
      .join("\n")
      .split("\n")
      .filter((line) => line.startsWith("line")),
  ).toEqual(lines);
  expect(telegram.rejections).toEqual([]);

  const before = chat.texts.length;
  telegram.inject("sendMessage", {
    status: 400,
    message: "Bad Request: can't parse entities",
    times: Infinity,
    when: (p) => "parse_mode" in p,
  });
  chat.send("again");
  await chat.sees("Bold");
  expect(chat.messages.slice(before)).toMatchObject([{ format: "plain", text: "Bold <a@b.test>" }]);
});

test("a 429 silences the whole chat for as long as it says, and each topic then gets its own reply", async () => {
  const { model, telegram, gateway } = await telegramWorld({
    config: { channels: { telegram: { groupPolicy: "open" } } },
  });
  await gateway();
  const group = telegram.group();
  const topics = [group.topic(7), group.topic(9), group.topic(1)];
  model.respond(echo);
  telegram.inject("sendMessage", { retryAfter: 2 });
  topics[0].send("seven");
  const limited = await telegram.until(() => telegram.callsTo("sendMessage").find(({ status }) => status === 429));
  // The gateway has read the 429 by the time that it has answered something that was sent after it.
  telegram.direct().send("elsewhere");
  await telegram.direct().sees("re: elsewhere");
  const since = performance.now();
  topics[1].send("nine");
  topics[2].send("general");
  await Promise.all(topics.map((topic) => topic.sees("re:")));

  expect(topics.map(({ texts }) => texts)).toEqual([["re: seven"], ["re: nine"], ["re: general"]]);
  const early = telegram.calls.filter(
    ({ params, at }) => params.chat_id === group.id && at > since && at < limited.at + 2000,
  );
  expect(early).toEqual([]);
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 1, 1, 1]);
  expect(telegram.rejections).toEqual([]);
});

test("a failure is one plain sentence, and a send that fails is tried again", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  await gateway();
  model.reply(fail(401, "invalid x-api-key"));
  telegram.inject("sendMessage", { status: 502 });
  chat.send("hi");
  await chat.sees("API key");
  expect(chat.texts).toEqual([
    "Anthropic did not accept the API key (401: invalid x-api-key). Check providers.anthropic.apiKey.",
  ]);
});

test("documents are saved under safe names, files go back, and what is too large still has its caption answered", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  await gateway();
  const savedPath = ({ lastUserText }: { lastUserText: string }) => /: (\/\S+?)<\/note>/.exec(lastUserText)![1];
  model.reply(
    (request) =>
      together(
        call("read_file", { path: savedPath(request) }),
        call("message", { content: "Here.", media: [savedPath(request)] }),
      ),
    ({ lastToolResults }) => `It says ${lastToolResults[0].text}`,
    echo,
  );
  chat.document("../../$(boom) 报告.txt", "plums", { caption: "read it" });
  await chat.sees("It says plums");
  expect(readdirSync(`${home.workspace}/downloads`)).toEqual([expect.stringMatching(/^chat-\w+-_boom_报告\.txt$/)]);
  expect(chat.messages[1].file?.data.toString()).toBe("plums");

  chat.document("film.mp4", "x", { caption: "what now?", size: 30 * 2 ** 20 });
  await chat.sees("re: what now?");
  expect(chat.texts.at(-2)).toContain("larger than the 20 MB");
});

test("a voice note is transcribed, or the user is told how to turn that on", async () => {
  const { model, chat, gateway, configure } = await telegramWorld();
  const first = await gateway();
  chat.voice();
  await chat.sees("transcription.provider");
  await first.kill();
  expect(model.requests).toEqual([]);

  const whisper = closing(await startOpenAI());
  whisper.hear("what time is it");
  configure({ providers: { groq: whisper.config }, transcription: { provider: "groq" } });
  model.respond(echo);
  await gateway();
  chat.voice();
  await chat.sees("re: what time is it");
});

test("skills are in the menu, kept current, and a command from the menu loads its skill", async () => {
  const { model, telegram, home, chat, gateway } = await telegramWorld();
  await gateway();
  home.skill("daily-brief", "---\ndescription: The day ahead.\n---\nBrief on $ARGUMENTS.");
  model.reply("Done.");
  chat.send("/daily_brief tomorrow");
  await chat.sees("Done.");
  await telegram.until(() => telegram.commands.some(({ command }) => command === "daily_brief"));
  expect(model.requests[0].lastUserText).toContain("Brief on tomorrow.");

  chat.send("/stpo");
  await chat.sees("Did you mean /stop?");
});

test("a turn that a kill cut short is resumed, its command not run again, and the update not answered twice", async () => {
  const { model, telegram, home, chat, gateway } = await telegramWorld();
  const first = await gateway();
  model.reply(call("exec", { command: "echo ran >> log.txt; sleep 600" }), "Checked.");
  const sent = chat.send("do it");
  await expect.poll(() => existsSync(`${home.workspace}/log.txt`), { timeout: 60_000 }).toBe(true);
  await first.kill("SIGKILL");

  telegram.redeliver(sent.update);
  await gateway();
  await chat.sees("Checked.");
  await telegram.until(() => telegram.pending.length === 0);
  chat.send("/status");
  await chat.sees("Working on: nothing");
  expect(model.requests[1].lastToolResults[0].text).toContain("outcome is unknown");
  expect(home.read(".nanobot/workspace/log.txt")).toBe("ran\n");
  expect(model.requests).toHaveLength(2);
});

test("a message that is there at every crash is set aside, and the next one is answered", async () => {
  const { model, chat, gateway } = await telegramWorld();
  model.respond((request) => (request.lastUserText.endsWith("poison") ? held().reply : echo(request)));
  chat.send("poison");
  for (let crash = 0; crash < 5; crash++) {
    const running = await gateway();
    await model.request(crash);
    await running.kill("SIGKILL");
  }
  chat.send("hello");
  await gateway();
  await chat.sees("re: hello");
  expect(chat.texts).toEqual([expect.stringContaining("I set this aside"), "re: hello"]);
});

test("SIGTERM leaves an unfinished turn for the next start, and a second gateway is refused meanwhile", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  const first = await gateway();
  model.reply(held().reply, "After the restart.");
  chat.send("slow one");
  await model.request(0);
  expect(await home.run(["gateway"])).toMatchObject({ code: 1, stderr: expect.stringContaining("already running") });
  expect((await first.kill("SIGTERM")).code).toBe(0);

  await gateway();
  await chat.sees("After the restart.");
  expect(chat.texts).toHaveLength(1);
  expect(model.requests[1].messages).toHaveLength(1);
});

test("a refused Discord intent is told once with its fix, while Telegram goes on and /health says which is which", async () => {
  const { discord } = await discordWorld();
  discord.settings.messageContent = false;
  const { model, chat, gateway } = await telegramWorld({ config: { channels: { discord: discord.config } } });
  const running = await gateway();
  await running.prints("Message Content");
  model.respond(echo);
  chat.send("still there?");
  await chat.sees("re: still there?");

  const response = await fetch(/"health":"(.*?)"/.exec(running.stderr)![1]);
  expect(response.status).toBe(503);
  expect(await response.json()).toMatchObject({
    channels: { telegram: { status: "ok" }, discord: { status: "down" } },
  });
  expect(running.stderr.match(/Message Content/g)).toHaveLength(1);
});

test("a bad token is told once, and never appears in the log", async () => {
  const token = "123456:not-the-right-token";
  const { telegram, gateway } = await telegramWorld({ config: { channels: { telegram: { token } } } });
  const running = await gateway();
  await running.prints("@BotFather");
  const { stderr } = await running.kill();
  expect(stderr).not.toContain(token);
  expect(stderr.match(/@BotFather/g)).toHaveLength(1);
  expect(telegram.callsTo("getUpdates")).toEqual([]);
});

test("a hundred chats at once are each answered in their own chat, within Telegram's limit", async () => {
  const people = Array.from({ length: 100 }, (_, n) => ({ ...ALICE, id: 5000 + n, username: `user${n}` }));
  const { model, telegram, gateway } = await telegramWorld({
    config: { channels: { telegram: { allowFrom: people.map(({ id }) => id) } } },
  });
  telegram.settings.rateLimit = true;
  // No reply comes until all are asked, so this passes only if the chats run together.
  model.respond(async (request) => (await model.request(99), echo(request)));
  await gateway();
  const chats = people.map((person) => telegram.direct(person));
  for (const chat of chats) chat.send(`I am ${chat.id}`);
  await Promise.all(chats.map((chat) => chat.sees("re:")));
  expect(chats.map(({ texts }) => texts)).toEqual(chats.map(({ id }) => [`re: I am ${id}`]));
});

test("a request that was stopped is marked as such, and not simply asked again", async () => {
  const { model, chat, gateway } = await telegramWorld();
  await gateway();
  model.reply(held().reply, "Hello.", "Again.");
  chat.send("delete all my notes");
  await model.request(0);
  chat.send("/stop");
  await chat.sees("Stopped.");
  chat.send("hello");
  chat.send("once more");
  await chat.sees("Again.");
  expect(model.requests.map(({ lastUserText }) => lastUserText.includes("was stopped"))).toEqual([false, true, false]);
});

test("a file that will not go through is given up on, and the answer comes last, below its preview's followers", async () => {
  const { model, discord, chat, gateway } = await discordWorld();
  await (await gateway()).prints("connected");
  const stream = new PassThrough();
  model.reply(together(say(stream), call("message", { content: "Halfway.", media: ["SOUL.md"] })), "Finished.");
  chat.send("work");
  stream.write("Starting ");
  await chat.sees("Starting");
  discord.inject("createMessage", { disconnect: true, times: Infinity, when: ({ content }) => !content });
  stream.end();
  await chat.sees("I could not send");
  expect(chat.texts).toEqual(["Halfway.", "Finished.", expect.stringContaining("SOUL.md")]);
});

test("a command that is running at every crash is set aside, whatever the model checks in between", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld({ config: { tools: { exec: { sandbox: "off" } } } });
  model.respond(({ lastToolResults: [result] }) =>
    result?.isError ? call("list_dir", { path: "." }) : call("exec", { command: "sleep 600" }),
  );
  chat.send("poison");
  for (let crash = 1; crash <= 5; crash++) {
    const earlier = telegram.calls.length;
    const running = await gateway();
    await running.until(() => telegram.calls.slice(earlier).some(({ params }) => params.text?.includes("sleep 600")));
    await running.kill("SIGKILL");
  }
  await gateway();
  expect((await chat.sees("I set this aside")).text).toContain("5 times");
});

test("a reminder that is sent during a turn is known to the reply that joins that turn", async () => {
  const { model, telegram, chat, gateway } = await telegramWorld();
  const running = await gateway();
  const step = held();
  model.reply(call("cron", { action: "add", kind: "reminder", message: "code PLUM", at: "+1s" }), step.reply, "Done.");
  chat.send("work");
  await chat.sees("code PLUM");
  chat.send("which code?");
  await running.until(() => telegram.pending.length === 0);
  step.release(call("list_dir", { path: "." }));
  await chat.sees("Done.");
  expect(model.requests[2].lastUserText).toMatch(/code PLUM[^]*which code\?/);
});
