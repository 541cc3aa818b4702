// Puts together what a client gets of a turn. A stream cannot take text back, and a program wants the answer alone, so
// nanobot's own notices and the tools that run are kept apart from it, as progress.
import type { TurnEvent } from "../../../agent/loop.ts";
import { callInOneLine } from "../../../assistant/turn/progress.ts";
import type { Usage } from "../../../domain/model.ts";
import type { Reply } from "../../../domain/work.ts";
import { clip } from "../../../lib/text/clip.ts";
import { parseIfJson } from "../../../lib/text/keys.ts";
import { ApiError } from "./errors.ts";
import type { ChatRequest } from "./request.ts";

/** Clients show `reasoning_content` above the answer, folded, and do not count it as a part of it. */
export type Delta = { content: string } | { reasoning_content: string };

const STARTS_AGAIN = "(The reply broke off here, and starts again.)";

export class AnswerBuilder {
  /** All the content that the client has been given. */
  content = "";
  progress = "";
  readonly usage: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  /** The model ran out of output tokens. */
  isCut = false;

  readonly #request: ChatRequest;
  readonly #mask: (text: string) => string;
  readonly #send: (delta: Delta) => void;
  /** Whether text is passed on as the model writes it. JSON has to be checked first. */
  readonly #isLive: boolean;
  /** Of the model's present reply: what the client has got, and how much of that a new attempt has repeated. */
  #step = { sent: "", repeated: 0 };
  /** What the `message` tool has posted during the present call. */
  #posted: string[] = [];

  constructor(request: ChatRequest, mask: (text: string) => string, send: (delta: Delta) => void) {
    this.#request = request;
    this.#mask = mask;
    this.#send = send;
    this.#isLive = request.stream && !request.json;
  }

  show(event: TurnEvent): void {
    if (event.type === "text" && this.#isLive) this.#addDelta(event.delta);
    if (event.type === "retry") this.#step.repeated = 0;
    if (event.type === "call" && this.#request.stream) {
      this.#addProgress(callInOneLine(event.call, this.#mask, 100));
    }
    if (event.type !== "message") return;
    const { message, usage } = event;
    for (const kind of Object.keys(this.usage) as (keyof Usage)[]) this.usage[kind] += usage?.[kind] ?? 0;
    if (message.role === "assistant") this.isCut = message.unfinished === "cut";
    if (message.role === "assistant" && message.unfinished !== "paused") this.#step = { sent: "", repeated: 0 };
    if (message.role !== "tool") return;
    for (const text of this.#posted.splice(0)) {
      if (this.#request.json) this.#addProgress(text);
      else this.#addParagraph(text);
    }
  }

  /** Takes a reply that does not end the turn. */
  post({ kind, text }: Reply): void {
    if (kind === "message") this.#posted.push(text);
    else this.#addProgress(text);
  }

  /** Takes the turn's whole answer. */
  finish(text: string): void {
    if (this.#isLive) return;
    // A chat is told of the cut in a last paragraph, and a client by the finish reason.
    const answer = this.isCut ? text.slice(0, text.lastIndexOf("\n\n")) : text;
    this.#addParagraph(this.#request.json && !this.isCut ? jsonIn(answer) : answer);
  }

  /** After a retry, the client gets only what is new, for as long as the model writes the same words again. */
  #addDelta(delta: string): void {
    const { sent, repeated } = this.#step;
    const expected = sent.slice(repeated, repeated + delta.length);
    if (!delta.startsWith(expected)) {
      this.#addParagraph(STARTS_AGAIN);
      this.#step = { sent: "", repeated: 0 };
      return this.#addDelta(sent.slice(0, repeated) + delta);
    }
    const fresh = delta.slice(expected.length);
    this.#step = { sent: sent + fresh, repeated: repeated + delta.length };
    if (fresh) this.#addContent(sent || !this.content ? fresh : `\n\n${fresh}`);
  }

  #addParagraph(text: string): void {
    this.#addContent(this.content ? `\n\n${text}` : text);
  }

  #addContent(content: string): void {
    this.content += content;
    this.#send({ content });
  }

  #addProgress(line: string): void {
    this.progress += `${line}\n\n`;
    this.#send({ reasoning_content: `${line}\n\n` });
  }
}

/** The JSON that an answer ends in. Models put it in a code block, or say something before it. */
function jsonIn(answer: string): string {
  const text = answer.trim().replace(/\n```$/, "");
  const start = text.search(/^[[{]/m);
  const json = [text, text.slice(start)].find((candidate) => parseIfJson(candidate) !== undefined);
  if (json !== undefined) return json;
  throw new ApiError(502, "invalid_json", `The model did not answer in JSON. It said: ${clip(answer, 300)}`);
}
