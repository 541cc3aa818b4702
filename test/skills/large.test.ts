// A skill that is longer than one tool result is read in pages, however it is reached.
import { expect, test } from "vitest";
import { botWorld, OWNER, windowOf } from "../assistant/bot.ts";
import { call } from "../fakes/script.ts";

const steps = (count: number) => Array.from({ length: count }, (_, index) => `Step ${index + 1}: run {baseDir}/go.`);
const skillOf = (count: number, front = "") => `---\ndescription: Tides\n${front}---\n${steps(count).join("\n")}\n`;

/** A model that begins with `first`, and then does what the last line of each page says. */
async function reader(options, markdown: string, first?) {
  const world = await botWorld(options);
  const path = world.home.skill("tides", markdown);
  const pages: string[] = [];
  if (first) world.model.reply(first(path));
  world.model.respond(({ tools, lastToolResults, lastUserText }) => {
    if (!tools.includes("exec")) return "A summary.";
    const page = lastToolResults[0]?.text ?? lastUserText;
    pages.push(page);
    const offset = /offset=(\d+)\.\]/.exec(page)?.[1];
    return offset ? call("read_file", { path, offset }) : "Done.";
  });
  const numbers = () => pages.flatMap((page) => [...page.matchAll(/^Step (\d+):/gm)].map((match) => Number(match[1])));
  return { ...world, pages, numbers };
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

test.each([
  ["read_file", "go", (path) => call("read_file", { path })],
  ["read_file from line 1", "go", (path) => call("read_file", { path, offset: 1 })],
  ["the skill tool", "go", () => call("skill", { action: "get", name: "tides" })],
  ["/name", "/tides now", undefined],
  ["$name", "use $tides", undefined],
  ["a job", undefined, undefined],
])("through %s, the pages hold every line once", async (_, message, first) => {
  const front = first ? "" : "disable-model-invocation: true\n";
  const { bot, home, pages, numbers } = await reader({}, skillOf(1500, front), first);
  if (message) await bot.say(message);
  else {
    bot.queue().submit({ kind: "job", origin: OWNER, job: "j", label: "j", text: "go", skill: "tides" } as never);
    await bot.queue().idle();
  }
  expect(numbers()).toEqual(upTo(1500));
  expect(Math.max(...pages.map((page) => page.length))).toBeLessThan(16_500);
  expect(pages.at(-1)).toContain(`{baseDir} is ${home.workspace}/skills/tides`);
});

test.each([32_000, 8192])(
  "in a window of %i tokens every page is read, and the user hears that it is too large",
  async (tokens) => {
    const count = tokens / 10;
    const { bot, numbers } = await reader(windowOf(tokens), skillOf(count), (path) => call("read_file", { path }));
    expect(await bot.say("go")).toMatch(/The skill tides is too large for this model[^]*Done\.$/);
    expect(numbers()).toEqual(upTo(count));
  },
);

test("a small skill in a small window comes whole, with no notice", async () => {
  const { bot, numbers } = await reader(windowOf(8192), skillOf(5));
  expect([await bot.say("/tides"), numbers()]).toEqual(["Done.", upTo(5)]);
});

test("a skill that is called by name is also said to be too large", async () => {
  const { bot } = await reader(windowOf(8192), skillOf(800));
  expect(await bot.say("/tides")).toContain("The skill tides is too large for this model");
});

test.each([
  ["too large for the window is not read again", 8192, 800, 1],
  ["that nearly fills the window is not read again", 32_000, 900, 1],
  ["that leaves room for work is read again", 32_000, 100, 2],
])("after a compaction, a skill %s", async (_, tokens, count, readings) => {
  const { bot, home, model } = await botWorld(windowOf(tokens));
  const path = home.skill("tides", skillOf(count));
  const filler = (n: number) =>
    home.write(`${home.workspace}/${n}.txt`, `Tide ${n} comes in and goes out.\n`.repeat(450));
  let [starts, summaries, fillersRead] = [0, 0, 0];
  let isRecapNew = false;
  // This model does as each new recap says, reads every page, and then reads other files until a compaction.
  model.respond(({ tools, messages, lastToolResults }) => {
    if (tools.length === 0) {
      isRecapNew = true;
      return `Summary ${++summaries}.`;
    }
    if (!tools.includes("exec")) return "Saved.";
    const toldToReread =
      isRecapNew && messages[0].text.includes(`Read one again before you go on with its work:\n${path}`);
    isRecapNew = false;
    if (starts === 0 || toldToReread) return ++starts > 4 ? "Going in circles." : call("read_file", { path });
    const offset = /offset=(\d+)\.\]/.exec(lastToolResults[0]?.text ?? "")?.[1];
    if (offset) return call("read_file", { path, offset });
    return summaries === 0 ? call("read_file", { path: filler(fillersRead++) }) : "Done.";
  });
  expect(await bot.say("go")).toMatch(/Done\.$/);
  expect(summaries).toBeGreaterThan(0);
  expect(starts).toBe(readings);
});
