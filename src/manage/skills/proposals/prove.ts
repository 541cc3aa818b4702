// Runs a skill's cases on its present version and on a draft, and decides whether the draft does better.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Proposal, Scores, Tally } from "../../../domain/proposal.ts";
import { OperationError } from "../../../lib/errors.ts";
import { caseName, chooseCases, readCases, type TestCases } from "../../../skills/test-cases.ts";
import { writeFolder, type FileCopies } from "../../../skills/test-files.ts";
import { readFixture } from "../testing/isolated-assistant.ts";
import { runCases, whyNoTriggers, type CaseResult } from "../testing/run-cases.ts";
import type { EvalSession } from "../testing/session.ts";
import { variantInFolder, variantWithoutSkill, type Variant } from "../testing/variants.ts";
import type { Draft, Original } from "./draft.ts";
import { withFiles } from "./files.ts";

/** Runs of the new case on each version, and of any other case that the draft seems to break. */
const RUNS = 3;
/** By how many of those runs the draft must win. A lead of one is often luck. */
const LEAD = 2;

/** One case's runs on both versions. */
interface CaseScores extends Scores {
  name: string;
}

export type Proof = Pick<Proposal, "scores" | "verdict">;

/** `verdict` is set when the draft must not be offered. Throws when a run ends in an error, and so proves nothing. */
export async function prove(session: EvalSession, draft: Draft, original: Original | undefined): Promise<Proof> {
  const base = original?.skill ?? {
    name: draft.skill,
    source: "workspace" as const,
    root: join(session.real.config.paths.workspace, "skills"),
  };
  // Both versions are copies, so that they differ in nothing but the draft.
  function variantOf(label: string, files: FileCopies): ReturnType<typeof variantInFolder> {
    const folder = join(mkdtempSync(join(session.scratch, "version-")), draft.skill);
    writeFolder(folder, files);
    return variantInFolder(session, base, folder, label);
  }
  const proposed = variantOf("draft", withFiles(original?.files ?? new Map(), draft.files));
  const current = original ? variantOf("current", original.files) : variantWithoutSkill(session, proposed.skill);
  const fixture = readFixture(session, original?.skill ?? proposed.skill, []);

  async function compare(cases: TestCases, runs: number): Promise<CaseScores[]> {
    const run = async (variant: Variant): Promise<CaseResult[]> =>
      requireJudged(await runCases(session, fixture, variant, cases, runs));
    const [before, after] = [await run(current), await run(proposed)];
    return after.map((result, at) => ({
      name: caseName(result),
      current: tallyOf(before[at]),
      proposed: tallyOf(result),
    }));
  }

  // The new case comes first, since most drafts end there and the other cases then cost nothing.
  const { triggers, tasks } = readCases(proposed.skill);
  const newCase = total(await compare({ triggers: [], tasks: tasks.slice(-1) }, RUNS));
  if (leadOf(newCase) < LEAD) {
    return { scores: { newCase, allCases: newCase }, verdict: "It did not do clearly better on the new case." };
  }

  const hasTriggers = !whyNoTriggers(session, current) && !whyNoTriggers(session, proposed);
  const others = { triggers: hasTriggers ? triggers : [], tasks: tasks.slice(0, -1) };
  const first = await compare(others, 1);
  const doubtful = first.filter((each) => leadOf(each) < 0).map(({ name }) => name);
  const runs = [...first, ...(await compare(chooseCases(others, doubtful), RUNS - 1))];
  const broken = doubtful.filter((name) => leadOf(total(runs.filter((each) => each.name === name))) < 0);
  const verdict = broken.length > 0 ? `It did worse on the case ${broken.join(" and ")}.` : undefined;
  return { scores: { newCase, allCases: total([newCase, ...runs]) }, verdict };
}

function requireJudged(results: CaseResult[]): CaseResult[] {
  const error = results.flatMap(({ runs }) => runs).find(({ status }) => status === "error");
  if (error) throw new OperationError(`It could not be tested. ${error.reason}`);
  return results;
}

function tallyOf(result: CaseResult | undefined): Tally {
  const runs = result?.runs ?? [];
  return { passed: runs.filter(({ status }) => status === "pass").length, runs: runs.length };
}

function total(scores: Scores[]): Scores {
  const sum = (side: keyof Scores): Tally => ({
    passed: scores.reduce((count, each) => count + each[side].passed, 0),
    runs: scores.reduce((count, each) => count + each[side].runs, 0),
  });
  return { current: sum("current"), proposed: sum("proposed") };
}

const leadOf = ({ current, proposed }: Scores): number => proposed.passed - current.passed;
