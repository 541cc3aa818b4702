// The gateway's clock: starts the jobs and the heartbeat when they are due.
import { setTimeout as sleep } from "node:timers/promises";
import { describeError } from "../../lib/errors.ts";
import { nextDueTime, type JobRun } from "../../store/jobs.ts";
import type { Assistant, Queue } from "../assistant.ts";
import { runJobNow } from "./by-hand.ts";
import { clockTrustCheck } from "./clock.ts";
import { describeMove } from "./describe.ts";
import { heartbeat } from "./heartbeat.ts";
import { moveJobs } from "./jobs.ts";
import { notify, ownersChat } from "./notices.ts";
import { markInterrupted, openRunner } from "./runs.ts";
import { eachDespiteErrors, openTimetable } from "./timetable.ts";

/** Timers stand still while a machine sleeps, and its clock can jump, so no wait is longer than this. */
const LOOK_MS = 500;

export interface Schedule {
  /** Starts whatever is due at that time. */
  tick(now: number): Promise<void>;
  runNow(job: string): Promise<JobRun | undefined>;
  /** Resolves when no check is running. */
  idle(): Promise<void>;
}

/** The jobs and the heartbeat, with no clock of their own. */
export function openSchedule(assistant: Assistant, queue: Queue, signal: AbortSignal): Schedule {
  const { db } = assistant;
  markInterrupted(db);
  const runner = openRunner(assistant, queue, signal);
  const [timetable, beat] = [openTimetable(assistant, queue, runner), heartbeat(assistant, queue)];
  const isTrusted = clockTrustCheck();
  let knownZone: string | undefined;

  /** The zone may have been changed in the config file, by hand or by onboarding. */
  async function followUser(now: number): Promise<void> {
    assistant.reload();
    const zone = assistant.config.agents.defaults.timezone;
    if (zone === undefined || zone === knownZone) return;
    const moved = await moveJobs(db, zone, now);
    if (moved.length > 0) notify(queue, ownersChat(assistant), describeMove(db, zone, moved, now));
    knownZone = zone;
  }

  return {
    async tick(now) {
      const trusted = isTrusted(now);
      const steps = trusted ? [timetable.review, followUser, timetable.startDue, beat] : [timetable.noteJump];
      await eachDespiteErrors(steps, async (step) => step(now));
    },
    runNow: (job) => runJobNow(assistant, queue, runner, job),
    idle: runner.idle,
  };
}

export interface RunningSchedule extends Pick<Schedule, "runNow"> {
  stop(): Promise<void>;
}

export function startSchedule(assistant: Assistant, queue: Queue): RunningSchedule {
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
    runNow: schedule.runNow,
    async stop() {
      control.abort();
      await running;
      await schedule.idle();
    },
  };
}
