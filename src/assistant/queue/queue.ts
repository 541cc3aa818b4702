// Runs the work in the inbox: each lane in order, and lanes side by side. An entry stays in the inbox until its
// outcome is stored, so whatever a crash interrupts is simply found there again.
import pLimit, { type LimitFunction } from "p-limit";
import { failureOf } from "../../agent/failure.ts";
import type { TurnOutcome, TurnEvent } from "../../agent/loop.ts";
import { slowLaneOf } from "../../domain/chat-commands.ts";
import { isBackground, laneOf, type Work } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import { spelledOut } from "../../lib/text/printable.ts";
import {
  addEntry,
  entriesOf,
  firstEntry,
  GATEWAY,
  removeEntry,
  setAttempts,
  waitingLanes,
  type InboxEntry,
  type Owner,
} from "../../store/inbox.ts";
import { lock, tryLock, type Release } from "../../store/lock.ts";
import { StoreError } from "../../store/store-error.ts";
import { revocationReason } from "../access/roles.ts";
import type { Assistant, Frontend, Queue, Watcher } from "../assistant.ts";
import { postponeHookRun } from "../schedule/hooks.ts";
import { savesOnChatsLocalModel } from "../turn/context.ts";
import { gather, isAwaitedForward } from "../turn/gather.ts";
import { dispatchWork, finishWork } from "./dispatch.ts";
import { takeOverNotes } from "./owners.ts";

const MAX_TURNS = 128;
/** Subagents get this many, and jobs and other background work as many again, so that subagents delay no job. */
const MAX_BACKGROUND_TURNS = 8;
/** Work that was running at this many crashes, and got no further, is given up. */
const MAX_ATTEMPTS = 5;
/** The pause before the gateway tries a lane again that the store has failed. */
const RETRY_MS = 500;

const STOPPABLE: Work["kind"][] = ["message", "report", "task", "job", "hook", "heartbeat"];

function isStoppable(work: Work): boolean {
  return work.kind === "command" ? slowLaneOf(work) !== undefined : STOPPABLE.includes(work.kind);
}

// Why running work is aborted, apart from /stop. After SHUTDOWN or START_OVER it stays in the inbox, to run again.
const SHUTDOWN = new Error("nanobot is shutting down");
const START_OVER = new Error("the rest of the message has arrived");
class Revoked extends Error {}

const SET_ASIDE = `I set this aside, because nanobot stopped ${MAX_ATTEMPTS} times while working on it. Try sending it in another form.`;

interface Running {
  entry: InboxEntry;
  control: AbortController;
  watcher: Watcher | undefined;
  /** Set once it holds its lane's lock. */
  releaseLane?: Release;
}

