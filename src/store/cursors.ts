import type { Database } from "./database.ts";

export function cursorsOf(db: Database, channel: string): Record<string, string> {
  const rows = db.all<{ key: string; value: string }>("SELECT key, value FROM cursors WHERE channel = ?", channel);
  return Object.fromEntries(rows.map(({ key, value }) => [key, value]));
}

export function saveCursor(db: Database, channel: string, key: string, value: string): void {
  db.run("REPLACE INTO cursors VALUES (?, ?, ?)", channel, key, value);
}
