// Shows progress on stderr and handles Ctrl-C, for a command that can take minutes.
import { INTERRUPTED_EXIT_CODE, listenForStop } from "../lib/signals.ts";
import { formatSize } from "../lib/text/format.ts";
import type { LongTask, Progress } from "../manage/backup/contents.ts";

/**
 * How often progress is shown. A terminal rewrites one line, and a log gets a new line each time. A task that ends
 * sooner shows nothing.
 */
const EVERY_MS = { terminal: 250, log: 2000 };

export async function withProgress<T>(work: (task: LongTask) => Promise<T>): Promise<T> {
  const { stderr } = process;
  let latest: Progress | undefined;
  const show = (): void => {
    if (latest) stderr.write(stderr.isTTY ? `\r\x1b[K${describe(latest)}` : `${describe(latest)}\n`);
  };
  const timer = setInterval(show, stderr.isTTY ? EVERY_MS.terminal : EVERY_MS.log);
  const { signal, release } = listenForStop();
  try {
    return await work({ onProgress: (progress) => void (latest = progress), signal });
  } catch (error) {
    if (!signal.aborted) throw error;
    stderr.write(`${stderr.isTTY ? "\n" : ""}Interrupted. Nothing was changed.\n`);
    process.exit(INTERRUPTED_EXIT_CODE);
  } finally {
    clearInterval(timer);
    release();
    if (stderr.isTTY) stderr.write("\r\x1b[K");
  }
}

function describe({ step, done = 0, total }: Progress): string {
  return total ? `${step}: ${Math.min(100, Math.floor((100 * done) / total))}% of ${formatSize(total)}` : `${step}…`;
}
