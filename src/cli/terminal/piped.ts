// Reads the text that is piped into `nanobot agent`.
import { fstatSync } from "node:fs";
import { MINUTE_MS } from "../../lib/durations.ts";
import { describeError, UsageError } from "../../lib/errors.ts";
import { decodeText } from "../../lib/text/decode.ts";

const MAX_BYTES = 2 * 2 ** 20;
/** A shell's `|` is a pipe, whose writer may be slow. A socket is what a parent program left open, often unawares. */
const FIRST_BYTE_MS = { pipe: 5 * MINUTE_MS, socket: 1000 };
const EXPLAIN_MS = 3000;

/** The text on stdin. When it is `optional`, a stdin that stays silent is given up on, and `tell` says so. */
export async function readPiped(optional: boolean, tell: (notice: string) => void): Promise<string> {
  // After a plain fstat of a pipe, Node's `require` stops resolving links, and so misses packages that pnpm has linked.
  const source = fstatSync(0, { bigint: true });
  if (source.isCharacterDevice()) return "";
  const { stdin } = process;
  const chunks: Buffer[] = [];
  let size = 0;
  let timers: NodeJS.Timeout[] = [];
  try {
    await new Promise<void>((done, failed) => {
      const giveUp = (): void => {
        tell("Nothing came on stdin, so the message goes alone. Add </dev/null to skip the wait.");
        done();
      };
      timers = [setTimeout(tell, EXPLAIN_MS, "Waiting for input on stdin. If there is none, add </dev/null.")];
      if (optional) timers.push(setTimeout(giveUp, FIRST_BYTE_MS[source.isSocket() ? "socket" : "pipe"]));
      stdin.on("end", done).on("error", failed);
      stdin.on("data", (chunk: Buffer) => {
        timers.forEach(clearTimeout);
        chunks.push(chunk);
        size += chunk.length;
        if (size > MAX_BYTES) {
          failed(new UsageError("The piped input is over 2 MB. Save it as a file, and name the file in the message."));
        }
      });
    });
  } finally {
    timers.forEach(clearTimeout);
    stdin.destroy();
  }
  const fix = "Name the file in the message instead, or convert it first, as in: iconv -f WINDOWS-1252 -t UTF-8";
  try {
    return decodeText(Buffer.concat(chunks), "The piped input", fix).trimEnd();
  } catch (error) {
    throw new UsageError(describeError(error));
  }
}
