// Quotes text for a shell.

/** The text as one word of a command line, whatever it holds. */
export function shellWord(word: string): string {
  return /^[\p{L}\p{N}_./-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
