// Tests one skill, alone or against another variant of it.
import type { Skill } from "../../../domain/skill.ts";
import { describeError } from "../../../lib/errors.ts";
import { chooseCases, readCases } from "../../../skills/test-cases.ts";
import { readFixture } from "./isolated-assistant.ts";
import { runCases, whyNoTriggers, type CaseResult, type CaseStatus } from "./run-cases.ts";
import { compare, scoreOf, type Difference, type Score } from "./scores.ts";
import type { EvalSession } from "./session.ts";
import { currentVariant, type Variant } from "./variants.ts";

export interface VariantResult extends Score {
  label: string;
  cases: CaseResult[];
}

export interface SkillResult {
  skill: string;
  /**
   * "untested" when no case could run. The other variant's failures do not count against the skill, but its errors do.
   */
  status: CaseStatus | "untested";
  notes: string[];
  current?: VariantResult;
  against?: VariantResult;
  difference?: Difference;
}

export function variantResult(label: string, cases: CaseResult[]): VariantResult {
  return { label, ...scoreOf(cases), cases };
}

export async function testSkill(
  session: EvalSession,
  skill: Skill,
  { runs, cases: only }: { runs: number; cases?: string[] },
  other?: Variant,
): Promise<SkillResult> {
  let cases;
  try {
    cases = chooseCases(readCases(skill), only);
  } catch (error) {
    return { skill: skill.name, status: "error", notes: [describeError(error)] };
  }
  const variant = currentVariant(session, skill);
  const notes: string[] = [];
  const skipped =
    cases.triggers.length > 0 && (whyNoTriggers(session, variant) ?? (other && whyNoTriggers(session, other)));
  if (skipped) {
    notes.push(`The trigger cases are skipped: ${skipped}.`);
    cases.triggers = [];
  }
  if (cases.triggers.length + cases.tasks.length === 0) {
    const none = `${skill.name} has no ${skipped ? "task " : ""}cases.`;
    notes.push(`${none} Draft some with: nanobot skills test ${skill.name} --generate`);
    return { skill: skill.name, status: "untested", notes };
  }

  const fixture = readFixture(session, skill, variant.hidden);
  if (skill.status === "unavailable") notes.push(`${skill.name} is unavailable: it ${skill.reasons.join("; ")}.`);
  if (fixture.warning) notes.push(fixture.warning);
  const run = async (on: Variant): Promise<VariantResult> =>
    variantResult(on.label, await runCases(session, fixture, on, cases, runs));
  const [current, against] = await Promise.all([run(variant), other && run(other)]);
  const status = current.errors > 0 || against?.errors ? "error" : current.passed < current.judged ? "fail" : "pass";
  const difference = against && compare(current.cases, against.cases);
  return { skill: skill.name, status, notes, current, against, difference };
}
