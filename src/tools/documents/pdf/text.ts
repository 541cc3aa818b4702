// The text of a PDF page, with the values of its form fields where they stand.
import { oneLine } from "../../../lib/text/clip.ts";
import { placeFor, type Placed } from "./labels.ts";
import { findRuns, joinInColumns, markScripts } from "./layout.ts";
import { boxOf, direct, listOf, pdfium, type Box, type PdfPage } from "./pdfium.ts";

/** Text that is drawn over a page, such as a field's value. */
export interface Overlay {
  text: string;
  box: Box;
}

/** PDFium's marks for a hyphen that ends a line. It gives no line break after them. */
const LINE_END_HYPHENS = [0x02, 0xfffe];
const CARRIAGE_RETURN = 13;

export interface PageText {
  isEmpty: boolean;
  /** Whether the fonts fail to say which letters much of the text is made of. */
  isGarbled: boolean;
  /** The text that lies in some boxes, such as those of a highlight. */
  within(boxes: Box[]): string;
  /** All of the text, with the overlays in their places. */
  merge(overlays: Overlay[]): string;
}

export function readPageText(page: PdfPage): PageText {
  let unknown = 0;
  // One string for each of PDFium's characters, so that an index here is an index there.
  const characters = listOf(pdfium.FPDFText_CountChars(page.text), (index) => {
    const code = direct.FPDFText_GetUnicode(page.text, index);
    if (direct.FPDFText_HasUnicodeMapError(page.text, index) === 1) unknown++;
    if (LINE_END_HYPHENS.includes(code)) return "-\n";
    if (code === CARRIAGE_RETURN) return "";
    return code === 0 || code > 0x10ffff ? "\ufffd" : String.fromCodePoint(code);
  });
  // Only a page with fields or annotations needs its characters measured.
  let measured: Placed[] | undefined;
  const placed = (): Placed[] =>
    (measured ??= characters.flatMap((text, index) => (text.trim() ? [{ index, box: boxOf(page, index) }] : [])));

  return {
    isEmpty: !characters.some((character) => character.trim()),
    isGarbled: unknown > characters.length / 5,
    within(boxes) {
      const inside = placed().filter(({ box }) => boxes.some((outer) => hasCentreIn(box, outer)));
      const spaced = inside.map(({ index }) => `${characters[index]}${characters[index + 1]?.trim() ? "" : " "}`);
      return oneLine(spaced.join(""));
    },
    merge(overlays) {
      const runs = findRuns(page, characters);
      const marked = markScripts(page, characters, runs);
      if (overlays.length === 0) {
        return joinInColumns(page, marked, runs)
          .replace(/^\s*\n/, "")
          .trimEnd();
      }
      const before = new Map<number, string>();
      for (const { text, box } of overlays) {
        const index = placeFor(box, placed(), characters) ?? characters.length;
        before.set(index, `${before.get(index) ?? " "}${text}${characters.length > 0 ? " " : "\n"}`);
      }
      for (const [index, text] of before) marked[index] = text + (marked[index] ?? "");
      return marked.join("").replace(/ {2,}/g, " ").replace(/^ | $/gm, "").trim();
    },
  };
}

function hasCentreIn({ left, right, top, bottom }: Box, outer: Box): boolean {
  const [x, y] = [(left + right) / 2, (top + bottom) / 2];
  return x >= outer.left && x <= outer.right && y >= outer.bottom && y <= outer.top;
}
