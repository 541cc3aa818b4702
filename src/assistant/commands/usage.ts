// Tokens and cost over the last days, as data. /usage, `nanobot usage` and `nanobot status` all read it from here.
import type { Config } from "../../config/config.ts";
import { formatDollars } from "../../lib/text/format.ts";
import { startOfDay } from "../../lib/text/time.ts";
import type { Database } from "../../store/database.ts";
import { costSince, totalsBy, type Cost, type Totals, type Grouping } from "../../store/requests.ts";

export const GROUPINGS: Grouping[] = ["day", "model", "conversation", "job"];

export interface UsageSummary {
  days: number;
  dailyBudgetUsd: number;
  today: Cost;
  /** Of all the days. */
  total: Cost;
  /** Days are in order. Every other grouping has the most expensive row first. */
  by: Record<Grouping, Totals[]>;
}

/** `days` counts today. */
export function summarizeUsage(config: Config, db: Database, days: number): UsageSummary {
  const since = startOfDay(new Date().setDate(new Date().getDate() - days + 1));
  const by = (grouping: Grouping): Totals[] => totalsBy(db, grouping, since);
  const byDay = by("day");
  const sum = (key: keyof Cost): number => byDay.reduce((all, day) => all + day[key], 0);
  return {
    days,
    dailyBudgetUsd: config.agents.defaults.dailyBudgetUsd,
    today: costToday(db),
    total: {
      dollars: sum("dollars"),
      estimated: sum("estimated"),
      unpriced: sum("unpriced"),
      requests: sum("requests"),
    },
    by: { day: byDay, model: by("model"), conversation: by("conversation"), job: by("job") },
  };
}

export function costToday(db: Database): Cost {
  return costSince(db, startOfDay(Date.now()));
}

/** All input tokens, whether they were cached or not. */
export function inputTokens({ input, cacheRead, cacheWrite }: Totals): number {
  return input + cacheRead + cacheWrite;
}

/** The share of the input tokens that was read from the provider's cache, from 0 to 100. */
export function percentCached(totals: Totals): number {
  return Math.round((100 * totals.cacheRead) / (inputTokens(totals) || 1));
}

/** `$0.42`, or `~$0.42` when part of it is an estimate. A cost that is not on record is never shown as zero. */
export function formatCost({ dollars, estimated, unpriced, requests }: Cost): string {
  const known = `${estimated > 0 ? "~" : ""}${formatDollars(dollars)}`;
  return unpriced === 0 ? known : unpriced === requests ? "unknown" : `${known} + unknown`;
}
