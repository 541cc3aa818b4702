// The two sides of a conversation at the terminal. Only plain data passes between them, since a socket may lie there.
import type { TurnEvent } from "../../agent/loop.ts";
import type { ConfigOptions } from "../../config/config.ts";
import type { Paths } from "../../config/paths.ts";
import type { Answer, Question } from "../../domain/question.ts";
import type { Reply } from "../../domain/work.ts";
import type { Logger } from "../../lib/log.ts";

/** All that it takes to see the config as the terminal's own process does. */
export interface TerminalRequest {
  /** With absolute paths. */
  options: ConfigOptions;
  env: NodeJS.ProcessEnv;
  /** Where the terminal has found things to be. A gateway in a container, say, finds them elsewhere. */
  paths: Paths;
  conversation: string;
  /** A preset or a model, in place of the default one. */
  model?: string;
  /** Whether the view wants the log. */
  logs: boolean;
}

/** The user's side. All text that reaches it is masked. One turn is shown at a time. */
export interface TerminalView {
  /** `entry` is the turn's entry in the inbox, which its answer names as `closes`. */
  startTurn(entry: number): void;
  show(event: TurnEvent): void;
  endTurn(): void;
  /** A file is already on this machine, so it comes as a text that names it. */
  post(reply: Reply, closes?: number): void;
  ask(question: Question, signal: AbortSignal): Promise<Answer>;
  log(level: keyof Logger, fields: Record<string, unknown>, message: string): void;
}

/** What a session has used since it was opened, its subagents included. */
export interface SessionUsage {
  skills: string[];
  usage: { requests: number; input: number; output: number; cacheRead: number; cacheWrite: number };
  costUsd: number;
  costEstimated: boolean;
}

/** The assistant's side. */
export interface TerminalSession {
  model: string;
  /** Resolves once the message or command is in the inbox. With `needsModel`, a missing key is a `UsageError`. */
  send(text: string, options?: { needsModel: boolean }): Promise<void>;
  /** Resolves when all work is done, that in the background too. */
  idle(): Promise<void>;
  /** As `/stop`. Returns how many messages and tasks it stopped. */
  stop(): Promise<number>;
  /** Stops everything, the saving of memory too, and starts nothing more. */
  abort(): Promise<void>;
  isSavingMemory(): Promise<boolean>;
  /** The skills that the user can call by name. */
  skillNames(): Promise<string[]>;
  usage(): Promise<SessionUsage>;
  close(): Promise<void>;
}
