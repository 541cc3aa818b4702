// Follows a reply while it streams, without parsing it.

const FENCE = /^(\s*)(`{3,}(?=[^`]*$)|~{3,})(.*)$/s;

/** A code block that has been opened and not yet closed. */
export interface OpenFence {
  marks: string;
  /** It is indented, and so probably inside a list item. */
  nested: boolean;
}

/** The code block that is open after a line, given the one that was open before it. */
export function fenceAfter(line: string, open: OpenFence | undefined): OpenFence | undefined {
  const [, indent, marks, info] = FENCE.exec(line) ?? [];
  if (!marks) return open;
  if (!open) return { marks, nested: indent !== "" };
  return marks.startsWith(open.marks) && !info?.trim() ? undefined : open;
}

/**
 * Drops the start of a growing text once it is twice as long as `keep`, so that showing it costs the same however long
 * the reply gets. The cut is at a line or a word if one is near, and a code block that it falls in is opened again.
 */
export function keepEnd(text: string, keep: number, markdown = true): string {
  if (text.length <= 2 * keep) return text;
  const latest = text.length - keep;
  const near = text.slice(latest - keep / 2, latest);
  const cut = latest - near.length + (near.lastIndexOf("\n") + 1 || near.lastIndexOf(" ") + 1 || near.length);
  const dropped = markdown ? text.slice(0, cut).split("\n") : [];
  const fence = dropped.reduce<OpenFence | undefined>((open, line) => fenceAfter(line, open), undefined);
  const reopened = fence && fence.marks.length < keep / 4 ? `${fence.marks}\n` : "";
  return reopened + text.slice(cut).replace(/^[\udc00-\udfff]/, "");
}
