import pLimit from "p-limit";
import { failureOf } from "../../agent/failure.ts";
import type { TurnOutcome } from "../../agent/loop.ts";
import { isBackground, laneOf, type Work } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import {
  addEntry,
  entriesOf,
  entryAfter,
  removeEntry,
  setAttempts,
  waitingLanes,
  type InboxEntry,
} from "../../store/inbox.ts";
import { lock, tryLock, type Release } from "../../store/lock.ts";
import { StoreError } from "../../store/store-error.ts";
import { revocationReason } from "../access/roles.ts";
import type { Assistant, Frontend, Queue, Watcher } from "../assistant.ts";
import { newsOfLostTasks } from "../schedule/subagents.ts";
import { gather, isAwaitedForward } from "../turn/gather.ts";
import { perform } from "./dispatch.ts";
import { settle } from "./settle.ts";

const MAX_TURNS = 128;
/** For subagents, and as many again for jobs and the like, which subagents must not make late. */
const MAX_BACKGROUND_TURNS = 8;
/** Work that was running at this many crashes, and got no further, is set aside. */
const MAX_ATTEMPTS = 5;

const STOPPABLE: Work["kind"][] = ["message", "report", "task", "job", "heartbeat"];

const SHUTDOWN = new Error("nanobot is shutting down");
const START_OVER = new Error("the rest of the message has arrived");
const SET_ASIDE = `I set this aside, because nanobot stopped ${MAX_ATTEMPTS} times while working on it. Try sending it in another form.`;

