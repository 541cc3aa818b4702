// What the chat and the one-shot have in common.
import type { TerminalSession, TerminalView } from "../../manage/terminal/types.ts";

/** One way to show what the assistant does: drawn at a terminal, as plain text, or as JSON. */
export interface Output extends Omit<TerminalView, "ask" | "log"> {
  /** Holds the live line back while something else has the terminal. */
  pausing?<T>(work: () => Promise<T>): Promise<T>;
  /** Called once, after the last reply. */
  close(): void;
}

export type OpenSession = (view: Omit<TerminalView, "log">) => Promise<TerminalSession>;

/** Whether a stream is a terminal whose cursor can be moved. */
export function canDraw(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== "dumb";
}
