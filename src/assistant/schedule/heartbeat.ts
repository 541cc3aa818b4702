// The heartbeat: at a fixed interval, gives the model the open tasks of HEARTBEAT.md as a background turn.
import type { TurnFailure } from "../../agent/failure.ts";
import type { TurnOutcome } from "../../agent/loop.ts";
import { HEARTBEAT_FILE } from "../../config/workspace-files.ts";
import { readWorkspaceFile } from "../../context/workspace.ts";
import { laneOf, type Origin, type Work } from "../../domain/work.ts";
import { DAY_MS } from "../../lib/durations.ts";
import { clip } from "../../lib/text/clip.ts";
import { overBudget } from "../../models/budget.ts";
import { policyFor } from "../../sandbox/policy.ts";
import { readHeartbeatState, updateHeartbeatState } from "../../store/heartbeat.ts";
import { countWaiting } from "../../store/inbox.ts";
import { ownerOrigin } from "../access/roles.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { notifyOutage, MAX_FAILURES } from "./failures.ts";
import { tasksIn } from "./heartbeat-tasks.ts";
import { wouldSlowChat } from "./local-cache.ts";
import { notify, notifyOverBudget } from "./notices.ts";

const MAX_TASKS_CHARS = 20_000;

/** Returns a function that starts a turn on HEARTBEAT.md when a beat is due at `now`. */
export function heartbeat(assistant: Assistant, sink: WorkSink): (now: number) => void {
  const { db, log } = assistant;
  let { dueAt } = readHeartbeatState(db);
  let tried: { at: number; text: string } | undefined;
  let warned: string | undefined;

  function warnOnce(problem: string): void {
    if (problem !== warned) log.warn({}, `The heartbeat does not run. ${problem}`);
    warned = problem;
  }

  function beat(now: number): void {
    const { config } = assistant;
    const file = readWorkspaceFile(policyFor(config, "private"), HEARTBEAT_FILE);
    const text = tasksIn(file.text);
    if (!text && !file.warning) return;
    const origin = ownerOrigin(config, db);
    if (!origin) return warnOnce("It has no owner's chat to report to. Write to the bot, or run: nanobot onboard");
    const tooLong = `${HEARTBEAT_FILE} holds more than ${MAX_TASKS_CHARS} characters of tasks. Move the detail into skills.`;
    const problem = file.warning ?? (text.length > MAX_TASKS_CHARS ? tooLong : undefined);
    if (problem) {
      if (problem !== warned) sink.frontend.post(origin, { kind: "notice", text: `I skip the heartbeat: ${problem}` });
      return warnOnce(problem);
    }
    warned = undefined;
    const work: Work = { kind: "heartbeat", origin, text };
    if (countWaiting(db, laneOf(work)) > 0) return;
    const triedToday = tried?.text === text && Math.abs(now - tried.at) < DAY_MS;
    if (triedToday && readHeartbeatState(db).failures >= MAX_FAILURES) return;
    const refusal = overBudget(config, db, false);
    if (refusal) return notifyOverBudget(assistant, sink, origin, refusal);
    tried = { at: now, text };
    sink.submit(work);
  }

  return (now) => {
    const { enabled, intervalS } = assistant.config.gateway.heartbeat;
    const interval = Math.ceil(intervalS * 1000);
    // A due time more than one interval away was planned by a wrong clock or with a longer interval, so it is replaced.
    if (!enabled || (now < dueAt && dueAt <= now + interval)) return;
    const isLessThanOneBeatLate = dueAt <= now && now < dueAt + interval;
    if (isLessThanOneBeatLate && wouldSlowChat(assistant.config, db, now)) return;
    db.transaction(() => {
      updateHeartbeatState(db, { dueAt: now + interval });
      if (dueAt !== 0 && dueAt <= now) beat(now);
    });
    dueAt = now + interval;
  };
}

/** Records how a heartbeat ended. Its final answer goes only to the log: it reaches the owner by the `message` tool. */
export function endHeartbeat(assistant: Assistant, sink: WorkSink, origin: Origin, outcome: TurnOutcome): void {
  const { db, log } = assistant;
  if (outcome.kind === "failed") afterFailedHeartbeat(assistant, sink, origin, outcome);
  if (outcome.kind !== "answered") return;
  log.debug({ said: clip(outcome.text, 200) }, "heartbeat");
  updateHeartbeatState(db, { failures: 0, outages: 0 });
}

function afterFailedHeartbeat(assistant: Assistant, sink: WorkSink, origin: Origin, failure: TurnFailure): void {
  const { config, db } = assistant;
  const refusal = overBudget(config, db, false);
  if (refusal) return notifyOverBudget(assistant, sink, origin, refusal);
  const { failures, outages } = readHeartbeatState(db);
  if (failure.cause === "outage") {
    updateHeartbeatState(db, { outages: outages + 1 });
    if (outages + 1 >= MAX_FAILURES) notifyOutage(assistant, sink, origin, failure.reason);
    return;
  }
  updateHeartbeatState(db, { failures: failures + 1 });
  if (failures + 1 !== MAX_FAILURES) return;
  const outlook = "It tries again once a day, after a restart, and when HEARTBEAT.md changes.";
  const news = `I paused the heartbeat: It failed ${MAX_FAILURES} times in a row. ${failure.reason}`;
  notify(sink, origin, `${news}\n\n${outlook}`);
}
