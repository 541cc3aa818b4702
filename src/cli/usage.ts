// `nanobot usage`: tokens and cost as bar charts.
import { InvalidArgumentError, Option, type Command } from "commander";
import { formatCost } from "../assistant/commands/usage.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { aligned } from "../lib/text/columns.ts";
import { GROUPINGS, inputTokens, percentCached, summarizeUsage, type UsageSummary } from "../manage/usage.ts";
import { explainEstimate } from "../models/budget.ts";
import type { Grouping, Totals } from "../store/requests.ts";
import { print, printJson } from "./io.ts";
import { withStore } from "./listing.ts";

const BAR_WIDTH = 16;
const MAX_NAME = 40;
/** The most rows that a grouping shows, unless `--by` asks for it. */
const MAX_ROWS = 10;

interface Options {
  by?: Grouping;
  days: number;
  json?: true;
}

export function define(command: Command): void {
  command
    .addOption(new Option("--by <grouping>", "show only this grouping, in full").choices(GROUPINGS))
    .option("--days <n>", "how many days, today included", parseDays, 7)
    .option("--json", "print JSON")
    .action((options: Options) =>
      withStore(command, (config, db) => report(summarizeUsage(config, db, options.days), options)),
    );
}

function parseDays(value: string): number {
  if (!/^[1-9]\d{0,4}$/.test(value)) throw new InvalidArgumentError("Give a whole number from 1 to 99999.");
  return Number(value);
}

function report({ days, dailyBudgetUsd, today, by: totals }: UsageSummary, { by, json }: Options): void {
  const groups = (by ? [by] : GROUPINGS).map((grouping) => ({ grouping, rows: totals[grouping] }));
  if (json) {
    const entries = groups.map(({ grouping, rows }) => [grouping, rows.map(toJson)]);
    return printJson({ days, dailyBudgetUsd, ...Object.fromEntries(entries) });
  }
  const estimated = totals.model.filter((model) => model.estimated > 0).map(({ name }) => name);
  const sections = [
    `Today: ${formatCost(today)} of $${dailyBudgetUsd}.`,
    totals.model.length === 0 && `No requests in the last ${days === 1 ? "day" : `${days} days`}.`,
    ...groups.map(({ grouping, rows }) => rows.length > 0 && chart(grouping, rows, !by && grouping !== "day")),
    estimated.length > 0 && `~ marks an estimate. ${explainEstimate(estimated)}`,
  ];
  print(sections.filter(Boolean).join("\n\n"));
}

function toJson(totals: Totals): object {
  return { ...totals, dollars: totals.unpriced === totals.requests ? null : Number(totals.dollars.toFixed(6)) };
}

/** The bars show dollars, or tokens if nothing had a cost. */
function chart(grouping: Grouping, all: Totals[], brief: boolean): string {
  const rows = brief ? all.slice(0, MAX_ROWS) : all;
  const priced = rows.some(({ dollars }) => dollars > 0);
  const size = (row: Totals): number => (priced ? row.dollars : inputTokens(row) + row.output);
  const largest = rows.reduce((most, row) => Math.max(most, size(row)), 0);
  const table = [
    [`By ${grouping}`, "Requests", "In", "Cached", "Out", "Cost"],
    ...rows.map((row) => [
      clip(oneLine(row.name), MAX_NAME),
      String(row.requests),
      abbreviate(inputTokens(row)),
      `${percentCached(row)}%`,
      abbreviate(row.output),
      formatCost(row),
    ]),
  ];
  const bars = ["", ...rows.map((row) => "█".repeat(Math.ceil((size(row) / (largest || 1)) * BAR_WIDTH)))];
  const lines = aligned(table, (column) => column > 0).map((cells, at) => [...cells, bars[at]].join("  ").trimEnd());
  if (all.length > rows.length) lines.push(`…and ${all.length - rows.length} more: nanobot usage --by ${grouping}`);
  return lines.join("\n");
}

function abbreviate(tokens: number): string {
  if (tokens < 10_000) return String(tokens);
  return tokens < 999_500 ? `${Math.round(tokens / 1000)}k` : `${(tokens / 1e6).toFixed(1)}M`;
}
