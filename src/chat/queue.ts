import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { Conversation } from "../agent/conversation.ts";
import type { Outcome } from "../agent/loop.ts";
import { situation, spoken } from "../context/user-turn.ts";
import { describeError } from "../errors.ts";
import { newsOfLostTasks } from "../schedule/subagents.ts";
import { addEntry, entriesOf, entryAfter, removeEntry, setAttempts, waitingLanes, type Entry } from "../store/inbox.ts";
import { lock, tryLock, type Release } from "../store/lock.ts";
import { answer } from "./answer.ts";
import type { Assistant, Outlet, Watcher } from "./assistant.ts";
import { runChatCommand, unknownCommand } from "./commands.ts";
import { lapsed } from "./roles.ts";
import type { Desk } from "./scope.ts";
import { settle } from "./settle.ts";
import { isBackground, laneOf, type Origin } from "./work.ts";

const MAX_TURNS = 128;
/** For subagents, and as many again for jobs and the like, which subagents must not make late. */
const MAX_BACKGROUND_TURNS = 8;
/** Work that was running at this many crashes, and got no further, is set aside. */
const MAX_ATTEMPTS = 5;
/** How long the rest of an album or of a long paste may take to arrive. */
export const GATHER_MS = 800;

const SHUTDOWN = new Error("nanobot is shutting down");
const SET_ASIDE = `I set this aside, because nanobot stopped ${MAX_ATTEMPTS} times while working on it. Try sending it in another form.`;

/** Runs what the inbox holds: each lane in order, and lanes side by side. */
export interface Queue extends Desk {
  /** Starts whatever is waiting: what a crash left, or another process added. */
  resume(): void;
  /** Ends the work of a conversation that came before an entry. A guest ends only their own. Returns how much. */
  stop(origin: Origin, before?: number): number;
  /** Resolves when nothing is running. Rejects when the store has failed. */
  idle(): Promise<void>;
  /** Starts nothing more, waits a while for what is running, and leaves the rest in the inbox. */
  close(graceMs: number): Promise<void>;
}

export function openQueue(assistant: Assistant, unmasked: Outlet): Queue {
  const { config, db, log, secrets } = assistant;
  const outlet: Outlet = {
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
      for (let entry = entryAfter(db, lane, 0); entry && !closing; entry = entryAfter(db, lane, 0))
        await work(lane, entry);
    } catch (error) {
      fault = error;
      log.error({ lane }, `Work is waiting. ${describeError(error)}`);
    } finally {
      lanes.delete(lane);
    }
  }

  async function work(lane: string, entry: Entry): Promise<void> {
    const control = new AbortController();
    const { kind } = entry.work;
    const watcher = kind === "message" || kind === "report" ? outlet.watch(entry) : undefined;
    running.set(entry.id, control);
    try {
      const outcome = await attempt(lane, entry, watcher, control.signal).catch((error: unknown): Outcome =>
        control.signal.aborted ? { kind: "stopped" } : { kind: "failed", reason: describeError(error) },
      );
      watcher?.end();
      const interrupted = outcome.kind === "stopped" && control.signal.reason === SHUTDOWN;
      if (interrupted) setAttempts(db, entry.id, entry.attempts);
      else finish(entry, outcome);
    } finally {
      watcher?.end();
      running.delete(entry.id);
    }
  }

  function finish(entry: Entry, outcome: Outcome): void {
    db.transaction(() => {
      if (removeEntry(db, entry.id) || outcome.kind !== "stopped") settle(assistant, queue, entry, outcome);
    });
  }

  async function attempt(
    lane: string,
    entry: Entry,
    watcher: Watcher | undefined,
    signal: AbortSignal,
  ): Promise<Outcome> {
    if (entry.attempts >= MAX_ATTEMPTS) return { kind: "failed", reason: SET_ASIDE };
    const refusal = lapsed(config, db, entry.work.origin);
    if (refusal) return { kind: "failed", reason: refusal };
    const entries = await gather(lane, entry, signal);
    const run = async (): Promise<Outcome> => {
      signal.throwIfAborted();
      const release = tryLock(config.paths.state, lane) ?? (await waitForLock(lane, signal));
      try {
        // Its conversation may have been deleted while it waited.
        if (!setAttempts(db, entry.id, entry.attempts + 1)) return { kind: "stopped" };
        return await perform(lane, entries, watcher, signal);
      } finally {
        release();
      }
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

  async function perform(
    lane: string,
    entries: [Entry, ...Entry[]],
    watcher: Watcher | undefined,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const [entry] = entries;
    const { work: asked } = entry;
    if (asked.kind === "command")
      return { kind: "answered", text: await runChatCommand(assistant, queue, asked, entry.id) };
    if (asked.kind === "note") {
      const content = [
        situation(asked, entry.at, config.agents.defaults.timezone),
        ...spoken({ ...asked, text: secrets.mask(asked.text) }),
      ];
      db.transaction(() => {
        new Conversation(db, lane, asked.origin.audience).begin({ role: "user", content });
        removeEntry(db, entry.id);
      });
      return { kind: "answered", text: "" };
    }
    const mistake =
      asked.kind === "message" && entries.length === 1 ? await unknownCommand(assistant, asked) : undefined;
    if (mistake) return { kind: "failed", reason: mistake };
    const began = Date.now();
    const latecomers = (): Entry[] => following(lane, entry, (next) => next.at >= began);
    return answer(assistant, { ...queue, entries, latecomers, show: (event) => watcher?.show(event), signal });
  }

  /** The messages right behind an entry. Only its own sender's count, or a guest could borrow the owner's turn. */
  function following(lane: string, entry: Entry, joins: (next: Entry, previous: Entry) => boolean): Entry[] {
    const found: Entry[] = [];
    for (let previous = entry, next = entryAfter(db, lane, entry.id); next; next = entryAfter(db, lane, next.id)) {
      if (next.work.kind === "note" || next.work.kind === "report") continue;
      const [own, other] = [entry.work.origin, next.work.origin];
      const alike =
        own.sender.id === other.sender.id && own.byOwner === other.byOwner && own.audience === other.audience;
      if (next.work.kind !== "message" || !alike || !joins(next, previous)) break;
      found.push((previous = next));
    }
    return found;
  }

  async function gather(lane: string, entry: Entry, signal: AbortSignal): Promise<[Entry, ...Entry[]]> {
    for (;;) {
      const rest =
        entry.turn === undefined ? following(lane, entry, (next, previous) => awaitsMore(previous, next.at)) : [];
      const last = rest.at(-1) ?? entry;
      if (entry.turn !== undefined || !awaitsMore(last, Date.now())) return [entry, ...rest];
      await sleep(last.at + GATHER_MS - Date.now(), undefined, { signal });
    }
  }

  const queue: Queue = {
    outlet,
    submit(next) {
      newsOfLostTasks(assistant, next).forEach(queue.submit);
      addEntry(db, next);
      wake(laneOf(next));
    },
    resume: () => waitingLanes(db).forEach(wake),
    stop(origin, before = Infinity) {
      const stoppable = ({ id, work: { kind, origin: its } }: Entry): boolean =>
        id < before &&
        ["message", "report", "task", "job"].includes(kind) &&
        (origin.byOwner || its.sender.id === origin.sender.id);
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

/** Whether a message that arrives at that time is the rest of this one. */
export function awaitsMore({ work, at }: Entry, now: number): boolean {
  return work.kind === "message" && work.input.partial === true && now >= at && now < at + GATHER_MS;
}
