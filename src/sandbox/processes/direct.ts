// Starts a command, collects its output, enforces its timeout, and ends all of its processes.
import { isUtf8 } from "node:buffer";
import { spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { constants } from "node:os";
import type { Duplex } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { describeError } from "../../lib/errors.ts";
import { garbledNote } from "../../lib/text/decode.ts";
import { commandScript } from "./watchdog.ts";

export interface CommandResult {
  output: string;
  end: { kind: "exit"; code: number } | { kind: "signal"; signal: string } | { kind: "timeout" };
}

/** What a command throws when it is stopped while it runs. */
export class CommandStopped extends Error {
  /** What it had printed by then. */
  readonly output: string;

  constructor(reason: unknown, output: string) {
    super(describeError(reason), { cause: reason });
    this.output = output;
  }
}

const TICK_MS = 100;
const HEAD_BYTES = 16 * 2 ** 20;
const TAIL_BYTES = 2 ** 20;
/** How long to wait for the end of the output, which never comes if a process that got away holds the pipe. */
const DRAIN_MS = 1000;
/** Landlock's launcher says this before every command on Linux older than 6.10. */
const LAUNCHER_NOTICE = /^landlock-run: partial enforcement.*\n/;

/** Runs a command with no input and no terminal, and ends every process that it started. */
export async function runCommand(
  argv: string[],
  options: {
    cwd: string;
    env: Record<string, string>;
    timeoutMs: number;
    signal: AbortSignal;
    onOutput?: (chunk: string) => void;
  },
): Promise<CommandResult> {
  const { cwd, env, timeoutMs, signal, onOutput } = options;
  signal.throwIfAborted();
  const child = spawn("/bin/sh", ["-c", commandScript(randomInt(2 ** 40, 2 ** 41)), "sh", ...argv], {
    cwd,
    env,
    detached: true,
    stdio: ["pipe", "pipe", "ignore", "pipe"],
  });
  await new Promise((started, failed) => child.once("spawn", started).once("error", failed));
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Node's types do not follow `stdio` past three.
  const [stdin, stdout, , control] = child.stdio as unknown as [Duplex, Duplex, null, Duplex];
  const output = collectOutput();
  const decoder = new StringDecoder();
  if (onOutput) stdout.on("data", (chunk: Buffer) => onOutput(decoder.write(chunk).replace(LAUNCHER_NOTICE, "")));
  const drained = new Promise((resolve) => stdout.on("data", output.add).once("close", resolve));

  const end = await new Promise<CommandResult["end"] | undefined>((resolve) => {
    const deadline = afterTimeAwake(timeoutMs, () => finish({ kind: "timeout" }));
    function finish(how?: CommandResult["end"]): void {
      clearInterval(deadline);
      signal.removeEventListener("abort", abort);
      resolve(how);
    }
    const abort = (): void => finish();
    signal.addEventListener("abort", abort);
    if (signal.aborted) abort();
    let report = "";
    control.on("data", (text: Buffer) => {
      const reported = parseReport((report += text.toString()));
      if (reported) finish(reported);
    });
    child.once("exit", (_code, killedBy) => killedBy && finish({ kind: "signal", signal: killedBy }));
  });

  stdin.destroy();
  if (!end) control.destroy();
  // The extra turn of the event loop reads what arrived while we were busy.
  const drainTimer = setTimeout(() => setImmediate(() => stdout.destroy()), DRAIN_MS);
  await drained;
  clearTimeout(drainTimer);
  control.destroy();
  child.unref();
  const printed = output.text().replace(LAUNCHER_NOTICE, "");
  if (!end) throw new CommandStopped(signal.reason, printed);
  return { output: printed, end };
}

/**
 * Calls `expire` after `ms` of running time. Time during which the machine sleeps or this process is suspended counts
 * as only two ticks, since the command may have had no chance to finish. Clear the returned interval to cancel.
 */
function afterTimeAwake(ms: number, expire: () => void): NodeJS.Timeout {
  let [awake, lastTick] = [0, performance.now()];
  return setInterval(
    () => {
      const now = performance.now();
      awake += Math.min(now - lastTick, 2 * TICK_MS);
      lastTick = now;
      // Timers run before input is read, and the command's result may be waiting there.
      if (awake >= ms) setImmediate(expire);
    },
    Math.min(ms, TICK_MS),
  );
}

/**
 * Reads the shell's report. Status 128 + n can mean `exit` or signal n. For a signal, a line such as "Killed" comes
 * first.
 */
function parseReport(report: string): CommandResult["end"] | undefined {
  const match = /status (\d+)\n$/.exec(report);
  if (!match) return undefined;
  const code = Number(match[1]);
  const signal = Object.entries(constants.signals).find(([, number]) => number === code - 128)?.[0];
  return signal && match.index > 0 ? { kind: "signal", signal } : { kind: "exit", code };
}

/** Keeps the head and the tail in one buffer, so that memory does not depend on the number of chunks. */
function collectOutput(): { add: (chunk: Buffer) => void; text: () => string } {
  let buffer = Buffer.alloc(0);
  let length = 0;
  let dropped = 0;
  function dropMiddle(): void {
    const excess = length - HEAD_BYTES - TAIL_BYTES;
    if (excess <= 0) return;
    buffer.copyWithin(HEAD_BYTES, HEAD_BYTES + excess, length);
    length -= excess;
    dropped += excess;
  }
  return {
    add(chunk) {
      if (length > HEAD_BYTES + 4 * TAIL_BYTES) dropMiddle();
      if (length + chunk.length > buffer.length) buffer = Buffer.concat([buffer], (length + chunk.length) * 2);
      length += chunk.copy(buffer, length);
    },
    text() {
      dropMiddle();
      if (dropped === 0) return decodeOutput(buffer.subarray(0, length));
      // The gap may begin or end within a character, so it is widened to the first byte of one.
      const head = buffer.subarray(0, HEAD_BYTES);
      const tail = buffer.subarray(HEAD_BYTES, length);
      const endsInAscii = (head.at(-1) ?? 0) < 0x80;
      const headEnd = endsInAscii ? head.length : head.findLastIndex((byte) => byte >> 6 !== 2);
      const tailStart = tail.findIndex((byte) => byte >> 6 !== 2);
      const gap = Buffer.from(`\n[${dropped + HEAD_BYTES - headEnd + tailStart} bytes of output were dropped here]\n`);
      return decodeOutput(Buffer.concat([head.subarray(0, headEnd), gap, tail.subarray(tailStart)]));
    },
  };
}

/** Output that is not UTF-8 is still shown, since most of it is often readable, and is marked. */
function decodeOutput(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const fix = "Pipe it through iconv -f ENCODING -t UTF-8, or use read_file with an encoding.";
  return `${bytes.toString().trimEnd()}\n${garbledNote("This output", "UTF-8", fix)}`;
}
