// The tokens and cost of each model request, and the totals that budgets and reports use.
import type { Usage } from "../domain/model.ts";
import { HOUR_MS } from "../lib/durations.ts";
import { startOfDay } from "../lib/text/time.ts";
import type { Database } from "./database.ts";

const HALF_A_DAY_MS = 12 * HOUR_MS;

/** Whom a request's cost is charged to. */
export interface Account {
  conversation: string;
  turn?: number;
  /** A job's name, or the kind of other background work. */
  job?: string;
  byGuest: boolean;
}

export interface RequestRecord extends Account {
  model: string;
  usage: Usage;
  dollars: number;
  /** No price is listed for the model, so `dollars` is a cautious guess. */
  estimated: boolean;
  ms: number;
}

export function recordRequest(
  db: Database,
  { conversation, turn, job, byGuest, model, usage, dollars, estimated, ms }: RequestRecord,
): void {
  const at = Date.now();
  const tokens = [usage.input, usage.output, usage.cacheRead, usage.cacheWrite].map(Math.round);
  // The reply has been paid for, so it must not fail because the database is busy just now.
  db.eventually(() => {
    const sql = "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.run(
      sql,
      at,
      conversation,
      turn,
      job,
      Number(byGuest),
      model,
      ...tokens,
      dollars,
      Math.round(ms),
      Number(estimated),
    );
    db.run(
      `INSERT INTO daily_spend VALUES (?1, ?2, ?3)
       ON CONFLICT DO UPDATE SET dollars = dollars + ?2, guest_dollars = guest_dollars + ?3`,
      startOfDay(at),
      dollars,
      byGuest ? dollars : 0,
    );
  });
}

const GROUPINGS = {
  day: "date(at / 1000, 'unixepoch', 'localtime')",
  model: "model",
  conversation: "conversation",
  job: "job",
};

export type Grouping = keyof typeof GROUPINGS;

/** What some requests cost. */
export interface Cost {
  requests: number;
  dollars: number;
  /** How many of them have an estimated cost. */
  estimated: number;
  /** How many have no cost on record. Database version 5 stored none for a model without a listed price. */
  unpriced: number;
}

/** The columns of a `Cost`, for a query over `requests`. */
export const COST_COLUMNS =
  "count(ms) AS requests, total(dollars) AS dollars, count(nullif(estimated, 0)) AS estimated, count(ms) - count(dollars) AS unpriced";

export interface Totals extends Usage, Cost {
  name: string;
}

/** Days in order, and anything else with the most expensive first. */
export function totalsBy(db: Database, grouping: Grouping, since: number): Totals[] {
  return db.all(
    `SELECT ${GROUPINGS[grouping]} AS name, sum(input) AS input, sum(output) AS output,
       sum(cache_read) AS cacheRead, sum(cache_write) AS cacheWrite, ${COST_COLUMNS}
     FROM requests WHERE at >= ? AND name IS NOT NULL GROUP BY name ORDER BY ${grouping === "day" ? "name" : "dollars DESC, requests DESC, name"}`,
    since,
  );
}

export function costSince(db: Database, since: number): Cost {
  const none = { dollars: 0, estimated: 0, unpriced: 0, requests: 0 };
  return db.get<Cost>(`SELECT ${COST_COLUMNS} FROM requests WHERE at >= ?`, since) ?? none;
}

/** Days are stored by their midnight, which moves when the user's zone does. The nearest one is still today's. */
export function spentToday(db: Database): { dollars: number; guestDollars: number } {
  const sql = `SELECT total(dollars) AS dollars, total(guest_dollars) AS guestDollars FROM daily_spend
               WHERE day > ?1 - ?2 AND day <= ?1 + ?2`;
  return db.get(sql, startOfDay(Date.now()), HALF_A_DAY_MS) ?? { dollars: 0, guestDollars: 0 };
}

/** Whether the owner has chatted with this model at an estimated price. */
export function usedAtEstimate(db: Database, model: string, since: number): boolean {
  const sql = `SELECT 1 FROM requests WHERE at >= ? AND model = ? AND estimated AND job IS NULL AND NOT by_guest
               ORDER BY at DESC LIMIT 1`;
  return db.get(sql, since, model) !== undefined;
}

/** The models that have answered people since that time. Background work does not count. */
export function modelsInChatSince(db: Database, since: number): string[] {
  const sql = "SELECT DISTINCT model FROM requests WHERE at >= ? AND job IS NULL";
  return db.all<{ model: string }>(sql, since).map(({ model }) => model);
}

/** The model that gave the latest reply in a turn. It may have been a fallback. */
export function lastModelOf(db: Database, turn: number): string | undefined {
  const sql = "SELECT model FROM requests WHERE turn = ? AND job IS NULL AND output > 0 ORDER BY rowid DESC LIMIT 1";
  return db.get<{ model: string }>(sql, turn)?.model;
}
