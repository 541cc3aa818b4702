// Talks to inside/runner.pl, which starts commands in one sandbox that lasts. That script describes the frames.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import type { Duplex } from "node:stream";
import type { Command, CommandEnd, CommandLaunch, Starter } from "./command.ts";
import { descendantsOf, ownProcesses, signalAll, type ProcessInfo } from "./table.ts";
import { sandboxScript } from "./watchdog.ts";

const HEADER_BYTES = 9;
const MAX_ERROR_OUTPUT = 2000;

export class DidNotStart extends Error {}

export interface Runner {
  /** The outermost process. */
  pid: number;
  /** Descriptor 3 of that process. */
  side: Duplex;
  /** Whether none of its commands has a process left. */
  isQuiet(): boolean;
  /** Of `all`, those that its commands have started, with their keepers. */
  processes(all: ProcessInfo[]): ProcessInfo[];
  starter(launch: CommandLaunch): Starter;
  /** Ends every process in it at once. */
  close(): void;
  closed: Promise<void>;
}

export interface RunnerOptions {
  /** The launcher and its arguments, ending in runner.pl. */
  argv: string[];
  /** Whether the launcher by itself ends every process when it is killed, or when nanobot is. */
  cleansUp: boolean;
  onQuiet(): void;
}

/** Resolves when it is ready for commands. */
export async function startRunner({ argv, cleansUp, onQuiet }: RunnerOptions): Promise<Runner> {
  const [program = "", ...args] = cleansUp ? argv : ["/bin/sh", "-c", sandboxScript(), "sh", ...argv];
  const child = spawn(program, args, { cwd: "/", env: {}, detached: true, stdio: ["pipe", "pipe", "pipe", "pipe"] });
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Node's types do not follow `stdio` past three.
  const pipes = child.stdio as unknown as [Duplex, Duplex, Duplex, Duplex];
  const [stdin, stdout, stderr, side] = pipes;
  const commands = new Map<number, Command>();
  let [isQuiet, errorOutput] = [true, ""];
  for (const pipe of pipes) pipe.on("error", () => {});
  stderr.on("data", (text: Buffer) => (errorOutput = (errorOutput + text.toString()).slice(-MAX_ERROR_OUTPUT)));

  const closed = new Promise<void>((resolve) => {
    child.once("exit", () => setImmediate(resolve));
    child.once("error", (error) => resolve(void (errorOutput = error.message)));
  }).then(() => {
    for (const pipe of pipes) pipe.destroy();
    for (const command of commands.values()) command.finish();
    commands.clear();
    becomeQuiet();
  });

  function becomeQuiet(): void {
    isQuiet = commands.size === 0;
    if (isQuiet) onQuiet();
  }

  function send(kind: string, id: number, body: string | Uint8Array = ""): void {
    const frame = Buffer.concat([Buffer.alloc(HEADER_BYTES, kind), Buffer.from(body)]);
    frame.writeUInt32BE(id, 1);
    frame.writeUInt32BE(frame.length - HEADER_BYTES, 5);
    stdin.write(frame);
  }

  await new Promise<void>((ready, failed) => {
    void closed.then(() => failed(new DidNotStart(`The sandbox did not start. ${errorOutput.trim()}`)));
    readFrames(stdout, (kind, id, body) => {
      const command = commands.get(id);
      if (kind === "R") ready();
      else if (kind === "Q") becomeQuiet();
      else if (kind === "O") command?.printed(body);
      else if (kind === "X") command?.exit(endOf(Number(body.toString())));
      else if (commands.delete(id)) command?.finish();
    });
  });

  const pid = child.pid ?? 0;
  function processes(all: ProcessInfo[]): ProcessInfo[] {
    const inside = [...all.filter((each) => each.pid === pid), ...descendantsOf(pid, all)];
    return descendantsOf(inside.find(({ name }) => name === "nanobot-runner")?.pid ?? pid, all);
  }
  return {
    pid,
    side,
    closed,
    isQuiet: () => isQuiet,
    processes,
    starter:
      ({ argv: words, cwd, env, takesInput }) =>
      (command) => {
        const { id } = command;
        const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
        const fields = [takesInput ? "1" : "", cwd, String(words.length), ...words, ...variables];
        if (fields.some((field) => field.includes("\0"))) throw new Error("A command cannot hold a NUL character.");
        commands.set(id, command);
        isQuiet = false;
        send("S", id, fields.join("\0"));
        return {
          write: (input) => send("I", id, input),
          endInput: () => send("E", id),
          kill(signal) {
            // The runner signals the process group, in one step. What has left the group is found from outside.
            send("K", id, signal.slice("SIG".length));
            signalAll(processesOfCommand(id, processes(ownProcesses())), signal);
          },
        };
      },
    close() {
      side.destroy();
      if (cleansUp) child.kill("SIGKILL");
    },
  };
}

/** Those below the command's keeper, which runner.pl names after it. */
export function processesOfCommand(id: number, processes: ProcessInfo[]): ProcessInfo[] {
  const keeper = processes.find(({ name }) => name === `command-${id}`);
  return keeper ? descendantsOf(keeper.pid, processes) : [];
}

function readFrames(stream: Duplex, onFrame: (kind: string, id: number, body: Buffer) => void): void {
  let received: Buffer = Buffer.alloc(0);
  stream.on("data", (chunk: Buffer) => {
    received = received.length > 0 ? Buffer.concat([received, chunk]) : chunk;
    while (received.length >= HEADER_BYTES && received.length >= HEADER_BYTES + received.readUInt32BE(5)) {
      const end = HEADER_BYTES + received.readUInt32BE(5);
      onFrame(received.toString("latin1", 0, 1), received.readUInt32BE(1), received.subarray(HEADER_BYTES, end));
      received = received.subarray(end);
    }
  });
}

/** Reads a status as the system's `wait` gives it. */
function endOf(status: number): CommandEnd {
  const signal = signalNamed(status & 127);
  return signal ? { kind: "signal", signal } : { kind: "exit", code: status >> 8 };
}

export function signalNamed(number: number): string | undefined {
  return Object.entries(constants.signals).find(([, value]) => value === number)?.[0];
}
