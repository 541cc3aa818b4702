import { expect, test } from "vitest";
import { call, hang, held, together, type ModelRequest } from "../fakes/script.ts";
import { telegramWorld, terminalWorld } from "./world.ts";

const isSubagent = ({ messages }: ModelRequest) => messages[0].text.includes("You are a subagent");
const isReport = ({ lastUserText }: ModelRequest) => lastUserText.includes("A background task that you started");
const spawn = (task = "Count the sheep") => call("spawn", { task, label: "sheep" });

/** Scripts the subagents and the conversation apart, since they ask in any order. */
function script(model, conversation: unknown[], subagents: unknown[]) {
  model.respond((request) => (isSubagent(request) ? subagents : conversation).shift());
  return {
    seen: () => model.requests.filter(isSubagent),
    atWork: (count = 1) => model.until(() => model.requests.filter(isSubagent).length >= count),
  };
}

test("a one-shot waits for its subagent, which starts afresh with the same skills and cannot spawn", async () => {
  const { model, home, ask } = await terminalWorld();
  home.skill("shepherd", "---\ndescription: Count animals\n---\nCount legs and divide.");
  const { seen } = script(model, [spawn(), "On it", spawn("Again"), "There are 12", "Hello"], [spawn(), "12 sheep"]);
  expect(await ask("canary: count them")).toMatchObject({ code: 0, stdout: "On it\nThere are 12\n" });

  const [first, second] = seen();
  expect(first.system).toContain("Count animals");
  expect(first.text).not.toContain("canary");
  expect(second.lastToolResults).toMatchObject([{ isError: true }]);
  const [report, afterSpawn] = model.requests.filter(isReport);
  expect(report.text).toMatch(/canary.*"sheep" is done:\n12 sheep/s);
  expect(afterSpawn.lastToolResults).toMatchObject([{ isError: true }]);
  expect(seen()).toHaveLength(2);

  await ask("Hi");
  expect(model.requests.at(-1).lastUserText).not.toContain("sheep");
});

test.each(["SIGINT", "SIGKILL"])("the conversation learns that %s ended a one-shot's subagent", async (signal) => {
  const { model, home, ask } = await terminalWorld();
  const { atWork } = script(model, [spawn(), "On it", "Still counting", "It was cut short", "Hello"], [hang()]);
  const running = home.start(["agent", "-m", "Count them"]);
  await Promise.all([atWork(), running.prints("On it")]);
  await ask("From another terminal: any news?");
  expect(model.requests.at(-1).text).not.toContain("was interrupted");

  await running.kill(signal);
  await ask("Any news?");
  expect(model.requests.at(-1).text).toContain('The task "sheep" was interrupted');
  await ask("Hi");
  expect(model.requests.at(-1).text.match(/was interrupted/g)).toHaveLength(1);
});

test("four subagents work for a chat at most, and /stop ends them", async () => {
  const { model, chat, gateway } = await telegramWorld();
  const five = together(...["a", "b", "c", "d", "e"].map(spawn));
  const { seen, atWork } = script(model, [five, "On it", "They were stopped"], Array(4).fill(hang()));
  await gateway();
  chat.send("Count five flocks");
  await Promise.all([atWork(4), chat.sees("On it")]);
  const { lastToolResults } = model.requests.find((request) => request.lastToolResults.length > 0);
  expect(lastToolResults.map(({ isError }) => isError)).toEqual([false, false, false, false, true]);

  chat.send("/stop");
  await Promise.all([chat.sees("Stopped 4"), model.until(() => seen().every(({ state }) => state === "aborted"))]);
  chat.send("Any news?");
  await chat.sees("They were stopped");
  expect(model.requests.at(-1).text).toContain('The task "sheep" was interrupted by the user');
  expect(model.requests.filter(isReport)).toEqual([]);
});

test("a group's subagent reads nothing private, survives a kill, and reports to the group", async () => {
  const { model, telegram, chat, home, gateway } = await telegramWorld();
  const path = home.write(`${home.workspace}/USER.md`, "canary");
  const steps = [call("read_file", { path }), hang(), "12 sheep"];
  const { seen, atWork } = script(model, [spawn(), "On it", "There are 12"], steps);
  const group = telegram.group();
  const first = await gateway();
  group.send(`@${telegram.bot.username} count them`);
  await Promise.all([atWork(2), group.sees("On it")]);
  await first.kill("SIGKILL");
  await gateway();
  await group.sees("There are 12");
  expect(seen()[2].lastToolResults).toMatchObject([{ isError: true }]);
  expect(model.requests.filter(({ text }) => text.includes("canary"))).toEqual([]);
  expect(chat.texts).toEqual([]);
});

test("a subagent counts against the budget, and its report arrives even when it has spent the last of it", async () => {
  const { model, home } = await terminalWorld({ config: { agents: { defaults: { dailyBudgetUsd: 0.5 } } } });
  const result = held();
  script(model, [spawn(), "On it"], [result.reply]);
  const running = home.start(["agent", "-m", "Count them"]);
  await running.prints("On it");
  result.release({ text: "12 sheep", usage: { output: 1e6 } });
  expect(await running.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/12 sheep.*budget.*used up/s) });
  expect(model.requests.filter(isReport)).toEqual([]);
});
