const WIDE = /[\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60\uffe0-\uffe6\p{Emoji_Presentation}]|\p{Emoji}\ufe0f/u;
/** What joins a neighbour: accents, joiners, skin tones, halves of flags, Thai and Lao "am", and Korean jamo. */
const JOINING = /[\p{M}\p{Gr_Ext}\p{Cf}\p{EMod}\p{RI}\u0e33\u0eb3\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff]/u;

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

export function widthOfGrapheme(grapheme: string): number {
  return WIDE.test(grapheme) ? 2 : 1;
}

/** How many cells of a fixed-width font the text takes. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return graphemesOf(text).reduce((width, grapheme) => width + widthOfGrapheme(grapheme), 0);
}
