import { setTimeout as sleep } from "node:timers/promises";
import type { Assistant, Queue } from "../chat/assistant.ts";
import { describeError } from "../errors.ts";
import { nextDueTime } from "../store/jobs.ts";
import { heartbeat } from "./heartbeat.ts";
import { markInterrupted, openRunner } from "./runs.ts";
import { timetable } from "./timetable.ts";

/** Timers stand still while a machine sleeps, and other processes add jobs, so no wait is longer than this. */
const LOOK_MS = 500;

export interface Schedule {
  /** Starts whatever is due at that time. */
  tick(now: number): Promise<void>;
  /** Resolves when no check is running. */
  idle(): Promise<void>;
}

/** The jobs and the heartbeat, with no clock of their own. */
export function openSchedule(assistant: Assistant, queue: Queue, signal: AbortSignal): Schedule {
  markInterrupted(assistant.db);
  const runner = openRunner(assistant, queue, signal);
  const [fireJobs, beat] = [timetable(assistant, queue, runner), heartbeat(assistant, queue)];
  return {
    async tick(now) {
      await fireJobs(now);
      beat(now);
    },
    idle: runner.idle,
  };
}

export function startSchedule(assistant: Assistant, queue: Queue): { stop(): Promise<void> } {
  const { db, log } = assistant;
  const control = new AbortController();
  const { signal } = control;
  const schedule = openSchedule(assistant, queue, signal);

  async function keepTime(): Promise<void> {
    let fault: string | undefined;
    while (!signal.aborted) {
      const now = Date.now();
      let next = now + LOOK_MS;
      try {
        await schedule.tick(now);
        next = Math.min(next, nextDueTime(db, now));
        fault = undefined;
      } catch (error) {
        if (describeError(error) !== fault) log.error({}, `Jobs are waiting. ${describeError(error)}`);
        fault = describeError(error);
      }
      await sleep(Math.min(Math.max(next - Date.now(), 1), LOOK_MS), undefined, { signal }).catch(() => {});
    }
  }
  const running = keepTime();
  return {
    async stop() {
      control.abort();
      await running;
      await schedule.idle();
    },
  };
}
