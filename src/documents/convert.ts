// Parsers of other people's files run in a process of their own, which is this very module started as a program. So no
// file can stall the daemon or exhaust its memory, and the libraries' memory is given back after each use.
import { fork } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import pLimit from "p-limit";
import { describeError } from "../errors.ts";

export type Job =
  | { format: "pdf" | "office"; bytes: Uint8Array }
  | { format: "article" | "page"; html: string; url: string };

/** A problem is a clause about the file, such as "it is damaged". */
export type Outcome = { text: string } | { problem: string };

const MAX_MEMORY_MB = 768;
const MAX_CHARS = 20_000_000;
const PROGRAM = fileURLToPath(import.meta.url);

const inTurn = pLimit(2);

export function convert(job: Job, seconds: number, signal?: AbortSignal): Promise<Outcome> {
  return inTurn(() => {
    signal?.throwIfAborted();
    const child = fork(PROGRAM, {
      execArgv: [...process.execArgv, `--max-old-space-size=${MAX_MEMORY_MB - 256}`],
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

async function read(job: Job): Promise<string> {
  switch (job.format) {
    case "pdf":
      return (await import("./pdf.ts")).pdfText(job.bytes);
    case "office":
      return (await import("./office.ts")).officeText(job.bytes);
    case "article":
      return (await import("./article.ts")).articleMarkdown(job.html, job.url);
    case "page":
      return (await import("./page.ts")).pageText(job.html);
  }
}

/** The heap limit does not count buffers, and a busy parser sees no event, so a second thread keeps watch. */
const WATCH = `
  const parent = process.ppid;
  setInterval(() => {
    if (process.ppid !== parent || process.memoryUsage.rss() > ${MAX_MEMORY_MB} * 2 ** 20) process.kill(process.pid, 9);
  }, 20);`;

if (process.argv[1] === PROGRAM) {
  new Worker(WATCH, { eval: true, execArgv: [] }).unref();
  const answer = (outcome: Outcome): void => void process.send?.(outcome);
  const tooLong = { problem: `its text is longer than the limit of ${MAX_CHARS / 1e6} million characters` };
  process.on("message", (job: Job) => {
    read(job).then(
      (text) => answer(text.length > MAX_CHARS ? tooLong : { text }),
      (error: unknown) => answer({ problem: describeError(error) }),
    );
  });
}
