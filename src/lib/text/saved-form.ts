// We read and change text without its byte order mark (BOM) and with "\n" as the line end. This puts both back.
import { withNewlines } from "./decode.ts";

const BOM = "\ufeff";

interface Line {
  text: string;
  /** Empty for a last line that has no line end. */
  end: string;
}

/** Without a BOM, and with "\n" as the line end. */
export function plainForm(saved: string): string {
  return withNewlines(saved.startsWith(BOM) ? saved.slice(1) : saved);
}

/** A file's new text, with the BOM and the line ends of its `original` text. */
export function savedForm(text: string, original: string): string {
  const marked = original.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
  const [end, ...others] = new Set(original.match(/\r\n?|\n/g));
  if (end === undefined) return marked;
  return others.length === 0 ? marked.replace(/\r?\n/g, end) : withMixedEnds(linesOf(marked), linesOf(original));
}

/**
 * In a file with several kinds of line end, each line that stays keeps its own. A spreadsheet's CSV is such a file: its
 * rows end in CRLF, and the lines within a cell in LF.
 */
function withMixedEnds(lines: Line[], original: Line[]): string {
  const shortest = Math.min(lines.length, original.length);
  let [head, tail] = [0, 0];
  while (head < shortest && lines[head]?.text === original[head]?.text) head++;
  while (head + tail < shortest && lines.at(-1 - tail)?.text === original.at(-1 - tail)?.text) tail++;

  // Between the unchanged head and tail, a line is matched by its text, or else to the one that it replaces.
  const replaced = original.slice(head, original.length - tail);
  const endsByText = new Map<string, string[]>();
  for (const { text, end } of replaced.toReversed()) {
    const ends = endsByText.get(text) ?? [];
    ends.push(end);
    endsByText.set(text, ends);
  }
  const staying = new Set(lines.slice(head, lines.length - tail).map(({ text }) => text));
  function endOf({ text }: Line, index: number): string | undefined {
    if (index < head) return original[index]?.end;
    if (index >= lines.length - tail) return original.at(index - lines.length)?.end;
    const former = lines.length === original.length ? original[index] : undefined;
    return endsByText.get(text)?.pop() ?? (former && !staying.has(former.text) ? former.end : undefined);
  }
  const usual = commonestEnd(replaced) ?? commonestEnd(original) ?? "\n";
  let previous = "";
  return lines
    .map((line, index) => {
      const end = line.end && (endOf(line, index) || usual);
      // After a line that ends in CR, an empty one that ends in LF would read as part of that line end.
      previous = previous === "\r" && line.text + end === "\n" ? "\r" : end;
      return line.text + previous;
    })
    .join("");
}

function linesOf(text: string): Line[] {
  return Array.from(text.matchAll(/([^\r\n]*)(\r\n?|\n|$)/g), ([, line = "", end = ""]) => ({ text: line, end }));
}

function commonestEnd(lines: Line[]): string | undefined {
  const counts = new Map<string, number>();
  for (const { end } of lines) if (end) counts.set(end, (counts.get(end) ?? 0) + 1);
  return [...counts].toSorted(([, a], [, b]) => b - a)[0]?.[0];
}
