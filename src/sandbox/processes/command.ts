// One command, from its start until the last process that it started has gone.
import { isUtf8 } from "node:buffer";
import { garbledNote } from "../../lib/text/decode.ts";

/** How a command's own process ended. `stopped` means that nanobot ended it, and its `reason` follows "because". */
export type End =
  | { kind: "exit"; code: number }
  | { kind: "signal"; signal: string }
  | { kind: "timeout" }
  | { kind: "stopped"; reason: string; withSandbox?: true };

export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  takesInput: boolean;
}

/** The operating system's side of a command. */
export interface Child {
  write(input: string | Uint8Array): void;
  endInput(): void;
  /** Reaches every process that the command has started. */
  kill(signal: "SIGTERM" | "SIGKILL"): void;
}

/** Starts a command's process, and reports to the command through `printed`, `exit` and `finish`. */
export type Starter = (command: Command) => Child;

/** How much of the output that has not been read is kept, from its start and from its end. */
const HEAD_BYTES = 16 * 2 ** 20;
const HEAD_BYTES_IN_BACKGROUND = 2 ** 16;
const TAIL_BYTES = 2 ** 20;
const GRACE_MS = 1000;

export class Command {
  /** Counts up within a sandbox. The `process` tool knows the command by it. */
  readonly id: number;
  readonly text: string;
  readonly takesInput: boolean;
  readonly hasTerminal: boolean;
  readonly startedAt: number = Date.now();
  readonly child: Child;
  end: End | undefined;
  /** Whether every process that it started has ended. */
  isGone = false;
  /** Whether the model has been told of its `end`. */
  isEndSeen = false;
  /** Whether a tool call is waiting for its output, and so will tell of its end if that comes meanwhile. */
  isAwaited = false;
  readonly exited: Promise<End>;
  readonly gone: Promise<void>;
  readonly outputListeners: Set<(chunk: Buffer) => void> = new Set();
  #unread = new OutputBuffer();
  #cause: End | undefined;
  #resolveExit!: (end: End) => void;
  #resolveGone!: () => void;

  constructor(id: number, kind: Pick<Command, "text" | "takesInput" | "hasTerminal">, start: Starter) {
    this.id = id;
    this.text = kind.text;
    this.takesInput = kind.takesInput;
    this.hasTerminal = kind.hasTerminal;
    this.exited = new Promise((resolve) => (this.#resolveExit = resolve));
    this.gone = new Promise((resolve) => (this.#resolveGone = resolve));
    this.child = start(this);
  }

  printed(chunk: Buffer): void {
    this.#unread.add(chunk);
    for (const listener of this.outputListeners) listener(chunk);
  }

  exit(end: End): void {
    this.end ??= this.#cause ?? end;
    this.#resolveExit(this.end);
  }

  finish(): void {
    this.exit({ kind: "signal", signal: "SIGKILL" });
    this.isGone = true;
    this.#resolveGone();
  }

  /** Ends all of its processes. `gently` gives them a moment to clean up. */
  stop(cause: End, { gently = false } = {}): Promise<void> {
    this.#cause ??= cause;
    if (this.isGone) return this.gone;
    this.child.kill(gently ? "SIGTERM" : "SIGKILL");
    // Repeated, since a process can be started at the very moment of the kill.
    const again = setInterval(() => this.child.kill("SIGKILL"), GRACE_MS);
    return this.gone.finally(() => clearInterval(again));
  }

  get hasUnread(): boolean {
    return !this.#unread.isEmpty;
  }

  /** What it has printed since the last call. From the first call on, less is kept. */
  read(): string {
    return this.#unread.take({ isLast: this.isGone });
  }
}

/** Keeps the head and the tail in one buffer, so that memory does not depend on the number of chunks. */
class OutputBuffer {
  #buffer = Buffer.alloc(0);
  #length = 0;
  #dropped = 0;
  #headBytes = HEAD_BYTES;

  get isEmpty(): boolean {
    return this.#length === 0;
  }

  add(chunk: Buffer): void {
    if (this.#length > this.#headBytes + 2 * TAIL_BYTES) this.#dropMiddle();
    const needed = this.#length + chunk.length;
    if (needed > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], needed * 2);
    this.#length += chunk.copy(this.#buffer, this.#length);
  }

  take({ isLast }: { isLast: boolean }): string {
    this.#dropMiddle();
    const all = this.#buffer.subarray(0, this.#length);
    // A character may be half printed. It is left for the next time.
    const cut = isLast || isUtf8(all.subarray(startOfLastCharacter(all))) ? all.length : startOfLastCharacter(all);
    const text = decodeOutput(this.#dropped === 0 ? all.subarray(0, cut) : this.#withGap(all.subarray(0, cut)));
    this.#buffer = Buffer.from(all.subarray(cut));
    [this.#length, this.#dropped, this.#headBytes] = [this.#buffer.length, 0, HEAD_BYTES_IN_BACKGROUND];
    return text;
  }

  #dropMiddle(): void {
    const excess = this.#length - this.#headBytes - TAIL_BYTES;
    if (excess <= 0) return;
    this.#buffer.copyWithin(this.#headBytes, this.#headBytes + excess, this.#length);
    this.#length -= excess;
    this.#dropped += excess;
  }

  /** The gap may begin or end within a character, so it is widened to the first byte of one. */
  #withGap(bytes: Buffer): Buffer {
    const [head, tail] = [bytes.subarray(0, this.#headBytes), bytes.subarray(this.#headBytes)];
    const headEnd = (head.at(-1) ?? 0) < 0x80 ? head.length : startOfLastCharacter(head);
    const tailStart = tail.findIndex(startsCharacter);
    const count = this.#dropped + head.length - headEnd + tailStart;
    const gap = Buffer.from(`\n[${count} bytes of output were dropped here]\n`);
    return Buffer.concat([head.subarray(0, headEnd), gap, tail.subarray(tailStart)]);
  }
}

function startsCharacter(byte: number): boolean {
  return byte >> 6 !== 2;
}

function startOfLastCharacter(bytes: Buffer): number {
  return Math.max(0, bytes.findLastIndex(startsCharacter));
}

/** Output that is not UTF-8 is still shown, since most of it is often readable, and is marked. */
function decodeOutput(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const fix = "Pipe it through iconv -f ENCODING -t UTF-8, or use read_file with an encoding.";
  return `${bytes.toString().trimEnd()}\n${garbledNote("This output", "UTF-8", fix)}`;
}

export function isFailure(end: End | undefined): boolean {
  return end !== undefined && (end.kind !== "exit" || end.code !== 0);
}

export function describeEnd(end: End): string {
  switch (end.kind) {
    case "exit":
      return `Exit code ${end.code}`;
    case "signal":
      return `Killed by ${end.signal}`;
    case "timeout":
      return "Timed out";
    case "stopped":
      return `Ended by nanobot, because ${end.reason}.`;
  }
}
