// A skill's tests. A run goes on in the gateway, so the browser may leave and come back, and asks how far it has got.
import * as z from "zod";
import { ConflictError, describeError, NotFoundError } from "../../../lib/errors.ts";
import type { DraftedCases } from "../../../manage/skills/testing/generate.ts";
import * as tests from "../../../manage/skills/testing/operations.ts";
import { nothingSpent, type Spend } from "../../../manage/skills/testing/session.ts";
import { operation, type OperationContext } from "./operation.ts";

const MAX_KEPT = 20;

export interface TestRun {
  kind: "test" | "draft" | "tune";
  isRunning: boolean;
  done: number;
  planned: number;
  spend: Spend;
  error?: string;
  results?: tests.TestResults;
  drafted?: DraftedCases;
  tuning?: tests.TuningPlan;
}

/** The latest run of each skill. */
const latestRuns = (): Map<string, { run: TestRun; control: AbortController }> => new Map();

function start(
  { call }: OperationContext,
  skill: string,
  kind: TestRun["kind"],
  work: (options: tests.TestOptions) => Promise<Partial<TestRun>>,
): void {
  const runs = call.serverState(latestRuns);
  if (runs.get(skill)?.run.isRunning) throw new ConflictError(`A test of ${skill} is running already.`);
  const run: TestRun = { kind, isRunning: true, done: 0, planned: 0, spend: nothingSpent() };
  const control = new AbortController();
  runs.delete(skill);
  runs.set(skill, { run, control });
  for (const [old, each] of [...runs].slice(0, -MAX_KEPT)) if (!each.run.isRunning) runs.delete(old);
  call.inBackground(async (stopping) => {
    const outcome = await work({
      signal: AbortSignal.any([stopping, control.signal]),
      onProgress: (done, planned, spend) => void Object.assign(run, { done, planned, spend }),
    }).catch((error: unknown) => ({ error: describeError(error) }));
    Object.assign(run, outcome, { isRunning: false });
  });
}

const name = z.string().min(1);
const request = { name, runs: z.int(), against: z.string().optional() };

export const TESTING = {
  "tests/plan": operation(request, (input, { assistant }) => tests.planTests(assistant, input)),

  "tests/start": operation(request, async (input, context) => {
    const plan = await tests.planTests(context.assistant, input);
    start(context, input.name, "test", async (options) => {
      const results = await tests.applyTests(context.assistant.config, plan, options);
      return { results, spend: results.spend };
    });
  }),

  "tests/draft": operation({ name }, (input, context) =>
    start(context, input.name, "draft", async (options) => {
      const drafted = await tests.draftCases(context.assistant.config, input.name, options);
      return { drafted, spend: drafted.spend };
    }),
  ),

  "tests/tune": operation({ name, runs: z.int() }, (input, context) =>
    start(context, input.name, "tune", async (options) => {
      const tuning = await tests.planTuning(context.assistant.config, input, options);
      return { tuning, spend: tuning.spend };
    }),
  ),

  "tests/apply-tuning": operation({ name }, async (input, { assistant, call }) => {
    const runs = call.serverState(latestRuns);
    const tuning = runs.get(input.name)?.run.tuning;
    if (!tuning) throw new NotFoundError("That proposal is no longer kept. Tune the description again.");
    await tests.applyTuning(assistant, tuning);
    runs.delete(input.name);
  }),

  "tests/latest": operation({ name }, (input, { call }) => ({
    run: call.serverState(latestRuns).get(input.name)?.run,
  })),

  "tests/stop": operation({ name }, (input, { call }) => call.serverState(latestRuns).get(input.name)?.control.abort()),
};
