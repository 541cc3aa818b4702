// Small values by channel and key, such as how far a channel has read its platform's updates.
import type { Database } from "./database.ts";

export function cursorsOf(db: Database, channel: string): Record<string, string> {
  const rows = db.all<{ key: string; value: string }>("SELECT key, value FROM cursors WHERE channel = ?", channel);
  return Object.fromEntries(rows.map(({ key, value }) => [key, value]));
}

export function findCursor(db: Database, channel: string, key: string): string | undefined {
  return db.get<{ value: string }>("SELECT value FROM cursors WHERE channel = ? AND key = ?", channel, key)?.value;
}

/** An empty value forgets the key. */
export function saveCursor(db: Database, channel: string, key: string, value: string): void {
  if (value) db.run("REPLACE INTO cursors VALUES (?, ?, ?)", channel, key, value);
  else db.run("DELETE FROM cursors WHERE channel = ? AND key = ?", channel, key);
}
