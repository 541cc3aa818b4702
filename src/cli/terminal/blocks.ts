// Splits streamed Markdown into finished blocks, which are printed once, and the open one, which is redrawn.
import { fenceAfter, keepEnd, type OpenFence } from "../../channels/markdown/streaming.ts";

/** A block that grows past this is finished in parts, and no more than twice this is ever drawn afresh. */
const MAX_OPEN = 2000;

/** Markdown that can be rendered alone. */
export interface Block {
  text: string;
  /** It goes on from the block before, with no empty line between. */
  continues: boolean;
}

/** Cuts a reply into blocks while it streams, so that each is rendered for good only once. */
export interface Blocks {
  /** Returns the blocks that later text can no longer change. */
  add(delta: string): Block[];
  /** The block that is still growing. */
  open(): Block;
  /** Its end, if it is long. */
  preview(): Block;
}

/** Without `markdown`, the blocks joined are the text itself. */
export function splitBlocks(markdown: boolean): Blocks {
  /** The whole lines of the open block, and the line that is still arriving. */
  let lines = "";
  let line = "";
  /** The end of those two, kept apart because even taking a slice of a growing string copies all of it. */
  let recent = "";
  let fence: OpenFence | undefined;
  let afterGap = false;
  let continues = false;

  function take(next: string): Block[] {
    const nextFence = markdown ? fenceAfter(next, fence) : undefined;
    const closes = fence && !nextFence;
    const unindented = /^\S/.test(next);
    const starts = !fence && afterGap && unindented;
    // Cut inside a list item or a table, the second part would be read as something else.
    const divisible = fence ? !fence.nested && !closes : unindented && !(markdown && next.includes("|"));
    const finished: Block[] = [];
    if ((starts || (lines.length > MAX_OPEN && divisible)) && lines.trim()) {
      finished.push({ text: lines + (fence?.marks ?? ""), continues });
      lines = fence ? `${fence.marks}\n` : "";
      recent = keepEnd(lines + next, MAX_OPEN, markdown);
      continues = !starts || !markdown;
    }
    fence = nextFence;
    lines += next;
    afterGap = !next.trim();
    return finished;
  }

  return {
    add: (delta) =>
      delta.split(/(?<=\n)/).flatMap((piece) => {
        line += piece;
        recent = keepEnd(recent + piece, MAX_OPEN, markdown);
        if (!piece.endsWith("\n")) return [];
        const whole = line;
        line = "";
        return take(whole);
      }),
    open: () => ({ text: lines + line, continues }),
    preview: () => ({ text: recent, continues }),
  };
}
