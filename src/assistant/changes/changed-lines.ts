// Shows what has changed in a file, briefly enough for a phone.
import { codeBlock } from "../../lib/text/backticks.ts";
import { clip } from "../../lib/text/clip.ts";

const MAX_LINES = 12;

/** The first lines that a unified diff of one file adds or removes, as a code block. */
export function changedLines(diff: string, most: number = MAX_LINES): string {
  const body = diff.slice(diff.indexOf("\n@@") + 1);
  const lines = body.split("\n").filter((line) => /^[+-].*\S/.test(line));
  const shown = lines
    .slice(0, most)
    .map((line) => `${line[0] === "+" ? "added" : "removed"}: ${clip(line.slice(1), 160)}`);
  if (lines.length > most) shown.push(`and ${lines.length - most} more lines`);
  return codeBlock(shown.join("\n") || clip(diff, 160));
}
