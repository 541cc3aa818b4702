// Pass rates, precision and recall, and whether two variants really differ. Runs that ended in an error are left out.
import type { CaseResult, CaseRun } from "./run-cases.ts";

export interface Score {
  passed: number;
  judged: number;
  errors: number;
  /** Null when there is nothing to divide by. */
  passRate: number | null;
  precision: number | null;
  recall: number | null;
  /** How often each other skill was loaded where this one should have been. */
  wonInstead: Record<string, number>;
  tokensPerRun: number | null;
  msPerRun: number | null;
}

const judgedRuns = ({ runs }: CaseResult): CaseRun[] => runs.filter(({ status }) => status !== "error");
const passesIn = (runs: CaseRun[]): number => runs.filter(({ status }) => status === "pass").length;
const ratio = (part: number, whole: number): number | null => (whole > 0 ? part / whole : null);
const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function scoreOf(results: CaseResult[]): Score {
  const runs = results.flatMap(judgedRuns);
  const meant = (should: boolean): CaseRun[] =>
    results.filter((each) => each.shouldTrigger === should).flatMap(judgedRuns);
  const [wanted, unwanted] = [meant(true), meant(false)];
  const hits = passesIn(wanted);
  const winners = new Map<string, number>();
  for (const name of wanted.flatMap(({ status, loaded }) => (status === "fail" ? loaded : []))) {
    winners.set(name, (winners.get(name) ?? 0) + 1);
  }
  return {
    passed: passesIn(runs),
    judged: runs.length,
    errors: results.flatMap((each) => each.runs).length - runs.length,
    passRate: ratio(passesIn(runs), runs.length),
    precision: ratio(hits, hits + unwanted.length - passesIn(unwanted)),
    recall: ratio(hits, wanted.length),
    wonInstead: Object.fromEntries(winners),
    tokensPerRun: ratio(sum(runs.map(({ tokens }) => tokens)), runs.length),
    msPerRun: ratio(sum(runs.map(({ ms }) => ms)), runs.length),
  };
}

export interface Difference {
  /** The probability that chance alone gives a gap this large, in either direction. */
  p: number;
  verdict: "better" | "worse" | "noise" | "unknown";
}

const SIGNIFICANT = 0.05;

/**
 * Whether the first variant did better than the second on the same cases. It is Fisher's exact test with each case as a
 * stratum: if the variants were alike, a case's passes would fall among its runs at random.
 */
export function compare(first: CaseResult[], second: CaseResult[]): Difference {
  let chances = [1];
  let [observed, expected, pairs] = [0, 0, 0];
  for (const [at, result] of first.entries()) {
    const [ours, theirs] = [judgedRuns(result), second[at] ? judgedRuns(second[at]) : []];
    if (ours.length === 0 || theirs.length === 0) continue;
    const [runs, passes] = [ours.length + theirs.length, passesIn(ours) + passesIn(theirs)];
    const own = Array.from(
      { length: ours.length + 1 },
      (_, won) => (choose(passes, won) * choose(runs - passes, ours.length - won)) / choose(runs, ours.length),
    );
    chances = convolve(chances, own);
    observed += passesIn(ours);
    expected += (passes * ours.length) / runs;
    pairs++;
  }
  const gap = Math.abs(observed - expected) - 1e-9;
  const p = Math.min(1, sum(chances.filter((_, won) => Math.abs(won - expected) >= gap)));
  if (pairs === 0) return { p, verdict: "unknown" };
  return { p, verdict: p >= SIGNIFICANT ? "noise" : observed > expected ? "better" : "worse" };
}

function choose(from: number, taken: number): number {
  let ways = 1;
  for (let at = 0; at < taken; at++) ways = (ways * Math.max(0, from - at)) / (at + 1);
  return ways;
}

/** The probability distribution of the sum of two independent counts. */
function convolve(a: number[], b: number[]): number[] {
  return Array.from({ length: a.length + b.length - 1 }, (_, total) =>
    sum(b.map((chance, part) => chance * (a[total - part] ?? 0))),
  );
}
