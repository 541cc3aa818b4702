// Asks the user at the terminal for a yes or no, or for a secret.
import { buffer } from "node:stream/consumers";
import { UsageError } from "../lib/errors.ts";
import { INTERRUPTED_EXIT_CODE } from "../lib/signals.ts";
import { decodeText } from "../lib/text/decode.ts";

export const hasTerminal = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Asks at the terminal, with no as the default. */
export async function askYesOrNo(message: string, signal?: AbortSignal): Promise<"yes" | "no" | "interrupted"> {
  const { confirm } = await import("@clack/prompts");
  const answer = await confirm({ message, initialValue: false, output: process.stderr, signal });
  if (typeof answer !== "boolean") return "interrupted";
  return answer ? "yes" : "no";
}

/** From a hidden prompt or a pipe, so that a secret stays out of the shell's history and the list of processes. */
export async function readSecret(key: string): Promise<string> {
  if (!process.stdin.isTTY) {
    const text = decodeText(await buffer(process.stdin), "The value on stdin").trim();
    if (text) return text;
    throw new UsageError(`No value for ${key} came on stdin. Pipe it in, or run this in a terminal.`);
  }
  const { password } = await import("@clack/prompts");
  const answer = await password({ message: `Value for ${key}`, output: process.stderr });
  if (typeof answer === "symbol") process.exit(INTERRUPTED_EXIT_CODE);
  return (answer ?? "").trim();
}
