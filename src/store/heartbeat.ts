import type { Database } from "./database.ts";

export interface Pulse {
  /** 0 before the first start. */
  dueAt: number;
  /** In a row. */
  failures: number;
}

export function readPulse(db: Database): Pulse {
  return db.get<Pulse>("SELECT due_at AS dueAt, failures FROM heartbeat") ?? { dueAt: 0, failures: 0 };
}

export function updatePulse(db: Database, { dueAt, failures }: Partial<Pulse>): void {
  db.run("UPDATE heartbeat SET due_at = coalesce(?, due_at), failures = coalesce(?, failures)", dueAt, failures);
}
