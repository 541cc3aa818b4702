import { statSync } from "node:fs";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { call, cut, hang, held, say } from "../fakes/script.ts";
import { atTerminal, KEYS } from "./pty.ts";
import { terminalWorld } from "./world.ts";

const ASKING = { config: { tools: { exec: { sandbox: "ask" } } } };
const QUESTION = /n: no\n+\[y\/a\/N\] *$/;

test("a reply is drawn as it streams, without secrets or the model's escape codes", async () => {
  const { model, home } = await terminalWorld();
  const [key, text] = [model.env.ANTHROPIC_API_KEY, new PassThrough()];
  model.reply(say(text));
  const terminal = atTerminal(home, ["agent"]);
  await terminal.answer("/help", "你好");

  text.write(`# Plan\n\n- **one**\n- two ${key.slice(0, 10)}`);
  await terminal.sees("• two");
  text.write(`${key.slice(10)} and \x1b`);
  await terminal.sees("] and");
  text.end("]0;title\x07 &#27;]2; [here](https://example.com/&#x1b;]) end");
  await terminal.answer(/ end\n\n> *$/, "exit");

  expect(await terminal.exited).toBe(0);
  expect(terminal.screen()).toContain("> 你好\n\nPlan\n\n• one\n• two [secret:ANTHROPIC_API_KEY] and ]0;title");
  expect(terminal.screen().match(/Plan/g)).toHaveLength(1);
  expect(terminal.raw()).toContain("\x1b[1mone");
  for (const hidden of [key.slice(0, 10), "\x1b]", "\x07"]) expect(terminal.raw()).not.toContain(hidden);
});

test("a paste is one message, Tab completes, and the next chat remembers", async () => {
  const { model, home } = await terminalWorld();
  home.skill("tide-times", "---\ndescription: Tides\n---\nGuess.");
  model.reply("Got it.", "Got it again.");
  const first = atTerminal(home, ["agent"]);
  await first.sees("/help");

  first.type("/st\t");
  await first.sees("/status  /stop");
  first.type(`${KEYS.ctrlU}\x1b[200~one\r\ttwo\rexit \x1b[201~$tid\t`);
  await first.answer("$tide-times");
  await first.sees("Got it.");
  first.type(KEYS.ctrlD);
  expect(await first.exited).toBe(0);
  await atTerminal(home, ["agent"]).answer("/help", KEYS.up);

  for (const index of [0, 1]) {
    expect((await model.request(index)).lastUserText).toContain("one\n\ttwo\nexit $tide-times");
  }
  expect(statSync(home.path(".nanobot/config.state/terminal-history")).mode & 0o777).toBe(0o600);
});

test("Ctrl-C stops a turn but not the chat, and a message typed during a turn joins it", async () => {
  const { model, home } = await terminalWorld();
  const step = held();
  model.reply(hang(say("Once upon a ")), step.reply, "Both done.");
  const terminal = atTerminal(home, ["agent"]);
  await terminal.answer("/help", "A story");
  await terminal.sees("Once upon a");

  terminal.type(KEYS.ctrlC);
  await terminal.answer("(stopped)", "List the files");
  await model.request(1);
  terminal.type("and count them\r");
  await terminal.sees(/^> and count them\n\n. .*Thinking/m);
  step.release(call("list_dir", { path: "." }));

  await terminal.sees("· list_dir: .\n\nBoth done.");
  expect(model.requests[2].lastUserText).toContain("and count them");
});

test("approval shows the whole command, and holds once, not at all, or for the conversation", async () => {
  const { model, home } = await terminalWorld(ASKING);
  const touch = (name: string) => call("exec", { command: `touch ${name}\n# \x1b[8m${name}` });
  model.reply(touch("once"), touch("never"), touch("always"), touch("unasked"), "Finished.");
  const terminal = atTerminal(home, ["agent"]);
  await terminal.answer("/help", "Go");

  for (const [name, reply] of [
    ["once", "y"],
    ["never", "yes but wait"],
    ["always", "a"],
  ]) {
    await terminal.sees(`│ touch ${name}\n  │ # \\u{1b}[8m${name}\nMay I run this outside a sandbox? (2 lines)`);
    await terminal.answer(QUESTION, reply);
  }

  await terminal.sees(/Finished.\n\n> yes but wait$/);
  const made = ["once", "never", "always", "unasked"].filter((name) => home.exists(`${home.workspace}/${name}`));
  expect(made).toEqual(["once", "always", "unasked"]);
});

test("a one-shot at a terminal asks too, takes silence for no, and obeys NO_COLOR and --no-markdown", async () => {
  const { model, home } = await terminalWorld(ASKING);
  model.reply(
    call("exec", { command: "touch yes" }),
    call("exec", { command: "touch no" }),
    cut(say("Void ")),
    "It is **done**.",
  );
  const terminal = atTerminal(home, ["agent", "-m", "Go", "--no-markdown"], { env: { NO_COLOR: "1" } });

  await terminal.answer(QUESTION, "y");
  await terminal.sees(/│ touch no\n.*\n.*\n\[y/);
  terminal.type(KEYS.ctrlD);

  expect(await terminal.exited).toBe(0);
  expect(["yes", "no"].filter((name) => home.exists(`${home.workspace}/${name}`))).toEqual(["yes"]);
  expect(terminal.screen()).toMatch(/\n✗ exec: touch no\n  Not run: .*\n\nIt is \*\*done\*\*\.$/);
  expect(terminal.screen()).not.toContain("Void");
  expect(terminal.raw()).not.toMatch(/\[[\d;]+m/);
});
