import type { Work } from "../domain/work.ts";
import type { Database } from "./database.ts";

/** A subagent's task and, once it has ended, the report that its conversation has yet to hear. */
export type TerminalTask = Work & { kind: "task"; report?: string };

export function saveTerminalTask(db: Database, task: TerminalTask): void {
  db.run("REPLACE INTO terminal_tasks VALUES (?, ?, ?)", task.id, task.origin.conversation, JSON.stringify(task));
}

export function terminalTasksOf(db: Database, conversation: string): TerminalTask[] {
  const sql = "SELECT task FROM terminal_tasks WHERE conversation = ? ORDER BY rowid";
  return db.all<{ task: string }>(sql, conversation).map(({ task }) => JSON.parse(task) as TerminalTask);
}

export function removeTerminalTask(db: Database, id: string): void {
  db.run("DELETE FROM terminal_tasks WHERE id = ?", id);
}
