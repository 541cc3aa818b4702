import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import type { Home } from "../fakes/home.ts";
import { call, fail, say, together } from "../fakes/script.ts";
import { PATIENTLY, sleeper } from "../sandbox/processes.ts";
import { terminalWorld } from "./world.ts";

/** The bin with all three streams left open. `script` runs it as `"$@"`. */
function withOpenStreams(home: Home, args: string[], script = 'exec "$@"') {
  const child = spawn("/bin/sh", ["-c", script, "sh", process.execPath, home.bin, ...args], {
    cwd: home.dir,
    env: home.env,
  });
  return Object.assign(child, { code: once(child, "exit").then(([code]) => code) });
}

test("stdout is the answer and nothing else, and a failure goes to stderr", async () => {
  const { model, ask } = await terminalWorld();
  model.reply(
    together(say("Let me see."), call("message", { content: "One moment" })),
    say(`**42**\x1b[2J ${model.env.ANTHROPIC_API_KEY.replace("-", "-\x07")}`),
    fail(401),
  );

  expect(await ask("What is it?")).toEqual({
    code: 0,
    stdout: "**42**[2J [secret:ANTHROPIC_API_KEY]\n",
    stderr: "One moment\n",
  });
  expect(await ask("Again")).toEqual({ code: 1, stdout: "", stderr: expect.stringContaining("401") });
});

test("--json tells what was loaded, run and spent, in this run alone", async () => {
  const { model, home, ask } = await terminalWorld();
  const path = home.skill("tides", "---\ndescription: Tide times\n---\nGuess.");
  const usage = { input: 1000, output: 100, cacheRead: 0, cacheWrite: 0 };
  model.reply(
    together(call("read_file", { path }), call("read_file", { path: "none" }), { usage }),
    say("At noon", { usage }),
    fail(401),
  );

  expect(JSON.parse((await ask("High tide?", "--json")).stdout)).toEqual({
    outcome: "answered",
    answer: "At noon",
    session: "cli:direct",
    notices: [],
    skills: ["tides"],
    toolCalls: [
      { name: "read_file", input: { path }, failed: false },
      { name: "read_file", input: { path: "none" }, failed: true },
    ],
    usage: { requests: 2, input: 2000, output: 200, cacheRead: 0, cacheWrite: 0 },
    costUsd: 0.006,
    costEstimated: false,
  });
  const failed = await ask("And low?", "--json");
  expect(failed.code).toBe(1);
  expect(JSON.parse(failed.stdout)).toMatchObject({
    outcome: "failed",
    error: expect.stringContaining("401"),
    skills: [],
    costUsd: 0,
  });
});

test("piped text is read like a file, alone or after the message", async () => {
  const { model, home } = await terminalWorld();
  model.respond(() => "Read.");

  await home.run(["agent", "-m", "summarise"], { input: "\ufeffmilk\r\n鸡蛋\r\n" });
  await home.run(["agent"], { input: "just this\n" });

  expect(model.requests[0].lastUserText).toMatch(/summarise\n\nmilk\n鸡蛋$/);
  expect(model.requests[1].lastUserText).toMatch(/just this$/);
});

test.each([
  ["empty", " \n"],
  ["not text", "PK\0\0"],
  ["over 2 MB", "x".repeat(3e6)],
])("input that is %s is refused", async (cause, input) => {
  const { model, home } = await terminalWorld();
  expect(await home.run(["agent"], { input })).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
  expect(model.count()).toBe(0);
});

test("a stdin that was merely left open is passed over, while a slow pipe is waited for", async () => {
  const { model, home } = await terminalWorld();
  model.respond(() => "Done.");
  const inherited = withOpenStreams(home, ["agent", "-m", "alone", "-s", "a"]);
  const piped = withOpenStreams(home, ["agent", "-m", "explain", "-s", "b"], 'cat | "$@"');

  expect(String(await once(piped.stderr, "data"))).toContain("Waiting for input");
  expect(await inherited.code).toBe(0);
  piped.stdin.end("late news");

  expect(await piped.code).toBe(0);
  expect(model.requests[1].lastUserText).toMatch(/explain\n\nlate news$/);
});

test("a missing key is that of the conversation's own model, and a command needs none", async () => {
  const { ask } = await terminalWorld({
    config: { modelPresets: { other: { model: "deepseek/deepseek-chat" } } },
    env: { ANTHROPIC_API_KEY: undefined },
  });

  expect(await ask("Hi")).toMatchObject({ code: 2, stderr: expect.stringContaining("providers.anthropic.apiKey") });
  expect(await ask("/model other")).toMatchObject({ code: 0, stdout: expect.stringContaining("deepseek") });
  expect(await ask("Hi")).toMatchObject({ code: 2, stderr: expect.stringContaining("DEEPSEEK_API_KEY") });
});

test("a script's command needs --yes where there is no sandbox", async () => {
  const { model, home, ask } = await terminalWorld({ config: { tools: { exec: { sandbox: "ask" } } } });
  const touch = call("exec", { command: "touch made" });
  model.reply(touch, "I could not.", touch, "Made.");

  expect(await ask("Make it")).toMatchObject({
    stdout: "I could not.\n",
    stderr: expect.stringMatching(/touch made[^]*--yes/),
  });
  expect(home.exists(`${home.workspace}/made`)).toBe(false);
  await ask("Make it", "--yes");
  expect(home.exists(`${home.workspace}/made`)).toBe(true);
});

test("the result of a subagent is waited for", async () => {
  const { model, ask } = await terminalWorld();
  model.respond(({ lastUserText, lastToolResults }) => {
    if (lastUserText.includes("is done")) return "There are seven.";
    if (lastUserText.includes("Count the swans")) return "Seven";
    return lastToolResults.length > 0 ? "On it." : call("spawn", { task: "Count the swans" });
  });
  expect(await ask("Delegate")).toMatchObject({ code: 0, stdout: "On it.\nThere are seven.\n" });
});

test.runIf(process.platform === "linux").each(["SIGINT", "SIGTERM"] as const)(
  "%s ends the command and leaves the conversation usable",
  async (signal) => {
    const { model, home, ask } = await terminalWorld();
    const sleep = sleeper();
    model.reply(call("exec", { command: sleep.command }), "Still here.");
    const running = home.start(["agent", "-m", "Wait", "--yes", "--json"]);
    await expect.poll(sleep.count, PATIENTLY).toBe(1);

    const { code, stdout } = await running.kill(signal);

    expect([code, JSON.parse(stdout).outcome]).toEqual([130, "stopped"]);
    await expect.poll(sleep.count, PATIENTLY).toBe(0);
    expect(await ask("Hello?")).toMatchObject({ code: 0, stdout: "Still here.\n" });
    expect(model.rejections).toEqual([]);
  },
);

test.runIf(process.platform === "linux")("a reader that has gone leaves no command running", async () => {
  const { model, home } = await terminalWorld();
  const sleep = sleeper();
  model.respond(async ({ lastUserText, lastToolResults }) => {
    if (lastUserText.includes("Doze")) return call("exec", { command: sleep.command });
    if (lastToolResults.length === 0) return call("spawn", { task: "Doze" });
    await expect.poll(sleep.count, PATIENTLY).toBe(1);
    return "On it.";
  });
  const child = withOpenStreams(home, ["agent", "-m", "Delegate", "--yes"], 'exec "$@" </dev/null');
  child.stdout.destroy();

  await child.code;
  expect(model.count()).toBe(3);
  await expect.poll(sleep.count, PATIENTLY).toBe(0);
});
