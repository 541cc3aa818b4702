// Asks the user at the terminal whether a command may run.
import { once } from "node:events";
import { createInterface } from "node:readline/promises";
import pLimit from "p-limit";
import type { Approval } from "../../assistant/assistant.ts";
import type { Secrets } from "../../config/secrets.ts";
import { withDeadline } from "../../lib/deadline.ts";
import type { TerminalView } from "../../manage/terminal/types.ts";

const WAIT_S = 5 * 60;
const ANSWERS: [RegExp, Approval][] = [
  [/^y(es)?$/i, "once"],
  [/^a(lways)?$/i, "conversation"],
  [/^(no?)?$/i, "no"],
];

/** Shows a question and resolves with the line typed, or with nothing when the signal ends the wait. */
export type Question = (question: string, signal: AbortSignal) => Promise<string>;

export function approvalIn(typed: string): Approval | undefined {
  return ANSWERS.find(([pattern]) => pattern.test(typed.trim()))?.[1];
}

/** Asks about one command at a time. No answer means no. */
export function askOwner(secrets: Secrets, question: Question): TerminalView["ask"] {
  const oneAtATime = pLimit(1);
  return (command, signal) =>
    oneAtATime(async () => {
      if (signal.aborted) return "no";
      const typed = await withDeadline(WAIT_S, signal, (limited) => question(wording(secrets.mask(command)), limited));
      return approvalIn(typed) ?? "no";
    });
}

/** The lines are counted, in case some have scrolled away. */
function wording(command: string): string {
  const lines = command.split("\n");
  return [
    ...lines.map((line) => `  │ ${line}`),
    `Run ${lines.length > 1 ? `these ${lines.length} lines` : "this"} outside a sandbox?`,
    "y: once, a: always in this conversation, n: no",
  ].join("\n");
}

/** For a one-shot, where nothing else reads the keyboard. */
export const questionOnStderr: Question = async (question, signal) => {
  process.stderr.write(`${question}\n`);
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = once(lines, "close").then(() => undefined);
  const typed = await Promise.race([lines.question("[y/a/N] ", { signal }).catch(() => undefined), ended]);
  lines.close();
  if (typed === undefined) process.stderr.write("\n");
  return typed ?? "";
};
