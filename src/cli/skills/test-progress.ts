import type { Spend } from "../../manage/skills/testing/session.ts";
import { describeSpend } from "./test-report.ts";

export interface Progress {
  show(done: number, planned: number, spend: Spend): void;
  /** Makes way for other output. */
  clear(): void;
}

const WIDTH = 20;

/** A bar that is drawn over itself on a terminal. A log gets a line for each quarter. */
export function openProgress(stream: Pick<NodeJS.WriteStream, "write" | "isTTY" | "columns">): Progress {
  let drawn = false;
  return {
    show(done, planned, spend) {
      const bar = "█".repeat(Math.floor((WIDTH * done) / planned)).padEnd(WIDTH, "░");
      const line = `${bar} ${done}/${planned} runs, ${describeSpend(spend)}`;
      const quarter = (runs: number): number => Math.floor((4 * runs) / planned);
      drawn = stream.isTTY;
      if (drawn) stream.write(`\r${line.slice(0, (stream.columns || 80) - 1)}\x1b[K`);
      else if (done > 0 && quarter(done) > quarter(done - 1)) stream.write(`${line}\n`);
    },
    clear() {
      if (drawn) stream.write("\r\x1b[K");
      drawn = false;
    },
  };
}
