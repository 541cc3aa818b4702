import { setTimeout as sleep } from "node:timers/promises";
import { followTimezone } from "../../config/timezone.ts";
import { describeError } from "../../lib/errors.ts";
import { nextDueTime } from "../../store/jobs.ts";
import type { Assistant, Queue } from "../assistant.ts";
import { clockTrustCheck } from "./clock.ts";
import { describeMove } from "./describe.ts";
import { heartbeat } from "./heartbeat.ts";
import { moveJobs } from "./jobs.ts";
import { notify, ownersChat } from "./notices.ts";
import { markInterrupted, openRunner } from "./runs.ts";
import { eachDespiteErrors, openTimetable } from "./timetable.ts";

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
  const { config, db } = assistant;
  markInterrupted(db);
  const runner = openRunner(assistant, queue, signal);
  const [timetable, beat] = [openTimetable(assistant, queue, runner), heartbeat(assistant, queue)];
  const [isTrusted, rereadZone] = [clockTrustCheck(), followTimezone(config)];
  let knownZone: string | undefined;

  /** The zone may have been changed in the config file, by hand or by onboarding. */
  async function followUser(now: number): Promise<void> {
    rereadZone();
    const zone = config.agents.defaults.timezone;
    if (zone === undefined || zone === knownZone) return;
    const moved = await moveJobs(db, zone, now);
    if (moved.length > 0) notify(queue, ownersChat(assistant), describeMove(db, zone, moved, now));
    knownZone = zone;
  }

  return {
    async tick(now) {
      const trusted = isTrusted(now);
      const steps = trusted
        ? [timetable.review, followUser, timetable.startAsked, timetable.startDue, beat]
        : [timetable.noteJump, timetable.startAsked];
      await eachDespiteErrors(steps, async (step) => step(now));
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
