const HEADING = /^ {0,3}(#{2,6}|#(?=\s|$))\s*(.*)/;
const UNDERLINE = /^ {0,3}(=+|-{2,})$/;
const FINISHED = /^[^\p{L}]*(completed?|done|finished|archived?)( tasks)?[^\p{L}]*$/iu;
const TICKED = /^(\s*)(?:[-*+•]|\d+[.)])? ?\[[x✓✔]\]/i;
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
    if (heading && heading.level <= finished) finished = FINISHED.test(heading.title) ? heading.level : Infinity;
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
  const underlined = UNDERLINE.test(next) && /^(heartbeat|active|completed|done|tasks| )+$/i.test(line);
  return underlined ? { level: next.includes("=") ? 1 : 2, title: line } : undefined;
}
