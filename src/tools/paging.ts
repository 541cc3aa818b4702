// Cuts long text into pages of whole lines, for read_file and for skills.
import type { Secrets } from "../config/secrets.ts";

const NEWLINE = 10;
const MAX_SECRET_BYTES = 16_384;
/** Room for the line under a page that says how to go on. */
const FOOTER_BYTES = 200;

export interface TextPage {
  text: string;
  first: number;
  last: number;
  /** How many lines the text has. Infinity if it was read only as far as the page, and goes on. */
  total: number;
  /** Where the page lies in the whole text, in bytes. */
  start: number;
  end: number;
  /** Whether some line of the file counts as several. */
  wrapped: boolean;
}

export interface PageRequest {
  /** The first line, from 1. */
  offset: number;
  limit: number;
  maxBytes: number;
  /** Less than `maxBytes`, when the page shares its result with other text. Lines are counted the same either way. */
  room?: number;
  /** Stops reading after the page, so that the lines of a very large text are not counted. */
  stopsEarly?: boolean;
}

/** The `maxBytes` of a page in a result that may hold this many characters. */
export function pageBytes(maxChars: number): number {
  return maxChars - FOOTER_BYTES;
}

/** Masks secrets in a stream. The end of each chunk is held back, in case a secret continues in the next one. */
export async function* masked(chunks: AsyncIterable<string> | string[], secrets: Secrets): AsyncGenerator<Buffer> {
  let held: Buffer = Buffer.alloc(0);
  for await (const chunk of chunks) {
    const bytes = secrets.maskBytes(Buffer.concat([held, Buffer.from(chunk)]));
    held = bytes.subarray(-MAX_SECRET_BYTES);
    yield bytes.subarray(0, bytes.length - held.length);
  }
  yield held;
}

/**
 * Cuts a page from UTF-8 text in one pass, holding no more than the page. A line that is longer than half a page counts
 * as several, so that an offset reaches every byte of a file that has only one.
 */
export async function cutPage(
  chunks: AsyncIterable<Buffer> | Buffer[],
  { offset, limit, maxBytes, room = maxBytes, stopsEarly }: PageRequest,
): Promise<TextPage> {
  const longest = Math.floor(maxBytes / 2);
  const kept: Buffer[] = [];
  let [total, skipped, size, wrapped] = [0, 0, 0, false];
  let rest: Buffer = Buffer.alloc(0);

  function line(buffer: Buffer, start: number, end: number): void {
    if (++total < offset) skipped += end - start;
    if (total !== offset + kept.length || kept.length >= limit) return;
    if (kept.length > 0 && size + end - start > room) return;
    kept.push(Buffer.from(buffer.subarray(start, end)));
    size += end - start;
  }

  for await (const chunk of chunks) {
    const buffer = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    let start = 0;
    for (let newline = buffer.indexOf(NEWLINE); ;) {
      let end = newline + 1;
      if ((newline === -1 ? buffer.length : end) - start > longest) {
        end = start + longest;
        // Step back from the middle of a character.
        for (let back = 0; back < 3 && (buffer[end] ?? 0) >> 6 === 2; back++) end--;
        wrapped = true;
      } else if (newline === -1) break;
      else newline = buffer.indexOf(NEWLINE, end);
      line(buffer, start, end);
      start = end;
    }
    rest = buffer.subarray(start);
    if (stopsEarly && total >= offset + kept.length) {
      total = Infinity;
      break;
    }
  }
  if (rest.length > 0) line(rest, 0, rest.length);
  const text = Buffer.concat(kept).toString();
  return { text, first: offset, last: offset + kept.length - 1, total, start: skipped, end: skipped + size, wrapped };
}

export function presentPage({ text, first, last, total, wrapped }: TextPage): string {
  if (total === 0) return "(The file is empty.)";
  if (first > total) throw new Error(`offset ${first} is past the end: there are ${total} lines.`);
  if (first === 1 && last === total) return text;
  const more = last < total ? ` Go on with offset=${last + 1}.` : "";
  const whole = total === Infinity ? "a file too large to count (exec can run wc, tail or grep on it)" : total;
  return `${text}\n[Lines ${first}-${last} of ${whole}${wrapped ? ", a long one counting as several" : ""}.${more}]`;
}
