// Splits and measures text by the characters that a reader sees, each of which may be several code points.
import stringWidth from "fast-string-width";

/** What joins a neighbour: accents, joiners, skin tones, halves of flags, Thai and Lao "am", and Korean jamo. */
const JOINING = /[\p{M}\p{Gr_Ext}\p{Cf}\p{EMod}\p{RI}\u0e33\u0eb3\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff]/u;
/** Marks for line breaks and writing direction. The joiner of emoji, U+200D, is not among them. */
const INVISIBLE = /[\u200b\u200c\u200e\u200f\u2060\ufeff]/g;

let segmenter: Intl.Segmenter | undefined;

/** Making a segmenter takes milliseconds, which most replies need not pay. */
function segmentsOf(text: string): Intl.Segments {
  return (segmenter ??= new Intl.Segmenter()).segment(text);
}

/** The characters as a reader counts them. The segmenter is slow, so it sees only text in which some may join. */
export function graphemesOf(text: string): string[] {
  return JOINING.test(text) ? Array.from(segmentsOf(text), ({ segment }) => segment) : Array.from(text);
}

/** Where the grapheme that holds an index begins. */
export function graphemeStart(text: string, index: number): number | undefined {
  return segmentsOf(text).containing(index)?.index;
}

/** How many cells of a fixed-width font the text takes. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  // The library counts invisible marks, and each part of a decomposed Korean syllable, as in a macOS file name.
  return stringWidth(text.normalize().replace(INVISIBLE, ""), { tabWidth: 1 });
}
