import { describe, expect, test } from "vitest";
import { tasksIn } from "../../../src/assistant/schedule/heartbeat-tasks.ts";
import { templateOf } from "../../../src/context/workspace.ts";
import { call, fail, held } from "../../fakes/script.ts";
import { DAY, MINUTE, START, startBot } from "./bot.ts";

const BEAT = 30 * MINUTE;

/** The shape of Python nanobot's templates: the older explain themselves in plain lines, the newer in a comment. */
const SECTIONS = "## Active Tasks\n\n<!-- tasks go here -->\n\n\n## Completed\n\n<!-- and then here -->\n";
const explained = (often: string) =>
  `This file is checked ${often} by your nanobot agent.\nAdd tasks below that you want done.\n\nIf this file has no tasks (only headers and comments), it is skipped.`;
const PYTHON = [
  `# Heartbeat Tasks\n\n${explained("every 30 minutes")}\n\n${SECTIONS}`,
  `# Heartbeat Tasks\n\n${explained("periodically")}\n\n${SECTIONS}`,
  `# Heartbeat Tasks\n\n<!--\n${explained("periodically")}\n\nMore words.\n-->\n\n## Active Tasks\n`,
];

describe("HEARTBEAT.md", () => {
  test.each([
    ...PYTHON,
    PYTHON[0].replaceAll(" ", "\u00a0"),
    templateOf("HEARTBEAT.md"),
    "",
    "# Tasks\n- [ ]\n* \n1.\n---\n```\n```",
    "- [x] Pay rent\n  by transfer\n- [X] Call",
    "## ✅ Done:\n- Pay rent\n### Detail\nBy transfer",
    ...["已完成", "✅ 已完成的任务", "完了したタスク", "완료된 작업", "Erledigt", "Tâches terminées", "Выполнено"].map(
      (title) => `## ${title}\n- Pay rent`,
    ),
    ...["#已完成", "**Done**", "已完成：", "已完成\n---", "## 已完成 (Completed)"].map(
      (label) => `${label}\n- Pay rent`,
    ),
    "- ~~Pay rent~~\n- ✅ Call\n- [√] Write",
    "Heartbeat\n=========\n\nCOMPLETED\n---\n- Pay rent",
  ])("has no tasks in %j", (text) => expect(tasksIn(text)).toBe(""));

  test.each([
    [PYTHON[0].replace("<!-- tasks go here -->", "- Ping"), "# Heartbeat Tasks\n\n## Active Tasks\n\n- Ping"],
    ["- [x] Pay\n  now\n- [ ] Ping <!-- later -->", "- [ ] Ping"],
    ["## Done\n- Pay\n## Daily\nPing", "## Daily\nPing"],
    ["Run:\n```sh\n# done\nping\n```", "Run:\n```sh\n# done\nping\n```"],
    ["Ping\n---", "Ping\n---"],
    ...["未完成", "待完成", "Not done", "To be done", "Unerledigt", "Complete the report"].map((title) =>
      Array(2).fill(`## ${title}\n- Ping`),
    ),
    ["Done:\n- Pay\nDaily:\n- Ping", "Daily:\n- Ping"],
    ["- [x](https://x.com) is up?", "- [x](https://x.com) is up?"],
    ["<!-- never closed\n查看天气", "<!-- never closed\n查看天气"],
    ["a --> b", "a --> b"],
  ])("has tasks in %j", (text, tasks) => expect(tasksIn(text)).toBe(tasks));
});

async function botWith(tasks: string | Buffer, config = {}) {
  const bot = await startBot(config);
  const save = (text: string | Buffer) => bot.home.write(`${bot.home.workspace}/HEARTBEAT.md`, text);
  save(tasks);
  return { ...bot, save };
}

test("a day with a template, however it was saved, costs nothing", async () => {
  const bot = await botWith(templateOf("HEARTBEAT.md"));
  await bot.pass(BEAT, 48);
  bot.save(Buffer.from(`\ufeff${PYTHON[0].replaceAll("\n", " \r\n")}`, "utf16le"));
  await bot.pass(BEAT, 48);
  expect([bot.model.requests, bot.model.rejections, bot.sent]).toEqual([[], [], []]);
});

test("a day with one task beside a huge chat is 48 small and silent requests", async () => {
  const bot = await botWith("- Look at the barometer");
  bot.model.respond(() => "Nothing to say");
  await bot.say(`canary ${"chatter ".repeat(20_000)}`);
  await bot.pass(BEAT, 48);
  const beats = bot.model.requests.slice(1);
  expect(beats.map(({ messages }) => messages.length)).toEqual(Array(48).fill(1));
  expect(new Set(beats.map(({ bytes }) => bytes)).size).toBe(1);
  expect(beats[47].text).toContain("barometer");
  expect(beats[47].text).not.toContain("canary");
  expect(bot.sent).toHaveLength(1);
});

test("a refused key pauses it with one notice, until a day has passed or the tasks change", async () => {
  const bot = await botWith("- Ping");
  bot.model.respond(() => fail(401));
  await bot.pass(BEAT, 48);
  expect(bot.model.count()).toBe(3);
  await bot.pass(DAY);
  await bot.pass(BEAT, 5);
  expect(bot.model.count()).toBe(4);

  bot.model.respond(() => "Fine");
  bot.save("- Pong");
  await bot.pass(BEAT, 2);
  expect(bot.model.count()).toBe(6);
  expect(bot.texts()).toEqual([expect.stringContaining("I paused the heartbeat")]);
});

test("the daily budget stops it with one notice, and not for good", async () => {
  const bot = await botWith("- Ping", { agents: { defaults: { dailyBudgetUsd: 0.5 } } });
  bot.model.reply(call("list_dir", { path: "." }, { usage: { output: 1e6 } }), "Fine");
  await bot.pass(BEAT, 20);
  expect(bot.model.count()).toBe(1);
  bot.config.agents.defaults.dailyBudgetUsd = 1000;
  await bot.pass(BEAT);
  expect(bot.model.count()).toBe(2);
  expect(bot.texts()).toEqual([expect.stringContaining("budget")]);
});

test("restarts neither delay nor hasten it, and it never overlaps itself", async () => {
  const bot = await botWith("- Ping");
  const slow = held();
  bot.model.reply(slow.reply);
  for (const minute of [10, 20, 29]) {
    bot.restart();
    await bot.goTo(START + minute * MINUTE);
  }
  expect(bot.model.count()).toBe(0);
  for (const beat of [1, 2, 3]) await bot.tick(START + beat * BEAT);
  slow.release("Fine");
  await bot.queue.idle();
  expect([bot.model.count(), bot.model.rejections]).toEqual([1, []]);
});

test.each([{ gateway: { heartbeat: { enabled: false } } }, { channels: { telegram: { allowFrom: ["*"] } } }])(
  "it does not run with %j",
  async (config) => {
    const bot = await botWith("- Ping", config);
    await bot.pass(BEAT, 3);
    expect([bot.model.rejections, bot.sent]).toEqual([[], []]);
  },
);

test("too many tasks are refused once, and not cut", async () => {
  const bot = await botWith("- Ping\n".repeat(5000));
  await bot.pass(BEAT, 3);
  expect([bot.model.rejections, bot.texts()]).toEqual([[], [expect.stringContaining("more than 20000 characters")]]);
});
