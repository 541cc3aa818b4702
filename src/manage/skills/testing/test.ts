import type { Skill } from "../../../domain/skill.ts";
// Tests one skill, alone or against another form of it.
import { describeError } from "../../../lib/errors.ts";
import { readCases } from "../../../skills/test-cases.ts";
import type { Bench } from "./bench.ts";
import { compare, scoreOf, type Difference, type Score } from "./scores.ts";
import { readSetting } from "./setting.ts";
import { currentSide, type Side } from "./sides.ts";
import { runCases, whyNoTriggers, type CaseResult, type Status } from "./suite.ts";

export interface SideResult extends Score {
  label: string;
  cases: CaseResult[];
}

export interface SkillResult {
  skill: string;
  /** Untested when no case could run. The other side's failures do not count against the skill, but its errors do. */
  status: Status | "untested";
  notes: string[];
  current?: SideResult;
  against?: SideResult;
  difference?: Difference;
}

export function sideResult(label: string, cases: CaseResult[]): SideResult {
  return { label, ...scoreOf(cases), cases };
}

export async function testSkill(bench: Bench, skill: Skill, runs: number, other?: Side): Promise<SkillResult> {
  let cases;
  try {
    cases = readCases(skill);
  } catch (error) {
    return { skill: skill.name, status: "error", notes: [describeError(error)] };
  }
  const side = currentSide(bench, skill);
  const notes: string[] = [];
  const skipped = cases.triggers.length > 0 && (whyNoTriggers(bench, side) ?? (other && whyNoTriggers(bench, other)));
  if (skipped) {
    notes.push(`The trigger cases are skipped: ${skipped}.`);
    cases.triggers = [];
  }
  if (cases.triggers.length + cases.tasks.length === 0) {
    const none = `${skill.name} has no ${skipped ? "task " : ""}cases.`;
    notes.push(`${none} Draft some with: nanobot skills test ${skill.name} --generate`);
    return { skill: skill.name, status: "untested", notes };
  }

  const setting = readSetting(bench, skill, side.hidden);
  if (skill.status === "unavailable") notes.push(`${skill.name} is unavailable: it ${skill.reasons.join("; ")}.`);
  if (setting.warning) notes.push(setting.warning);
  const run = async (on: Side): Promise<SideResult> =>
    sideResult(on.label, await runCases(bench, setting, on, cases, runs));
  const [current, against] = await Promise.all([run(side), other && run(other)]);
  const status = current.errors > 0 || against?.errors ? "error" : current.passed < current.judged ? "fail" : "pass";
  const difference = against && compare(current.cases, against.cases);
  return { skill: skill.name, status, notes, current, against, difference };
}
