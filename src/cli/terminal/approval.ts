// Asks the user at the terminal a question, such as whether a command may run.
import { once } from "node:events";
import { createInterface } from "node:readline/promises";
import pLimit from "p-limit";
import type { Secrets } from "../../config/secrets.ts";
import type { Choice, Question } from "../../domain/question.ts";
import { withDeadline } from "../../lib/deadline.ts";
import type { TerminalView } from "../../manage/terminal/types.ts";

const WAIT_S = 5 * 60;
const ANSWERS: Record<Choice["answer"], { key: string; typed: RegExp }> = {
  once: { key: "y", typed: /^y(es)?$/i },
  always: { key: "a", typed: /^a(lways)?$/i },
  no: { key: "N", typed: /^(no?)?$/i },
};

/** Shows a text and a prompt such as `[y/N] `. Resolves with the line typed, or with nothing when the signal ends the wait. */
export type ReadAnswer = (text: string, prompt: string, signal: AbortSignal) => Promise<string>;

export function isAnswer(typed: string): boolean {
  return Object.values(ANSWERS).some((answer) => answer.typed.test(typed.trim()));
}

/** Asks one question at a time. No answer means no. */
export function askOwner(secrets: Secrets, read: ReadAnswer): TerminalView["ask"] {
  const oneAtATime = pLimit(1);
  return (question, signal) =>
    oneAtATime(async () => {
      if (signal.aborted) return "no";
      const { choices } = question;
      const prompt = `[${choices.map(({ answer }) => ANSWERS[answer].key).join("/")}] `;
      const typed = await withDeadline(WAIT_S, signal, (limited) =>
        read(secrets.mask(wording(question)), prompt, limited),
      );
      return choices.find(({ answer }) => ANSWERS[answer].typed.test(typed.trim()))?.answer ?? "no";
    });
}

/** The lines are counted, in case some have scrolled away. */
function wording({ text, detail, reason, choices }: Question): string {
  const lines = detail?.split("\n") ?? [];
  return [
    ...(reason ? [`The reason given: ${reason}`] : []),
    ...lines.map((line) => `  │ ${line}`),
    lines.length > 1 ? `${text} (${lines.length} lines)` : text,
    choices
      .map(({ answer, label }) => `${ANSWERS[answer].key}: ${answer === "no" ? "no" : label}`.toLowerCase())
      .join(", "),
  ].join("\n");
}

/** For a one-shot, where nothing else reads the keyboard. */
export const readOnStderr: ReadAnswer = async (text, prompt, signal) => {
  process.stderr.write(`${text}\n`);
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = once(lines, "close").then(() => undefined);
  const typed = await Promise.race([lines.question(prompt, { signal }).catch(() => undefined), ended]);
  lines.close();
  if (typed === undefined) process.stderr.write("\n");
  return typed ?? "";
};
