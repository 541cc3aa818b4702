// Lays out text that is not Markdown: our own notices, and text that must arrive exactly as it was typed.
import type { Line, Span } from "./line.ts";

const FENCE = /^`{3,}$/;
/** What `codeSpan` writes: one backtick at each end, or several and a space. */
const CODE_SPAN = /(?<!`)(?:`([^`]+)`|(`{2,10}) (.{1,2000}?) \2)(?!`)/g;
/** An optional bullet and an optional bold label, as in `- **weather** (ready)`. */
const LINE_START = /^(- )?(?:\*\*([\p{L}\p{N}][^*]*)\*\*(?= |$))?/u;

/** Every character is shown. */
export function plainLines(text: string): Line[] {
  return withGaps(rowsOf(text).map((row) => ({ spans: row ? [{ text: row }] : [] })));
}

/**
 * A notice quotes errors, file names and people's words in its sentences, so it has only the markup that nanobot
 * writes itself: code in backticks, and a bullet or a bold label at the start of a line.
 */
export function noticeLines(text: string, bullet: string): Line[] {
  const rows = rowsOf(text);
  const lines: Line[] = [];
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at] ?? "";
    const end = FENCE.test(row) ? rows.indexOf(row, at + 1) : -1;
    if (end === -1) {
      lines.push({ spans: noticeSpans(row, bullet) });
      continue;
    }
    const fence = { language: "" };
    for (const code of rows.slice(at + 1, end)) lines.push({ spans: [{ text: code }], fence });
    at = end;
  }
  return withGaps(lines);
}

function noticeSpans(row: string, bullet: string): Span[] {
  const [start = "", dash, label = ""] = LINE_START.exec(row) ?? [];
  const spans: Span[] = [
    { text: dash ? `${bullet} ` : "", lead: true },
    { text: label, bold: true },
  ];
  const rest = row.slice(start.length);
  let done = 0;
  for (const { 0: whole, 1: short, 3: long, index } of rest.matchAll(CODE_SPAN)) {
    spans.push({ text: rest.slice(done, index) }, { text: short ?? long ?? "", code: true });
    done = index + whole.length;
  }
  return [...spans, { text: rest.slice(done) }].filter(({ text }) => text);
}

function rowsOf(text: string): string[] {
  return text.trimEnd().split(/\r?\n/);
}

/** Turns the empty line above a paragraph into its `gap`, which is where a long text is best split. */
function withGaps(lines: Line[]): Line[] {
  const isEmpty = (index: number): boolean => lines[index]?.spans.length === 0;
  return lines.flatMap((line, index) => {
    if (isEmpty(index)) return isEmpty(index + 1) ? [line] : [];
    return [{ ...line, gap: isEmpty(index - 1) }];
  });
}
