// `skills test`, with its modes --against, --generate and --tune.
import { type Command } from "commander";
import type { Assistant } from "../../assistant/assistant.ts";
import { UsageError } from "../../lib/errors.ts";
import { listenForStop, INTERRUPTED_EXIT_CODE } from "../../lib/signals.ts";
import {
  planTuning,
  planTests,
  draftCases,
  applyTuning,
  applyTests,
  TestInterruptedError,
  type TestOptions,
  type ModelUse,
} from "../../manage/skills/testing/operations.ts";
import type { SkillResult } from "../../manage/skills/testing/test.ts";
import { describeSpend } from "../../manage/skills/testing/wording.ts";
import { withDefaultModel } from "../../models/resolve.ts";
import { hasTerminal, askYesOrNo } from "../ask.ts";
import { warn, printJson, print } from "../io.ts";
import { withAssistant } from "./shared.ts";
import { openProgressBar, describeTuning, describeTotals, describeResult, describeDrafts } from "./test-report.ts";

interface Flags {
  runs?: string;
  concurrency?: string;
  against?: string;
  case?: string[];
  model?: string;
  generate?: true;
  tune?: true;
  yes?: true;
  json?: true;
}

interface TestCommand {
  assistant: Assistant;
  flags: Flags;
  runs: number;
  options: TestOptions;
  /** Prints for a reader, and nothing with --json. */
  say: (text: string) => void;
}

export async function runTests(command: Command): Promise<void> {
  const [name] = command.args;
  const flags = command.opts<Flags>();
  const [mode, other] = (["against", "generate", "tune"] as const).filter((key) => flags[key] !== undefined);
  if (other) throw new UsageError(`Use --${mode} and --${other} one at a time.`);
  if (mode && !name) throw new UsageError(`--${mode} needs a skill: nanobot skills test NAME --${mode}`);
  if (flags.case && mode && mode !== "against") throw new UsageError(`--${mode} works on all cases. Leave out --case.`);
  const runs = Number(flags.runs ?? (mode ? 3 : 1));
  const concurrency = flags.concurrency === undefined ? undefined : Number(flags.concurrency);

  const { signal } = listenForStop();
  const progress = openProgressBar(process.stderr);
  const options = { concurrency, approved: flags.yes, signal, onProgress: progress.show };
  function say(text: string): void {
    progress.clear();
    if (!flags.json) print(`${text}\n`);
  }

  try {
    const { model, spend, ...outcome } = await withAssistant(command, (assistant): Promise<ModelUse> => {
      const job = { assistant, flags, runs, options, say };
      if (name && flags.generate) return generate(job, name);
      return name && flags.tune ? tune(job, name) : test(job, name);
    }).finally(() => progress.clear());
    if (flags.json) printJson({ model, runs, ...outcome, spend });
    else print(`${model}: ${describeSpend(spend)}`);
  } catch (error) {
    if (!(error instanceof TestInterruptedError)) throw error;
    warn(`Interrupted after ${describeSpend(error.spend)}.`);
    process.exitCode = INTERRUPTED_EXIT_CODE;
  }
}

async function test(
  { assistant, flags, runs, options, say }: TestCommand,
  name: string | undefined,
): Promise<ModelUse> {
  const plan = await planTests(assistant, {
    name,
    runs,
    against: flags.against,
    cases: flags.case,
    preset: flags.model,
  });
  const onResult = (result: SkillResult): void => say(describeResult(result, runs, flags.case !== undefined));
  const { passed, ...results } = await applyTests(assistant.config, plan, { ...options, onResult });
  if (name === undefined) say(describeTotals(results.skills));
  if (!passed) process.exitCode = 1;
  return results;
}

async function generate({ assistant, flags, options, say }: TestCommand, name: string): Promise<ModelUse> {
  const drafted = await draftCases(withDefaultModel(assistant.config, flags.model), name, options);
  say(describeDrafts(drafted));
  return drafted;
}

async function tune(
  { assistant, flags, runs, options, say }: TestCommand,
  name: string,
): Promise<ModelUse & { written: boolean }> {
  const plan = await planTuning(withDefaultModel(assistant.config, flags.model), { name, runs }, options);
  const { file, refusal, originalHash: _, ...tuning } = plan;
  say(describeTuning(plan, runs));
  if (!plan.won) return { ...tuning, written: false };

  const written = !refusal && (flags.yes ?? (hasTerminal() && (await askYesOrNo(`Write it to ${file}?`)) === "yes"));
  if (written) {
    const { undo } = await applyTuning(assistant, plan);
    say(`Wrote the description to ${file}.${undo ? ` Undo it with: ${undo}` : ""}`);
  } else {
    say(`Not written. ${refusal ?? "Paste it in, or tune with --yes."}`);
  }
  return { ...tuning, written };
}
