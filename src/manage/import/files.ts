// Reads Python nanobot's JSON and JSONL files. Some lie in the workspace, where the agent may have put a link or a pipe
// in their place, so they are opened through sandbox/files.ts.
import { createReadStream } from "node:fs";
import { decodeText, tryDecodeText } from "../../lib/text/decode.ts";
import { isRecord } from "../../lib/text/keys.ts";
import { openFile, readResolved } from "../../sandbox/files.ts";
import type { ImportContext } from "./context.ts";

const MAX_JSON_BYTES = 64 * 2 ** 20;
/** Each batch is one transaction, and a running gateway gets its turn between two. */
const BATCH_BYTES = 2 ** 20;
const NEWLINE = 10;

export type Fields = Record<string, unknown>;

export function readJson(file: string): unknown {
  try {
    return JSON.parse(decodeText(readResolved(file, MAX_JSON_BYTES), "it", "Save it as UTF-8"));
  } catch (error) {
    // The parser's own message quotes the file, which may hold secrets.
    throw error instanceof SyntaxError ? new Error("it is not valid JSON") : error;
  }
}

/** The objects of a JSONL file, a batch at a time. Lines that hold none are reported. */
export async function* readBatches(context: ImportContext, file: string): AsyncGenerator<Fields[]> {
  const { fd, size } = openFile(file);
  /** The lines that were left out, by the reason. */
  const bad = new Map<string, { count: number; first: number }>();
  let [number, read] = [0, 0];
  let rest: Buffer[] = [];

  function parse(bytes: Buffer): Fields[] {
    return linesOf(bytes).flatMap((line) => {
      number++;
      const text = tryDecodeText(line);
      if (text?.trim() === "") return [];
      const fields = text && parseLine(text);
      if (fields) return [fields];
      const why = parseLine(line.toString()) ? "not UTF-8 text: save the file as UTF-8" : "cut short, or not JSON";
      const { count = 0, first = number } = bad.get(why) ?? {};
      bad.set(why, { count: count + 1, first });
      return [];
    });
  }

  for await (const chunk of createReadStream(file, { fd, highWaterMark: BATCH_BYTES }) as AsyncIterable<Buffer>) {
    context.signal.throwIfAborted();
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) {
      yield parse(Buffer.concat([...rest, chunk.subarray(0, end)]));
      rest = [];
    }
    rest.push(chunk.subarray(end));
    if (rest.length * BATCH_BYTES > MAX_JSON_BYTES) throw new Error(`line ${number + 1} is longer than 64 MB`);
    read += chunk.length;
    if (size > BATCH_BYTES) context.progress(file, read / size);
  }
  yield parse(Buffer.concat(rest));
  for (const [why, { count, first }] of bad) {
    const more = count > 1 ? ` and ${count - 1} more` : "";
    context.report.left.push({ what: `Line ${first}${more} of ${file}`, why });
  }
}

/** Splits bytes into lines before they are decoded, so that a bad byte spoils only its own line. */
function linesOf(bytes: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    lines.push(bytes.subarray(start, end));
    start = end;
  }
  return lines;
}

function parseLine(line: string): Fields | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

/** A string as it is, a number as its digits, and anything else as nothing. */
export function stringOf(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

/** Python nanobot writes the machine's local time, with no zone. */
export function timeOf(value: unknown): number | undefined {
  return (typeof value === "string" && Date.parse(value.replace(" ", "T"))) || undefined;
}
