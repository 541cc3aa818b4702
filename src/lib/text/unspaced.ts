// Tokenising for scripts in which spaces do not mark the words to search for, such as Chinese, Japanese and Thai.

/** The stored search index of messages depends on this list, so a change needs a migration that rebuilds the index. */
const INDEXED_SCRIPTS = String.raw`\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Hang}\p{sc=Thai}`;
const INDEXED_CHARACTER = new RegExp(`[${INDEXED_SCRIPTS}]`, "gu");
const UNSPACED_RUN = new RegExp(String.raw`([${INDEXED_SCRIPTS}ー\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]+)`, "u");

/** Splits a word where its script changes: "PDF文件" gives "PDF", and the unspaced run "文件". */
export function splitByScript(word: string): { run: string; isUnspaced: boolean }[] {
  return word.split(UNSPACED_RUN).flatMap((run, index) => (run ? { run, isUnspaced: index % 2 === 1 } : []));
}

/** Every two neighbouring characters. In an unspaced run, these stand in for its words. */
export function characterPairs(run: string): string[] {
  const characters = Array.from(run);
  return characters.slice(1).map((character, index) => characters[index] + character);
}

/** Puts spaces round each unspaced character, so that SQLite's full-text index takes it as a word. */
export function spaceOutCharacters(text: string): string {
  return text.replace(INDEXED_CHARACTER, " $& ");
}
