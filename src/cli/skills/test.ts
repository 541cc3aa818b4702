import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import type { Skill, SkillSet } from "../../domain/skill.ts";
import { UsageError } from "../../lib/errors.ts";
import { listenForStop } from "../../lib/signals.ts";
import { builtInAdvice, generateCases } from "../../manage/skills/testing/generate.ts";
import { openEvalSession, type EvalSession } from "../../manage/skills/testing/session.ts";
import { testSkill, type SkillResult } from "../../manage/skills/testing/test.ts";
import { tuneSkill } from "../../manage/skills/testing/tune.ts";
import { earlierVariant, variantWithoutSkill, type Variant } from "../../manage/skills/testing/variants.ts";
import { overBudget } from "../../models/budget.ts";
import { requireAccess, resolveModel } from "../../models/resolve.ts";
import { EXAMPLES_FILE } from "../../skills/examples.ts";
import { isUsable } from "../../skills/library.ts";
import { TASKS_FILE } from "../../skills/test-cases.ts";
import { findTrackedItem } from "../../store/versions.ts";
import { EDITED, snapshotSkills } from "../../versions/snapshot.ts";
import { rollbackCommand } from "../../versions/undo-command.ts";
import { askYesOrNo, hasTerminal } from "../ask.ts";
import { configOf, print, printJson, warn } from "../io.ts";
import { skillNamed } from "./open.ts";
import { openProgress, type Progress } from "./test-progress.ts";
import { describeDrafts, describeResult, describeSpend, describeTotals, describeTuning } from "./test-report.ts";

interface Options {
  runs?: string;
  concurrency?: string;
  against?: string;
  generate?: true;
  tune?: true;
  yes?: true;
  json?: true;
}

const MAX_RUNS = 100;
const MAX_CONCURRENCY = 32;

interface Job {
  bench: EvalSession;
  runs: number;
  options: Options;
  progress: Progress;
  /** Prints for a reader, and nothing with --json. */
  say(text: string): void;
}

export async function runTests(command: Command): Promise<void> {
  const config = configOf(command);
  const [name] = command.args;
  const options = command.opts<Options>();
  const [mode, other] = (["against", "generate", "tune"] as const).filter((key) => options[key] !== undefined);
  if (other) throw new UsageError(`Use --${mode} and --${other} one at a time.`);
  if (mode && !name) throw new UsageError(`--${mode} needs a skill: nanobot skills test NAME --${mode}`);
  const runs = wholeNumber("--runs", options.runs ?? (mode ? "3" : "1"), MAX_RUNS);
  const concurrency = wholeNumber("--concurrency", options.concurrency ?? "4", MAX_CONCURRENCY);
  const model = resolveModel(config);
  requireAccess(config, model.endpoint);

  const { signal, abort } = listenForStop();
  setMaxListeners(0, signal);
  const progress = openProgress(process.stderr);
  const bench = await openEvalSession(config, {
    concurrency,
    approved: !!options.yes,
    signal,
    progress: progress.show,
  });
  function say(text: string): void {
    progress.clear();
    if (!options.json) print(`${text}\n`);
  }

  try {
    snapshotSkills(config, bench.real.db, EDITED);
    const refusal = overBudget(config, bench.real.db, false);
    if (refusal) throw new Error(refusal);
    const job = { bench, runs, options, progress, say };
    const skill = name === undefined ? undefined : usableSkill(bench.library, name);
    const outcome = await perform(job, skill);
    if (options.json) printJson({ model: model.id, runs, ...outcome, spend: bench.spend });
    else print(`${model.id}: ${describeSpend(bench.spend)}`);
  } catch (error) {
    progress.clear();
    if (!signal.aborted) throw error;
    warn(`Interrupted after ${describeSpend(bench.spend)}.`);
    process.exitCode = 130;
  } finally {
    abort();
    await bench.close();
    progress.clear();
  }
}

function wholeNumber(flag: string, typed: string, most: number): number {
  if (/^[1-9]\d*$/.test(typed) && Number(typed) <= most) return Number(typed);
  throw new UsageError(`${flag} takes a whole number from 1 to ${most}.`);
}

function usableSkill(library: SkillSet, name: string): Skill {
  const skill = skillNamed(library, name);
  if (!isUsable(skill)) throw new Error(`The skill ${skill.name} is ${skill.status}. ${skill.reasons.join(" ")}`);
  return skill;
}

/** Returns what --json prints. */
function perform(job: Job, skill: Skill | undefined): Promise<object> {
  if (skill && job.options.generate) return generate(job, skill);
  if (skill && job.options.tune) return tune(job, skill);
  return test(job, skill);
}

async function test({ bench, runs, options, say }: Job, named: Skill | undefined): Promise<object> {
  const hasCases = ({ folder }: Skill): boolean =>
    [EXAMPLES_FILE, TASKS_FILE].some((file) => existsSync(join(folder, file)));
  const skills = named ? [named] : bench.library.all.filter((skill) => isUsable(skill) && hasCases(skill));
  const results: SkillResult[] = [];
  for (const skill of skills) {
    const result = await testSkill(bench, skill, runs, otherSide(bench, skill, options.against));
    results.push(result);
    say(describeResult(result, runs));
  }
  if (!named) say(describeTotals(results));
  // A run that tested nothing must not pass.
  const tested = results.filter(({ status }) => status !== "untested");
  if (tested.length === 0 || tested.some(({ status }) => status !== "pass")) process.exitCode = 1;
  return { skills: results };
}

function otherSide(bench: EvalSession, skill: Skill, against: string | undefined): Variant | undefined {
  if (against === undefined) return undefined;
  return against.toLowerCase() === "none" ? variantWithoutSkill(bench, skill) : earlierVariant(bench, skill, against);
}

async function generate({ bench, say }: Job, skill: Skill): Promise<object> {
  const drafted = await generateCases(bench, skill);
  snapshotSkills(bench.real.config, bench.real.db, "skills test --generate");
  say(describeDrafts(drafted));
  return drafted;
}

async function tune(job: Job, skill: Skill): Promise<object> {
  const { bench, runs, options, progress, say } = job;
  const { write, ...tuning } = await tuneSkill(bench, skill, runs);
  say(describeTuning(tuning, write !== undefined, runs));
  progress.clear();
  if (!write) return { ...tuning, won: false, written: false };

  const isBuiltIn = skill.source === "builtin";
  const agrees = async (): Promise<boolean> =>
    options.yes ?? (hasTerminal() && (await askYesOrNo(`Write it to ${skill.file}?`)) === "yes");
  const written = !isBuiltIn && (await agrees());
  if (written) {
    write();
    const { config, db } = bench.real;
    snapshotSkills(config, db, "skills test --tune");
    // Only a folder in the workspace has versions.
    const subject = skill.source === "workspace" && findTrackedItem(db, skill.folder);
    const undo = subject ? ` Undo it with: ${rollbackCommand(config, db, subject)}` : "";
    say(`Wrote the description to ${skill.file}.${undo}`);
  } else {
    say(`Not written. ${isBuiltIn ? builtInAdvice(bench, skill) : "Paste it in, or tune with --yes."}`);
  }
  return { ...tuning, won: true, written };
}
