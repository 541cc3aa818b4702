// One command, from its start until the last process that it started has gone.
import { OutputBuffer } from "./output-buffer.ts";

/** How a command's own process ended. `stopped` means that nanobot ended it, and its `reason` follows "because". */
export type CommandEnd =
  | { kind: "exit"; code: number }
  | { kind: "signal"; signal: string }
  | { kind: "timeout" }
  | { kind: "stopped"; reason: string; withSandbox?: true };

export interface CommandLaunch {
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

const GRACE_MS = 1000;

export class Command {
  /** Counts up within a sandbox. The `process` tool knows the command by it. */
  readonly id: number;
  readonly text: string;
  readonly takesInput: boolean;
  readonly hasTerminal: boolean;
  readonly startedAt: number = Date.now();
  readonly child: Child;
  end: CommandEnd | undefined;
  /** Whether every process that it started has ended. */
  isGone = false;
  /** Whether the model has been told of its `end`. */
  isEndSeen = false;
  /** Whether a tool call is waiting for its output, and so will tell of its end if that comes meanwhile. */
  isAwaited = false;
  readonly exited: Promise<CommandEnd>;
  readonly gone: Promise<void>;
  readonly outputListeners: Set<(chunk: Buffer) => void> = new Set();
  #unread = new OutputBuffer();
  #cause: CommandEnd | undefined;
  #resolveExit!: (end: CommandEnd) => void;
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

  exit(end: CommandEnd): void {
    this.end ??= this.#cause ?? end;
    this.#resolveExit(this.end);
  }

  finish(): void {
    this.exit({ kind: "signal", signal: "SIGKILL" });
    this.isGone = true;
    this.#resolveGone();
  }

  /** Ends all of its processes. `gently` gives them a moment to clean up. */
  stop(cause: CommandEnd, { gently = false } = {}): Promise<void> {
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

export function isFailure(end: CommandEnd | undefined): boolean {
  return end !== undefined && (end.kind !== "exit" || end.code !== 0);
}

export function describeEnd(end: CommandEnd): string {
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
