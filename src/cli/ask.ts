// Asks the user a yes-or-no question at the terminal.
export const hasTerminal = (): boolean => process.stdin.isTTY && process.stderr.isTTY;

/** Asks at the terminal, with no as the default. */
export async function askYesOrNo(message: string, signal?: AbortSignal): Promise<"yes" | "no" | "interrupted"> {
  const { confirm } = await import("@clack/prompts");
  const answer = await confirm({ message, initialValue: false, output: process.stderr, signal });
  if (typeof answer !== "boolean") return "interrupted";
  return answer ? "yes" : "no";
}
