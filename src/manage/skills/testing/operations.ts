// The operations of `skills test`: run cases, draft new ones, and tune a description. All of them call the real model.
import { setMaxListeners } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Assistant } from "../../../assistant/assistant.ts";
import type { Config } from "../../../config/config.ts";
import type { SkillSet, Skill } from "../../../domain/skill.ts";
import { changedMeanwhile, UsageError, OperationError, ConflictError } from "../../../lib/errors.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { overBudget } from "../../../models/budget.ts";
import { priceOf, costOf } from "../../../models/prices.ts";
import { resolveModel, requireAccess, withDefaultModel, type ModelSpec } from "../../../models/resolve.ts";
import { readResolved } from "../../../sandbox/files.ts";
import { EXAMPLES_FILE } from "../../../skills/examples.ts";
import { isUsable } from "../../../skills/library.ts";
import { MAX_SKILL_BYTES } from "../../../skills/read.ts";
import { chooseCases, readCases, TASKS_FILE } from "../../../skills/test-cases.ts";
import { writeInSkill } from "../../../skills/test-files.ts";
import { findTrackedItem } from "../../../store/versions.ts";
import { snapshotSkills, EDITED } from "../../../versions/snapshot.ts";
import { signatureOf } from "../../../versions/tree.ts";
import { rollbackCommand } from "../../../versions/undo-command.ts";
import { previewContext } from "../../context.ts";
import { changeSkills } from "../changing.ts";
import { skillNamed, currentSkills, type OperationOptions } from "../operation.ts";
import { generateCases, builtInAdvice, type DraftedCases } from "./generate.ts";
import { openEvalSession, type Spend, type EvalSession, type EvalOptions } from "./session.ts";
import { testSkill, type SkillResult } from "./test.ts";
import { withDescription, tuneSkill, type Tuning } from "./tune.ts";
import { variantWithoutSkill, earlierVariant, type Variant } from "./variants.ts";

const MAX_RUNS = 100;
const MAX_CONCURRENCY = 32;

export interface TestOptions {
  /** How many runs go on at a time, up to `MAX_CONCURRENCY`. */
  concurrency?: number;
  /** Whether task cases may do what needs the owner's approval. */
  approved?: boolean;
  signal?: AbortSignal;
  onProgress?: EvalOptions["progress"];
}

/** What an operation asked of which model. */
export interface ModelUse {
  model: string;
  spend: Spend;
}

/** The operation's signal was aborted. */
export class TestInterruptedError extends OperationError {
  readonly spend: Spend;

  constructor(spend: Spend) {
    super("The test was interrupted.");
    this.spend = spend;
  }
}

export interface TestRequest {
  /** Without a name, every usable skill that has cases. */
  name?: string;
  /** Runs of each case, up to `MAX_RUNS`. */
  runs: number;
  /** Also run the cases on this earlier version of the named skill, or on "none" to run them without it. */
  against?: string;
  /** Only these cases of the named skill, by the names that `caseName` gives. */
  cases?: string[];
  /** A preset, or a model's name, in place of the default. */
  preset?: string;
}

export interface TestPlan extends TestRequest {
  model: string;
  /** `turns` is how many conversations the skill's cases take, over all runs and both variants. */
  skills: { name: string; turns: number; stamp: string }[];
  /**
   * The system prompt and the tools, sent once for each turn at the uncached price. Replies, further steps and grading
   * add to it, and a provider's cache takes from it.
   */
  estimate: { turns: number; inputTokens: number; dollars: number };
}

/** Says what a test would run and about what it would cost. It sends nothing to the model. */
export async function planTests(
  assistant: Assistant,
  request: TestRequest,
  options: OperationOptions = {},
): Promise<TestPlan> {
  const { config, db } = assistant;
  const { name, runs, against, cases, preset } = request;
  requireCount("--runs", runs, MAX_RUNS);
  if (against !== undefined && !name) {
    throw new UsageError("--against needs a skill: nanobot skills test NAME --against");
  }
  if (cases && !name) throw new UsageError("--case needs a skill: nanobot skills test NAME --case ID");
  const model = usableModel(withDefaultModel(config, preset));
  const library = await currentSkills(assistant, options);
  const variants = against === undefined ? 1 : 2;
  const chosen =
    name === undefined
      ? library.all.filter((skill) => isUsable(skill) && hasCases(skill))
      : [usableSkill(library, name)];
  const skills = chosen.map((skill) => ({
    name: skill.name,
    stamp: stampOf(skill),
    turns: countCases(skill, cases) * runs * variants,
  }));

  const turns = skills.reduce((sum, skill) => sum + skill.turns, 0);
  const input = (await previewContext(assistant, { session: "skills-test" })).sizes.at(-1)?.tokens ?? 0;
  const dollarsPerTurn = costOf({ input, output: 0, cacheRead: 0, cacheWrite: 0 }, await priceOf(db, model));
  return {
    ...request,
    model: model.id,
    skills,
    estimate: { turns, inputTokens: turns * input, dollars: turns * dollarsPerTurn },
  };
}

export interface TestResults extends ModelUse {
  skills: SkillResult[];
  /** False when a skill failed or had errors, and also when nothing was tested. */
  passed: boolean;
}

