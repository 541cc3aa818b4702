// Suggests the name that a mistyped one was meant to be.
import { distance } from "fastest-levenshtein";

/** The name that `typed` is most likely a typo of, if any is close enough. */
export function closest(typed: string, names: Iterable<string>): string | undefined {
  let best: string | undefined;
  let bound = typed.length < 5 ? 1 : typed.length < 12 ? 2 : 3;
  for (const name of names) {
    if (Math.abs(name.length - typed.length) > bound) continue;
    const [a, b] = [typed.toLowerCase(), name.toLowerCase()];
    const apart = distance(a, b);
    // Two swapped letters count as one typo.
    const edits = apart === 2 && letters(a) === letters(b) ? 1 : apart;
    if (edits <= bound) [best, bound] = [name, edits - 1];
  }
  return best;
}

function letters(word: string): string {
  return word.split("").toSorted().join("");
}

/** A sentence to end an error with, or nothing. */
export function didYouMean(typed: string, names: Iterable<string>): string {
  const name = closest(typed, names);
  return name ? ` Did you mean ${name}?` : "";
}
