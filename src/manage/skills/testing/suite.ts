// Runs a skill's cases on one side, and says of each run whether it passed.
import { previewPrompt } from "../../../context/preview.ts";
import type { Skill } from "../../../domain/skill.ts";
import { describeError } from "../../../lib/errors.ts";
import type { TriggerCase } from "../../../skills/examples.ts";
import { invocationsIn, parseSlash } from "../../../skills/invocation.ts";
import type { Cases, TaskCase } from "../../../skills/test-cases.ts";
import { nothingSpent, type Bench, type Spend } from "./bench.ts";
import { grade, runCheck, type Finding } from "./grade.ts";
import type { Setting } from "./setting.ts";
import type { Side } from "./sides.ts";
import { runTrial, type Plan, type Trial } from "./trial.ts";

export type Status = "pass" | "fail" | "error";

interface Verdict {
  status: Status;
  reason?: string;
  findings?: Finding[];
}

/** The spend is that of the turn, without the grading. */
export interface Run extends Verdict, Spend {
  ms: number;
  loaded: string[];
  answer?: string;
  commands?: string[];
  files?: string[];
}

export interface CaseResult {
  kind: Plan["kind"];
  id: string;
  prompt: string;
  shouldTrigger?: boolean;
  /** A pass only when every run is. */
  status: Status;
  runs: Run[];
}

/** Why trigger cases can tell nothing about the skill on this side, if so. */
export function whyNoTriggers(bench: Bench, { skill, skills, label }: Side): string | undefined {
  if (!skill) return "with no skill there is nothing to load";
  const which = label === "current" ? skill.name : `${skill.name} (${label})`;
  if (skill.userOnly) return `only the user can start ${which}, so the model never chooses it`;
  if (!skill.always) return undefined;
  // An always-on skill for which the prompt has no room is listed like any other.
  const { always } = previewPrompt(bench.real, skills, bench.model(skill).contextWindow);
  return always.includes(skill) ? `${which} is always on, so it is in every prompt` : undefined;
}

export function runCases(
  bench: Bench,
  setting: Setting,
  side: Side,
  cases: Cases,
  runs: number,
): Promise<CaseResult[]> {
  const { skill } = setting;
  async function repeat(
    head: Omit<CaseResult, "status" | "runs">,
    own: Pick<Plan, "prompt" | "example" | "files">,
    judge: Judge,
  ): Promise<CaseResult> {
    const plan = { ...own, kind: head.kind, setting, side };
    const all = await Promise.all(Array.from({ length: runs }, () => runOnce(bench, plan, judge)));
    const status = (["error", "fail"] as const).find((worst) => all.some((run) => run.status === worst)) ?? "pass";
    return { ...head, status, runs: all };
  }
  return Promise.all([
    ...cases.triggers.map((each, at) =>
      repeat(
        { kind: "trigger", id: String(at + 1), prompt: each.query, shouldTrigger: each.shouldTrigger },
        { prompt: each.query, example: each.query, files: new Map() },
        (trial) => judgeTrigger(skill, each, trial),
      ),
    ),
    ...cases.tasks.map((each) =>
      repeat(
        { kind: "task", id: each.id, prompt: each.prompt },
        { prompt: promptOn(bench, side, skill, each), example: each.prompt, files: each.files },
        (trial) => judgeTask(bench, skill, each, trial),
      ),
    ),
  ]);
}

type Judge = (trial: Trial) => Verdict | Promise<Verdict>;

function runOnce(bench: Bench, plan: Plan, judge: Judge): Promise<Run> {
  return bench.run(async (folder) => {
    const { mask } = bench.real.secrets;
    const tally = nothingSpent();
    const started = performance.now();
    let shown: Omit<Run, keyof Verdict | keyof Spend> = { ms: 0, loaded: [] };
    try {
      const trial = await runTrial(bench, folder, plan, tally);
      const { loaded, answer, commands, written } = trial;
      const work = plan.kind === "task" && { answer, commands: commands.map(mask), files: [...written.keys()] };
      shown = { ms: Math.round(performance.now() - started), loaded, ...work };
      return { ...(await judge(trial)), ...shown, ...tally };
    } catch (error) {
      bench.signal.throwIfAborted();
      return { status: "error", reason: mask(describeError(error)), ...shown, ...tally };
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

async function judgeTask(bench: Bench, skill: Skill, task: TaskCase, trial: Trial): Promise<Verdict> {
  const { refused, gaveUp } = trial;
  if (refused) return { status: "error", reason: `The model asked to ${refused}. Allow that with --yes.` };
  if (gaveUp) return { status: "fail", reason: gaveUp };
  const findings = [...task.checks.map((check) => runCheck(check, trial)), ...(await grade(bench, skill, task, trial))];
  return { status: findings.every(({ passed }) => passed) ? "pass" : "fail", findings };
}

/** Adds `/name` for a skill that only the user can start, and takes it off on the side without the skill. */
function promptOn({ library }: Bench, side: Side, skill: Skill, { prompt }: TaskCase): string {
  const slash = parseSlash(prompt);
  if (!side.skill) return slash && library.find(slash.name) === skill ? slash.args || slash.name : prompt;
  const called = invocationsIn(prompt, side.skills).some((invocation) => invocation.skill === side.skill);
  return side.skill.userOnly && !called ? `/${skill.name} ${prompt}` : prompt;
}
