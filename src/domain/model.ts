// The interface to a language model. Each provider implements it, and so does each wrapper, such as retries.
import type { AssistantMessage, Message } from "./messages.ts";
import type { ToolSpec } from "./tool.ts";

export interface Prompt {
  system: string;
  messages: Message[];
  /** The tools to offer, when that is fewer than all of the turn's. */
  tools?: ToolSpec[];
}

export interface ModelRequest extends Prompt {
  tools: ToolSpec[];
  signal: AbortSignal;
}

/** `input` counts only what was neither read from the cache nor written to it. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface ModelReply {
  content: AssistantMessage["content"];
  /**
   * Why the reply ended. `done`: normally, with or without tool calls. `paused`: the model wants to go on in another
   * request. `cut`: it reached the output limit. `refused`: it declined. `invalid`: the provider found it malformed.
   */
  stop: "done" | "paused" | "cut" | "refused" | "invalid";
  usage: Usage;
  /** The cost. An adapter sets it only where the provider states it, and `withBudget` fills it in otherwise. */
  dollars?: number;
  /** The limit on output that the request had, where that was lower than the model's. */
  maxTokens?: number;
  /** Something about the request that the user should hear. */
  notice?: string;
}

export type ModelEvent =
  | { type: "text"; delta: string }
  /** The server sent something, if only to show that it is still at work. */
  | { type: "ping" }
  /** The model produced something other than text. `usage` is what the provider has counted so far. */
  | { type: "thinking"; usage?: Usage }
  /** The request is being sent again. Discard the text that has been streamed so far. */
  | { type: "retry"; reason: string; waitMs: number };

/** In tokens. */
export interface Limits {
  /** The most that a prompt and its reply may hold together. */
  contextWindow: number;
  /** The most that one reply may hold. */
  maxTokens: number;
}

/** What a prompt is fitted to. */
export interface Capacity {
  contextWindow: number;
  /** The model's server says that it has so few parameters that it needs help to follow a skill. */
  isSmall?: boolean;
}

export interface Model extends Limits, Capacity {
  /** `provider/name` */
  id: string;
  /**
   * Sends one request, and streams its progress to `emit`. Rejects with a `ModelError` when the provider fails, and
   * with any error once `request.signal` has aborted.
   */
  complete(request: ModelRequest, emit: (event: ModelEvent) => void): Promise<ModelReply>;
}

/** The kind of a failure, which decides how it is handled: by a retry, a fallback model or a repair of the history. */
export type ModelFault =
  /** Worth another attempt: the network, an overload, a rate limit, a stream that broke off. */
  | "transient"
  /** The request is larger than the context window. */
  | "overflow"
  /** The provider rejects a native block, or an image, in the history. */
  | "native"
  | "image"
  /** Its content filter turns the request down. */
  | "filtered"
  /** It rejects the request for some other reason. */
  | "rejected"
  /** The key, the account or the model's name is wrong. */
  | "access"
  | "budget";

/** The message is one plain sentence, fit to show to the user. */
export class ModelError extends Error {
  readonly fault: ModelFault;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs?: number;
  /** A rate limit that did not say how long it lasts. */
  readonly rateLimited?: boolean;
  /** The server had no room for this request beside the others that it was answering. */
  readonly crowded?: boolean;
  /** For an overflow: the model's real limits, as far as they are known. */
  readonly limits?: Partial<Limits>;

  constructor(
    fault: ModelFault,
    message: string,
    details: Pick<ModelError, "retryAfterMs" | "rateLimited" | "crowded" | "limits"> = {},
  ) {
    super(message);
    this.fault = fault;
    this.retryAfterMs = details.retryAfterMs;
    this.rateLimited = details.rateLimited;
    this.crowded = details.crowded;
    this.limits = details.limits;
  }
}
