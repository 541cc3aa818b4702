import type { Outcome } from "../agent/loop.ts";
import type { Assistant } from "../chat/assistant.ts";
import type { Desk } from "../chat/scope.ts";
import { laneOf, type Work } from "../chat/work.ts";
import type { Database } from "../store/database.ts";
import { entriesOf } from "../store/inbox.ts";
import { tryLock } from "../store/lock.ts";
import { removeTerminalTask, saveTerminalTask, terminalTasksOf, type TerminalTask } from "../store/terminal-tasks.ts";

/** The gateway's inbox outlasts it, so only a terminal's tasks need a record of their own. */
export function trackTask(db: Database, task: TerminalTask): void {
  if (task.origin.address.channel === "cli") saveTerminalTask(db, task);
}

/** A stop needs no answer, so it enters the history with no model call. */
export function settleTask(db: Database, { submit }: Desk, task: Work & { kind: "task" }, outcome: Outcome): void {
  const { origin, label } = task;
  if (outcome.kind === "stopped") {
    removeTerminalTask(db, task.id);
    return submit({ kind: "note", origin, text: `The user stopped the task "${label}". No report will come.` });
  }
  const ending = outcome.kind === "failed" ? `failed:\n${outcome.reason}` : `is done:\n${outcome.text}`;
  const report = `The task "${label}" ${ending}`;
  trackTask(db, { ...task, report });
  submit({ kind: "report", origin, text: report });
}

export function forgetReportedTask(db: Database, { origin, text }: Work & { kind: "report" }): void {
  const task = terminalTasksOf(db, origin.conversation).find(({ report }) => report === text);
  if (task) removeTerminalTask(db, task.id);
}

/** What a conversation must hear before a new message: the fate of subagents whose terminal has gone. */
export function newsOfLostTasks({ config, db }: Assistant, work: Work): Work[] {
  if (work.kind !== "message") return [];
  const { conversation, audience } = work.origin;
  const isLost = (task: TerminalTask): boolean => {
    const isOurs = entriesOf(db, conversation).some(({ work: waiting }) =>
      waiting.kind === "task" ? waiting.id === task.id : waiting.kind === "report" && waiting.text === task.report,
    );
    // Another terminal that is still at it holds the lock.
    const release = isOurs ? undefined : tryLock(config.paths.state, laneOf(task));
    release?.();
    return release !== undefined;
  };
  const lost = terminalTasksOf(db, conversation).filter(isLost);
  for (const { id } of lost) removeTerminalTask(db, id);
  return lost
    .filter(({ origin }) => origin.audience === audience)
    .map(({ origin, label, report }) => ({
      kind: "note",
      origin,
      text:
        report ??
        `The task "${label}" was interrupted when nanobot stopped, and may be partly done. No report will come.`,
    }));
}
