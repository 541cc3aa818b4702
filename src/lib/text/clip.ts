// Shortens text for display.

/** At most `max` characters, ending in an ellipsis when cut, and never in half an emoji. */
export function clip(text: string, max: number): string {
  return text.length <= max ? text : `${text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** About `max` characters from the two ends of a text, around a line that says what is missing. */
export function clipMiddle(text: string, max: number, where = ""): string {
  if (text.length <= max) return text;
  const half = Math.floor(max / 2);
  const gap = `[… ${text.length - 2 * half} characters left out${where} …]`;
  return `${text.slice(0, half)}\n${gap}\n${text.slice(text.length - half)}`.toWellFormed();
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** For a sentence that becomes part of a longer one. */
export function withoutFullStop(sentence: string): string {
  return sentence.replace(/\.$/, "");
}
