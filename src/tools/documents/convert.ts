// Runs the parsers of untrusted files in a separate process, `reader.ts`. So no file can stall the daemon or exhaust
// its memory, and the libraries' memory is freed after each use.
import { fork } from "node:child_process";
import { createHash } from "node:crypto";
import pLimit from "p-limit";
import { programFile } from "../../lib/program-files.ts";
import type { PdfContent, PdfRequest } from "./pdf/pdf.ts";
import type { ScaledImage } from "./scaling.ts";

type FileRequest =
  | { format: "office"; bytes: Uint8Array }
  | { format: "image"; bytes: Uint8Array }
  | ({ format: "pdf"; bytes: Uint8Array } & PdfRequest);
export type ConversionRequest = FileRequest | { format: "article" | "page"; html: string; url: string };

type ResultOf<J extends ConversionRequest> = J extends { format: "pdf" }
  ? PdfContent
  : J extends { format: "image" }
    ? ScaledImage
    : { text: string };

/** A problem is a clause about the file, such as "it is damaged". */
export type ConversionResult<J extends ConversionRequest = ConversionRequest> = ResultOf<J> | { problem: string };

const MAX_MEMORY_MB = 768;

const REUSE_MS = 120_000;

const limitConcurrency = pLimit(2);
let latest: { key: string; result: ConversionResult; expiry: NodeJS.Timeout } | undefined;

/** As `convert`, but the latest result is kept for a while: the model reads a long document in many calls. */
export async function convertOrReuse<J extends FileRequest>(
  job: J,
  seconds: number,
  signal?: AbortSignal,
): Promise<ConversionResult<J>> {
  const { bytes, ...request } = job;
  const key = createHash("sha256").update(JSON.stringify(request)).update(bytes).digest("hex");
  if (latest?.key === key) {
    latest.expiry.refresh();
    return latest.result as ConversionResult<J>;
  }
  const result = await convert(job, seconds, signal);
  if (!("problem" in result)) {
    clearTimeout(latest?.expiry);
    latest = { key, result, expiry: setTimeout(() => (latest = undefined), REUSE_MS).unref() };
  }
  return result;
}

export function convert<J extends ConversionRequest>(
  job: J,
  seconds: number,
  signal?: AbortSignal,
): Promise<ConversionResult<J>> {
  return limitConcurrency(() => {
    signal?.throwIfAborted();
    const child = fork(programFile("reader/reader.mjs"), [String(MAX_MEMORY_MB)], {
      execArgv: [`--max-old-space-size=${MAX_MEMORY_MB - 256}`],
      env: {},
      stdio: ["ignore", "ignore", "ignore", "ipc"],
      serialization: "advanced",
      killSignal: "SIGKILL",
      signal,
    });
    let timer: NodeJS.Timeout;
    return new Promise<ConversionResult<J>>((resolve, reject) => {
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
