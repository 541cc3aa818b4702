// The commands that went on after their tool call. A row outlasts a crash, so that the model can be told what ended.
import { clip } from "../lib/text/clip.ts";
import type { Database } from "./database.ts";

const MAX_COMMAND = 200;

export interface StoredProcess {
  id: number;
  /** The id by which the model knew it. */
  number: number;
  command: string;
  /** Why it was cut off. Absent while it runs, and after a crash. */
  reason?: string;
}

export function addProcess(db: Database, lane: string, number: number, command: string): number {
  const sql = "INSERT INTO processes (lane, number, command) VALUES (?, ?, ?)";
  return db.run(sql, lane, number, JSON.stringify(clip(command, MAX_COMMAND))).id;
}

export function endProcess(db: Database, id: number, reason: string): void {
  db.run("UPDATE processes SET reason = ? WHERE id = ?", reason, id);
}

export function removeProcess(db: Database, id: number): void {
  db.run("DELETE FROM processes WHERE id = ?", id);
}

export function processesOf(db: Database, lane: string): StoredProcess[] {
  const sql = "SELECT id, number, command, reason FROM processes WHERE lane = ? ORDER BY id";
  return db
    .all<Omit<StoredProcess, "reason"> & { reason: string | null }>(sql, lane)
    .map((row) => ({ ...row, command: JSON.parse(row.command) as string, reason: row.reason ?? undefined }));
}
