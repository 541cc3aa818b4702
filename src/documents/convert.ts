// Parsers of other people's files run in a process of their own, `reader.ts`. So no file
// can stall the daemon or exhaust its memory, and the libraries' memory is given back after each use.
import { fork } from "node:child_process";
import { join } from "node:path";
import pLimit from "p-limit";
import { PACKAGE_ROOT } from "../config/paths.ts";

export type Job =
  | { format: "pdf" | "office"; bytes: Uint8Array }
  | { format: "article" | "page"; html: string; url: string };

/** A problem is a clause about the file, such as "it is damaged". */
export type Outcome = { text: string } | { problem: string };

const MAX_MEMORY_MB = 768;
const PROGRAM = join(PACKAGE_ROOT, "dist/reader/reader.mjs");

const inTurn = pLimit(2);

export function convert(job: Job, seconds: number, signal?: AbortSignal): Promise<Outcome> {
  return inTurn(() => {
    signal?.throwIfAborted();
    const child = fork(PROGRAM, [String(MAX_MEMORY_MB)], {
      execArgv: [`--max-old-space-size=${MAX_MEMORY_MB - 256}`],
      env: {},
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
      killSignal: "SIGKILL",
      signal,
    });
    let timer: NodeJS.Timeout;
    return new Promise<Outcome>((resolve, reject) => {
      const slow = `it takes longer to read than the limit of ${seconds} s`;
      timer = setTimeout(() => resolve({ problem: slow }), seconds * 1000);
      child.on("message", resolve).on("error", reject);
      child.on("exit", (code) => {
        if (code) reject(new Error(`The document reader stopped with exit code ${code}.`));
        else resolve({ problem: `it needs more memory to read than the limit of ${MAX_MEMORY_MB} MB` });
      });
      // A failure to send shows as the exit above.
      child.send(job, () => {});
    }).finally(() => {
      clearTimeout(timer);
      child.kill("SIGKILL");
    });
  });
}
