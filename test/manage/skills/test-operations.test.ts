// Plan and apply for a test run and for tuning, called directly against the scripted model.
import { dirname } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { closeAssistant, openAssistant } from "../../../src/assistant/app.ts";
import { loadConfig } from "../../../src/config/config.ts";
import { ConflictError, NotFoundError, UsageError } from "../../../src/lib/errors.ts";
import {
  applyTests,
  applyTuning,
  planTests,
  planTuning,
  TestInterruptedError,
} from "../../../src/manage/skills/testing/operations.ts";
import { terminalWorld } from "../../e2e/world.ts";
import { call } from "../../fakes/script.ts";

const markdown = (description: string) => `---\ndescription: ${description}\n---\nRun the tide table.\n`;
const CASES = ["surf one", "surf two", "soap one", "soap two"].map((query) => ({
  query,
  should_trigger: query.startsWith("surf"),
}));

/** The model loads the skill when the message holds its description, and proposes "surf" as a new one. */
async function world(description: string) {
  const { home, model } = await terminalWorld();
  const file = home.skill("tides", markdown(description));
  const casesFile = home.write(`${dirname(file)}/evals/eval_queries.json`, JSON.stringify(CASES));
  model.respond(({ tools, system, messages }) => {
    if (tools.length === 0) return JSON.stringify({ description: "surf" });
    return messages[0].text.includes(/- tides: (.*)/.exec(system)[1]) ? call("read_file", { path: file }) : "No.";
  });
  vi.stubEnv("HOME", home.dir);
  const assistant = await openAssistant(loadConfig({}, home.env));
  onTestFinished(() => closeAssistant(assistant));
  return { home, model, file, casesFile, assistant, config: assistant.config };
}

test("the plan counts the turns and estimates their cost without a request, and apply runs that many", async () => {
  const { model, assistant, config } = await world("surf");
  const plan = JSON.parse(JSON.stringify(await planTests(assistant, { name: "tides", runs: 2 })));
  expect(plan).toMatchObject({ skills: [{ name: "tides", turns: 8 }], estimate: { turns: 8 } });
  expect(model.requests).toEqual([]);

  const results = await applyTests(config, plan);
  expect(results).toMatchObject({ passed: true, skills: [{ skill: "tides", status: "pass" }], spend: { requests: 8 } });
  expect(plan.estimate.inputTokens / results.spend.tokens).toBeGreaterThan(0.5);
  expect(plan.estimate.inputTokens / results.spend.tokens).toBeLessThan(2);
  expect(plan.estimate.dollars).toBeGreaterThan(0);
});

test.each(["file", "casesFile"])("nothing is spent when the skill's %s has changed since the plan", async (key) => {
  const made = await world("surf");
  const plan = await planTests(made.assistant, { name: "tides", runs: 1 });
  made.home.write(made[key], `${made.home.read(made[key])}\n`);
  await expect(applyTests(made.config, plan)).rejects.toThrow(ConflictError);
  expect(made.model.requests).toEqual([]);
});

test("a wrong request and an interruption each have their type", async () => {
  const { assistant, config } = await world("surf");
  await expect(planTests(assistant, { name: "surf", runs: 1 })).rejects.toThrow(NotFoundError);
  await expect(planTests(assistant, { name: "tides", runs: 0 })).rejects.toThrow(UsageError);
  const plan = await planTests(assistant, { name: "tides", runs: 1 });
  await expect(applyTests(config, plan, { signal: AbortSignal.abort() })).rejects.toThrow(TestInterruptedError);
});

test("tuning writes only on apply, only a winner, and only into the file that was tuned", async () => {
  const { home, file, assistant, config } = await world("Water.");
  const plan = JSON.parse(JSON.stringify(await planTuning(config, { name: "tides", runs: 1 })));
  expect(plan).toMatchObject({ won: true, proposed: { description: "surf" } });
  expect(home.read(file)).toBe(markdown("Water."));
  await expect(applyTuning(assistant, { ...plan, won: false })).rejects.toThrow(UsageError);

  home.write(file, markdown("Mine."));
  await expect(applyTuning(assistant, plan)).rejects.toThrow(ConflictError);
  expect(home.read(file)).toBe(markdown("Mine."));

  home.write(file, markdown("Water."));
  expect(await applyTuning(assistant, plan)).toEqual({ undo: "nanobot skills rollback tides" });
  expect(home.read(file)).toBe(markdown('"surf"'));
});
