// The context keeps what the model needs, and the user gets all that the model answered.
import { expect, test } from "vitest";
import { messagesFrom } from "../../../src/store/messages.ts";
import { terminalWorld } from "../../e2e/world.ts";
import { call, fail, say, together } from "../../fakes/anthropic.ts";
import { png } from "../../fakes/images.ts";
import { botWorld, isChat, isSummary, OWNER, windowOf } from "../bot.ts";

const imagesIn = ({ messages }) => messages.map(({ images }) => images.length).filter(Boolean);

test("a turn reads only the images that it sends", async () => {
  const { model, bot } = await botWorld();
  model.respond(() => "Nice.");
  for (let photo = 0; photo < 22; photo++) await bot.say("Look", { photo: png() });
  expect(JSON.stringify(messagesFrom(bot.db(), OWNER.conversation, 0))).not.toContain(png().toString("base64"));
  expect(model.requests.slice(-3).map((request) => imagesIn(request).length)).toEqual([20, 10, 11]);
  expect(model.rejections).toEqual([]);
});

test("when three steps each read eight images, the oldest go first and none goes unseen", async () => {
  const { model, home, bot } = await botWorld();
  const path = home.write(".nanobot/workspace/a.png", png());
  const step = (offset) => together(...Array.from({ length: 8 }, () => call("read_file", { path, offset })));
  model.reply(step(1), step(2), step(3), "Seen.");
  await bot.say("Look");
  expect(model.requests.map(imagesIn)).toEqual([[], [8], [8, 8], [2, 8]]);
});

test("a result is never compacted away before the model has read it", async () => {
  const { model, home, bot } = await botWorld(windowOf(12_000));
  const read = (page: number) =>
    together(
      ...[0, 1, 2].map((part) =>
        call("read_file", {
          path: home.write(`.nanobot/workspace/${page}-${part}`, `page-${page} ${"x ".repeat(2800)}`),
        }),
      ),
    );
  let page = 0;
  model.respond((request) => (!isChat(request) ? "ok" : page < 3 ? read(page++) : "Done."));
  expect(await bot.say("Read")).toBe("Done.");
  expect(model.requests.some(isSummary)).toBe(true);
  const seen = model.requests.filter(isChat).map(({ lastToolResults }) => lastToolResults[0]?.text.slice(0, 6));
  expect(seen).toEqual([undefined, "page-0", "page-1", "page-2"]);
});

test("nothing is cut while the model is down, and the summary is written once it is back", async () => {
  const { model, bot } = await botWorld(windowOf(12_000));
  model.reply("Noted.", say("Long.", { usage: { input: 9000 } }));
  await bot.say(`The code is 4711. ${"prose ".repeat(1000)}`);
  await bot.say("prose ".repeat(1000));
  model.respond(() => fail(529));
  expect(await bot.say("Hello?")).toContain("having trouble");

  model.respond((request) => (isSummary(request) ? `Summary of: ${/code is \d+/.exec(request.text)?.[0]}` : "Back."));
  expect(await bot.say("Hello?")).toBe("Back.");
  expect(model.requests.findLast(isChat)!.text).toContain("Summary of: code is 4711");
});

const save = call("edit_file", { path: "notes.md", old_text: "", new_text: "- Takes the train" });
const lookUp = call("list_dir", { path: "." });

test.each([
  ["The train leaves at 08:14.", save, true],
  ["The train leaves at 08:14. Let me check the weather too.", lookUp, true],
  ["It leaves from the main station.", save, true],
  ["火车从北站出发。", save, true],
  ["Let me check.", lookUp, false],
  ["Ich schaue kurz nach.", lookUp, false],
  ["Sure! I'll save that.", save, false],
  ["Let me look up the trains after 7.", lookUp, false],
  ["I have saved that too.", save, false],
])("text beside a tool call reaches the user only if it is part of the answer: %s", async (words, step, kept) => {
  const { model, bot } = await botWorld();
  model.reply(together(say(words), step), "I have saved that too.");
  expect(await bot.say("When is the first train after 7?")).toBe(`${kept ? `${words}\n\n` : ""}I have saved that too.`);
});

test("such text is on stdout in a one-shot, and is not lost when the turn then fails", async () => {
  const { model, ask } = await terminalWorld();
  model.reply(together(say("Let me check."), lookUp), together(say("It leaves at 08:14."), save), "Saved.");
  expect((await ask("When?")).stdout).toBe("It leaves at 08:14.\n\nSaved.\n");
  model.reply(together(say("The next is at 09:14."), save), fail(401));
  expect(await ask("And then?")).toMatchObject({ code: 1, stderr: expect.stringContaining("09:14") });
});
