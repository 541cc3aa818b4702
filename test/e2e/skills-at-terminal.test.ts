// The questions of `skills install`, answered at a terminal.
import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createHome } from "../fakes/home.ts";
import { atTerminal, KEYS } from "./pty.ts";

const markdown = (body: string) => `---\ndescription: Use when asked about the sea.\n---\n${body}\n`;

/** Starts to install from a source of two skills, chooses one, and waits for the question. */
async function asked() {
  const home = createHome();
  onTestFinished(() => home.remove());
  home.write("source/surf/SKILL.md", markdown("Surf."));
  home.write("source/more/tides/SKILL.md", markdown("Tides."));
  const terminal = atTerminal(home, ["skills", "install", "source"]);
  await terminal.answer("Which skills?", " ");
  await terminal.sees("Install surf?");
  return { home, terminal };
}

test.each([
  ["yes", "y", 0, "Installed surf", ["surf"]],
  ["no", "n", 1, "Nothing was changed.", []],
  ["Ctrl-C", KEYS.ctrlC, 130, "Interrupted.", []],
])("the owner chooses one of several skills, and answers %s", async (_, keys, code, words, installed) => {
  const { home, terminal } = await asked();
  terminal.type(keys);
  expect(await terminal.exited).toBe(code);
  expect(terminal.screen()).toContain(words);
  expect(readdirSync(`${home.workspace}/skills`)).toEqual(installed);
});

test("an open question holds up no other command, and what that one makes is not replaced", async () => {
  const { home, terminal } = await asked();
  expect((await home.run(["skills", "new", "surf"])).code).toBe(0);
  terminal.type("y");
  expect(await terminal.exited).toBe(1);
  expect(terminal.screen()).toMatch(/Cannot install surf.*appeared meanwhile/);
  expect(home.read(`${home.workspace}/skills/surf/SKILL.md`)).toContain("TODO");
});
