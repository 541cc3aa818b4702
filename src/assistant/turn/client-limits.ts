// An API client's `max_tokens` and `stop`. They bound what the model says, and not its thinking or its tool calls, which
// the client knows nothing of. So they are not passed to the provider: the reply is ended here when it reaches one.
import type { TextLimits } from "../../domain/callers.ts";
import { text } from "../../domain/messages.ts";
import type { Model, ModelEvent, ModelReply, Usage } from "../../domain/model.ts";
import { estimateTokens, tokensInRequest } from "../../domain/tokens.ts";

export function withClientLimits(model: Model, limits: TextLimits | undefined): Model {
  if (!limits) return model;
  return {
    ...model,
    async complete(request, emit) {
      const control = new AbortController();
      let limited = new LimitedText(limits);
      let counted: Usage | undefined;
      const show = (delta: string): void => (delta ? emit({ type: "text", delta }) : undefined);

      const listen = (event: ModelEvent): void => {
        if (limited.end) return;
        if (event.type === "retry") limited = new LimitedText(limits);
        if (event.type === "thinking") counted = event.usage ?? counted;
        if (event.type !== "text") return emit(event);
        show(limited.add(event.delta));
        if (limited.end) control.abort();
      };

      const signal = AbortSignal.any([request.signal, control.signal]);
      const reply = await model.complete({ ...request, signal }, listen).catch((error: unknown) => {
        if (!limited.end || request.signal.aborted) throw error;
      });
      show(limited.flush());
      if (reply && !limited.end) return reply;
      // A provider counts the output only at the end of a reply.
      const input = counted ?? { input: tokensInRequest(request), cacheRead: 0, cacheWrite: 0 };
      const usage = reply?.usage ?? { ...input, output: estimateTokens(limited.said) };
      return { content: [text(limited.said)], stop: limited.end ?? "done", usage, maxTokens: limits.maxTokens };
    },
  };
}

/** The text of one reply as it arrives. What may be the start of a stop sequence waits for what follows it. */
class LimitedText {
  /** What has been let through. */
  said = "";
  /** Set once a limit is reached. */
  end: ModelReply["stop"] | undefined;

  readonly #limits: TextLimits;
  #held = "";
  #tokens = 0;
  /** No limit ends a reply before its first word, since the loop takes an empty one for a fault. */
  #speaks = false;

  constructor(limits: TextLimits) {
    this.#limits = limits;
  }

  /** Returns what can be shown now. */
  add(delta: string): string {
    const { maxTokens = Infinity, stop } = this.#limits;
    let ready = "";
    for (const character of delta) {
      // One character is less than a token, so it is measured as one of many.
      this.#tokens += estimateTokens(character.repeat(8)) / 8;
      if (!this.#speaks) {
        this.#speaks = character.trim() !== "";
        ready += character;
        continue;
      }
      if (this.#tokens > maxTokens) this.end = "cut";
      else this.#held += character;
      const reached = stop.find((sequence) => this.#held.endsWith(sequence));
      if (reached) [this.end, this.#held] = ["done", this.#held.slice(0, -reached.length)];
      if (this.end) break;
      while (this.#held && !stop.some((sequence) => sequence.startsWith(this.#held))) {
        ready += this.#held[0];
        this.#held = this.#held.slice(1);
      }
    }
    this.said += ready;
    return ready;
  }

  /** Returns what was still held back. */
  flush(): string {
    const rest = this.#held;
    this.#held = "";
    this.said += rest;
    return rest;
  }
}
