// The edits with which a model tidies a memory file. It names lines by number and does not write the file anew, so a
// reply that is cut off or careless cannot lose a line that it does not name.
import { estimateTokens } from "../../domain/tokens.ts";
import { terms } from "../../lib/text/terms.ts";
import { packLines } from "../history/transcript.ts";

/** A line that may be edited. `key` finds it again after other lines have been added or removed. */
interface Fact {
  key: string;
  text: string;
}

export interface NumberedFile {
  /** By number. */
  facts: Map<number, Fact>;
  /** What the model reads: each line, and before a fact its number. */
  lines: string[];
}

/** The lines that go, by their keys, and the line that takes the place of the last one. */
export interface LineEdit {
  keys: string[];
  merged?: string;
}

/** Tidying removes repeats. A result that lacks more of the file's different words than this has lost facts. */
const MAX_LOST_WORDS = 0.5;
const BULLET = /^\s*([-*+•]|\d+[.)])\s+/;

/** Each line with its key: its text, and how many lines before it are the same. */
function withKeys(text: string): Fact[] {
  const counts = new Map<string, number>();
  return text.split("\n").map((line) => {
    const count = counts.get(line) ?? 0;
    counts.set(line, count + 1);
    return { key: `${count} ${line}`, text: line };
  });
}

/** The items under a line such as "- Anna" would pass to the line before it, if it went or moved. */
function headsList(line: string, next = ""): boolean {
  return (
    BULLET.test(next) && (next.search(/\S/) > line.search(/\S/) || (!BULLET.test(line) && /[:：*]\s*$/.test(line)))
  );
}

/** Headings, comments, code, tables and lines that hold a secret get no number, and so stay as they are. */
export function numberFacts(text: string, mask: (text: string) => string): NumberedFile {
  const file: NumberedFile = { facts: new Map(), lines: [] };
  let [inCode, inComment] = [false, false];
  const lines = withKeys(text).filter((line) => line.text.trim());
  for (const [at, fact] of lines.entries()) {
    const line = fact.text;
    const isFence = /^\s*(```|~~~)/.test(line);
    const isStructure =
      inCode || inComment || isFence || line.includes("<!--") || /^(#+\s|\||[-=*_\s]*$)/.test(line.trim());
    if (isFence) inCode = !inCode;
    if (/<!--|-->/.test(line)) inComment = line.lastIndexOf("<!--") > line.lastIndexOf("-->");
    if (isStructure || headsList(line, lines[at + 1]?.text) || mask(line) !== line) {
      file.lines.push(mask(line));
      continue;
    }
    file.facts.set(file.facts.size + 1, fact);
    file.lines.push(`[${file.facts.size}] ${line}`);
  }
  return file;
}

/** The lines in parts of at most `maxTokens`. A single line that is longer is left out. */
export function inParts(lines: string[], maxTokens: number): string[] {
  return packLines(
    lines.filter((line) => estimateTokens(line) <= maxTokens),
    maxTokens,
  );
}

/** The file as far as a part shows it. A model must not edit a line that it has not read. */
export function shownIn(part: string, { facts }: NumberedFile): NumberedFile {
  const lines = part.split("\n");
  const shown = new Set(lines);
  return { lines, facts: new Map([...facts].filter(([number, { text }]) => shown.has(`[${number}] ${text}`))) };
}

/** The edits in a reply. One is left out if it names an unknown line, a line twice, or says more than it replaces. */
export function parseEdits(reply: string, { facts }: NumberedFile): LineEdit[] {
  const named = new Set<number>();
  return reply.split(/\r?\n/).flatMap((line): LineEdit[] => {
    const [, verb, list = "", words = ""] = /^[-*\s`]*(DROP|MERGE) ([\d\s,[\]]+)(?:[:：](.*))?$/i.exec(line) ?? [];
    const numbers = [...new Set(list.match(/\d+/g)?.map(Number))].toSorted((a, b) => a - b);
    const sources = numbers.flatMap((number) => (named.has(number) ? [] : (facts.get(number) ?? [])));
    const last = sources.at(-1);
    if (!last || sources.length < numbers.length) return [];
    const keys = sources.map(({ key }) => key);
    const text = words.trim().replace(BULLET, "");
    const merges = verb?.toUpperCase() === "MERGE";
    // The 20 characters are for joining words.
    if (merges && (!text || text.length > sources.map((fact) => fact.text).join().length + 20)) return [];
    for (const number of numbers) named.add(number);
    return [merges ? { keys, merged: (BULLET.exec(last.text)?.[0] ?? "") + text } : { keys }];
  });
}

/**
 * Applies the edits to the file as it is now. Lines that were added meanwhile stay. Throws if a fact has changed meanwhile,
 * since another may have been dropped in its favour, and if the result has lost too much.
 */
export function applyEdits(text: string, edits: LineEdit[], { facts }: NumberedFile): string {
  const lines = withKeys(text);
  const present = new Set(lines.map(({ key }) => key));
  if ([...facts.values()].some(({ key }) => !present.has(key))) throw new Error("it was edited meanwhile");
  const replacements = new Map(
    edits.flatMap(({ keys, merged }) => keys.map((key) => [key, key === keys.at(-1) ? merged : undefined] as const)),
  );
  const kept = lines.flatMap((line) => (replacements.has(line.key) ? (replacements.get(line.key) ?? []) : line.text));
  const result = kept.join("\n");

  const remaining = new Set(terms(result));
  const words = [...new Set(terms(text))].filter((word) => !/^\d+$/.test(word));
  if (words.filter((word) => !remaining.has(word)).length > words.length * MAX_LOST_WORDS) {
    throw new Error("the model's edits would have removed most of what it says");
  }
  return result;
}

/** The text from `before` a tidying, with the lines that have been added and removed between `tidied` and `now`. */
export function withoutTidying(before: string, tidied: string, now: string): string {
  const [inTidied, inNow] = [new Set(tidied.split("\n")), new Set(now.split("\n"))];
  const lines = withKeys(before).filter(({ text }) => !inTidied.has(text) || inNow.has(text));
  const tidiedKeys = new Set(withKeys(tidied).map(({ key }) => key));
  const addedBefore = new Map<string, string[]>();
  const restored = new Set(lines.map(({ key }) => key));
  // New lines go in front of the old line that follows them now, or else to the end.
  let added: string[] = [];
  for (const { key, text } of withKeys(now).filter((line) => line.text.trim())) {
    if (restored.has(key)) {
      addedBefore.set(key, added);
      added = [];
    } else if (!tidiedKeys.has(key)) added.push(text);
  }
  const result: string[] = [];
  // They stay above the blank lines that end their section.
  const place = (texts: string[] = []): unknown =>
    result.splice(result.findLastIndex((line) => line.trim()) + 1, 0, ...texts);
  for (const { key, text } of lines) {
    place(addedBefore.get(key));
    result.push(text);
  }
  place(added);
  return result.join("\n");
}
