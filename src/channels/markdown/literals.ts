// Markdown takes some backslashes, asterisks and tildes for markup, although they belong to a path or a formula. While
// the text is parsed, they are replaced by stand-ins: noncharacters, which Unicode reserves for a program's own use.
const MARKS = "\\*~";
const STAND_INS = "\ufdd0\ufdd1\ufdd2";
const ANY_STAND_IN = /[\ufdd0-\ufdd2]/g;

/** The marks of `2**8`, `x*2` and `10~~20`. */
const OPERATOR = /(?<=[a-z\d)\]])(\*+|~+)(?=\d)/gi;
/** A word with a drive letter, or with a backslash that cannot be an escape. */
const PATH = /\\[\p{L}\p{N}]|\b[a-z]:\\/iu;
/** A run of escaped marks, such as `\*\*`, or any other backslash. */
const BACKSLASHES = /(?:\\[*_`~#>$+-])+|\\/g;

/** Replaces the marks that are not meant as markup by stand-ins. */
export function hideLiterals(markdown: string): string {
  return markdown
    .replace(ANY_STAND_IN, "\ufffd")
    .replace(OPERATOR, (marks) => standInFor(marks.charAt(0)).repeat(marks.length))
    .replace(/.+/g, (line) => (line.includes("\\") ? hideBackslashes(line) : line));
}

/** Undoes `hideLiterals` in every string of a tree of tokens, in place. */
export function restoreLiterals(tree: object): void {
  for (const [key, value] of Object.entries(tree) as [string, unknown][]) {
    if (typeof value === "string") {
      const restored = value.replace(ANY_STAND_IN, (standIn) => MARKS.charAt(STAND_INS.indexOf(standIn)));
      if (restored !== value) Reflect.set(tree, key, restored);
    } else if (value && typeof value === "object") restoreLiterals(value);
  }
}

function standInFor(mark: string): string {
  return STAND_INS.charAt(MARKS.indexOf(mark));
}

/**
 * A backslash stays an escape only where it can hardly be a path separator: before a mark that starts a word
 * (`\*note`), before the mark that closes it (`\*note\*`), in `2\*3` and `1\.`, and before a table's `|`.
 */
function hideBackslashes(line: string): string {
  const unclosed = new Set<string>();

  function isEscape(word: string, run: string, at: number): boolean {
    const before = word[at - 1] ?? "";
    const after = word.slice(at + run.length, at + run.length + 2);
    if (run === "\\") return after.startsWith("|") || (after === "." && /^\d{1,9}\\\.$/.test(word));
    if (/^[("']?$/.test(before)) {
      unclosed.add(run);
      return true;
    }
    if (/^\.?[\p{L}\p{N}]/u.test(after)) return /^\d(\\\*)+\d/.test(before + run + after);
    return unclosed.delete(run);
  }

  return line.replace(/\S+/g, (word) => {
    const isPath = PATH.test(word);
    return word.replace(BACKSLASHES, (run, at: number) =>
      !isPath && isEscape(word, run, at) ? run : run.replaceAll("\\", standInFor("\\")),
    );
  });
}
