import { formatSize } from "../lib/text/size.ts";
// Progress on stderr, and Ctrl-C, for a command that can take minutes.
import type { LongTask, Progress } from "../manage/backup/contents.ts";

/** A terminal has one line that changes. A log gets a line now and then. A quick task shows nothing. */
const EVERY_MS = { terminal: 250, log: 2000 };

export async function withProgress<T>(work: (task: LongTask) => Promise<T>): Promise<T> {
  const { stderr } = process;
  const control = new AbortController();
  const interrupt = (): void => control.abort();
  let latest: Progress | undefined;
  const show = (): void => {
    if (latest) stderr.write(stderr.isTTY ? `\r\x1b[K${describe(latest)}` : `${describe(latest)}\n`);
  };
  const timer = setInterval(show, stderr.isTTY ? EVERY_MS.terminal : EVERY_MS.log);
  process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
  try {
    return await work({ onProgress: (progress) => void (latest = progress), signal: control.signal });
  } catch (error) {
    if (!control.signal.aborted) throw error;
    stderr.write(`${stderr.isTTY ? "\n" : ""}Interrupted. Nothing was changed.\n`);
    process.exit(130);
  } finally {
    clearInterval(timer);
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
    if (stderr.isTTY) stderr.write("\r\x1b[K");
  }
}

function describe({ step, done = 0, total }: Progress): string {
  return total ? `${step}: ${Math.min(100, Math.floor((100 * done) / total))}% of ${formatSize(total)}` : `${step}…`;
}