/** The queue runs only the entries of `owner`. Replies and questions reach `unmasked` with their secrets masked. */
export function openQueue(assistant: Assistant, unmasked: Frontend, owner: Owner = GATEWAY): Queue {
  const { db, log } = assistant;
  const frontend: Frontend = {
    ...unmasked,
    post: (origin, reply, closes) =>
      unmasked.post(origin, { ...reply, text: assistant.secrets.mask(reply.text) }, closes),
    ask(origin, { text, detail, reason, ...question }, signal, options) {
      // Invisible characters are spelled out, so that the owner sees all that they agree to.
      const shown = (words = ""): string => spelledOut(assistant.secrets.mask(words));
      const masked = { ...question, text: shown(text), detail: shown(detail) || undefined, reason: shown(reason) };
      return unmasked.ask(origin, masked, signal, options);
    },
  };
  const lanes = new Map<string, Promise<void>>();
  const running = new Map<number, Running>();
  const withheld = new Map<number, string>();
  const limits = {
    chat: pLimit(MAX_TURNS),
    task: pLimit(MAX_BACKGROUND_TURNS),
    background: pLimit(MAX_BACKGROUND_TURNS),
    afterCrashes: pLimit(1),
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
      for (let entry = firstEntry(db, lane, owner); entry && !closing; entry = firstEntry(db, lane, owner)) {
        await runEntry(entry);
      }
    } catch (error) {
      // A full disk fails every retry in the same way, and is logged once.
      if (describeError(error) !== describeError(fault)) {
        log.error({ lane }, `Work is waiting. ${describeError(error)}`);
      }
      fault = error;
      // A terminal reports the fault to its user instead, through `idle`.
      if (owner === GATEWAY) setTimeout(wake, RETRY_MS, lane).unref();
    } finally {
      lanes.delete(lane);
    }
  }

  async function runEntry(entry: InboxEntry): Promise<void> {
    const { kind } = entry.work;
    const watcher = kind === "message" || kind === "report" ? frontend.watch(entry) : undefined;
    const run: Running = { entry, control: new AbortController(), watcher };
    const { signal } = run.control;
    running.set(entry.id, run);
    try {
      let outcome = await attempt(run).catch(async (error: unknown): Promise<TurnOutcome> => {
        if (signal.aborted) return { kind: "stopped" };
        if (!(error instanceof StoreError)) return failureOf(error);
        // The work is not at fault. It stays in the inbox, and later goes on from what was stored.
        await uncountAttempt(entry);
        throw error;
      });
      if (signal.reason instanceof Revoked) outcome = { kind: "failed", reason: signal.reason.message };
      watcher?.end();
      const staysInInbox = outcome.kind === "stopped" && [SHUTDOWN, START_OVER].includes(signal.reason);
      await (staysInInbox ? uncountAttempt(entry) : db.whenWritable(() => finish(entry, outcome)));
      // The command may have been `/pairing revoke`.
      if (kind === "command") queue.stopRevoked();
    } finally {
      // The lock is held until the outcome is stored, so that no other queue takes a turn in between.
      run.releaseLane?.();
      watcher?.end();
      running.delete(entry.id);
    }
  }

  async function attempt(run: Running): Promise<TurnOutcome> {
    const { entry, watcher } = run;
    const { signal } = run.control;
    if (entry.attempts >= MAX_ATTEMPTS) return { kind: "failed", reason: SET_ASIDE };
    // The rest of an album or of a long paste may still be on its way.
    const entries = await gather(db, entry, signal);
    // A local server would share its time between the two, and somebody is waiting for the chat's answer.
    const { conversation } = entry.work.origin;
    if (entry.work.kind === "memory" && savesOnChatsLocalModel(assistant.config, db, conversation)) {
      await lanes.get(conversation);
    }
    const show = (event: TurnEvent): void => {
      if (event.type === "message") stopIfRevoked(run);
      watcher?.show(event);
    };
    const start = async (): Promise<TurnOutcome> => {
      stopIfRevoked(run);
      signal.throwIfAborted();
      run.releaseLane = await lockLane(laneOf(entry.work), signal);
      const stillWaits = await db.whenWritable(() => setAttempts(db, entry.id, entry.attempts + 1));
      // Its conversation was deleted meanwhile.
      if (!stillWaits) return { kind: "stopped" };
      return assistant.withSnapshot(async (snapshot) => {
        const outcome = await dispatchWork(snapshot, queue, { entries, show, signal });
        // The key that a provider's error quotes may have left the config by the time that the error is posted.
        return outcome.kind === "failed" ? { ...outcome, reason: snapshot.secrets.mask(outcome.reason) } : outcome;
      });
    };
    return entry.work.kind === "command" ? start() : limitFor(entry)(start);
  }

  function limitFor({ work, attempts }: InboxEntry): LimitFunction {
    // Work that has seen several crashes runs alone. If it causes the next one, no other work is blamed for it.
    if (attempts >= MAX_ATTEMPTS - 2) return limits.afterCrashes;
    return work.kind === "task" ? limits.task : isBackground(work) ? limits.background : limits.chat;
  }

  /** A terminal's queue may be in the same conversation as the gateway's. */
  async function lockLane(lane: string, signal: AbortSignal): Promise<Release> {
    const { state } = assistant.config.paths;
    const release = tryLock(state, lane);
    if (release) return release;
    log.info({ conversation: lane }, "Waiting for another process's turn to end");
    return lock(state, lane, signal);
  }

  /** Only attempts that ended in a crash count towards giving work up. */
  function uncountAttempt({ id, attempts }: InboxEntry): Promise<boolean> {
    return db.whenWritable(() => setAttempts(db, id, attempts));
  }

  function finish(entry: InboxEntry, outcome: TurnOutcome): void {
    db.transaction(() => {
      if (postponeHookRun(assistant, queue, entry, outcome)) return void setAttempts(db, entry.id, 0);
      if (removeEntry(db, entry.id) || outcome.kind !== "stopped") finishWork(assistant, queue, entry, outcome);
    });
  }

  /** Who is let in is the one setting that a running turn does not keep. */
  function stopIfRevoked({ entry, control }: Running): void {
    assistant.reload();
    const reason = revocationReason(assistant.config, db, entry.work.origin);
    if (reason) control.abort(new Revoked(reason));
  }

  /** No message waits in case a forward follows it. If one does, the turn starts over with both. */
  function startOverForForward(lane: string, forward: number): void {
    const comment = firstEntry(db, lane, owner);
    if (comment && isAwaitedForward(db, comment, forward)) running.get(comment.id)?.control.abort(START_OVER);
  }

  const queue: Queue = {
    frontend,
    submit(work) {
      if (work.kind === "message" || work.kind === "command") {
        takeOverNotes(assistant, owner, work.origin);
        wake(work.origin.conversation);
      }
      const isSecret = work.kind === "command" && work.name === "secret";
      const id = addEntry(db, isSecret ? { ...work, args: "", isWithheld: true } : work, owner);
      if (isSecret) withheld.set(id, work.args);
      if (work.kind === "message" && work.input.forwardedFrom) startOverForForward(laneOf(work), id);
      wake(laneOf(work));
    },
    takeWithheld(entry) {
      const args = withheld.get(entry);
      withheld.delete(entry);
      return args;
    },
    resume: () => waitingLanes(db, owner).forEach(wake),
    stop(origin, before = Infinity) {
      const mayStop = ({ origin: its }: Work): boolean => origin.byOwner || its.sender.id === origin.sender.id;
      const entries = entriesOf(db, origin.conversation).filter(
        (entry) => entry.owner === owner && entry.id < before && isStoppable(entry.work) && mayStop(entry.work),
      );
      for (const entry of entries) {
        if (running.has(entry.id)) running.get(entry.id)?.control.abort();
        else finish(entry, { kind: "stopped" });
      }
      return entries.length;
    },
    stopRevoked() {
      running.forEach(stopIfRevoked);
      void assistant.shell.sandboxes.endWhere(
        (origin) => revocationReason(assistant.config, db, origin) && "access was revoked",
      );
    },
    async idle(lane) {
      if (lane !== undefined) return lanes.get(lane);
      while (lanes.size > 0) await Promise.all(lanes.values());
      const error = fault;
      fault = undefined;
      if (error) throw error;
    },
    async close(graceMs) {
      closing = true;
      const deadline = setTimeout(() => running.forEach(({ control }) => control.abort(SHUTDOWN)), graceMs);
      await Promise.all(lanes.values());
      clearTimeout(deadline);
    },
  };
  return queue;
}
