// Open models may write their reasoning into the reply, between tags. This keeps it from the user.
import type { ModelEvent, ModelReply } from "../domain/model.ts";

const TAGS: [open: string, close: string][] = [
  ...["think", "thought", "thinking", "reasoning", "seed:think"].map((name): [string, string] => [
    `<${name}>`,
    `</${name}>`,
  ]),
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
  ["<|channel>thought", "<channel|>"],
];

/** Runs a request, and takes the reasoning out of both the streamed text and the reply. */
export async function hidingThoughts(
  complete: (emit: (event: ModelEvent) => void) => Promise<ModelReply>,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  const filter = new ThoughtFilter();
  const reply = await complete((event) => {
    const delta = event.type === "text" ? filter.push(event.delta) : undefined;
    emit(delta === undefined ? event : delta ? { type: "text", delta } : { type: "thinking" });
  });
  const first = reply.content.find((block) => block.type === "text");
  if (!first) return reply;
  const whole = new ThoughtFilter();
  const text = afterUnopenedThought(whole.push(first.text) + whole.end());
  return { ...reply, content: reply.content.map((block) => (block === first ? { ...first, text } : block)) };
}

/** Passes streamed text on, without the thoughts that it begins with. */
export class ThoughtFilter {
  #phase: "start" | "thinking" | "answer" = "start";
  #close = "";
  /** Text that is held back because it may be the start of a tag. */
  #held = "";

  /** Takes the next streamed piece, and returns the text that is now known to be part of the answer. */
  push(piece: string): string {
    let rest = this.#held + piece;
    this.#held = "";
    while (this.#phase !== "answer") {
      if (this.#phase === "thinking") {
        const end = rest.indexOf(this.#close);
        if (end === -1) return this.#hold(rest.slice(-this.#close.length));
        rest = rest.slice(end + this.#close.length);
        this.#phase = "start";
      }
      // Indentation at the start of a plain answer is part of it. After a thought it is only a gap.
      if (this.#close) rest = rest.trimStart();
      const start = rest.trimStart();
      const tag = TAGS.find(([open]) => start.startsWith(open));
      if (!tag && TAGS.some(([open]) => open.startsWith(start))) return this.#hold(rest);
      this.#phase = tag ? "thinking" : "answer";
      if (tag) [this.#close, rest] = [tag[1], start.slice(tag[0].length)];
    }
    return rest;
  }

  /** What was held back for a tag that never came. */
  end(): string {
    return this.#phase === "start" ? this.#held : "";
  }

  #hold(text: string): string {
    this.#held = text;
    return "";
  }
}

/** Some chat templates open the tag themselves, so that the reply shows only its end. */
function afterUnopenedThought(reply: string): string {
  for (const [open, close] of TAGS) {
    const end = reply.indexOf(`\n${close}\n`);
    if (end === -1 || reply.includes(open) || reply.slice(0, end).includes("```")) continue;
    return reply.slice(end + close.length + 1).trimStart();
  }
  return reply;
}
