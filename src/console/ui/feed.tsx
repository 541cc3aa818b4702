// A long run of rows of any height, such as a conversation. Only a window of them is in the page, so its length costs
// nothing. It follows new rows while the reader is at the end, and otherwise holds what they are reading in place.
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Button } from "./basics.tsx";

/** The window is small at first, so that a feed opens quickly, and grows to its full size as the reader scrolls. */
const FIRST_WINDOW = 16;
const WINDOW = 100;
/** The window moves by this many rows, when the reader comes this near to its edge. */
const STEP = 6;
const EDGE_PX = 800;
const AT_END_PX = 24;

export interface FeedProps<Row> {
  label: string;
  rows: Row[];
  /** Keep it the same function, unless the rows must be drawn again. */
  draw: (row: Row) => ComponentChildren;
  /** Each is given while there are more rows to load on that side. */
  onEarlier?(): void;
  onLater?(): void;
  /** The row to open at. Without it, the feed opens at its end. */
  openAt?: number;
  /** When this changes, the feed goes to its end. */
  jump?: unknown;
  /** Shown below the last row. */
  children?: ComponentChildren;
}

export function Feed<Row extends { id: number }>({
  label,
  rows,
  draw,
  onEarlier,
  onLater,
  openAt,
  jump,
  children,
}: FeedProps<Row>): VNode {
  const scroller = useRef<HTMLDivElement>(null);
  /** The id of the window's first row. Undefined while the feed follows its end. */
  const [firstId, setFirstId] = useState(openAt === undefined ? undefined : rows[0]?.id);
  /** A row in view and how far down the content it was last seen, or nothing while the feed follows its end. */
  const anchor = useRef(openAt === undefined ? undefined : { id: String(openAt), top: 16 });

  const [size, setSize] = useState(FIRST_WINDOW);
  const lastStart = Math.max(0, rows.length - size);
  const start =
    firstId === undefined
      ? lastStart
      : Math.min(
          lastStart,
          Math.max(
            0,
            rows.findIndex(({ id }) => id >= firstId),
          ),
        );
  // Preact skips an element that it has been given before.
  const elements = useMemo(() => new WeakMap<Row, VNode>(), [draw]);
  const drawn = rows.slice(start, start + size).map((row) => {
    const element = elements.get(row) ?? (
      <div key={row.id} data-row={row.id}>
        {draw(row)}
      </div>
    );
    elements.set(row, element);
    return element;
  });

  /** Undoes whatever a change of the content has done to the reader's place. */
  function keepPlace(): void {
    const element = scroller.current;
    if (!element) return;
    if (!anchor.current) return void (element.scrollTop = element.scrollHeight);
    const top = element.querySelector<HTMLElement>(`[data-row="${anchor.current.id}"]`)?.offsetTop;
    if (top === undefined || top === anchor.current.top) return;
    element.scrollTop += top - anchor.current.top;
    anchor.current.top = top;
  }

  const lastTop = useRef(0);
  function updateWindow(): void {
    const element = scroller.current;
    if (!element) return;
    const { scrollTop, scrollHeight, clientHeight } = element;
    const below = scrollHeight - scrollTop - clientHeight;
    const hasMoreBelow = start < lastStart || onLater !== undefined;
    // Content that grows below the reader does not stop the following. Only their own scrolling up does.
    const follows = !hasMoreBelow && (below < AT_END_PX || (!anchor.current && scrollTop >= lastTop.current));
    lastTop.current = scrollTop;
    const inView = [...element.querySelectorAll<HTMLElement>("[data-row]")].findLast(
      (row, index) => index === 0 || row.offsetTop <= scrollTop + 16,
    );
    anchor.current = follows || !inView ? undefined : { id: inView.dataset.row ?? "", top: inView.offsetTop };

    const needsAbove = scrollTop < EDGE_PX;
    const needsBelow = below < EDGE_PX;
    if (needsAbove && start === 0) onEarlier?.();
    if (needsBelow && start === lastStart) onLater?.();
    const above = needsAbove ? Math.min(STEP, start) : 0;
    const beneath = needsBelow ? Math.min(STEP, lastStart - start) : 0;
    const nextSize = Math.min(WINDOW, size + above + beneath);
    // A window of full size gives up rows on the side that the reader is leaving.
    const nextStart = above > 0 ? start - above : start + size + beneath - nextSize;
    setSize(nextSize);
    setFirstId(follows ? undefined : rows[nextStart]?.id);
  }

  function goToEnd(): void {
    anchor.current = undefined;
    setFirstId(undefined);
    keepPlace();
  }

  const lastJump = useRef(jump);
  useLayoutEffect(() => {
    if (lastJump.current !== jump) goToEnd();
    lastJump.current = jump;
    keepPlace();
  });
  // New rows may leave the reader at an edge, with no scrolling to say so.
  useLayoutEffect(updateWindow, [rows, size]);
  useLayoutEffect(() => {
    // Images load, calls are opened, and the box for typing grows.
    const observer = new ResizeObserver(keepPlace);
    for (const element of [scroller.current, scroller.current?.firstElementChild]) {
      if (element) observer.observe(element);
    }
    return () => observer.disconnect();
  }, []);

  return (
    <div class="feed">
      <div class="scroll" ref={scroller} onScroll={updateWindow} role="region" aria-label={label} tabIndex={0}>
        <div class="rows">
          {drawn}
          {start === lastStart && children}
        </div>
      </div>
      {firstId !== undefined && !onLater && <Button icon="down" label="Go to the latest" onClick={goToEnd} />}
    </div>
  );
}
