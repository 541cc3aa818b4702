// Holds a command's output until it is read. Of a very long output, only the start and the end are kept.
import { isUtf8 } from "node:buffer";
import { garbledNote } from "../../lib/text/decode.ts";

/** How much of the output that has not been read is kept, from its start and from its end. */
const HEAD_BYTES = 16 * 2 ** 20;
const HEAD_BYTES_IN_BACKGROUND = 2 ** 16;
const TAIL_BYTES = 2 ** 20;

/** Keeps the head and the tail in one buffer, so that memory does not depend on the number of chunks. */
export class OutputBuffer {
  #buffer = Buffer.alloc(0);
  #length = 0;
  #dropped = 0;
  #headBytes = HEAD_BYTES;

  get isEmpty(): boolean {
    return this.#length === 0;
  }

  add(chunk: Buffer): void {
    if (this.#length > this.#headBytes + 2 * TAIL_BYTES) this.#dropMiddle();
    const needed = this.#length + chunk.length;
    if (needed > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], needed * 2);
    this.#length += chunk.copy(this.#buffer, this.#length);
  }

  take({ isLast }: { isLast: boolean }): string {
    this.#dropMiddle();
    const all = this.#buffer.subarray(0, this.#length);
    // A character may be half printed. It is left for the next time.
    const cut = isLast || isUtf8(all.subarray(startOfLastCharacter(all))) ? all.length : startOfLastCharacter(all);
    const text = decodeOutput(this.#dropped === 0 ? all.subarray(0, cut) : this.#withGap(all.subarray(0, cut)));
    this.#buffer = Buffer.from(all.subarray(cut));
    [this.#length, this.#dropped, this.#headBytes] = [this.#buffer.length, 0, HEAD_BYTES_IN_BACKGROUND];
    return text;
  }

  #dropMiddle(): void {
    const excess = this.#length - this.#headBytes - TAIL_BYTES;
    if (excess <= 0) return;
    this.#buffer.copyWithin(this.#headBytes, this.#headBytes + excess, this.#length);
    this.#length -= excess;
    this.#dropped += excess;
  }

  /** The gap may begin or end within a character, so it is widened to the first byte of one. */
  #withGap(bytes: Buffer): Buffer {
    const [head, tail] = [bytes.subarray(0, this.#headBytes), bytes.subarray(this.#headBytes)];
    const headEnd = (head.at(-1) ?? 0) < 0x80 ? head.length : startOfLastCharacter(head);
    const tailStart = tail.findIndex(startsCharacter);
    const count = this.#dropped + head.length - headEnd + tailStart;
    const gap = Buffer.from(`\n[${count} bytes of output were dropped here]\n`);
    return Buffer.concat([head.subarray(0, headEnd), gap, tail.subarray(tailStart)]);
  }
}

function startsCharacter(byte: number): boolean {
  return byte >> 6 !== 2;
}

function startOfLastCharacter(bytes: Buffer): number {
  return Math.max(0, bytes.findLastIndex(startsCharacter));
}

/** Output that is not UTF-8 is still shown, since most of it is often readable, and is marked. */
function decodeOutput(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const fix = "Pipe it through iconv -f ENCODING -t UTF-8, or use read_file with an encoding.";
  return `${bytes.toString().trimEnd()}\n${garbledNote("This output", "UTF-8", fix)}`;
}
