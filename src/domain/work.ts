// Work: everything that the assistant can be asked to do, whom it is for, and the lane in which it runs.
import { isApi, type ClientContext, type Payload } from "./callers.ts";
import type { Address, Button, Input, OutgoingFile, Sender, TextFormat } from "./channel.ts";
import { CHAT_COMMANDS, slowLaneOf, type CommandName } from "./chat-commands.ts";

/** On whose behalf something is done, and where its result goes. A job or a task inherits it, and never widens it. */
export interface Origin {
  conversation: string;
  audience: Audience;
  address: Address;
  sender: Sender;
  byOwner: boolean;
}

/** Everything that the assistant is asked to do goes through the inbox as one of these. */
export type Work = { origin: Origin } & (
  | { kind: "message"; input: Input; client?: ClientContext }
  /** With `isWithheld`, the arguments hold a secret and are kept only in the queue's memory. */
  | { kind: "command"; name: CommandName; args: string; isWithheld?: true }
  /** A run of a scheduled job. */
  | {
      kind: "job";
      job: string;
      /** The id of the run's stored record. */
      run: number;
      label: string;
      text: string;
      skill?: string;
      /** It continues a failed attempt. */
      resumes?: boolean;
      /** What the job last told the user. */
      last?: { when: string; text: string };
    }
  /** A run of a hook. `label` is the hook's name, and `text` its task. */
  | { kind: "hook"; label: string; text: string; skill?: string; payload: Payload }
  | { kind: "heartbeat"; text: string }
  /** A subagent's task, and then its report to the conversation that asked. */
  | { kind: "task"; id: string; label: string; text: string }
  | { kind: "report"; text: string }
  /**
   * Saves what is worth keeping from a part of the conversation that is leaving the context. With `tidies`, it has no
   * text, and tidies the memory file of that name instead.
   */
  | { kind: "memory"; text: string; tidies?: string }
  /** Added to the history without a model call, to record something that was sent to the chat from outside it. */
  | { kind: "note"; text: string }
);

/** Something for a chat: text, or a file. */
export interface Reply {
  /** An answer or a failure ends a turn. A notice is from nanobot itself, and a message from the `message` tool or a job. */
  kind: "answer" | "failure" | "notice" | "message";
  text: string;
  /** Only where it is not the usual one for the kind. See `formatOf`. */
  format?: TextFormat;
  /** The run of a job whose result this is. */
  run?: number;
  /** For a message's failure, its cause, where that is known. */
  cause?: "outage" | "access" | "overflow" | "declined";
  file?: OutgoingFile;
  buttons?: Button[];
}

/** The model writes Markdown. Our own notices and failures quote other people's text, which must stay as it is. */
export function formatOf({ kind, format }: Reply): TextFormat {
  return format ?? (kind === "notice" || kind === "failure" ? "notice" : "markdown");
}

/**
 * The lane of a piece of work. Work in one lane runs in order, and different lanes run in parallel. The lane is also
 * the id of the history that its turns use: the conversation's own, or a separate one named `conversation#…`.
 */
export function laneOf(work: Work): string {
  const { conversation } = work.origin;
  switch (work.kind) {
    case "command":
      return CHAT_COMMANDS[work.name].ordered ? conversation : `${conversation}#${slowLaneOf(work) ?? "commands"}`;
    case "job":
      return `${conversation}#job-${work.job}`;
    case "task":
      return `${conversation}#task-${work.id}`;
    case "hook":
      return hookLane(work.origin);
    case "heartbeat":
    case "memory":
      return `${conversation}#${work.kind}`;
    default:
      return conversation;
  }
}

export function hookLane({ conversation }: Origin): string {
  return `${conversation}#runs`;
}

export function isBackground(work: Work): boolean {
  return ["job", "hook", "task", "heartbeat", "memory"].includes(work.kind);
}

/**
 * Whether what its commands leave running ends with its turn. Background work has no later turn that could use it, and
 * an API client can neither be told of its end nor send /stop.
 */
export function endsItsSandbox(work: Work): boolean {
  return isBackground(work) || isApi(work.origin.address);
}

/** Whether a person has asked for this just now, and so can be expected to answer a question. */
export function isAttended(work: Work): boolean {
  return !isBackground(work) || work.kind === "task";
}

/** Puts into a conversation's history what was sent to its chat from outside it, so that the user can reply to it. */
export function sentNote(origin: Origin, text: string): Work {
  return { kind: "note", origin, text: `From your background work, you sent the user this:\n${text}` };
}

/**
 * Who may see a turn and its data. The owner's direct chats and the terminal share `private`. Each guest and each group
 * is a separate audience, with its own memory and files.
 */
export type Audience = "private" | `guest:${string}` | `group:${string}`;

/** The conversation of a terminal that names none, and has no project. */
export const DEFAULT_SESSION = "cli:direct";
