import { dirname } from "node:path";
import { expect, test } from "vitest";
import { terminalWorld } from "./world.ts";

const LONG = `High water is at noon.\n${"The sea is wide. ".repeat(30)}Mind the rocks. ${"The sea is deep. ".repeat(30)}`;

test("an author sees what a failed case answered, and runs it alone with another model", async () => {
  const config = { modelPresets: { small: { model: "anthropic/claude-haiku-5-5" } } };
  const { home, model } = await terminalWorld({ config });
  const folder = dirname(home.skill("tides", "---\ndescription: Tide times\n---\nName the zone.\n"));
  const evals = [
    { id: 1, prompt: "When is high water?", checks: [{ answer: "UTC" }] },
    { id: "noon", prompt: "Is it at noon?", checks: [{ answer: "noon" }] },
  ];
  const triggers = ["Soap?", "Surf?"].map((query) => ({ query, should_trigger: query === "Surf?" }));
  home.write(`${folder}/evals/evals.json`, JSON.stringify({ evals }));
  home.write(`${folder}/evals/eval_queries.json`, JSON.stringify(triggers));
  model.respond(({ messages }) => (messages[0].text.includes("Surf?") ? "I cannot tell." : LONG));
  const run = (...args: string[]) => home.run(["skills", "test", "tides", ...args]);

  const all = await run();
  expect(all.stdout).toMatch(/no skill was loaded\n +Answer: I cannot tell.\n +To run it alone: --case trigger-2/);
  expect(all.stdout).toMatch(/matches \/UTC\/\n +Answer: High water is at noon.\n.*left out.*--case 1\n/s);
  expect(all.stdout).not.toContain("Mind the rocks");

  const some = await run("--case", "1", "--case", "trigger-2", "--model", "small");
  expect(some).toMatchObject({ code: 1, stdout: expect.stringMatching(/--case trigger-2.*Mind the rocks.*haiku/s) });
  expect(model.requests.slice(4).map((request) => request.model)).toEqual(["claude-haiku-5-5", "claude-haiku-5-5"]);

  expect(await run("--case", "Noon")).toMatchObject({ code: 0, stdout: expect.stringContaining("1 of 1 case passed") });
  expect(await run("--case", "9")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("has: 1, noon, trigger-1, trigger-2"),
  });
  expect(await run("--model", "smal")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Did you mean small?"),
  });
  expect(model.requests).toHaveLength(7);
});
