// What `skills test` prints: its results in words and tables, and its progress bar.
import { clip, oneLine } from "../../lib/text/clip.ts";
import { counted } from "../../lib/text/format.ts";
import type { DraftedCases } from "../../manage/skills/testing/generate.ts";
import type { CaseResult } from "../../manage/skills/testing/run-cases.ts";
import type { Spend } from "../../manage/skills/testing/session.ts";
import type { VariantResult, SkillResult } from "../../manage/skills/testing/test.ts";
import type { Tuning } from "../../manage/skills/testing/tune.ts";
import {
  describeDifference,
  describeScore,
  describeSpend,
  explainFailure,
  passes,
  percent,
} from "../../manage/skills/testing/wording.ts";
import { caseName } from "../../skills/test-cases.ts";
import { columns } from "../listing.ts";

function table([heading = [], ...rows]: string[][]): string[] {
  return columns(heading, rows)
    .split("\n")
    .map((line) => `  ${line}`);
}

export function describeResult(
  { skill, notes, current, against, difference }: SkillResult,
  runs: number,
  inFull = false,
): string {
  const head = [skill, ...notes.map((note) => `  ${note}`)];
  if (!current) return head.join("\n");
  const variants = against ? [current, against] : [current];
  const [titles = "", ...rows] = table([
    ["case", ...(against ? variants.map(({ label }) => label) : ["result"]), "message"],
    ...current.cases.map((each, at) => [
      caseLabel(each),
      ...variants.map(({ cases }) => (cases[at] ? outcome(cases[at]) : "")),
      clip(oneLine(each.prompt), 70),
    ]),
  ]);
  const details = (at: number): string[] => {
    const otherErrors = against?.cases[at]?.runs.filter(({ status }) => status === "error") ?? [];
    const own = current.cases[at];
    return [
      ...(own ? explainFailure(own, inFull) : []),
      ...new Set(otherErrors.map(({ reason }) => clip(oneLine(`${against?.label}: ${reason}`), 400))),
      ...(own?.status === "fail" && current.cases.length > 1 ? [`To run it alone: --case ${caseName(own)}`] : []),
    ];
  };
  const body = rows.flatMap((row, at) => [row, ...details(at).map((line) => `      ${line}`)]);
  const figures =
    against && difference
      ? [...comparison(current, against), `  ${describeDifference(difference, against.label, runs)}`]
      : describeScore(current).map((line) => `  ${line}`);
  return [...head, titles, ...body, "", ...figures].join("\n");
}

function caseLabel({ kind, id, shouldTrigger }: CaseResult): string {
  if (kind === "task") return `task ${id}`;
  return shouldTrigger ? "load" : "no load";
}

function outcome({ status, runs }: CaseResult): string {
  const word = status === "pass" ? status : status.toUpperCase();
  return runs.length > 1 ? `${word} ${runs.filter((run) => run.status === "pass").length}/${runs.length}` : word;
}

function comparison(...variants: VariantResult[]): string[] {
  const row = (title: string, cell: (variant: VariantResult) => string): string[] => [title, ...variants.map(cell)];
  const triggers = variants.some(({ cases }) => cases.some(({ kind }) => kind === "trigger"));
  return table([
    row("", ({ label }) => label),
    row("runs passed", passes),
    ...(triggers ? (["precision", "recall"] as const).map((key) => row(key, (variant) => percent(variant[key]))) : []),
    ...(variants.some(({ errors }) => errors > 0) ? [row("errors", ({ errors }) => String(errors))] : []),
    row("tokens a run", ({ tokensPerRun }) => tokensPerRun?.toFixed(0) ?? "n/a"),
    row("seconds a run", ({ msPerRun }) => (msPerRun === null ? "n/a" : (msPerRun / 1000).toFixed(1))),
  ]);
}

export function describeTotals(results: SkillResult[]): string {
  if (results.length === 0) return "No skill has cases. Draft some with: nanobot skills test NAME --generate";
  const titles = { pass: "Passed", fail: "Failed", error: "Had errors", untested: "Not tested" };
  const lines = Object.entries(titles).flatMap(([status, title]) => {
    const names = results.filter((result) => result.status === status).map(({ skill }) => skill);
    return names.length > 0 ? `${title}: ${names.join(", ")}` : [];
  });
  return lines.join("\n");
}

export function describeDrafts({ skill, triggers, tasks, files }: DraftedCases): string {
  if (files.length === 0) return `The model drafted no case that ${skill} does not have.`;
  return [
    `Added ${counted(triggers, "trigger case")} and ${counted(tasks, "task case")}, each marked "origin": "model":`,
    ...files.map((file) => `  ${file}`),
    `Read them, since a model can be wrong about what should pass. Then run: nanobot skills test ${skill}`,
  ].join("\n");
}

export function describeTuning({ skill, current, proposed, difference, won }: Tuning, runs: number): string {
  if (!proposed || !difference) {
    return `Every trigger case of ${skill} passes, so there is nothing to tune. Add harder ones.`;
  }
  return [
    `Current:  ${current.description}`,
    `Proposed: ${proposed.description}`,
    "",
    ...table([
      ["runs passed", "current", "proposed"],
      ["shown cases", passes(current.shown), passes(proposed.shown)],
      ["held-out cases", passes(current.heldOut), passes(proposed.heldOut)],
    ]),
    "",
    won
      ? `The proposal wins on the held-out cases. ${describeDifference(difference, "the current one", runs)}`
      : "The description stays: a proposal must win on the held-out cases, and not lose on the others.",
  ].join("\n");
}

export interface ProgressBar {
  show(done: number, planned: number, spend: Spend): void;
  /** Erases the bar, so that other output can be printed. */
  clear(): void;
}

const WIDTH = 20;

/** A bar that is drawn over itself on a terminal. A log gets a line for each quarter. */
export function openProgressBar(stream: Pick<NodeJS.WriteStream, "write" | "isTTY" | "columns">): ProgressBar {
  let drawn = false;
  return {
    show(done, planned, spend) {
      const bar = "█".repeat(Math.floor((WIDTH * done) / planned)).padEnd(WIDTH, "░");
      const line = `${bar} ${done}/${planned} runs, ${describeSpend(spend)}`;
      const quarter = (runs: number): number => Math.floor((4 * runs) / planned);
      drawn = stream.isTTY;
      if (drawn) stream.write(`\r${line.slice(0, (stream.columns || 80) - 1)}\x1b[K`);
      else if (done > 0 && quarter(done) > quarter(done - 1)) stream.write(`${line}\n`);
    },
    clear() {
      if (drawn) stream.write("\r\x1b[K");
      drawn = false;
    },
  };
}
