const NEWLINE = 10;

export interface Page {
  text: string;
  first: number;
  last: number;
  total: number;
  /** Whether some line of the file counts as several. */
  wrapped: boolean;
}

export interface PageRequest {
  /** The first line, from 1. */
  offset: number;
  limit: number;
  maxBytes: number;
}

/**
 * Cuts a page from UTF-8 text in one pass, holding no more than the page. A line that is longer than half a page counts
 * as several, so that an offset reaches every byte of a file that has only one.
 */
export async function cutPage(
  chunks: AsyncIterable<Buffer> | Buffer[],
  { offset, limit, maxBytes }: PageRequest,
): Promise<Page> {
  const longest = Math.floor(maxBytes / 2);
  const kept: Buffer[] = [];
  let [total, size, wrapped] = [0, 0, false];
  let rest: Buffer = Buffer.alloc(0);

  function line(buffer: Buffer, start: number, end: number): void {
    if (++total !== offset + kept.length || kept.length >= limit || size + end - start > maxBytes) return;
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
  }
  if (rest.length > 0) line(rest, 0, rest.length);
  const text = Buffer.concat(kept).toString().replaceAll("\r\n", "\n");
  return { text, first: offset, last: offset + kept.length - 1, total, wrapped };
}

export function presentPage({ text, first, last, total, wrapped }: Page): string {
  if (total === 0) return "(The file is empty.)";
  if (first > total) throw new Error(`offset ${first} is past the end: there are ${total} lines.`);
  if (first === 1 && last === total) return text;
  const more = last < total ? ` Go on with offset=${last + 1}.` : "";
  return `${text}\n[Lines ${first}-${last} of ${total}${wrapped ? ", a long one counting as several" : ""}.${more}]`;
}
