// Turns text into the terms that keyword search compares, for recall, skills and MCP tools alike.
// Stored indexes hold these terms. After a change here, raise INDEX_VERSION in skills/indexing.ts, and add a migration
// that indexes the messages again.
import { stem } from "./stem.ts";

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

/** Letters that Unicode does not take apart into a plain letter and an accent. */
const PLAIN_LETTERS: Record<string, string> = { ß: "ss", ı: "i", ł: "l", Ł: "L", ø: "o", Ø: "O", đ: "d", Đ: "D" };

const NOT_ASCII = /[^\0-\x7f]/;
const CASE_CHANGE = /(?<=[a-z])(?=[A-Z])|(?<=[A-Z\d])(?=[A-Z][a-z]{2})/;
/** A longer run of letters is a key or encoded data. */
const MAX_WORD = 64;

/** Scripts in which spaces do not mark the words to search for. Korean has spaces, but joins particles to its words. */
const UNSPACED = String.raw`([\p{sc=Han}\p{sc=Hira}\p{sc=Kana}ー\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]+)`;
let compiled: RegExp | undefined;
const unspacedRun = (): RegExp => (compiled ??= new RegExp(UNSPACED, "u"));

/** The words by which a text is found: stems in lower case without accents, in order and with repeats. */
export function terms(text: string): string[] {
  return collect(text, false);
}

/** As `terms`, with the stop words too. */
export function allTerms(text: string): string[] {
  return collect(text, true);
}

export function hasUnspacedScript(text: string): boolean {
  return NOT_ASCII.test(text) && unspacedRun().test(text);
}

/**
 * How much of a word a term stands for. In a script without spaces a word of two characters gives three terms, which
 * together must not count for more than one English word.
 */
export function weightOf(term: string): number {
  if (!hasUnspacedScript(term)) return 1;
  const characters = charactersOf(term);
  return characters.length === 1 || characters.some((character) => STOP_CHARACTERS.has(character)) ? 0.25 : 0.5;
}

interface Term {
  term: string;
  isStopWord: boolean;
}

// Stemming is most of the cost, and most words are repeats. Most runs give one term, which is kept without a list.
type TermCache = Map<string, string | string[]>;
const [tellingCache, allCache]: [TermCache, TermCache] = [new Map(), new Map()];
const MAX_CACHED = 50_000;
/** V8 keeps a longer substring as a view, which would hold its whole text in memory. */
const MAX_CACHED_LENGTH = 12;

function collect(text: string, withStopWords: boolean): string[] {
  const cache = withStopWords ? allCache : tellingCache;
  const found: string[] = [];
  for (const run of text.match(/[A-Za-z\d\x80-\uffff]+/g) ?? []) {
    let own = cache.get(run);
    if (own === undefined) {
      own = termsOfRun(run, withStopWords);
      if (cache.size >= MAX_CACHED) cache.clear();
      if (run.length <= MAX_CACHED_LENGTH) cache.set(run, own);
    }
    if (typeof own === "string") found.push(own);
    else for (const term of own) found.push(term);
  }
  return found;
}

function termsOfRun(run: string, withStopWords: boolean): string | string[] {
  // Most text is ASCII, and Unicode's classes are slow both to compile and to match.
  const found = NOT_ASCII.test(run) ? unicodeTerms(run) : wordTerms(run);
  const kept = found.filter(({ isStopWord }) => withStopWords || !isStopWord).map(({ term }) => term);
  return (kept.length === 1 && kept[0]) || kept;
}

function unicodeTerms(text: string): Term[] {
  // Soft hyphens and joiners lie inside words.
  const words = text.replace(/\u00ad|\u200c|\u200d/g, "").match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [];
  return words
    .flatMap((word) => foldAccents(word).match(/[\p{L}\p{N}\p{M}]+/gu) ?? [])
    .flatMap((word) =>
      // "PDF文件" is split where its script changes. The unspaced runs are at the odd places.
      word.split(unspacedRun()).flatMap((run, at) => (at % 2 === 1 ? characterTerms(run) : wordTerms(run))),
    );
}

/** Also drops the vowel marks of Hebrew and Arabic, which are usually not written, and the selectors of emoji. */
export function foldAccents(word: string): string {
  return word
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u065f]|\u0640|\u0670|[\ufe00-\ufe0f]|\u20e3/g, "")
    .replace(/[ßıłŁøØđĐ]/g, (letter) => PLAIN_LETTERS[letter] ?? letter)
    .normalize("NFC");
}

/**
 * In a script without spaces, the terms are each pair of neighbouring characters. A character that can be a word is
 * also a term alone: any Han character, and the first syllable of a Korean word.
 */
function characterTerms(run: string): Term[] {
  const characters = charactersOf(run);
  const found: Term[] = [];
  for (const [at, character] of characters.entries()) {
    const next = characters[at + 1];
    const isStopWord = STOP_CHARACTERS.has(character);
    const isWord = characters.length === 1 || (at === 0 ? /[\p{sc=Han}\p{sc=Hang}]/u : /\p{sc=Han}/u).test(character);
    if (isWord) found.push({ term: character, isStopWord });
    if (next) found.push({ term: character + next, isStopWord: isStopWord && STOP_CHARACTERS.has(next) });
  }
  return found;
}

/** A Thai letter counts as one character with its vowel and tone marks. */
function charactersOf(run: string): string[] {
  return run.match(/\P{M}\p{M}*/gu) ?? [];
}

/** "GitHub" is found by "github", and also by "git" and "hub". */
function wordTerms(word: string): Term[] {
  if (!word || word.length > MAX_WORD) return [];
  const parts = word.split(CASE_CHANGE);
  return (parts.length > 1 ? [word, ...parts] : parts)
    .map((part) => part.toLowerCase())
    .map((part) => ({ term: stem(part), isStopWord: STOP_WORDS.has(part) }));
}