export function openQueue(assistant: Assistant, unmasked: Frontend): Queue {
  const { config, db, log, secrets } = assistant;
  const frontend: Frontend = {
    ...unmasked,
    post: (origin, reply, closes) => unmasked.post(origin, { ...reply, text: secrets.mask(reply.text) }, closes),
  };
  const lanes = new Map<string, Promise<void>>();
  const running = new Map<number, AbortController>();
  const limits = {
    chat: pLimit(MAX_TURNS),
    task: pLimit(MAX_BACKGROUND_TURNS),
    background: pLimit(MAX_BACKGROUND_TURNS),
    suspect: pLimit(1),
  };
  let closing = false;
  let fault: unknown;

  function wake(lane: string): void {
    if (!closing && !lanes.has(lane)) lanes.set(lane, drain(lane));
  }

  async function drain(lane: string): Promise<void> {
    // The caller's transaction ends first.
    await Promise.resolve();
    try {
      for (let entry = entryAfter(db, lane, 0); entry && !closing; entry = entryAfter(db, lane, 0)) {
        await work(lane, entry);
      }
    } catch (error) {
      // The gateway tries again twice a second, and a full disk needs telling only once.
      if (describeError(error) !== describeError(fault)) {
        log.error({ lane }, `Work is waiting. ${describeError(error)}`);
      }
      fault = error;
    } finally {
      lanes.delete(lane);
    }
  }

  async function work(lane: string, entry: InboxEntry): Promise<void> {
    const control = new AbortController();
    const { kind } = entry.work;
    const watcher = kind === "message" || kind === "report" ? frontend.watch(entry) : undefined;
    running.set(entry.id, control);
    // Held until the outcome is stored, or another process could delete the conversation or take a turn in between.
    let release: Release | undefined;
    const lockLane = async (): Promise<void> => {
      release = tryLock(config.paths.state, lane) ?? (await waitForLock(lane, control.signal));
    };
    try {
      const outcome = await attempt(entry, lockLane, watcher, control.signal).catch(
        async (error: unknown): Promise<TurnOutcome> => {
          if (control.signal.aborted) return { kind: "stopped" };
          if (!(error instanceof StoreError)) return failureOf(error);
          // The work is not to blame. It stays in the inbox, and goes on from what was stored when it is next woken.
          await forgetAttempt(entry);
          throw error;
        },
      );
      watcher?.end();
      const interrupted = outcome.kind === "stopped" && [SHUTDOWN, START_OVER].includes(control.signal.reason);
      await (interrupted ? forgetAttempt(entry) : db.whenWritable(() => finish(entry, outcome)));
    } finally {
      release?.();
      watcher?.end();
      running.delete(entry.id);
    }
  }

  /** Only attempts that ended in a crash count towards setting work aside. */
  function forgetAttempt({ id, attempts }: InboxEntry): Promise<boolean> {
    return db.whenWritable(() => setAttempts(db, id, attempts));
  }

  function finish(entry: InboxEntry, outcome: TurnOutcome): void {
    db.transaction(() => {
      if (removeEntry(db, entry.id) || outcome.kind !== "stopped") settle(assistant, queue, entry, outcome);
    });
  }

  async function attempt(
    entry: InboxEntry,
    lockLane: () => Promise<void>,
    watcher: Watcher | undefined,
    signal: AbortSignal,
  ): Promise<TurnOutcome> {
    if (entry.attempts >= MAX_ATTEMPTS) return { kind: "failed", reason: SET_ASIDE };
    const refusal = revocationReason(config, db, entry.work.origin);
    if (refusal) return { kind: "failed", reason: refusal };
    const entries = await gather(db, entry, signal);
    const run = async (): Promise<TurnOutcome> => {
      signal.throwIfAborted();
      await lockLane();
      // Its conversation may have been deleted while it waited.
      if (!(await db.whenWritable(() => setAttempts(db, entry.id, entry.attempts + 1)))) return { kind: "stopped" };
      return perform(assistant, queue, { entries, show: (event) => watcher?.show(event), signal });
    };
    if (entry.work.kind === "command") return run();
    // What has seen several crashes runs alone, so that the one to blame does not take the others with it.
    if (entry.attempts >= MAX_ATTEMPTS - 2) return limits.suspect(run);
    return limits[entry.work.kind === "task" ? "task" : isBackground(entry.work) ? "background" : "chat"](run);
  }

  /** A terminal may be in the same conversation as the gateway. */
  function waitForLock(lane: string, signal: AbortSignal): Promise<Release> {
    log.info({ conversation: lane }, "Waiting for another process's turn to end");
    return lock(config.paths.state, lane, signal);
  }

  /** No message waits in case a forward follows it. If one does, the turn starts over with both. */
  function startOverForForward(lane: string, forward: number): void {
    const comment = entryAfter(db, lane, 0);
    if (comment && isAwaitedForward(db, comment, forward)) running.get(comment.id)?.abort(START_OVER);
  }

  const queue: Queue = {
    frontend,
    submit(next) {
      newsOfLostTasks(assistant, next).forEach(queue.submit);
      const id = addEntry(db, next);
      if (next.kind === "message" && next.input.forwardedFrom) startOverForForward(laneOf(next), id);
      wake(laneOf(next));
    },
    resume: () => waitingLanes(db).forEach(wake),
    stop(origin, before = Infinity) {
      const stoppable = ({ id, work: { kind, origin: its } }: InboxEntry): boolean =>
        id < before && STOPPABLE.includes(kind) && (origin.byOwner || its.sender.id === origin.sender.id);
      const entries = entriesOf(db, origin.conversation).filter(stoppable);
      for (const entry of entries) {
        if (running.has(entry.id)) running.get(entry.id)?.abort();
        else finish(entry, { kind: "stopped" });
      }
      return entries.length;
    },
    async idle() {
      while (lanes.size > 0) await Promise.all(lanes.values());
      const error = fault;
      fault = undefined;
      if (error) throw error;
    },
    async close(graceMs) {
      closing = true;
      const deadline = setTimeout(() => running.forEach((control) => control.abort(SHUTDOWN)), graceMs);
      await Promise.all(lanes.values());
      clearTimeout(deadline);
    },
  };
  return queue;
}
