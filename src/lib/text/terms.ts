// Turns text into the terms that keyword search compares.
import { stemmer } from "stemmer";
import { splitByScript } from "./unspaced.ts";

// Words that carry grammar and no subject, and what is left of a contraction.
const STOP_WORDS = new Set(
  `a about above after again against all also am an and any anyone anything are aren as at be because been before being
  below between both but by can cannot could couldn d did didn do does doesn doing don down during each either else even
  ever every few for from further had hadn has hasn have haven having he hello her here hers herself hey hi him himself
  his how however i if in into is isn it its itself just ll m many may me might mine more most much must my myself
  neither no nor not of off on once only onto or other our ours ourselves out over own please re really s same shall she
  should shouldn so some someone something such t than thank thanks that the their theirs them themselves then there
  these they this those through to too under until up upon us ve very via was wasn we were weren what when where whether
  which while who whom whose why will with within without would wouldn yet you your yours yourself`.split(/\s+/),
);
const STOP_CHARACTERS = new Set(
  "的了吗嗎呢吧啊呀我你您他她它们們是在和与與或及把被给給这這那个個一些么麼什怎请請帮幫就都也很",
);

const NOT_ASCII = /[^\0-\x7f]/;
const CASE_CHANGE = /(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z]{2})/;
/** A longer run of letters is a key or encoded data. */
const MAX_WORD = 64;

/** The words by which a text is found: stems in lower case without accents, in order and with repeats. */
export function terms(text: string): string[] {
  const found: string[] = [];
  for (const run of text.match(/[A-Za-z\d\x80-\uffff]+/g) ?? []) {
    for (const term of termCache.get(run) ?? computeAndCache(run)) found.push(term);
  }
  return found;
}

// Stemming is most of the cost, and most words are repeats.
const termCache = new Map<string, string[]>();
const MAX_CACHED = 40_000;
/** V8 keeps a longer substring as a view, which would hold its whole text in memory. */
const MAX_CACHED_LENGTH = 12;

function computeAndCache(run: string): string[] {
  // Most text is ASCII, and Unicode's classes are slow both to compile and to match.
  const found = NOT_ASCII.test(run) ? unicodeTerms(run) : wordTerms(run);
  if (termCache.size >= MAX_CACHED) termCache.clear();
  if (run.length <= MAX_CACHED_LENGTH) termCache.set(run, found);
  return found;
}

function unicodeTerms(text: string): string[] {
  const words = text.match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [];
  return words
    .flatMap((word) => foldAccents(word).match(/[\p{L}\p{N}\p{M}]+/gu) ?? [])
    .flatMap(splitByScript)
    .flatMap(({ run, isUnspaced }) => (isUnspaced ? characterTerms(run) : wordTerms(run)));
}

function foldAccents(word: string): string {
  return word
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|[\ufe00-\ufe0f]|\u20e3/g, "")
    .replaceAll("ß", "ss")
    .normalize("NFC");
}

/** In a script without spaces, the terms are each pair of neighbouring characters, and each Han character alone. */
function characterTerms(run: string): string[] {
  const characters = Array.from(run);
  const found: string[] = [];
  for (const [at, character] of characters.entries()) {
    const next = characters[at + 1];
    const meaningful = !STOP_CHARACTERS.has(character);
    if (meaningful && (characters.length === 1 || /\p{sc=Han}/u.test(character))) found.push(character);
    if (next && (meaningful || !STOP_CHARACTERS.has(next))) found.push(character + next);
  }
  return found;
}

/** "GitHub" is found by "github", and also by "git" and "hub". */
function wordTerms(word: string): string[] {
  if (!word || word.length > MAX_WORD) return [];
  const parts = word.split(CASE_CHANGE);
  return (parts.length > 1 ? [word, ...parts] : parts)
    .map((part) => part.toLowerCase())
    .filter((part) => !STOP_WORDS.has(part))
    .map(stemmer);
}
