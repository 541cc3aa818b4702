// Runs a skill's cases on one variant, and says of each run whether it passed.
import { previewPrompt } from "../../../context/preview.ts";
import type { Skill } from "../../../domain/skill.ts";
import { describeError } from "../../../lib/errors.ts";
import type { TriggerCase } from "../../../skills/examples.ts";
import { invocationsIn, parseSlash } from "../../../skills/invocation.ts";
import type { TestCases, TaskCase } from "../../../skills/test-cases.ts";
import { grade, runCheck, type AssertionResult } from "./grade.ts";
import type { TrialFixture } from "./isolated-assistant.ts";
import { nothingSpent, type EvalSession, type Spend } from "./session.ts";
import { runTrial, type TrialSpec, type Trial } from "./trial.ts";
import type { Variant } from "./variants.ts";

export type CaseStatus = "pass" | "fail" | "error";

interface Verdict {
  status: CaseStatus;
  reason?: string;
  findings?: AssertionResult[];
}

/** One run of a case. The spend is that of the turn, without the grading. */
export interface CaseRun extends Verdict, Spend {
  ms: number;
  loaded: string[];
  answer?: string;
  commands?: string[];
  files?: string[];
}

export interface CaseResult {
  kind: TrialSpec["kind"];
  id: string;
  prompt: string;
  shouldTrigger?: boolean;
  /** A pass only when every run is. */
  status: CaseStatus;
  runs: CaseRun[];
}

/** The reason why trigger cases would show nothing about this variant, if there is one. */
export function whyNoTriggers(session: EvalSession, { skill, skills, label }: Variant): string | undefined {
  if (!skill) return "with no skill there is nothing to load";
  const which = label === "current" ? skill.name : `${skill.name} (${label})`;
  if (skill.userOnly) return `only the user can start ${which}, so the model never chooses it`;
  if (!skill.always) return undefined;
  // An always-on skill for which the prompt has no room is listed like any other.
  const { always } = previewPrompt(session.real, skills, session.model(skill));
  return always.includes(skill) ? `${which} is always on, so it is in every prompt` : undefined;
}

export function runCases(
  session: EvalSession,
  fixture: TrialFixture,
  variant: Variant,
  cases: TestCases,
  runs: number,
): Promise<CaseResult[]> {
  const { skill } = fixture;
  async function repeat(
    head: Omit<CaseResult, "status" | "runs">,
    own: Pick<TrialSpec, "prompt" | "example" | "files">,
    judge: Judge,
  ): Promise<CaseResult> {
    const spec = { ...own, kind: head.kind, fixture, variant };
    const all = await Promise.all(Array.from({ length: runs }, () => runOnce(session, spec, judge)));
    const status = (["error", "fail"] as const).find((worst) => all.some((run) => run.status === worst)) ?? "pass";
    return { ...head, status, runs: all };
  }
  return Promise.all([
    ...cases.triggers.map((each, at) =>
      repeat(
        { kind: "trigger", id: each.id ?? String(at + 1), prompt: each.query, shouldTrigger: each.shouldTrigger },
        { prompt: each.query, example: each.query, files: new Map() },
        (trial) => judgeTrigger(skill, each, trial),
      ),
    ),
    ...cases.tasks.map((each) =>
      repeat(
        { kind: "task", id: each.id, prompt: each.prompt },
        { prompt: promptOn(session, variant, skill, each), example: each.prompt, files: each.files },
        (trial) => judgeTask(session, skill, each, trial),
      ),
    ),
  ]);
}

type Judge = (trial: Trial) => Verdict | Promise<Verdict>;

function runOnce(session: EvalSession, spec: TrialSpec, judge: Judge): Promise<CaseRun> {
  return session.run(async (folder) => {
    const { mask } = session.real.secrets;
    const runSpend = nothingSpent();
    const started = performance.now();
    let shown: Omit<CaseRun, keyof Verdict | keyof Spend> = { ms: 0, loaded: [] };
    try {
      const trial = await runTrial(session, folder, spec, runSpend);
      const { loaded, answer, commands, written } = trial;
      const work =
        spec.kind === "task"
          ? { answer, commands: commands.map(mask), files: [...written.keys()] }
          : answer
            ? { answer }
            : {};
      shown = { ms: Math.round(performance.now() - started), loaded, ...work };
      return { ...(await judge(trial)), ...shown, ...runSpend };
    } catch (error) {
      session.signal.throwIfAborted();
      return { status: "error", reason: mask(describeError(error)), ...shown, ...runSpend };
    }
  });
}

function judgeTrigger({ name }: Skill, { shouldTrigger }: TriggerCase, { loaded, gaveUp }: Trial): Verdict {
  // A turn that failed before it loaded anything does not show what the model would have chosen.
  if (gaveUp && loaded.length === 0) return { status: "error", reason: gaveUp };
  if (loaded.includes(name) === shouldTrigger) return { status: "pass" };
  if (!shouldTrigger) return { status: "fail", reason: `${name} was loaded` };
  return { status: "fail", reason: loaded.length > 0 ? `${loaded.join(" and ")} won instead` : "no skill was loaded" };
}

async function judgeTask(session: EvalSession, skill: Skill, task: TaskCase, trial: Trial): Promise<Verdict> {
  const { refused, gaveUp } = trial;
  if (refused) return { status: "error", reason: `The model asked to ${refused}. Allow that with --yes.` };
  if (gaveUp) return { status: "fail", reason: gaveUp };
  const findings = [
    ...task.checks.map((check) => runCheck(check, trial)),
    ...(await grade(session, skill, task, trial)),
  ];
  return { status: findings.every(({ passed }) => passed) ? "pass" : "fail", findings };
}

/** Adds `/name` for a skill that only the user can start, and removes it for the variant without the skill. */
function promptOn({ library }: EvalSession, variant: Variant, skill: Skill, { prompt }: TaskCase): string {
  const slash = parseSlash(prompt);
  if (!variant.skill) return slash && library.find(slash.name) === skill ? slash.args || slash.name : prompt;
  const called = invocationsIn(prompt, variant.skills).some((invocation) => invocation.skill === variant.skill);
  return variant.skill.userOnly && !called ? `/${skill.name} ${prompt}` : prompt;
}
