const WIDE = /[\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60\uffe0-\uffe6\p{Emoji_Presentation}]|\p{Emoji}\ufe0f/u;

let graphemes: Intl.Segmenter | undefined;

/** Making a segmenter takes milliseconds, which most replies need not pay. */
export function graphemesOf(text: string): Intl.Segments {
  return (graphemes ??= new Intl.Segmenter()).segment(text);
}

/** How many cells of a fixed-width font the text takes. */
export function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return [...graphemesOf(text)].reduce((width, { segment }) => width + (WIDE.test(segment) ? 2 : 1), 0);
}
