// Joins two people's edits of one text, line by line.
import { diffArrays } from "diff";

/** The time that a diff takes grows with the square of this. Texts that differ by more are not joined. */
const MAX_CHANGED_LINES = 2000;

/** Replaces the lines of the base from `start` up to `end`. An insertion has `start === end`. */
interface Edit {
  start: number;
  end: number;
  lines: string[];
}

function editsOf(base: string[], edited: string): Edit[] | undefined {
  const changes = diffArrays(base, edited.split("\n"), { maxEditLength: MAX_CHANGED_LINES });
  if (!changes) return undefined;
  const edits: Edit[] = [];
  let at = 0;
  let open: Edit | undefined;
  for (const { added, removed, value } of changes) {
    if (!added && !removed) open = undefined;
    else if (!open) edits.push((open = { start: at, end: at, lines: [] }));
    if (!added) at += value.length;
    if (open) Object.assign(open, { end: at, lines: added ? open.lines.concat(value) : open.lines });
  }
  return edits;
}

/**
 * The text with both sets of changes to `base`, or undefined if they change the same line differently. Where both add
 * lines at one place, those of `first` come first.
 */
export function mergeEdits(base: string, first: string, second: string): string | undefined {
  const lines = base.split("\n");
  const [ours, theirs] = [editsOf(lines, first), editsOf(lines, second)];
  if (!ours || !theirs) return undefined;
  const made = new Set(ours.map((edit) => JSON.stringify(edit)));
  const edits = [...ours, ...theirs.filter((edit) => !made.has(JSON.stringify(edit)))];
  const pieces: string[][] = [];
  let at = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < at) return undefined;
    pieces.push(lines.slice(at, edit.start), edit.lines);
    at = edit.end;
  }
  return [...pieces, lines.slice(at)].flat().join("\n");
}
