// What has been learned about models and is slow to find out again: limits, abilities and prices.
import type { Database } from "./database.ts";

export interface Cached<Value> {
  value: Value;
  /** False once it is time to find it out again. */
  fresh: boolean;
}

export function findCached<Value>(db: Database, key: string): Cached<Value> | undefined {
  const sql = "SELECT value, ? BETWEEN saved_at AND expires_at - 1 AS fresh FROM model_cache WHERE key = ?";
  const row = db.get<{ value: string; fresh: number }>(sql, Date.now(), key);
  return row && { value: JSON.parse(row.value) as Value, fresh: row.fresh === 1 };
}

export function saveCached(db: Database, key: string, value: object, lifeMs: number): void {
  const now = Date.now();
  db.eventually(() =>
    db.run("REPLACE INTO model_cache VALUES (?, ?, ?, ?)", key, JSON.stringify(value), now, now + lifeMs),
  );
}
