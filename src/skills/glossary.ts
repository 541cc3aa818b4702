// Lets a request in Chinese find a skill in English, and the reverse, with no model to translate it.
import { terms } from "../lib/text/terms.ts";
import { ENTRIES, SIMPLIFIED } from "./glossary-words.ts";

/** Words that stand for each other. The English ones are terms, and so already stems. */
export interface GlossaryEntry {
  english: string[];
  chinese: string[];
}

const byWord = new Map<string, GlossaryEntry>();
for (const line of ENTRIES.split(";")) {
  const [english = "", chinese = ""] = line.split(":");
  const entry = { english: terms(english), chinese: chinese.match(/\S+/g) ?? [] };
  for (const word of [...entry.english, ...entry.chinese]) {
    const known = byWord.get(word);
    const merged = (side: keyof GlossaryEntry): string[] => [...new Set([...(known?.[side] ?? []), ...entry[side]])];
    byWord.set(word, known ? { english: merged("english"), chinese: merged("chinese") } : entry);
  }
}

const simplified = new Map(SIMPLIFIED.match(/\S\S/g)?.map((pair) => [pair.charAt(0), pair.charAt(1)]));
const LONGEST_WORD = 4;

export function chineseFor(term: string): string[] {
  return byWord.get(term)?.chinese ?? [];
}

/**
 * Cuts a run of Chinese characters into the glossary's words and the stretches between them, which have no English.
 * Words may overlap, since only the sense tells whether 开发票 holds 开发, "develop", or 发票, "invoice".
 */
export function splitChinese(run: string): { word: string; english: string[] }[] {
  const plain = run.replace(/./g, (character) => simplified.get(character) ?? character);
  const pieces: { word: string; english: string[] }[] = [];
  let covered = 0;
  for (let at = 0; at < run.length; at++) {
    let end = Math.min(at + LONGEST_WORD, run.length);
    while (end > at && !byWord.has(plain.slice(at, end))) end--;
    if (end === at || end <= covered) continue;
    if (at > covered) pieces.push({ word: run.slice(covered, at), english: [] });
    pieces.push({ word: run.slice(at, end), english: byWord.get(plain.slice(at, end))?.english ?? [] });
    covered = end;
  }
  return covered < run.length ? [...pieces, { word: run.slice(covered), english: [] }] : pieces;
}
