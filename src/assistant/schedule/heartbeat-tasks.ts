import { isFinishedHeading } from "./finished-heading.ts";

const HEADING = /^ {0,3}(#{2,6}|#(?=\s|$))\s*(.*)/;
/** A line that people use as a heading, although Markdown does not take it for one. */
const LABEL = /^([#＃]+\s*\S.*|(\*\*|__).+(\*\*|__)[:：]?|【.+】|[^-*+•\d\s].*[:：])$/;
const LABEL_LEVEL = 7;
const UNDERLINE = /^ {0,3}(=+|-{2,})$/;
/** A list item that is ticked, struck through or cancelled. */
const TICKED = /^(\s*)(?:[-*+•]|\d+[.)])? ?(?:[[［【][x✓✔√✅-]\ufe0f?[\]］】](?!\()|[✅✓✔☑]|~~[^~]+~~$)/iu;
/** The lines with which Python nanobot's templates explain themselves. */
const PREAMBLE = /^\s*(this file is checked |add tasks below |if this file has no tasks )/i;

function withoutComments(text: string): string {
  const pieces = text.split("-->");
  const last = pieces.pop() ?? "";
  return pieces.map((piece) => (piece.includes("<!--") ? piece.split("<!--", 1)[0] : `${piece}-->`)).join("") + last;
}

/** What is left to do in HEARTBEAT.md, under its headings. Empty when nothing is. */
export function tasksIn(markdown: string): string {
  const lines = withoutComments(markdown)
    .replace(/\p{Zs}/gu, " ")
    .split("\n")
    .map((line) => line.trimEnd());
  const kept: string[] = [];
  let [hasTask, fenced] = [false, false];
  /** The level of the finished section, and the indent of the ticked item, that the line is within. */
  let [finished, ticked] = [Infinity, Infinity];
  for (const [index, line] of lines.entries()) {
    const heading = fenced ? undefined : headingOf(line, lines[index + 1] ?? "");
    if (finished === LABEL_LEVEL && !fenced && LABEL.test(line)) finished = Infinity;
    if (heading && heading.level <= finished) finished = isFinishedHeading(heading.title) ? heading.level : Infinity;
    if (!fenced && line && line.search(/\S/) <= ticked) ticked = TICKED.exec(line)?.[1]?.length ?? Infinity;
    if (/^\s*(```|~~~)[^`]*$/.test(line)) fenced = !fenced;
    if (finished < Infinity || ticked < Infinity || PREAMBLE.test(line)) continue;
    hasTask ||= !heading && /\p{L}/u.test(line);
    if (line || kept.at(-1)) kept.push(line);
  }
  return hasTask ? kept.join("\n").trim() : "";
}

function headingOf(line: string, next: string): { level: number; title: string } | undefined {
  const [, marks, title = ""] = HEADING.exec(line) ?? [];
  if (marks) return { level: marks.length, title };
  // A task above a rule looks the same, so only a title's few words count.
  const isTitle = isFinishedHeading(line) || /^(heartbeat|active|tasks| )+$/i.test(line);
  if (UNDERLINE.test(next) && isTitle) {
    return { level: next.includes("=") ? 1 : 2, title: line };
  }
  // `#Done`, `**Done**` or `Done:`. What follows is skipped only up to the next heading or label of any kind.
  if (LABEL.test(line) && isFinishedHeading(line)) return { level: LABEL_LEVEL, title: line };
  return undefined;
}
