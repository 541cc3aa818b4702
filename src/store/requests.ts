import type { Usage } from "../agent/model.ts";
import { startOfDay } from "../text/time.ts";
import type { Database } from "./database.ts";

/** What a request is booked to. */
export interface Account {
  conversation: string;
  turn?: number;
  /** A job's name, or the kind of other background work. */
  job?: string;
  byGuest: boolean;
}

export interface Request extends Account {
  model: string;
  usage: Usage;
  dollars: number | undefined;
  ms: number;
}

export function recordRequest(
  db: Database,
  { conversation, turn, job, byGuest, model, usage, dollars, ms }: Request,
): void {
  const at = Date.now();
  const tokens = [usage.input, usage.output, usage.cacheRead, usage.cacheWrite].map(Math.round);
  db.transaction(() => {
    const sql = "INSERT INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.run(sql, at, conversation, turn, job, Number(byGuest), model, ...tokens, dollars, Math.round(ms));
    db.run(
      `INSERT INTO daily_spend VALUES (?1, ?2, ?3)
       ON CONFLICT DO UPDATE SET dollars = dollars + ?2, guest_dollars = guest_dollars + ?3`,
      startOfDay(at),
      dollars ?? 0,
      byGuest ? (dollars ?? 0) : 0,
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

export interface Totals extends Usage {
  name: string;
  requests: number;
  /** Of the requests whose price is known. */
  dollars: number;
  unpriced: number;
}

/** Days in order, and anything else with the dearest first. */
export function totalsBy(db: Database, grouping: Grouping, since: number): Totals[] {
  return db.all(
    `SELECT ${GROUPINGS[grouping]} AS name, count(*) AS requests, sum(input) AS input, sum(output) AS output,
       sum(cache_read) AS cacheRead, sum(cache_write) AS cacheWrite, total(dollars) AS dollars, sum(dollars IS NULL) AS unpriced
     FROM requests WHERE at >= ? AND name IS NOT NULL GROUP BY name ORDER BY ${grouping === "day" ? "name" : "dollars DESC, requests DESC, name"}`,
    since,
  );
}

export function spentToday(db: Database): { dollars: number; guestDollars: number } {
  const sql = "SELECT dollars, guest_dollars AS guestDollars FROM daily_spend WHERE day = ?";
  return db.get(sql, startOfDay(Date.now())) ?? { dollars: 0, guestDollars: 0 };
}

/** Whether the owner has chatted with this model at an unknown price. */
export function usedUnpriced(db: Database, model: string, since: number): boolean {
  const sql = `SELECT 1 FROM requests WHERE at >= ? AND model = ? AND dollars IS NULL AND job IS NULL AND NOT by_guest
               ORDER BY at DESC LIMIT 1`;
  return db.get(sql, since, model) !== undefined;
}
