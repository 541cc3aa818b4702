// The terminal's screen: lines that are printed for good, above a part that is redrawn.
import { paint, type Row, rowWidth } from "./rows.ts";

const FRAME_MS = 25;

export interface Cursor {
  row: number;
  column: number;
}

/** The rows at the bottom of the window that are still changing. */
export interface Frame {
  rows: Row[];
  /** By default at the end of the last row. */
  cursor?: Cursor;
}

/** Lasting rows that scroll away as usual, and below them a frame that is drawn again and again. */
export interface Screen {
  readonly width: number;
  readonly height: number;
  print(rows: Row[]): void;
  /** The frame has changed. */
  refresh(): void;
  /** Writes what is waiting and takes the frame away, until the next `print` or `refresh`. */
  release(): void;
  clear(): void;
  close(): void;
}

export function openScreen(frame: () => Frame): Screen {
  const { stdout, stderr, env } = process;
  const coloured = !env.NO_COLOR;
  let waiting = "";
  /** The widths of the frame's rows, up to the cursor. */
  let drawn: number[] = [];
  let timer: NodeJS.Timeout | undefined;

  function write({ rows, cursor }: Frame): void {
    clearTimeout(timer);
    timer = undefined;
    // A window that was made narrower has wrapped the rows.
    const height = drawn.reduce((sum, width) => sum + Math.max(1, Math.ceil(width / (stdout.columns || 80))), 0);
    const erase = height > 0 ? `${up(height - 1)}\r\x1b[K\x1b[J` : "";
    const hidden = Math.max(0, rows.length - screen.height);
    const shown = rows.slice(hidden);
    const last = cursor ? Math.max(0, cursor.row - hidden) : shown.length - 1;
    drawn = shown.slice(0, last + 1).map((row) => Math.min(rowWidth(row), screen.width + 1));
    if (cursor) drawn[last] = cursor.column;
    // With wrapping off a row is one line, even where the terminal measures a character otherwise than we do.
    const body = shown.length > 0 ? `\x1b[?7l${shown.map((row) => paint(row, coloured)).join("\n")}\x1b[?7h` : "";
    const place = cursor ? `${up(shown.length - 1 - last)}\x1b[${cursor.column + 1}G` : "";
    stdout.write(erase + waiting + body + place);
    waiting = "";
  }

  const screen: Screen = {
    /** One short of the window, which leaves room for the cursor. */
    get width() {
      return Math.max(8, (stdout.columns || 80) - 1);
    },
    get height() {
      return Math.max(3, (stdout.rows || 24) - 1);
    },
    print(rows) {
      for (const row of rows) waiting += `${paint(row, coloured)}\n`;
      screen.refresh();
    },
    refresh: () => void (timer ??= setTimeout(() => write(frame()), FRAME_MS)),
    release: () => write({ rows: [] }),
    clear() {
      screen.release();
      stdout.write("\x1b[H\x1b[2J");
      screen.refresh();
    },
    close() {
      screen.release();
      stdout.off("resize", screen.refresh);
      stderr.write = writeError;
    },
  };

  // A log line written into the frame would be erased with it.
  const writeError = stderr.write.bind(stderr);
  if (stderr.isTTY) {
    stderr.write = (text: string | Uint8Array): boolean => {
      const wasShown = drawn.length > 0 || timer !== undefined;
      screen.release();
      if (wasShown) screen.refresh();
      return writeError(text);
    };
  }
  stdout.on("resize", screen.refresh);
  return screen;
}

function up(rows: number): string {
  return rows > 0 ? `\x1b[${rows}A` : "";
}
