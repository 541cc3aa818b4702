// One odd part of a skill does not spoil the rest.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { parseSkill } from "../../src/skills/parse.ts";
import { terminalWorld } from "../e2e/world.ts";

test("a comment after a name, a version or an author is no part of it", () => {
  const yaml = "name: tide # checked\nversion: 1.10 #new\nauthor: C# club # us\ndescription: Fix #12";
  expect(parseSkill(`---\n${yaml}\n---\nBody`, "tide")).toMatchObject({
    alias: "tide",
    version: "1.10",
    author: "C# club",
    description: "Fix #12",
    problems: undefined,
  });
});

test("colour codes copied from a terminal do not hide a key", () => {
  expect(parseSkill("---\n\x1b[32mdescription: Tides\x1b[0m\n---\nBody", "tide").description).toBe("Tides");
});

// In quadratic time, each of these would take minutes.
test.each(["\n", " \n", "#\n", "a: [\n"])("frontmatter with a megabyte of %j is read", (filler) => {
  const text = `---\nname: tide\ndescription: Tides\n${filler.repeat(1_000_000 / filler.length)}---\nBody`;
  expect(parseSkill(text, "tide")).toMatchObject({ alias: "tide", description: "Tides" });
});

test("install mends a script with a #! line, and with the doctor names a fix for any other with CRLF", async () => {
  const { home } = await terminalWorld();
  home.write("tides/SKILL.md", "---\r\ndescription: Tide times for a beach. Use when asked about tides.\r\n---\r\nGo.");
  home.write("tides/scripts/it's.sh", "\ufeffecho high\r\n", 0o755);
  home.write("tides/scripts/low", "\ufeff#!/bin/sh\r\necho low\r\n", 0o644);
  home.write("tides/scripts/plain.py", "print(1)\r\n");
  const { stdout: installed } = await home.run(["skills", "install", home.path("tides"), "--yes"]);
  expect(installed).toContain("scripts/it's.sh has Windows line ends (CRLF)");
  const doctor = await home.run(["skills", "doctor", "tides"]);
  expect([doctor.code, doctor.stdout]).toEqual([1, expect.stringContaining("it's.sh has Windows line ends")]);
  expect(installed + doctor.stdout).not.toContain("plain.py has");

  expect(execFileSync(`${home.workspace}/skills/tides/scripts/low`).toString()).toBe("low\n");
  expect(home.read(`${home.workspace}/skills/tides/scripts/plain.py`)).toBe("print(1)\r\n");

  execFileSync("sh", ["-c", /run: (perl .*)/.exec(installed)![1]]);
  expect(execFileSync("sh", [`${home.workspace}/skills/tides/scripts/it's.sh`]).toString()).toBe("high\n");
  expect((await home.run(["skills", "doctor", "tides"])).code).toBe(0);
});
