// When the heartbeat is next due, and how often it has failed.
import type { Database } from "./database.ts";

export interface HeartbeatState {
  /** 0 before the first start. */
  dueAt: number;
  /**
   * Failed runs in a row. Failures caused by an outage are counted in `outages` instead, and never pause the heartbeat.
   */
  failures: number;
  outages: number;
}

export function readHeartbeatState(db: Database): HeartbeatState {
  return (
    db.get<HeartbeatState>("SELECT due_at AS dueAt, failures, outages FROM heartbeat") ?? {
      dueAt: 0,
      failures: 0,
      outages: 0,
    }
  );
}

export function updateHeartbeatState(db: Database, { dueAt, failures, outages }: Partial<HeartbeatState>): void {
  const sql =
    "UPDATE heartbeat SET due_at = coalesce(?, due_at), failures = coalesce(?, failures), outages = coalesce(?, outages)";
  db.run(sql, dueAt, failures, outages);
}
