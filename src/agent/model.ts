import type { AssistantMessage, Message } from "./messages.ts";
import type { ToolSpec } from "./tool.ts";

export interface Prompt {
  system: string;
  messages: Message[];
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
  /** `done` also covers a reply with tool calls. `invalid` is one that the provider itself disowns. */
  stop: "done" | "paused" | "cut" | "refused" | "invalid";
  usage: Usage;
  /** The cost, where the provider states it. */
  dollars?: number;
  /** Something about the request that the user should hear. */
  notice?: string;
}

export type ModelEvent =
  | { type: "text"; delta: string }
  /** Something other than text arrived: the stream is alive. `usage` is what the provider has counted so far. */
  | { type: "thinking"; usage?: Usage }
  /** The request starts again, and the text so far is void. */
  | { type: "retry"; reason: string; waitMs: number };

export interface Model {
  /** `provider/name` */
  id: string;
  contextWindow: number;
  maxTokens: number;
  complete(request: ModelRequest, emit: (event: ModelEvent) => void): Promise<ModelReply>;
}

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
  readonly retryAfterMs: number | undefined;

  constructor(fault: ModelFault, message: string, retryAfterMs?: number) {
    super(message);
    this.fault = fault;
    this.retryAfterMs = retryAfterMs;
  }
}
