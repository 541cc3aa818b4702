// What only the positions of a page's characters tell: raised and lowered text, and the columns of tables.
import { inScript, type Script } from "../superscripts.ts";
import { baselineOf, boxOf, direct, heightOf, type PdfPage } from "./pdfium.ts";

const MAX_SCRIPT_LENGTH = 12;
/** The width of a character of small print, so that most cells fit in their columns. */
const POINTS_PER_COLUMN = 4;
const MAX_COLUMN = 400;

/** The first and last visible character of a text object. Text changes its size only from one object to the next. */
export interface TextRun {
  first: number;
  last: number;
}

export function findRuns(page: PdfPage, characters: string[]): TextRun[] {
  const runs: TextRun[] = [];
  let current: (TextRun & { object: number }) | undefined;
  characters.forEach((character, index) => {
    if (!character.trim()) return;
    const object = direct.FPDFText_GetTextObject(page.text, index);
    if (current?.object === object) current.last = index;
    else {
      current = { object, first: index, last: index };
      runs.push(current);
    }
  });
  return runs;
}

/**
 * Joins the characters. In a line with wide gaps, each part is moved to its column with spaces. Without that, a table's
 * row would not tell which of its cells are empty, and a debit could be taken for a credit.
 */
export function joinInColumns(page: PdfPage, characters: string[], runs: TextRun[]): string {
  const cellStarts = new Set<number>();
  let lineStart = runs[0]?.first ?? 0;
  runs.forEach(({ first }, at) => {
    const previous = runs[at - 1]?.last;
    if (previous === undefined) return;
    if (characters.slice(previous, first).join("").includes("\n")) lineStart = first;
    else if (first > previous + 1) {
      const box = boxOf(page, first);
      if (box.left - boxOf(page, previous).right > heightOf(box) * 1.5) cellStarts.add(lineStart).add(first);
    }
  });
  const parts: string[] = [];
  let [from, lineLength] = [0, 0];
  for (const start of cellStarts) {
    const part = characters.slice(from, start).join("").replace(/ +$/, "");
    lineLength = part.includes("\n") ? part.length - part.lastIndexOf("\n") - 1 : lineLength + part.length;
    const column = Math.min(MAX_COLUMN, Math.round(boxOf(page, start).left / POINTS_PER_COLUMN));
    const padding = Math.max(lineLength > 0 ? 2 : 0, column - lineLength);
    parts.push(part, " ".repeat(padding));
    [from, lineLength] = [start, lineLength + padding];
  }
  return parts.join("") + characters.slice(from).join("");
}

/** A copy of the characters in which raised and lowered text is marked. */
export function markScripts(page: PdfPage, characters: string[], runs: TextRun[]): string[] {
  const marked = [...characters];
  // The array keeps its length, so that the indexes stay PDFium's.
  const replace = (from: number, to: number, text: string): void => {
    marked.fill("", from, to);
    marked[from] = text + (marked[from] ?? "");
  };
  // PDFium may take the step up or down for the end of a line. A space stays, if the file has one.
  const closeGap = (from: number, to: number): void => {
    for (let at = from + 1; at < to; at++) if (direct.FPDFText_IsGenerated(page.text, at) === 1) marked[at] = "";
  };
  for (let at = 1; at < runs.length; at++) {
    const [base, start] = [runs[at - 1], runs[at]];
    const script =
      base && start && start.last - start.first < MAX_SCRIPT_LENGTH && scriptOf(page, start.first, base.last);
    if (!script) continue;
    // Some programs make an object of each character.
    let [last, next] = [start.last, runs[++at]];
    while (next && follows(page, next.first, last) && isOnLineOf(page, next.first, last)) {
      [last, next] = [next.last, runs[++at]];
    }
    replace(start.first, last + 1, inScript(characters.slice(start.first, last + 1).join(""), script));
    closeGap(base.last, start.first);
    if (next && follows(page, next.first, last)) closeGap(last, next.first);
    else if (next && isOnLineOf(page, next.first, base.last)) replace(last + 1, next.first, " ");
  }
  return marked;
}

function isOnLineOf(page: PdfPage, index: number, other: number): boolean {
  return Math.abs(baselineOf(page, index) - baselineOf(page, other)) < 0.1;
}

/** Whether a character stands right after another, with no room for a space. */
function follows(page: PdfPage, index: number, previous: number): boolean {
  const [box, before] = [boxOf(page, index), boxOf(page, previous)];
  return Math.abs(box.left - before.right) < heightOf(box) / 6 && box.bottom < before.top && box.top > before.bottom;
}

function scriptOf(page: PdfPage, index: number, base: number): Script | undefined {
  const height = heightOf(boxOf(page, base));
  const size = heightOf(boxOf(page, index)) / height;
  // Far smaller text is the rest of a word that has a large initial.
  if (!(size > 0.4 && size < 0.9) || !follows(page, index, base)) return undefined;
  const rise = (baselineOf(page, index) - baselineOf(page, base)) / height;
  return rise > 0.15 ? "superscript" : rise < -0.04 ? "subscript" : undefined;
}
