import { expect, onTestFinished, test } from "vitest";
import { createHome, repo } from "../fakes/home.ts";

test("the demo follows the exchange-rate skill in the terminal and on Telegram, with no key", async () => {
  const home = createHome({ bin: `${repo}scripts/run.mjs` });
  onTestFinished(() => home.remove());

  const { code, stdout, stderr } = await home.run(["test/demo/demo.ts"], { cwd: repo });

  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain("The model is scripted");
  expect(stdout).toMatch(
    /yes +SOUL\.md.*\n +yes +AGENTS\.md.*\n +yes +one line for each skill.*\n +no +this skill's body/,
  );
  expect(stdout).toContain("read_file ~/.nanobot/workspace/skills/exchange-rate/SKILL.md");
  expect(stdout.match(/GET \/latest\/USD/g)).toHaveLength(2);
  expect(stdout).toMatch(/answer +1000 美元约等于 7120\.00 元人民币。/);
  expect(stdout).toMatch(/answer +250 dollars are 230\.00 euros\./);
});