/** Throws a `ConflictError`, before anything is spent, when the model, a skill or its cases have changed since the plan. */
export function applyTests(
  given: Config,
  plan: TestPlan,
  options: TestOptions & { onResult?: (result: SkillResult) => void } = {},
): Promise<TestResults> {
  const config = withDefaultModel(given, plan.preset);
  return inSession(config, options, async (session) => {
    if (resolveModel(config).id !== plan.model) throw changedMeanwhile("The model");
    const skills = plan.skills.map(({ name, stamp }) => {
      const skill = session.library.find(name);
      if (!skill || !isUsable(skill) || stampOf(skill) !== stamp) throw changedMeanwhile(`The skill ${name}`);
      return skill;
    });
    const results: SkillResult[] = [];
    for (const skill of skills) {
      const result = await testSkill(session, skill, plan, otherVariant(session, skill, plan.against));
      results.push(result);
      options.onResult?.(result);
    }
    const tested = results.filter(({ status }) => status !== "untested");
    return { skills: results, passed: tested.length > 0 && tested.every(({ status }) => status === "pass") };
  });
}

/** Has the model draft cases, and adds them to the skill's files. */
export function draftCases(config: Config, name: string, options: TestOptions = {}): Promise<DraftedCases & ModelUse> {
  return inSession(config, options, async (session) => {
    const drafted = await generateCases(session, usableSkill(session.library, name));
    snapshotSkills(config, session.real.db, "skills test --generate");
    return drafted;
  });
}

export interface TuningPlan extends Tuning, ModelUse {
  file: string;
  /** Why the file may not be written, even when the proposal has won. */
  refusal?: string;
}

/** Looks for a better description, which costs several runs of the trigger cases. It writes nothing. */
export async function planTuning(
  config: Config,
  { name, runs }: { name: string; runs: number },
  options: TestOptions = {},
): Promise<TuningPlan> {
  requireCount("--runs", runs, MAX_RUNS);
  return inSession(config, options, async (session) => {
    const skill = usableSkill(session.library, name);
    const refusal = skill.source === "builtin" ? builtInAdvice(session, skill) : undefined;
    return { ...(await tuneSkill(session, skill, runs)), file: skill.file, refusal };
  });
}

/** Writes the winning description. Throws a `ConflictError` when the SKILL.md has changed since the tuning began. */
export async function applyTuning(assistant: Assistant, plan: TuningPlan): Promise<{ undo?: string }> {
  const { config, db } = assistant;
  const { file, proposed, won, refusal } = plan;
  if (refusal) throw new UsageError(refusal);
  if (!won || !proposed) throw new UsageError("No proposal has won, so there is no description to write.");
  const skill = (await assistant.skills("private")).at(file);
  const changed = new ConflictError(`${file} has changed since the tuning began, and is left as it is.`);
  if (!skill) throw changed;
  await changeSkills(assistant, "skills test --tune", {}, async () => {
    const original = readResolved(file, MAX_SKILL_BYTES);
    if (fingerprint(original) !== plan.originalHash) throw changed;
    writeInSkill(config, skill, file, withDescription(original, proposed.description));
  });
  // Only a folder in the workspace has versions.
  const item = skill.source === "workspace" ? findTrackedItem(db, skill.folder) : undefined;
  return { undo: item && rollbackCommand(config, db, item) };
}

/** Opens a session for `work`, and ends every run that is still going on when `work` is over. */
async function inSession<T>(
  config: Config,
  options: TestOptions,
  work: (session: EvalSession) => Promise<T>,
): Promise<T & ModelUse> {
  const { concurrency = 4, approved = false, onProgress = () => {} } = options;
  requireCount("--concurrency", concurrency, MAX_CONCURRENCY);
  const model = usableModel(config);
  const finished = new AbortController();
  const signal = AbortSignal.any([finished.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, signal);
  const session = await openEvalSession(config, { concurrency, approved, signal, progress: onProgress });
  try {
    snapshotSkills(config, session.real.db, EDITED);
    const refusal = overBudget(config, session.real.db, false);
    if (refusal) throw new ConflictError(refusal);
    return { ...(await work(session)), model: model.id, spend: session.spend };
  } catch (error) {
    throw signal.aborted ? new TestInterruptedError(session.spend) : error;
  } finally {
    finished.abort();
    await session.close();
  }
}

function requireCount(flag: string, count: number, most: number): void {
  if (!Number.isInteger(count) || count < 1 || count > most) {
    throw new UsageError(`${flag} takes a whole number from 1 to ${most}.`);
  }
}

function usableModel(config: Config): ModelSpec {
  const model = resolveModel(config);
  requireAccess(config, model.endpoint);
  return model;
}

function usableSkill(library: SkillSet, name: string): Skill {
  const skill = skillNamed(library, name);
  if (!isUsable(skill)) {
    throw new ConflictError(`The skill ${skill.name} is ${skill.status}. ${skill.reasons.join(" ")}`);
  }
  return skill;
}

const caseFilesOf = ({ folder }: Skill): string[] => [EXAMPLES_FILE, TASKS_FILE].map((file) => join(folder, file));
const hasCases = (skill: Skill): boolean => caseFilesOf(skill).some((path) => existsSync(path));

/** Changes when the SKILL.md or a file of cases does. */
function stampOf(skill: Skill): string {
  return [skill.stamp, ...caseFilesOf(skill).map(signatureOf)].join(" ");
}

function countCases(skill: Skill, only: string[] | undefined): number {
  try {
    const { triggers, tasks } = chooseCases(readCases(skill), only);
    return triggers.length + tasks.length;
  } catch (error) {
    if (error instanceof UsageError) throw error;
    // The test reports a broken file as this skill's result, and goes on with the others.
    return 0;
  }
}

function otherVariant(session: EvalSession, skill: Skill, against: string | undefined): Variant | undefined {
  if (against === undefined) return undefined;
  return against.toLowerCase() === "none"
    ? variantWithoutSkill(session, skill)
    : earlierVariant(session, skill, against);
}
