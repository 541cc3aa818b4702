// The text of a PDF page, with the values of its form fields where they stand.
import { oneLine } from "../../text/clip.ts";
import { inScript, type Script } from "../superscripts.ts";
import { listOf, pdfium, readBox, readFloats, type Box, type Page } from "./pdfium.ts";

/** Text that is drawn over a page, such as a field's value. */
export interface Overlay {
  text: string;
  box: Box;
}

/** PDFium's marks for a hyphen that ends a line. It gives no line break after them. */
const LINE_END_HYPHENS = [0x02, 0xfffe];
const CARRIAGE_RETURN = 13;
const MAX_SCRIPT_LENGTH = 12;

/** A visible character, by its index on the page. */
interface Placed {
  index: number;
  box: Box;
}

export interface PageText {
  isEmpty: boolean;
  /** Whether the fonts fail to say which letters much of the text is made of. */
  isGarbled: boolean;
  /** The text that lies in some boxes, such as those of a highlight. */
  within(boxes: Box[]): string;
  /** All of the text, with the overlays in their places. */
  merge(overlays: Overlay[]): string;
}

export function readPageText(page: Page): PageText {
  let unknown = 0;
  // One string for each of PDFium's characters, so that an index here is an index there.
  const characters = listOf(pdfium.FPDFText_CountChars(page.text), (index) => {
    const code = pdfium.FPDFText_GetUnicode(page.text, index);
    if (pdfium.FPDFText_HasUnicodeMapError(page.text, index) === 1) unknown++;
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
      const marked = markScripts(page, characters);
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

function boxOf({ text }: Page, index: number): Box {
  return readBox((pointer) => pdfium.FPDFText_GetLooseCharBox(text, index, pointer));
}

const heightOf = (box: Box): number => box.top - box.bottom;

/** Marks raised and lowered text. It is always a text object of its own, so only where one begins is measured. */
function markScripts(page: Page, characters: string[]): string[] {
  const marked = [...characters];
  const runs: { object: number; first: number; last: number }[] = [];
  for (const [index, character] of characters.entries()) {
    if (!character.trim()) continue;
    const [object, run] = [pdfium.FPDFText_GetTextObject(page.text, index), runs.at(-1)];
    if (run?.object === object) run.last = index;
    else runs.push({ object, first: index, last: index });
  }
  // PDFium may take the step up or down for the end of a line. A space stays, if the file has one.
  const closeGap = (from: number, to: number): void => {
    for (let at = from + 1; at < to; at++) if (pdfium.FPDFText_IsGenerated(page.text, at) === 1) marked[at] = "";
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
    marked.fill("", start.first, last + 1)[start.first] = inScript(
      characters.slice(start.first, last + 1).join(""),
      script,
    );
    closeGap(base.last, start.first);
    if (next && follows(page, next.first, last)) closeGap(last, next.first);
    else if (next && isOnLineOf(page, next.first, base.last)) marked.fill(" ", last + 1, next.first);
  }
  return marked;
}

function baselineOf({ text }: Page, index: number): number {
  return new Float64Array(readFloats((at) => pdfium.FPDFText_GetCharOrigin(text, index, at, at + 8)).buffer)[1] ?? 0;
}

function isOnLineOf(page: Page, index: number, other: number): boolean {
  return Math.abs(baselineOf(page, index) - baselineOf(page, other)) < 0.1;
}

/** Whether a character stands right after another, with no room for a space. */
function follows(page: Page, index: number, previous: number): boolean {
  const [box, before] = [boxOf(page, index), boxOf(page, previous)];
  return Math.abs(box.left - before.right) < heightOf(box) / 6 && box.bottom < before.top && box.top > before.bottom;
}

function scriptOf(page: Page, index: number, base: number): Script | undefined {
  const height = heightOf(boxOf(page, base));
  const size = heightOf(boxOf(page, index)) / height;
  // Far smaller text is the rest of a word that has a large initial.
  if (!(size > 0.4 && size < 0.9) || !follows(page, index, base)) return undefined;
  const rise = (baselineOf(page, index) - baselineOf(page, base)) / height;
  return rise > 0.15 ? "superscript" : rise < -0.04 ? "subscript" : undefined;
}

/** The index of the character before which a box belongs: beside the nearest text, which is nearly always its label. */
function placeFor(box: Box, placed: Placed[], characters: string[]): number | undefined {
  const isBeside = (other: Box): boolean => {
    const middle = (other.top + other.bottom) / 2;
    return middle > box.bottom && middle < box.top;
  };
  // A label is more likely beside its field than above it, and seldom below it.
  const distance = (other: Box): number => {
    const across = Math.max(0, other.left - box.right, box.left - other.right);
    if (isBeside(other)) return across / (other.left >= box.right ? 3 : 10);
    const upOrDown = Math.max(other.bottom - box.top, (box.bottom - other.top) * 3, 0);
    return 5 + upOrDown + Math.abs(other.left - box.left) / 4;
  };
  let [nearest, least] = [-1, Infinity];
  for (const [position, character] of placed.entries()) {
    const far = distance(character.box);
    if (far < least) [nearest, least] = [position, far];
  }
  let label = placed[nearest];
  if (!label) return undefined;
  if (isBeside(label.box) && label.box.left >= box.left + 1 && label.box.right > box.right) return label.index;
  // Go on to the end of the label: the end of its line, a wide gap, or the far side of the field.
  for (let next = placed[++nearest]; next; next = placed[++nearest]) {
    const endsLine = characters.slice(label.index, next.index).some((character) => character.includes("\n"));
    const isPast = isBeside(next.box) && next.box.right > box.right;
    if (endsLine || isPast || next.box.left - label.box.right > heightOf(label.box)) break;
    label = next;
  }
  return label.index + 1;
}
