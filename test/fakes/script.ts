// What a scripted model says, and what it was asked, in terms that hold for every provider.
import type { IncomingHttpHeaders } from "node:http";

export interface ToolCall {
  name: string;
  /** A string is sent as it is, so it can be broken JSON. */
  input: object | string;
  id?: string;
}

export interface Usage {
  /** Tokens that were neither read from the cache nor written to it. */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface Reply {
  /** An array gives the exact deltas. An async iterable, such as a PassThrough, lets the test pace them. */
  text?: string | string[] | AsyncIterable<string | Buffer>;
  /** How many deltas a string arrives in. Default 2. */
  deltas?: number;
  calls?: ToolCall[];
  /** Visible thinking, or whether to think at all. By default a model thinks if the real one does. */
  thinking?: string | boolean;
  /** A ping is sent for each item, before any text. */
  pings?: AsyncIterable<unknown>;
  /** An Anthropic stop reason, which the OpenAI fake translates. */
  stop?: string;
  usage?: Partial<Usage>;
  /** Time before the first byte. */
  delayMs?: number;
  /** An HTTP error in place of the stream. */
  error?: { status: number; message: string; headers?: Record<string, string> };
  /** Strikes after the text, or halfway through the arguments of the last call if there is one. */
  fault?:
    | { kind: "error"; type: string; message: string }
    | { kind: "cut" | "reset" | "stall" | "hang" }
    | { kind: "drip"; everyMs: number };
}

export const say = (text: NonNullable<Reply["text"]>, more: Reply = {}): Reply => ({ text, ...more });

export const call = (name: string, input: ToolCall["input"] = {}, more: Reply = {}): Reply => ({
  calls: [{ name, input }],
  ...more,
});

/** One reply made of several: `together(say("Looking"), call(…), call(…))`. */
export const together = (...parts: Reply[]): Reply => ({
  ...parts.reduce((all, part) => Object.assign(all, part), {}),
  calls: parts.flatMap((part) => part.calls ?? []),
});

export const fail = (status: number, message = "Scripted failure", headers?: Record<string, string>): Reply => ({
  error: { status, message, headers },
});

/** An error event inside a 200. */
export const failMidStream = (
  start = say("Half an ans"),
  message = "Overloaded",
  type = "overloaded_error",
): Reply => ({
  ...start,
  fault: { kind: "error", type, message },
});

/** The response ends cleanly, but early. */
export const cut = (start = say("Half an ans")): Reply => ({ ...start, fault: { kind: "cut" } });

/** The connection drops. */
export const reset = (start = say("Half an ans")): Reply => ({ ...start, fault: { kind: "reset" } });

/** Silence for ever: after `start`, or without one before the headers. */
export const hang = (start?: Reply): Reply => ({ ...start, fault: { kind: start ? "stall" : "hang" } });

/** A dot of text now and then, for ever. */
export const drip = (everyMs = 20): Reply => ({ text: ".", fault: { kind: "drip", everyMs } });

/** A reply that is held back: script `reply`, and `release` it later. */
export function held() {
  let release!: (reply: Reply | string) => void;
  const reply = new Promise<Reply | string>((resolve) => (release = resolve));
  return { reply, release };
}

export interface ToolResult {
  id: string;
  text: string;
  isError: boolean;
}

export interface SeenMessage {
  /** Tool results count as the user's, whatever the provider calls them. */
  role: "user" | "assistant" | "system";
  text: string;
  calls: Required<ToolCall>[];
  results: ToolResult[];
  /** Media types, those in tool results too. */
  images: string[];
}

export interface View {
  model: string;
  system: string;
  tools: string[];
  messages: SeenMessage[];
  /** The prompt as the provider reads it, one string a block, without cache marks. */
  blocks: string[];
}

export interface ModelRequest<Body = unknown> extends View {
  /** The newest user message that has text. */
  lastUserText: string;
  /** The results since the model last spoke. */
  lastToolResults: ToolResult[];
  /** All that the model can read: system prompt, messages, calls and results. */
  readonly text: string;
  path: string;
  body: Body;
  headers: IncomingHttpHeaders;
  bytes: number;
  /** Arrival, by `performance.now()`. */
  at: number;
  /** What the fake reported, once it has replied. */
  usage?: Usage;
  state: "open" | "answered" | "aborted";
}

/** Says the user's own words back, without the notes that came with them. */
export const echo = ({ lastUserText }: ModelRequest) => `re: ${lastUserText.split(/<\/note>\s*/).at(-1)}`;

type Answer = Reply | string | Promise<Reply | string>;
export type Responder<Body = unknown> = (request: ModelRequest<Body>) => Answer;
export type Step<Body = unknown> = Answer | Responder<Body>;

/** Where `later` stops being `earlier` plus new blocks, cache marks aside. Undefined if it never does. */
export function prefixBreak(earlier: View, later: View): string | undefined {
  if (earlier.model !== later.model) return `The model changed from ${earlier.model} to ${later.model}`;
  const at = earlier.blocks.findIndex((block, index) => block !== later.blocks[index]);
  return at < 0 ? undefined : `Block ${at} changed\nfrom ${earlier.blocks[at]}\nto   ${later.blocks[at]}`;
}

export const isPrefix = (earlier: View, later: View): boolean => prefixBreak(earlier, later) === undefined;
