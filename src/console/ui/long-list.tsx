// A list of rows of one height, of which only those in view are in the page.
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

/** Rows beyond each edge, so that scrolling and the Tab key always find the next one there. */
const SPARE = 12;

interface LongListProps {
  label: string;
  count: number;
  /** In rem, so that it grows with the reader's choice of text size. */
  rowHeight: number;
  draw(index: number): ComponentChildren;
  /** Told which rows are in the page, for a caller that loads them on demand. */
  onRange?(first: number, last: number): void;
  /** When this changes, the list goes back to its top. */
  reset?: unknown;
}

export function LongList({ label, count, rowHeight, draw, onRange, reset }: LongListProps): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [topRow, setTopRow] = useState(0);
  const [rowPx] = useState(() => rowHeight * Number.parseFloat(getComputedStyle(document.documentElement).fontSize));
  const end = Math.min(count, topRow + Math.ceil(Math.max(screen.height, innerHeight) / rowPx) + SPARE);
  const first = Math.min(end, Math.max(0, topRow - SPARE));
  useEffect(() => onRange?.(first, end - 1), [first, end, onRange]);
  useLayoutEffect(() => scroller.current?.scrollTo(0, 0), [reset]);
  return (
    <div
      class="scroll"
      ref={scroller}
      onScroll={({ currentTarget }) => setTopRow(Math.floor(currentTarget.scrollTop / rowPx))}
    >
      <ul class="long-list" aria-label={label} style={{ height: `${count * rowPx}px` }}>
        {Array.from({ length: end - first }, (_, offset) => first + offset).map((index) => (
          <li
            key={index}
            aria-posinset={index + 1}
            aria-setsize={count}
            style={{ top: `${index * rowPx}px`, height: `${rowPx}px` }}
          >
            {draw(index)}
          </li>
        ))}
      </ul>
    </div>
  );
}
