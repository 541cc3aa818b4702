// Calls functions at the other end of a Unix socket, one line of JSON for each call and each answer.
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import type { Socket } from "node:net";
import { basename, dirname, join } from "node:path";
import type { Interface } from "node:readline";
import { createBirpc, type BirpcReturn } from "birpc";
import { describeError, UsageError } from "./errors.ts";
import { printableJson } from "./text/printable.ts";

/** The other end has gone. Every call that was waiting fails with this, and so does every later one. */
export class ConnectionClosed extends Error {}

interface Envelope {
  /** A call's arguments. */
  a?: unknown[];
  /** The error that a call threw. */
  e?: unknown;
}

/** `lines` reads from `socket`. The `unanswered` functions of the other end are called without waiting for it. */
export function openRpc<Remote extends object, Local extends object>(
  socket: Socket,
  lines: Interface,
  local: Local,
  unanswered: (keyof Remote)[] = [],
): BirpcReturn<Remote, Local> {
  const rpc = createBirpc<Remote, Local>(local, {
    post(line: string) {
      if (socket.writable) socket.write(`${line}\n`);
      else rejectCalls();
    },
    on: (receive) => void lines.on("line", receive),
    // Plain JSON would leave in characters at which readline ends a line.
    serialize: ({ e, ...rest }: Envelope) =>
      printableJson(e ? { ...rest, e: { message: describeError(e), isUsage: e instanceof UsageError } } : rest),
    deserialize(line: string): Envelope {
      const { a, e, ...rest } = JSON.parse(line) as { a?: unknown[]; e?: { message: string; isUsage: boolean } };
      // JSON writes an undefined argument as null.
      return {
        ...rest,
        a: a?.map((value) => value ?? undefined),
        e: e && new (e.isUsage ? UsageError : Error)(e.message),
      };
    },
    onGeneralError: (error) => error instanceof SyntaxError && Boolean(socket.destroy()),
    eventNames: unanswered,
    timeout: -1,
  });
  const rejectCalls = (): void =>
    void rpc.$rejectPendingCalls(({ reject }) => reject(new ConnectionClosed("The connection was closed.")));
  // An error is followed by "close".
  lines.on("error", () => {});
  socket.on("error", () => {}).on("close", rejectCalls);
  return rpc;
}

/** macOS takes 104 bytes, and Linux 108. */
const MAX_SOCKET_PATH = 100;

/** Calls `use` with a path to the socket that is short enough to bind or connect to, however deep its folder lies. */
export async function withShortPath<T>(socketPath: string, use: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(socketPath) <= MAX_SOCKET_PATH) return use(socketPath);
  const scratch = mkdtempSync("/tmp/nanobot-socket-");
  try {
    symlinkSync(dirname(socketPath), join(scratch, "folder"));
    return await use(join(scratch, "folder", basename(socketPath)));
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
