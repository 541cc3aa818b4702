// Quotes text as Markdown code, whatever backticks it holds.

/** A Markdown fence that the text cannot close. */
function fenceFor(text: string, least: number): string {
  const runs: string[] = text.match(/`+/g) ?? [];
  return "`".repeat(runs.reduce((longest, run) => Math.max(longest, run.length + 1), least));
}

export function codeBlock(text: string): string {
  const fence = fenceFor(text, 3);
  return `${fence}\n${text}\n${fence}`;
}

/** Markdown that shows the text as code within a line, where it can pass neither for markup nor for another line. */
export function codeSpan(text: string): string {
  const fence = fenceFor(text, 1);
  const pad = fence.length > 1 ? " " : "";
  return fence + pad + text.replace(/\p{Cc}/gu, "?") + pad + fence;
}
