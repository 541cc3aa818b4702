// Test results in words, for the command line, a chat and the model alike.
import { clip, clipMiddle, oneLine } from "../../../lib/text/clip.ts";
import { counted, formatDollars } from "../../../lib/text/format.ts";
import type { CaseResult, CaseRun } from "./run-cases.ts";
import type { Difference, Score } from "./scores.ts";
import type { Spend } from "./session.ts";
import type { VariantResult } from "./test.ts";

const ANSWER_CHARS = 600;
const MAX_ANSWERS = 2;

export const percent = (share: number | null): string => (share === null ? "n/a" : `${Math.round(share * 100)}%`);
export const passes = ({ passed, judged, passRate }: Score): string => `${passed}/${judged} (${percent(passRate)})`;

export function describeSpend({ requests, tokens, dollars }: Spend): string {
  const cost = formatDollars(dollars);
  return `${counted(requests, "request")}, ${counted(tokens, "token")}, ${cost}`;
}

/** Why a case did not pass, and what the model answered. `inFull` shows every answer, and cuts none short. */
export function explainFailure({ runs }: CaseResult, inFull = false): string[] {
  const causes = [...new Set(runs.flatMap(reasons))].map((line) => clip(oneLine(line), 400));
  const failed = runs.filter(({ status }) => status === "fail");
  const answers = new Set(failed.flatMap(({ answer, findings }) => answer || (findings ? "(nothing)" : [])));
  const quoted = [...answers].slice(0, inFull ? Infinity : MAX_ANSWERS).flatMap((answer) => {
    const lines = (inFull ? answer : clipMiddle(answer, ANSWER_CHARS)).split(/\r?\n/).filter((line) => line.trim());
    return lines.map((line, at) => `${at === 0 ? "Answer:" : "       "} ${line}`);
  });
  return [...causes, ...quoted];
}

function reasons({ reason, findings = [] }: CaseRun): string[] {
  const failed = findings.filter(({ passed }) => !passed);
  const lines = failed.map(({ claim, reason: why, evidence }) =>
    [`Not true: ${claim}`, why, evidence && `"${evidence}"`].filter(Boolean).join(" | "),
  );
  return reason ? [reason, ...lines] : lines;
}

export function describeScore(variant: VariantResult): string[] {
  const { cases, precision, recall, errors } = variant;
  const winners = Object.entries(variant.wonInstead).map(([name, times]) => `${name} (${times})`);
  const passed = cases.filter(({ status }) => status === "pass").length;
  return [
    `${passed} of ${counted(cases.length, "case")} passed.${errors > 0 ? ` ${counted(errors, "run")} ended in an error.` : ""}`,
    cases.some(({ kind }) => kind === "trigger") && `Precision ${percent(precision)}, recall ${percent(recall)}.`,
    winners.length > 0 && `Won instead: ${winners.join(", ")}.`,
  ].flatMap((line) => line || []);
}

export function describeDifference({ p, verdict }: Difference, other: string, runs: number): string {
  const odds = p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`;
  if (verdict === "unknown") return "No case was judged on both sides, so they cannot be compared.";
  if (verdict !== "noise") return `On these cases it is ${verdict} than ${other}, by more than noise (${odds}).`;
  return `At ${counted(runs, "run")} a case, any difference may be noise (${odds}). More runs or cases can show a smaller one.`;
}
