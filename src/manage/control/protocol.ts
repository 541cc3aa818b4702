// How commands talk to a running gateway: calls in both directions, as lines of JSON on a Unix socket.
//
// The socket lies in a folder that only its user can enter, and that every sandbox hides. Beside it the gateway writes
// its version and a key. A command reads those first, so it never talks to another version. The key is its first line.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { version } from "../../../package.json";
import type { Health } from "../../domain/health.ts";
import type { Answer, Question } from "../../domain/question.ts";
import type { TerminalRequest, TerminalSession, TerminalView } from "../terminal/types.ts";

export const CONTROL_FOLDER = "control";

/** The bundle's file name holds a hash of its content, which tells two builds of one version apart. */
export const THIS_BUILD: string = `${version} (${basename(import.meta.filename, ".js").replace("main-", "build ")})`;

export interface Announcement {
  build: string;
  key: string;
}

export interface GatewayStatus {
  health: Health;
  /** Why the config file, as it is now, is not in force. */
  configProblem?: string;
  /** Where this machine reaches the console. Absent when its port is taken. */
  origin?: string;
}

/** What a command can ask of the gateway. The calls of a terminal session work once `openTerminal` has opened one. */
export interface GatewayCalls extends Omit<TerminalSession, "model"> {
  status(): Promise<GatewayStatus>;
  /** Tells the gateway that the command has changed the store or the config. */
  wake(): Promise<void>;
  /** Resolves when the run has ended, with its id. */
  runJob(job: string): Promise<number | undefined>;
  /** Gives the model's name, or nothing if the terminal had better run its turns itself. */
  openTerminal(request: TerminalRequest): Promise<string | undefined>;
}

/** What the gateway asks of a terminal. A signal cannot cross the socket, so each question has a number instead. */
export interface TerminalCalls extends Omit<TerminalView, "ask"> {
  ask(number: number, question: Question): Promise<Answer>;
  withdraw(number: number): void;
}

export function controlPaths(state: string): { folder: string; socket: string; announcement: string } {
  const folder = join(state, CONTROL_FOLDER);
  return { folder, socket: join(folder, "socket"), announcement: join(folder, "gateway.json") };
}

/** What the latest gateway wrote. One that was killed leaves it behind. */
export function readAnnouncement(state: string): Announcement | undefined {
  try {
    return JSON.parse(readFileSync(controlPaths(state).announcement, "utf8")) as Announcement;
  } catch {
    return undefined;
  }
}
