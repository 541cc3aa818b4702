// What the code of a chat command is given, and how it reads its arguments.
import type { Origin } from "../../domain/work.ts";
import type { Assistant, Queue } from "../assistant.ts";

export interface CommandCall {
  assistant: Assistant;
  queue: Queue;
  origin: Origin;
  /** The text after the command's name, trimmed. */
  args: string;
  /** The id of the command's own entry in the inbox. */
  entry: number;
  /** A crash cut off an earlier attempt, which may have done the work already. */
  isRepeat: boolean;
  /** Aborted at a shutdown, and for a `slow` command by /stop. */
  signal: AbortSignal;
}

/** Returns the reply, which has the markup of a notice. To refuse, it throws an error that names the cause and the fix. */
export type RunCommand = (call: CommandCall) => string | Promise<string>;

/** The first word, and the rest as it was typed. */
export function splitWord(text: string): [word: string, rest: string] {
  const [, word = "", rest = ""] = /^\s*(\S*)\s*(.*)$/s.exec(text) ?? [];
  return [word, rest];
}

/** A shell would take the quotes round an argument away, so people type them here too. Phones curl them. */
export function unquoted(text: string): string {
  return text.replace(/^["'“”‘’](.*)["'“”‘’]$/s, "$1");
}
