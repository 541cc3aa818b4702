// The program that `convert` starts. It reads one file, within as many megabytes as its argument says.
import { Worker } from "node:worker_threads";
import { describeError } from "../../lib/errors.ts";
import type { ConversionRequest, ConversionResult } from "./convert.ts";

const MAX_CHARS = 20_000_000;

async function read(job: ConversionRequest): Promise<ConversionResult> {
  switch (job.format) {
    case "pdf":
      return (await import("./pdf/pdf.ts")).readPdf(job.bytes, job);
    case "image":
      return (await import("./scaling.ts")).scaleImage(job.bytes);
    case "office":
      return { text: await (await import("./office/office.ts")).officeText(job.bytes) };
    case "article":
      return { text: await (await import("./article.ts")).articleMarkdown(job.html, job.url) };
    case "page":
      return { text: (await import("./page.ts")).pageText(job.html) };
  }
}

/** The heap limit does not count buffers, and a busy parser sees no event, so a second thread keeps watch. */
const WATCH = `
  const parent = process.ppid;
  setInterval(() => {
    if (process.ppid !== parent || process.memoryUsage.rss() > ${Number(process.argv[2])} * 2 ** 20) process.kill(process.pid, 9);
  }, 20);`;

new Worker(WATCH, { eval: true, execArgv: [] }).unref();
const answer = (result: ConversionResult): void => void process.send?.(result);
const tooLong = { problem: `its text is longer than the limit of ${MAX_CHARS / 1e6} million characters` };
process.on("message", (job: ConversionRequest) => {
  read(job).then(
    (result) => answer("text" in result && result.text.length > MAX_CHARS ? tooLong : result),
    (error: unknown) => answer({ problem: describeError(error) }),
  );
});
