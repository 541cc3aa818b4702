import { symlinkSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { openProgressBar } from "../../../src/cli/skills/test-report.ts";
import { runCheck } from "../../../src/manage/skills/testing/grade.ts";
import { compare, scoreOf } from "../../../src/manage/skills/testing/scores.ts";
import { withDescription } from "../../../src/manage/skills/testing/tune.ts";
import { parseSkill } from "../../../src/skills/parse.ts";
import { readCases } from "../../../src/skills/test-cases.ts";
import { MAX_COPY, readFolder } from "../../../src/skills/test-files.ts";
import { createHome } from "../../fakes/home.ts";

function scratch() {
  const home = createHome();
  onTestFinished(() => home.remove());
  return home;
}

describe("task cases", () => {
  function read(task) {
    const home = scratch();
    const folder = dirname(home.skill("tides", "Tides"));
    home.write(`${folder}/evals/files/ports.csv`, "Oban");
    symlinkSync(home.write("private.txt", "mine"), `${folder}/evals/files/link.txt`);
    home.write(
      `${folder}/evals/evals.json`,
      `\ufeff${JSON.stringify({ evals: [task] }, null, 1).replaceAll("\n", "\r\n")}`,
    );
    return readCases({ folder }).tasks[0];
  }

  test("a file goes where the prompt says, or else to the top, and the model is told", () => {
    const task = { expected_output: "Oban", files: ["evals/files/ports.csv"] };
    const plain = read({ ...task, prompt: "Which ports?" });
    expect([...plain.files.keys()]).toEqual(["ports.csv"]);
    expect(plain.prompt).toBe("Which ports?\n\nFiles in the working folder: ports.csv");
    expect(plain.assertions).toEqual(["The result is as expected: Oban"]);
    expect([...read({ ...task, prompt: "Read evals/files/ports.csv" }).files.keys()]).toEqual(task.files);
  });

  test.each([
    [{ prompt: " " }, /evals\.json: evals\[0\]\.prompt: needs some text/],
    [{ assertions: [] }, /case 1 cannot fail/],
    [{ checks: [{ answr: "x" }] }, /checks\[0\]: write \{"answer"/],
    [{ checks: [{ answer: "(" }] }, /checks\[0\].*Invalid regular expression/],
    [{ files: ["../../../../private.txt"] }, /outside the skill's folder/],
    [{ files: ["../tides/SKILL.md"] }, /outside the skill's folder/],
    [{ files: ["evals/files/link.txt"] }, /outside the skill's folder/],
    [{ files: ["evals/evals.json"] }, /holds the answers/],
    [{ files: ["gone.csv"] }, /gone\.csv of case 1 does not exist/],
  ])("%j is explained", (fault, cause) => {
    expect(() => read({ prompt: "Hi", assertions: ["Greets"], ...fault })).toThrow(cause);
  });

  test("a pattern that never ends is given up", () => {
    expect(() => runCheck({ answer: "(a+)+$" }, { answer: `${"a".repeat(60)}!` })).toThrow(/takes too long/);
  });
});

test("a folder's copy follows no link, keeps the shallowest files, and says when it is short", () => {
  const home = scratch();
  home.write("work/run.sh", "echo", 0o755);
  home.write("work/node_modules/big.js", "");
  symlinkSync(dirname(home.write("elsewhere/private.txt", "mine")), home.path("work/link"));
  const small = readFolder(home.path("work"), []);
  expect([[...small.files.keys()], small.warning]).toEqual([["run.sh"], undefined]);
  expect(small.files.get("run.sh").mode & 0o100).toBe(0o100);

  for (let at = 0; at < MAX_COPY.files; at++) home.write(`work/a/${at}`, "");
  const { files, warning } = readFolder(home.path("work"), []);
  expect([files.size, files.has("run.sh")]).toEqual([MAX_COPY.files, true]);
  expect(warning).toMatch(/lacks some files/);
});

describe("figures", () => {
  const STATUS = { "+": "pass", "-": "fail", "!": "error" };
  const result = (runs, more) => ({ runs: Array.from(runs, (run) => ({ status: STATUS[run], loaded: [] })), ...more });
  const side = (cases) => cases.split(" ").map((runs) => result(runs));

  test.each([
    // One case is Fisher's exact test: 2 of the C(6,3) or C(8,4) ways are this extreme, and 34 of 70 for 3 to 1.
    ["+++", "---", 2 / 20, "noise"],
    ["++++", "----", 2 / 70, "better"],
    ["+++-", "+---", 34 / 70, "noise"],
    // One run a case is the sign test.
    ["+ + + + +", "- - - - -", 2 / 32, "noise"],
    ["- - - - - - +", "+ + + + + + +", 2 / 64, "worse"],
    ["+++ ---", "+++ ---", 1, "noise"],
    ["++++++", "!!!!!!", 1, "unknown"],
  ])("%s against %s", (first, second, p, verdict) => {
    expect(compare(side(first), side(second))).toEqual({ p: expect.closeTo(p, 9), verdict });
  });

  test("errors count towards no rate, and a skill that never loads has no precision", () => {
    const [should, shouldNot] = [{ shouldTrigger: true }, { shouldTrigger: false }];
    const score = scoreOf([result("++-!", should), result("+--!", shouldNot)]);
    expect(score).toMatchObject({ precision: 0.5, recall: 2 / 3, passRate: 0.5, errors: 2 });
    expect(scoreOf([result("-", should), result("+", shouldNot)])).toMatchObject({ precision: null, recall: 0 });
  });
});

describe("a new description", () => {
  const NEW = 'description: "Marées: \\"high\\" #1"';
  test.each([
    [
      "---\nname: a\ndescription: old\n\n# why\nversion: 1.10\n---\nBody",
      `---\nname: a\n${NEW}\n\n# why\nversion: 1.10\n---\nBody`,
    ],
    [
      "\ufeff---\r\nDescription: >\r\n  old\r\n\r\n  text\r\n---\r\ndescription: x\n",
      `\ufeff---\r\n${NEW}\r\n---\r\ndescription: x\n`,
    ],
    ["\n---\nmetadata:\n  description: inner\n---\n", `\n---\n${NEW}\nmetadata:\n  description: inner\n---\n`],
    ["\ufeff# Title\n", `\ufeff---\n${NEW}\n---\n# Title\n`],
  ])("changes nothing else in %j", (before, after) => {
    expect(withDescription(Buffer.from(before), 'Marées: "high" #1').toString()).toBe(after);
  });

  test("reads back as it was given, and a file that is not UTF-8 is refused", () => {
    const file = Buffer.from("---\ndescription: old\nalways: true\n---\ncafé");
    const descriptions = fc.string({ unit: "grapheme" }).map((text) => `A ${text} z`.replace(/\s+/g, " "));
    const holds = (description) => {
      const changed = withDescription(file, description);
      expect(parseSkill(changed.toString(), "a")).toMatchObject({ description, always: true });
      expect(changed.toString()).toMatch(/café$/);
    };
    fc.assert(fc.property(descriptions, holds), { seed: 1 });
    expect(() => withDescription(Buffer.from("café", "latin1"), "x")).toThrow(/Save it as UTF-8/);
    expect(() => withDescription(Buffer.from("\ufeff---\n---", "utf16le"), "x")).toThrow(/Save it as UTF-8/);
  });
});

test("on a terminal the bar is drawn over itself, fits the line, and is taken away", () => {
  const written = [];
  const progress = openProgressBar({ isTTY: true, columns: 30, write: (text) => written.push(text) });
  progress.show(1, 2, { requests: 1, tokens: 5, dollars: 0 });
  progress.clear();
  expect(written).toEqual([`\r${"█".repeat(10)}${"░".repeat(10)} 1/2 runs\x1b[K`, "\r\x1b[K"]);
});
