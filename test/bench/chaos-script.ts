// The tasks of a chaos run, the model that does them, and the audit of what the chats show afterwards.
import { setTimeout as sleep } from "node:timers/promises";
import { call, type ModelRequest, type Reply, say } from "../fakes/script.ts";

export const LEDGER = "ledger.txt";

export interface Chat {
  messages: { text: string }[];
  send(text: string): unknown;
}

export interface Task {
  /** As in `task-12`. */
  name: string;
  chat: Chat;
  /** A hundred lines take several messages. */
  lines: number;
  /** How long the model takes over its answer. */
  streamMs: number;
  /** Asked again, the model answers at once, so that no new preview covers up one that a kill left. */
  quickerAgain?: boolean;
}

const NAMES = /task-\d+/g;
const LINES = /task-\d+ line \d+ of \d+/g;

export const linesOf = ({ name, lines }: Task) =>
  Array.from({ length: lines }, (_, index) => `${name} line ${index + 1} of ${lines}`);

async function* slowly(deltas: string[], ms: number) {
  for (const delta of deltas) {
    await sleep(ms / deltas.length);
    yield delta;
  }
}

/** It goes by the request alone, as a real model would: a call that nanobot forgot is made again, and shows as a repeat. */
export function perform({ messages }: ModelRequest, tasks: Map<string, Task>): Reply {
  const lastAnswer = messages.findLastIndex(({ role, calls }) => role === "assistant" && calls.length === 0);
  const turn = messages.slice(lastAnswer + 1);
  const asked = turn.flatMap(({ role, text }) => (role === "user" ? (text.match(NAMES) ?? []) : []));
  const begun: string[] = JSON.stringify(turn.map(({ calls }) => calls)).match(NAMES) ?? [];
  const next = asked.find((name) => !begun.includes(name));
  if (next) return call("exec", { command: `echo ${next} >> ${LEDGER} && sleep 0.03 && echo recorded ${next}` });

  const done = asked.map((name) => tasks.get(name)!);
  const deltas = done.flatMap(linesOf).map((line) => `${line}, with enough words to fill a row.\n\n`);
  const streamMs = Math.max(...done.map((task) => task.streamMs));
  for (const task of done) task.streamMs = task.quickerAgain ? 0 : task.streamMs;
  return say(streamMs > 0 ? slowly(deltas, streamMs) : deltas);
}

/** Each list holds one sentence for each fault. */
export const noFaults = () => ({
  lost: [] as string[],
  repeated: [] as string[],
  misplaced: [] as string[],
  doubled: [] as string[],
  rejected: [] as string[],
  crashed: [] as string[],
});

export type Faults = ReturnType<typeof noFaults>;

/** Adds one chat's faults, and returns how many surplus messages it has that `mayRepeat` excuses. */
export function audit(name: string, chat: Chat, all: Task[], mayRepeat: Set<object>, faults: Faults): number {
  const tasks = all.filter((task) => task.chat === chat);
  let kept: string[] = [];
  let excused = 0;
  // Of two copies it is the earlier that was not recorded, so the reading starts from the end.
  for (const message of chat.messages.toReversed()) {
    const lines: string[] = message.text.match(LINES) ?? [];
    const quoted = `${name}: ${JSON.stringify(message.text.slice(0, 90))}`;
    if (message.text.match(NAMES)?.some((its) => !tasks.some((task) => task.name === its))) {
      faults.misplaced.push(quoted);
    } else if (lines.length > 0 && !lines.some((line) => kept.includes(line))) kept = [...lines, ...kept];
    else if (mayRepeat.has(message)) excused++;
    else faults.doubled.push(quoted);
  }
  for (const task of tasks) {
    const shown = kept.filter((line) => line.startsWith(`${task.name} `));
    if (shown.length > task.lines) faults.doubled.push(`${name}: ${task.name} was answered twice in one message`);
    else if (shown.join() !== linesOf(task).join()) {
      faults.lost.push(
        `${name}: ${task.name} shows ${shown.length} of ${task.lines} lines, or shows them out of order`,
      );
    }
  }
  return excused;
}
