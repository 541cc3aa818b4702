import { expect, onTestFinished, test, vi } from "vitest";
import { releasePostponedRuns, startHookRun, waitingHookRuns } from "../../../src/assistant/schedule/hooks.ts";
import { readCallers } from "../../../src/config/callers.ts";
import { addHook } from "../../../src/manage/callers.ts";
import { call, fail } from "../../fakes/script.ts";
import { botWorld } from "../bot.ts";

const HOUR = 60 * 60_000;
const outage = () => Array.from({ length: 6 }, () => fail(529, "Overloaded"));

async function setUp() {
  const { bot, model } = await botWorld();
  const [assistant, queue] = [bot.assistant(), bot.queue()];
  await addHook(assistant.config, assistant.db, { name: "ci", message: "Look", kind: "task", owner: false });
  const [hook] = readCallers(assistant.config.paths.state).hooks;
  return {
    model,
    results: () => bot.posts.filter(({ kind }) => kind === "message").map(({ text }) => text),
    waiting: () => waitingHookRuns(assistant.db, hook),
    post: (body: string) => (startHookRun(assistant, queue, hook, { body }, []), queue.idle()),
    sweepIn: (ms: number) => (releasePostponedRuns(assistant, Date.now() + ms), queue.resume(), queue.idle()),
  };
}

test("a hook's runs wait out an outage in their order, and repeat no step", async () => {
  const { model, post, sweepIn, results, waiting } = await setUp();
  model.reply(call("write_file", { path: "a.txt", content: "a" }), ...outage());
  await post("first");
  await post("second");
  await sweepIn(0);
  expect([waiting(), model.count()]).toEqual([2, 7]);

  model.reply(({ lastToolResults }) => `Went on after ${lastToolResults.length} result`, "Second");
  await sweepIn(11_000);
  expect([waiting(), results(), model.rejections]).toEqual([0, ["Went on after 1 result", "Second"], []]);
});

test("a run is given up after two days", async () => {
  const { model, post, sweepIn, waiting } = await setUp();
  model.reply(...outage(), ...outage());
  await post("first");
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 49 * HOUR });
  onTestFinished(() => void vi.useRealTimers());
  await sweepIn(0);
  expect([waiting(), model.unused()]).toEqual([0, 0]);
});
