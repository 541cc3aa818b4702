// The replacement that edit_file makes, and what it says when the text to replace is not there.
import { distance } from "fastest-levenshtein";
import type { Secrets } from "../config/secrets.ts";
import { clip } from "../lib/text/clip.ts";
import { spelledOut } from "../lib/text/printable.ts";

/** How a secret looks to the model. */
export const MASK: RegExp = /\[secret:[^\]\n]{1,200}\]/g;

/** These bound the work of finding the nearest text, and the length of the answer. */
const MAX_COMPARED_CHARS = 200;
const MAX_COMPARED_LINES = 50;
const MAX_SHOWN_CHARS = 1500;
/** The share of its characters by which a line may differ and still be a near miss. */
const MAX_DIFFERENCE = 0.4;

export interface Edit {
  /** Empty to append. */
  oldText: string;
  newText: string;
  all: boolean;
}

/** All texts have "\n" as their line end, and hold the real values of secrets. */
export function applyEdit(text: string, { oldText, newText, all }: Edit, secrets: Secrets): string {
  if (oldText === "") return `${text}${text === "" || text.endsWith("\n") ? "" : "\n"}${newText}`;
  const starts = occurrences(text, oldText, secretCharacters(text, secrets));
  if (starts.length === 0) {
    const hint = nearestText(secrets.mask(text), secrets.mask(oldText));
    throw new Error(
      `old_text is not in the file. ${hint ?? "Read it again, with offset=1, and copy the text exactly."}`,
    );
  }
  if (starts.length > 1 && !all) {
    throw new Error(
      `old_text is in the file ${starts.length} times. Give more of the text around it, or set replace_all.`,
    );
  }
  const keptFrom = [0, ...starts.map((start) => start + oldText.length)];
  return keptFrom.map((from, index) => text.slice(from, starts[index])).join(newText);
}

/**
 * Where `wanted` occurs. Skips a match that starts or ends inside a secret, since replacing it would damage the value.
 */
function occurrences(text: string, wanted: string, insideSecret: Uint8Array): number[] {
  const starts: number[] = [];
  for (let at = text.indexOf(wanted); at !== -1;) {
    const cutsSecret = insideSecret[at] || insideSecret[at + wanted.length];
    if (!cutsSecret) starts.push(at);
    at = text.indexOf(wanted, at + (cutsSecret ? 1 : wanted.length));
  }
  return starts;
}

/** Marks with 1 each position that is inside a secret, not counting its first character. */
function secretCharacters(text: string, secrets: Secrets): Uint8Array {
  const inside = new Uint8Array(text.length);
  for (const mask of new Set(secrets.mask(text).match(MASK))) {
    const value = secrets.restore(mask, text);
    if (value === mask) continue;
    for (let at = text.indexOf(value); at !== -1; at = text.indexOf(value, at + value.length)) {
      inside.fill(1, at + 1, at + value.length);
    }
  }
  return inside;
}

/** Shows the lines that are most like `wanted`, unless none are much like it. */
function nearestText(text: string, wanted: string): string | undefined {
  const lines = text.split("\n");
  const wantedLines = wanted.trim().split("\n");
  const first = nearestLine(lines.map(loosely), wantedLines.slice(0, MAX_COMPARED_LINES).map(loosely));
  if (first === undefined) return undefined;
  const found = lines.slice(first, first + wantedLines.length).join("\n");
  // Of one long line, the part around the match is shown.
  const from = found.length > MAX_SHOWN_CHARS ? Math.max(0, found.indexOf(wanted.trim().slice(0, 10))) : 0;
  const shown = clip(found.slice(from), MAX_SHOWN_CHARS);
  const spelled = spelledOut(shown);
  const remarks = [
    shown.includes("\t") && !wanted.includes("\t") && "It has tabs where you have none.",
    wanted.includes("\t") && !shown.includes("\t") && "It has no tabs, and you have.",
    spelled !== shown && "Each \\u{…} is one character that cannot be seen.",
    shown.normalize() !== shown && "Its accents are separate, combining characters.",
  ];
  return `${[`The nearest text is at line ${first + 1}.`, ...remarks].filter(Boolean).join(" ")} Copy it exactly:\n${spelled}`;
}

/** Without what is easily mistyped: spacing, letter case, the kind of quotes and dashes, and how accents are stored. */
function loosely(line: string): string {
  return line
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[\s\p{Cf}"'\p{Pi}\p{Pf}\p{Pd}]/gu, "");
}

/** The index at which most of the wanted lines are found in order, or else that of the line most like the longest. */
function nearestLine(lines: string[], wanted: string[]): number | undefined {
  let best = { index: -1, matched: 0 };
  for (const index of lines.keys()) {
    let matched = 0;
    for (const [offset, line] of wanted.entries()) if (lines[index + offset] === line) matched += line.length;
    if (matched > best.matched) best = { index, matched };
  }
  if (best.matched * 2 > wanted.join("").length) return best.index;

  const longest = wanted.reduce((a, b) => (b.length > a.length ? b : a));
  if (!longest) return undefined;
  const sample = longest.slice(0, MAX_COMPARED_CHARS);
  let closest = { index: -1, edits: sample.length * MAX_DIFFERENCE };
  for (const [index, line] of lines.entries()) {
    const start = line.slice(0, MAX_COMPARED_CHARS);
    const isTooShort = sample.length - start.length >= closest.edits;
    const edits = line.includes(sample) ? 0 : isTooShort ? Infinity : distance(start, sample);
    if (edits < closest.edits) closest = { index, edits };
  }
  return closest.index === -1 ? undefined : Math.max(0, closest.index - wanted.indexOf(longest));
}
