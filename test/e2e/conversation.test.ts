// Faults that have killed conversations in other assistants.
import { statSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { textOf } from "../../src/domain/messages.ts";
import { messagesFrom } from "../../src/store/messages.ts";
import { botWorld, isChat, isSummary, originOf, OWNER, windowOf } from "../assistant/bot.ts";
import { png } from "../fakes/images.ts";
import { call, cut, drip, fail, hang, prefixBreak, say } from "../fakes/script.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

test("after a kill in a command, a cut stream and a torn write, the chat goes on with its history", async () => {
  const { model, home, ask } = await terminalWorld();
  model.reply("Noted.", call("exec", { command: "touch started; sleep 30" }));
  await ask("My cat is Miso");
  const running = home.start(["agent", "-m", "Take a nap", "--yes"]);
  await expect.poll(() => home.exists(`${home.workspace}/started`), { timeout: 60_000 }).toBe(true);
  await running.kill("SIGKILL");

  const killed = home.start(["agent", "-m", "Anyone?"]);
  model.reply(hang());
  await model.request(2);
  await killed.kill("SIGKILL");
  const log = home.path(".nanobot/config.db-wal");
  truncateSync(log, statSync(log).size - 2000);

  model.reply(cut(call("write_file", { path: "half.txt", content: "half" })), "Still here.");
  expect(await ask("Hello?")).toMatchObject({ code: 0, stdout: "Still here.\n" });
  expect(model.requests.at(-1)!.text).toMatch(/Miso[^]*sleep 30[^]*outcome is unknown/);
  expect([model.rejections, home.exists(`${home.workspace}/half.txt`)]).toEqual([[], false]);
});

test("across restarts each request extends the last, with calls and signed thinking; a stale signature is dropped for good", async () => {
  const { model, ask } = await terminalWorld();
  const thoughts = (index) => model.requests.at(index)!.blocks.filter((block) => block.includes('"signature"'));
  model.reply(call("exec", { command: "echo $((6 * 7))" }), "It is 42.", call("list_dir", { path: "." }), "Files.");
  const first = await ask("Work it out", "--yes", "--json");
  await ask("What is here?");
  expect(first.stdout + first.stderr).toContain("exec");
  expect(model.requests[2].messages.slice(1, 3)).toMatchObject([
    { calls: [{ name: "exec" }] },
    { results: [{ text: expect.stringContaining("42") }] },
  ]);
  expect(model.requests.slice(1).flatMap((next, i) => prefixBreak(model.requests[i], next) ?? [])).toEqual([]);
  expect([thoughts(-1).length, model.rejections]).toEqual([3, []]);

  model.revokeSignatures();
  model.reply("Repaired.", "Still fine.");
  expect((await ask("And now?")).stdout).toBe("Repaired.\n");
  expect((await ask("Later")).stdout).toBe("Still fine.\n");
  expect([thoughts(-2).length, thoughts(-1).length, model.rejections.length]).toEqual([0, 1, 1]);
});

test("on a fresh install, hi is one small request, and a command shows its parts", async () => {
  const { model, home, ask } = await terminalWorld();
  model.reply("Hello.");
  await ask("hi");
  expect(model.count()).toBe(1);
  expect(model.requests[0].bytes).toBeLessThan(12_000);
  const { stdout, stderr } = await home.run(["context", "-m", "hi"]);
  expect(stdout + stderr).toMatch(/\d+\s+SOUL\.md|SOUL\.md\D{1,40}\d+/);
});

test("an image that cannot be shown, or that the model cannot see, is left out, and the user is told", async () => {
  const { model, bot } = await botWorld();
  model.respond(() => "Hello.");
  const photo = Buffer.from("\0\0\0\x18ftypheic");
  expect(await bot.say("Look", { photo })).toMatch(/cannot look at.*HEIC[^]*Hello/);
  expect([await bot.say("hi"), model.rejections]).toEqual(["Hello.", []]);

  model.settings.images = false;
  expect(await bot.say("And this", { photo: png() })).toMatch(/would not take an image[^]*Hello/);
  await bot.restart();
  expect([await bot.say("hi"), model.rejections.length]).toEqual(["Hello.", 1]);
});

test.each([
  [{ stop: "refusal" }, "The model declined"],
  [fail(400, "Content Exists Risk"), "declined the content"],
])("a message or a page that is refused is not sent again: %j", async (refusal, reason) => {
  const { model, home, bot } = await botWorld();
  home.write(`${home.workspace}/page.txt`, "TABOO");
  model.respond(({ text }) => (text.includes("TABOO") ? refusal : "Fine."));
  await bot.say("My cat is Miso");
  expect([await bot.say("TABOO"), await bot.say("hi")]).toEqual([expect.stringContaining(reason), "Fine."]);
  model.reply(call("read_file", { path: "page.txt" }));
  expect(await bot.say("Read the page")).toContain(reason);
  await bot.restart();
  expect(await bot.say("hi")).toBe("Fine.");
  expect(model.requests.at(-1)!.text).toMatch(/Miso[^]*Read the page/);
  expect(model.rejections).toEqual([]);
});

test("with a small window and no summaries, a hundred turns are all answered, and /new does not wait", async () => {
  const { model, bot } = await botWorld(windowOf(8000));
  model.respond((request) => {
    if (!isChat(request)) return fail(500);
    const looks = request.lastUserText.includes("0: word") && request.lastToolResults.length === 0;
    return looks ? call("list_dir", { path: "." }) : "Fine.";
  });
  for (let turn = 0; turn < 100; turn++) expect(await bot.say(`${turn}: ${"word ".repeat(100)}`)).toBe("Fine.");
  expect(model.requests.filter(isSummary).length).toBeGreaterThan(2);
  // With no summary to stand in for it, history is cut only once the prompt no longer fits.
  expect(model.rejections.filter((reason) => !reason.startsWith("prompt is too long"))).toEqual([]);
  expect(messagesFrom(bot.db(), OWNER.conversation, 0)).toHaveLength(220);

  model.respond(() => hang());
  bot.send("/new");
  await model.until(() => bot.posts.at(-1)!.text === "Started a new conversation.");
});

test("when the window is smaller than the config says, the provider's complaint brings a summary", async () => {
  const { model, bot } = await botWorld({ model: { contextWindow: 8000, listed: { max_input_tokens: null } } });
  model.respond((request) => (isSummary(request) ? "They like kites." : "Fine."));
  for (let turn = 0; turn < 8; turn++) expect(await bot.say(`${turn} ${"kite ".repeat(800)}`)).toBe("Fine.");
  expect(model.rejections[0]).toContain("too long");
  expect(model.requests.findLast(isChat)!.text).toContain("They like kites.");
  expect(await bot.say("x ".repeat(40_000))).toContain("too long for the context window");
  expect(await bot.say("hi")).toBe("Fine.");
});

test("the provider's own count decides when to compact", async () => {
  const { model, bot } = await botWorld();
  model.reply("One.", say("Two.", { usage: { input: 150_000 } }));
  model.respond(() => "Fine.");
  for (const words of ["first", "second"]) await bot.say(words);
  expect(model.requests.some(isSummary)).toBe(false);
  await bot.say("third");
  expect(isSummary(model.requests[2])).toBe(true);
});

test.each([
  ["many lines", "a line of the log\n"],
  ["one line", "a part of the log "],
])("a 5 MB file of %s is sent as it is stored, and paging reaches its end", async (_shape, piece) => {
  const { model, home, bot } = await botWorld();
  home.write(`${home.workspace}/big.log`, `${piece.repeat(290_000)}THE-END`);
  model.reply(
    call("read_file", { path: "big.log" }),
    ({ lastToolResults: [page] }) => call("read_file", { path: "big.log", offset: /of (\d+)/.exec(page.text)![1] }),
    "Found.",
  );
  await bot.say("Read big.log");
  const sent = model.requests[2].messages.flatMap(({ results }) => results.map(({ text }) => text));
  const stored = messagesFrom(bot.db(), OWNER.conversation, 0).filter(({ message }) => message.role === "tool");
  expect(stored.map(({ message }) => textOf(message))).toEqual(sent);
  expect(sent[1]).toContain("THE-END");
  expect(model.requests[2].bytes).toBeLessThan(45_000);
});

test("a compaction inside a turn keeps the persona, the rules, the request and the skill", async () => {
  const { model, home, bot } = await botWorld(windowOf(12_000));
  const request = "Tidy the attic, box by box, and keep the lamp";
  const skill = home.skill("tidy", "---\ndescription: Tidy up\n---\nLabel every box.");
  home.write(`${home.workspace}/SOUL.md`, "SOUL-MARK");
  home.write(`${home.workspace}/AGENTS.md`, "AGENTS-MARK");
  home.write(`${home.workspace}/boxes.txt`, "an old box\n".repeat(9000));
  model.reply(call("read_file", { path: skill }), "I will.");
  await bot.say("ask before deleting");
  let page = 0;
  model.respond((asked) => {
    if (!isChat(asked)) return "ok";
    return page < 12 ? call("read_file", { path: "boxes.txt", offset: ++page, limit: 400 }) : "Tidied.";
  });
  expect(await bot.say(request)).toBe("Tidied.");
  expect(model.requests.filter(isSummary).length).toBeGreaterThan(1);
  for (const { text } of model.requests.slice(2).filter(isChat)) {
    for (const kept of ["SOUL-MARK", "AGENTS-MARK", "ask before deleting", request]) expect(text).toContain(kept);
    expect(text).toMatch(/Label every box|Read one again.*\n.*tidy\/SKILL.md/);
  }
  expect(model.rejections).toEqual([]);
});

test("a long AGENTS.md is sent whole, and where it cannot be, both sides are told", async () => {
  const { model, home, bot, configure } = await botWorld();
  const filler = "Be kind. ".repeat(2222);
  home.write(`${home.workspace}/AGENTS.md`, `START ${filler} MIDDLE ${filler} END`);
  model.respond(() => "Hello.");
  expect(await bot.say("hi")).toBe("Hello.");
  expect(model.requests[0].system).toMatch(/START.*MIDDLE.*END/);

  configure(windowOf(16_000).config!);
  await bot.restart();
  expect(await bot.say("hi")).toContain("AGENTS.md is too long");
  expect(model.requests.findLast(isChat)!.system).toContain("left out because the file is too long");
});

test("a loop and a cut-off write end with an explanation, and the write never runs", async () => {
  const { model, home, bot } = await botWorld();
  model.respond(() => call("list_dir", { path: "." }));
  expect([await bot.say("Go"), model.count()]).toEqual([expect.stringContaining("same list_dir call"), 4]);
  model.respond(() => call("write_file", { path: "cut.txt", content: "Half" }, { stop: "max_tokens" }));
  expect(await bot.say("Write")).toContain("cut off");
  expect(home.exists(`${home.workspace}/cut.txt`)).toBe(false);
});

test("a silent model and a dripping one are given up with a notice, while another chat carries on", async () => {
  const deadlines = { idleTimeoutS: 0.05, timeoutS: 0.15 };
  const { model, bot, configure } = await botWorld();
  configure({
    providers: { hastyAnthropic: { apiKey: model.apiKey, apiBase: model.url, retryDelayS: 0.001, ...deadlines } },
    modelPresets: { hasty: { model: "hastyAnthropic/m" } },
  });
  await bot.restart();
  for (const name of ["silent", "dripping"]) await bot.say("/model hasty", { origin: originOf(name) });
  model.respond(({ lastUserText: asked }) =>
    asked.endsWith("silent") ? hang() : asked.endsWith("dripping") ? drip(1) : say("Slow but sure.", { delayMs: 200 }),
  );
  for (const name of ["silent", "dripping"]) bot.send(name, { origin: originOf(name) });
  const said = (await bot.say("slow")).split("\n");
  expect(said).toContain("Slow but sure.");
  expect(said.filter((line) => /raise providers.hastyAnthropic.(idleT|t)imeoutS/.test(line))).toHaveLength(2);
});

test("empty replies are given their true cause and are not stored; a job that is rejected tells the owner once", async () => {
  const { model, home, chat, gateway } = await telegramWorld();
  await gateway();
  model.reply({}, {}, {}, ...Array.from({ length: 3 }, () => ({ thinking: "Hmm", stop: "max_tokens" })));
  chat.send("One");
  await chat.sees("empty reply");
  chat.send("Two");
  await chat.sees("agents.defaults.maxTokens");
  expect(model.requests.at(-1)!.messages.map(({ role }) => role)).toEqual(["user"]);

  model.reply(call("cron", { action: "add", name: "digest", message: "Write it", at: "+1s" }), "Scheduled.");
  model.respond(() => fail(400, "No such luck"));
  chat.send("Three");
  await chat.sees("No such luck");
  chat.send("/status");
  await chat.sees("Working on");
  expect(chat.texts.filter((text) => text.includes("No such luck"))).toEqual([expect.stringContaining("digest")]);
  expect((await home.run(["cron", "list", "--json"])).stdout).toContain("failed");
});
