// Reading Python nanobot's files. Some lie in the workspace, where the agent may have put a link or a pipe.
import { createReadStream } from "node:fs";
import { openFile, readResolved } from "../sandbox/files.ts";
import { decodeText } from "../text/decode.ts";
import { isRecord } from "../text/keys.ts";
import type { Run } from "./run.ts";

const MAX_JSON_BYTES = 64 * 2 ** 20;
/** Each batch is one transaction, and a running gateway gets its turn between two. */
const BATCH_BYTES = 2 ** 20;
const NEWLINE = 10;

export type Fields = Record<string, unknown>;

export function readJson(file: string): unknown {
  try {
    return JSON.parse(decodeText(readResolved(file, MAX_JSON_BYTES)));
  } catch (error) {
    // The parser's own message quotes the file.
    throw error instanceof SyntaxError ? new Error("it is not valid JSON") : error;
  }
}

/** The objects of a JSONL file, a batch at a time. Lines that hold none are reported. */
export async function* readBatches(run: Run, file: string): AsyncGenerator<Fields[]> {
  const { fd, size } = openFile(file);
  const bad = { count: 0, first: 0 };
  let [number, read] = [0, 0];
  let rest: Buffer[] = [];

  function parse(bytes: Buffer): Fields[] {
    return decodeText(bytes)
      .replace(/\n$/, "")
      .split("\n")
      .flatMap((line) => {
        number++;
        if (!line.trim()) return [];
        const fields = parseLine(line);
        if (!fields && bad.count++ === 0) bad.first = number;
        return fields ? [fields] : [];
      });
  }

  for await (const chunk of createReadStream(file, { fd, highWaterMark: BATCH_BYTES }) as AsyncIterable<Buffer>) {
    run.signal.throwIfAborted();
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) {
      yield parse(Buffer.concat([...rest, chunk.subarray(0, end)]));
      rest = [];
    }
    rest.push(chunk.subarray(end));
    if (rest.length * BATCH_BYTES > MAX_JSON_BYTES) throw new Error(`line ${number + 1} is longer than 64 MB`);
    read += chunk.length;
    if (size > BATCH_BYTES) run.progress(file, read / size);
  }
  yield parse(Buffer.concat(rest));
  if (bad.count === 0) return;
  const more = bad.count > 1 ? ` and ${bad.count - 1} more` : "";
  run.report.left.push({ what: `Line ${bad.first}${more} of ${file}`, why: "cut short, or not JSON" });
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
