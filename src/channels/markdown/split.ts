// Turns a reply into messages that fit a platform. `layout.ts` makes lines of it, and a `Dialect` writes them.
import type { Part, TextFormat } from "../../domain/channel.ts";
import { graphemeStart } from "../../lib/text/graphemes.ts";
import { layOut, type ListStyle } from "./layout.ts";
import { type Line, type Span, textOf } from "./line.ts";

/** What splitting needs to know of a platform. */
export interface Dialect extends ListStyle {
  /** The most characters in a message. */
  limit: number;
  write(lines: Line[]): Required<Part>;
  /** Whether the markup is within the platform's limits, given that the plain text is. */
  accepts(formatted: string): boolean;
}

type Fits = (lines: Line[]) => boolean;

/** The reply as messages. Each is measured as it will be sent, so escapes and reopened fences always count. */
export function splitReply(text: string, dialect: Dialect, format?: TextFormat): Part[] {
  const lines = layOut(text.toWellFormed(), dialect, format);
  const fits: Fits = (some) => {
    if (lengthOf(some) > dialect.limit) return false;
    const { plain, formatted } = dialect.write(some);
    return plain.length <= dialect.limit && dialect.accepts(formatted);
  };
  const parts: Part[] = [];
  for (let start = 0; start < lines.length;) {
    const ahead = lines.slice(start, start + dialect.limit + 2);
    const count = fits(ahead) ? ahead.length : largestPassing(ahead.length, (n) => fits(ahead.slice(0, n)));
    let taken = ahead.slice(0, count);
    const next = ahead[count];
    if (next && !fits([next]) && lengthOf(taken) < dialect.limit / 2) {
      const [head, rest] = cut(next, (line) => fits([...taken, line]));
      lines[start + count] = rest;
      start += count;
      if (head.spans.length) taken.push(head);
    } else {
      if (next) taken = taken.slice(0, bestBreak(taken, next));
      start += taken.length;
    }
    if (taken.some(({ spans }) => textOf(spans).trim())) parts.push(dialect.write(taken));
  }
  return parts;
}

function lengthOf(lines: Line[]): number {
  return lines.reduce((sum, { spans }) => spans.reduce((n, { text }) => n + text.length, sum + 1), -1);
}

/** A count that passes, within 3% of the largest. It tries small ones first, so the cost follows the answer. */
function largestPassing(max: number, passes: (count: number) => boolean): number {
  let good = 0;
  let bad = 1;
  while (bad <= max && passes(bad)) [good, bad] = [bad, bad * 2];
  bad = Math.min(bad, max + 1);
  while (bad - good > 1 + good / 32) {
    const middle = (good + bad) >> 1;
    if (passes(middle)) good = middle;
    else bad = middle;
  }
  return good;
}

/** How many of the lines to keep: up to the start of a block, if that keeps half, and never up to a heading's end. */
function bestBreak(lines: Line[], next: Line): number {
  const block = [...lines, next].findLastIndex(({ gap }, index) => gap && !lines[index - 1]?.heading);
  return block > 0 && lengthOf(lines.slice(0, block)) >= lengthOf(lines) / 2 ? block : lines.length;
}

/** Cuts a line that no message can hold: after a sentence, or else a word, or else a whole character. */
function cut(line: Line, fits: (head: Line) => boolean): [head: Line, rest: Line] {
  const text = textOf(line.spans);
  const room = largestPassing(text.length, (length) => fits({ ...line, spans: slice(line.spans, 0, length) }));
  const head = text.slice(0, room);
  const after = (...marks: string[]): number => {
    const end = Math.max(...marks.map((mark) => head.lastIndexOf(mark) + mark.length));
    return end > 2 && end > room / 2 ? end : 0;
  };
  const at =
    after(". ", "! ", "? ", "。") ||
    after(" ") ||
    graphemeStart(text.slice(0, room + 2), room) ||
    head.replace(/[\ud800-\udbff]$/, "").length;
  return [
    { ...line, spans: slice(line.spans, 0, at) },
    { ...line, spans: slice(line.spans, at, text.length) },
  ];
}

function slice(spans: Span[], from: number, to: number): Span[] {
  const kept: Span[] = [];
  let offset = 0;
  for (const span of spans) {
    if (offset >= to) break;
    const text = span.text.slice(Math.max(0, from - offset), to - offset);
    if (text) kept.push({ ...span, text });
    offset += span.text.length;
  }
  return kept;
}
