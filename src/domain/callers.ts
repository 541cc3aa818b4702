// Callers: other programs that reach the assistant over HTTP, with an API token or with a hook's secret.
import type { Address, Attachment } from "./channel.ts";

export const API_CHANNEL = "api";
export const HOOK_CHANNEL = "hook";

export function isApi(address: Address): boolean {
  return address.channel === API_CHANNEL;
}

export function isHook(address: Address): boolean {
  return address.channel === HOOK_CHANNEL;
}

/** Whether an address is a caller's. It has no chat, so what must reach a person later goes to the owner's. */
export function isCaller(address: Address): boolean {
  return isApi(address) || isHook(address);
}

export interface Caller {
  /** The sender's id in its work. It is never used again, so a later caller of the same name inherits nothing. */
  id: string;
  name: string;
  /** Whether it has an owner's rights. Otherwise it is a guest. */
  owner: boolean;
  createdAt: number;
}

export interface Token extends Caller {
  /** The token itself is stored nowhere. */
  hash: string;
}

export interface Hook extends Caller {
  /** Kept as it is, because checking a signature needs it. */
  secret: string;
  /** As with a job, a reminder sends `message` as it is, and a task has the model do it. */
  kind: "task" | "reminder";
  message: string;
  skill?: string;
}

/** One request to a hook. Whoever sent it chose all of this. */
export interface Payload {
  body: string;
  /** What the sender calls the event, such as "push". */
  event?: string;
}

/** A message of the history that an API client keeps. */
export interface ClientMessage {
  role: "user" | "assistant";
  text: string;
  attachments: Attachment[];
}

/** Where a client wants the text of each of the model's replies to end. */
export interface TextLimits {
  maxTokens?: number;
  /** The text ends before the first of these. */
  stop: string[];
}

/** What an API request brings beside its last message. */
export interface ClientContext {
  /** The client's system messages. */
  instructions: string;
  /** The messages before the last one, unless the conversation holds them already. */
  earlier: ClientMessage[];
  /** It is a chore of the client's, such as naming a chat, which the model does with no tools, memory or record. */
  plain?: true;
  limits?: TextLimits;
}
