// The tasks of a chaos run, the model that does them, and the audit of what the chats show afterwards.
import { setTimeout as sleep } from "node:timers/promises";
import { REPEAT_MARK } from "../../src/gateway/sender.ts";
import { call, type ModelRequest, type Reply, say } from "../fakes/script.ts";

export const LEDGER = "ledger.txt";

/** The answer to the repeating job. */
const TOCK = "Tock.";

export interface Chat {
  messages: { text: string }[];
  send(text: string): unknown;
  /** Then each attempt whose answer is lost may leave one more marked copy. */
  takesNoEdits?: boolean;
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
  /** The latest fault when it was set. */
  latest?: string;
}

const NAMES = /task-\d+/g;
const REQUESTS = /(?<=Please do )task-\d+/g;
const LINES = /task-\d+ line \d+ of \d+/g;

export const linesOf = ({ name, lines }: Task) =>
  Array.from({ length: lines }, (_, index) => `${name} line ${index + 1} of ${lines}`);

/** It goes by the time that has passed. On a busy machine, a pause for each of a hundred lines would add up to a minute. */
async function* slowly(deltas: string[], ms: number) {
  const began = performance.now();
  for (const [index, delta] of deltas.entries()) {
    const early = began + (ms * (index + 1)) / deltas.length - performance.now();
    if (early > 0) await sleep(early);
    yield delta;
  }
}

/** It goes by the request alone, as a real model would: a call that nanobot forgot is made again, and shows as a repeat. */
export function perform({ messages }: ModelRequest, tasks: Map<string, Task>): Reply {
  const lastAnswer = messages.findLastIndex(({ role, calls }) => role === "assistant" && calls.length === 0);
  const turn = messages.slice(lastAnswer + 1);
  const asked = turn.flatMap(({ role, text }) => (role === "user" ? (text.match(REQUESTS) ?? []) : []));
  const begun: string[] = JSON.stringify(turn.map(({ calls }) => calls)).match(NAMES) ?? [];
  const next = asked.find((name) => !begun.includes(name));
  if (next) return call("exec", { command: `echo ${next} >> ${LEDGER} && sleep 0.03 && echo recorded ${next}` });

  if (asked.length === 0) return say(TOCK);
  const done = asked.map((name) => tasks.get(name)!);
  const deltas = done.flatMap(linesOf).map((line) => `${line}, with enough words to fill a row.\n\n`);
  const streamMs = Math.max(...done.map((task) => task.streamMs));
  for (const task of done) task.streamMs = task.quickerAgain ? 0 : task.streamMs;
  return say(streamMs > 0 ? slowly(deltas, streamMs) : deltas);
}

/** What must not happen. Each list holds one sentence for each time that it did. */
export const noFindings = () => ({
  lost: [] as string[],
  repeated: [] as string[],
  jobs: [] as string[],
  stuck: [] as string[],
  misplaced: [] as string[],
  doubled: [] as string[],
  rejected: [] as string[],
  crashed: [] as string[],
});

/** What a platform that loses answers or refuses calls leaves no way to avoid. */
export const noTolerated = () => ({ repeats: 0, marks: 0, early: 0, previews: 0, forwarded: 0 });

interface Verdict {
  findings: ReturnType<typeof noFindings>;
  tolerated: ReturnType<typeof noTolerated>;
}

const REFUSAL_NEWS = /^I could not deliver a message/;
const linesIn = (text: string): string[] => text.match(LINES) ?? [];

/** Checks what each chat shows. A reply that its chat refused counts as delivered if an owner got it after that news. */
export function audit(chats: Record<string, Chat>, ownersChats: Chat[], tasks: Task[], verdict: Verdict): void {
  const { findings, tolerated } = verdict;
  const forwarded = new Set<string>();
  const ownLines = new Map<Chat, string[]>();
  for (const [name, chat] of Object.entries(chats)) {
    const own = new Set(tasks.filter((task) => task.chat === chat).map((task) => task.name));
    let isAfterNews = false;
    const texts = chat.messages
      .map(({ text }) => text)
      .filter((text) => {
        if (ownersChats.includes(chat) && REFUSAL_NEWS.test(text)) return !(isAfterNews = true);
        if ((text.match(NAMES) ?? []).every((task) => own.has(task))) return true;
        if (isAfterNews) for (const line of linesIn(text)) forwarded.add(line);
        else findings.misplaced.push(quote(name, text));
        return false;
      });
    ownLines.set(chat, withoutCopies(name, texts, verdict, chat.takesNoEdits));
  }
  for (const task of tasks) {
    const shown = ownLines.get(task.chat)!.filter((line) => line.startsWith(`${task.name} `));
    const which = `${task.name}, after ${task.latest},`;
    if (shown.join() === linesOf(task).join()) continue;
    if (linesOf(task).every((line) => forwarded.has(line))) tolerated.forwarded++;
    else if (shown.length > task.lines) findings.doubled.push(`${which} was answered twice in one message`);
    else findings.lost.push(`${which} shows ${shown.length} of ${task.lines} lines, or shows them out of order`);
  }
}

const quote = (chat: string, text: string) => `${chat}: ${JSON.stringify(text.slice(0, 120))}`;

/** The lines that a chat shows, each once. Of two copies the later one counts, so the reading starts from the end. */
function withoutCopies(
  chat: string,
  texts: string[],
  { findings, tolerated }: Verdict,
  takesNoEdits = false,
): string[] {
  const kept: { lines: string[]; mayHaveTwin: boolean }[] = [];
  for (const [index, text] of [...texts.entries()].toReversed()) {
    const lines = linesIn(text);
    const later = kept.find((message) => message.lines.some((line) => lines.includes(line)));
    const isTwin = later?.lines.join() === lines.join();
    if (text.endsWith(TOCK)) continue;
    if (text === REPEAT_MARK || text === "…") tolerated.marks++;
    else if (lines.length > 0 && !later) {
      // A part that fills its message has the mark above it.
      const isMarked =
        text.startsWith(REPEAT_MARK) || texts.slice(0, index).findLast((each) => each !== "…") === REPEAT_MARK;
      kept.unshift({ lines, mayHaveTwin: isMarked });
    } else if (later?.mayHaveTwin && isTwin) {
      later.mayHaveTwin = takesNoEdits && text.startsWith(REPEAT_MARK);
      tolerated.repeats++;
    } else if (isTwin && text.startsWith("Late:")) tolerated.early++;
    else if (text.includes("⏳") || (later && !isTwin)) tolerated.previews++;
    else findings.doubled.push(quote(chat, text));
  }
  return kept.flatMap(({ lines }) => lines);
}
