// Shows what changed between two outputs of a job's check, short enough for a message. It is a file of its own so that
// the diff library is loaded only when needed.
import { diffArrays } from "diff";
import { clip } from "../../lib/text/clip.ts";

const MAX_DIFFERENCE = 8000;
const MAX_LINE = 400;
const CONTEXT_LINES = 2;
/** The time that a diff takes grows with the square of this. */
const MAX_CHANGED_LINES = 1000;

interface Block {
  sign: "-" | "+" | " ";
  lines: string[];
}

/** Removed lines start with `-` and added ones with `+`. A few unchanged lines stand round them, and `…` for the rest. */
export function describeDifference(before: string, now: string): string {
  const blocks = compare(linesOf(before), linesOf(now));
  const changed = blocks.filter(({ sign }) => sign !== " ");
  const withContext = blocks.flatMap((block, index) => show(block, blocks[index - 1], blocks[index + 1])).join("\n");
  if (withContext.length <= MAX_DIFFERENCE) return withContext.toWellFormed();

  // Too much has changed. Leave out the unchanged lines, and give removed and added lines half of the room each.
  const room = { "-": MAX_DIFFERENCE / 2, "+": MAX_DIFFERENCE / 2, " ": 0 };
  const all = changed.flatMap(({ sign, lines }) =>
    lines.map((line) => ({ sign, line: `${sign} ${clip(line, MAX_LINE)}` })),
  );
  const shown = all.filter(({ sign, line }) => (room[sign] -= line.length + 1) >= 0).map(({ line }) => line);
  const rest = all.length - shown.length;
  return [...shown, ...(rest > 0 ? [`[… and ${rest} more changed lines]`] : [])].join("\n");
}

/** A long line, as in minified JSON or HTML, is split where its parts end, so that a change in it can be found. */
function linesOf(text: string): string[] {
  return text.split("\n").flatMap((line) => {
    if (line.length <= MAX_LINE) return line;
    const parts = line.split(/(?<=[>;。]|\. |,(?!\d{3}))/);
    return parts.flatMap((part) => (part.length <= MAX_LINE ? part : part.split(/(?<=[ ,])/)));
  });
}

function compare(before: string[], now: string[]): Block[] {
  const changes = diffArrays(before, now, { maxEditLength: MAX_CHANGED_LINES });
  if (changes) {
    return changes.map(({ added, removed, value }) => ({ sign: added ? "+" : removed ? "-" : " ", lines: value }));
  }
  // There are more than MAX_CHANGED_LINES changes. List the lines that only one side has, without their positions.
  const [old, fresh] = [new Set(before), new Set(now)];
  const blocks: Block[] = [
    { sign: "-", lines: before.filter((line) => !fresh.has(line)) },
    { sign: "+", lines: now.filter((line) => !old.has(line)) },
  ];
  if (blocks.some(({ lines }) => lines.length > 0)) return blocks;
  return [
    { sign: "+", lines: [`[the same lines in another order or number: ${before.length} before, ${now.length} now]`] },
  ];
}

function show({ sign, lines }: Block, previous: Block | undefined, next: Block | undefined): string[] {
  if (sign !== " ") {
    const counterpart = (sign === "-" ? next : previous)?.lines ?? [];
    return lines.map((line, index) => `${sign} ${excerpt(line, counterpart[index] ?? "")}`);
  }
  const [head, tail] = [previous ? CONTEXT_LINES : 0, next ? CONTEXT_LINES : 0];
  const kept =
    lines.length <= head + tail ? lines : [...lines.slice(0, head), "…", ...lines.slice(lines.length - tail)];
  return kept.map((line) => `  ${clip(line, MAX_LINE)}`);
}

/** Shortens a long line to the part where it starts to differ from `other`. */
function excerpt(line: string, other: string): string {
  if (line.length <= MAX_LINE) return line;
  let same = 0;
  while (same < line.length && line[same] === other[same]) same++;
  const start = Math.max(0, same - MAX_LINE / 4);
  return (start > 0 ? "…" : "") + clip(line.slice(start), MAX_LINE);
}
