import type { Frontend } from "../../assistant/assistant.ts";
import type { Reply } from "../../domain/work.ts";

/** One way to show what the assistant does: drawn at a terminal, as plain text, or as JSON. */
export interface View extends Pick<Frontend, "post" | "watch"> {
  /** Holds the live line back while something else has the terminal. */
  pausing?<T>(work: () => Promise<T>): Promise<T>;
  /** Called once, after the last reply. */
  close(): void;
}

export function terminalFrontend({ post, watch }: Pick<View, "post" | "watch">, ask: Frontend["ask"]): Frontend {
  return {
    post,
    watch,
    ask,
    download: () => Promise.reject(new Error("the terminal has no attachments")),
    maxUploadBytes: () => 50 * 2 ** 20,
  };
}

/** A file is already on this machine, so it is only named. */
export function wordsOf({ text, file }: Reply): string {
  return file ? `File: ${text || file.name}` : text;
}

/** Whether a stream is a terminal whose cursor can be moved. */
export function canDraw(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== "dumb";
}
