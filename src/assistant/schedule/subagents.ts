import type { TurnOutcome } from "../../agent/loop.ts";
import { withoutNoReply } from "../../agent/quiet.ts";
import { laneOf, type Work } from "../../domain/work.ts";
import type { Database } from "../../store/database.ts";
import { entriesOf } from "../../store/inbox.ts";
import { tryLock } from "../../store/lock.ts";
import {
  removeTerminalTask,
  saveTerminalTask,
  terminalTasksOf,
  type TerminalTask,
} from "../../store/terminal-tasks.ts";
import type { Assistant, WorkSink } from "../assistant.ts";

const STOPPED = "was interrupted by the user, and may be partly done. No report will come.";
const LOST = "was interrupted when nanobot stopped, and may be partly done. No report will come.";

/** The gateway's inbox outlasts it, so only a terminal's tasks need a record of their own. */
export function trackTask(db: Database, task: TerminalTask): void {
  if (task.origin.address.channel === "cli") saveTerminalTask(db, task);
}

/** The work that tells a conversation how its task ended. The task stays on record until that is done. */
function reportOf(db: Database, task: TerminalTask, kind: "report" | "note", ending: string): Work {
  const report = task.report ?? `The task "${task.label}" ${ending}`;
  trackTask(db, { ...task, report });
  return { kind, origin: task.origin, text: report };
}

/** A stop needs no answer, so it enters the history with no model call. */
export function settleTask(
  db: Database,
  { submit }: WorkSink,
  task: Work & { kind: "task" },
  outcome: TurnOutcome,
): void {
  if (outcome.kind === "stopped") return submit(reportOf(db, task, "note", STOPPED));
  if (outcome.kind === "failed") return submit(reportOf(db, task, "report", `failed:\n${outcome.reason}`));
  const said = withoutNoReply(outcome.text);
  submit(reportOf(db, task, "report", said ? `is done:\n${said}` : "is done, and has nothing to report."));
}

export function forgetReportedTask(db: Database, { origin, text }: Work & { kind: "report" | "note" }): void {
  const task = terminalTasksOf(db, origin.conversation).find(({ report }) => report === text);
  if (task) removeTerminalTask(db, task.id);
}

/** What a conversation must hear before a new message: the fate of subagents whose terminal has gone. */
export function newsOfLostTasks({ config, db }: Assistant, work: Work): Work[] {
  if (work.kind !== "message") return [];
  const { conversation, audience } = work.origin;
  const isLost = (task: TerminalTask): boolean => {
    const isOurs = entriesOf(db, conversation).some(({ work: waiting }) =>
      waiting.kind === "task" ? waiting.id === task.id : "text" in waiting && waiting.text === task.report,
    );
    // Another terminal that is still at it holds the lock.
    const release = isOurs ? undefined : tryLock(config.paths.state, laneOf(task));
    release?.();
    return release !== undefined;
  };
  return terminalTasksOf(db, conversation)
    .filter((task) => task.origin.audience === audience && isLost(task))
    .map((task) => reportOf(db, task, "note", LOST));
}
