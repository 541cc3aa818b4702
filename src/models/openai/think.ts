const [OPEN, CLOSE] = ["<think>", "</think>"];

/** Passes streamed text on, without the `<think>…</think>` that an open model may begin it with. */
export class ThinkFilter {
  #phase: "start" | "thinking" | "gap" | "answer" = "start";
  /** What may yet turn out to be a tag. */
  #held = "";

  /** Returns the part of the answer that this piece settles. */
  push(piece: string): string {
    let rest = this.#held + piece;
    this.#held = "";
    if (this.#phase === "start") {
      const start = rest.trimStart();
      if (OPEN.startsWith(start)) return this.#hold(start);
      this.#phase = start.startsWith(OPEN) ? "thinking" : "answer";
    }
    if (this.#phase === "thinking") {
      const end = rest.indexOf(CLOSE);
      if (end === -1) return this.#hold(rest.slice(-CLOSE.length));
      rest = rest.slice(end + CLOSE.length);
      this.#phase = "gap";
    }
    if (this.#phase === "gap") rest = rest.trimStart();
    if (rest) this.#phase = "answer";
    return rest;
  }

  /** What was held back for a tag that never came. */
  end(): string {
    return this.#phase === "start" && this.#held !== OPEN ? this.#held : "";
  }

  #hold(text: string): string {
    this.#held = text;
    return "";
  }
}

/** Some chat templates open the tag themselves, so that the reply shows only its end. */
export function afterUnopenedThought(reply: string): string {
  const end = reply.indexOf(`\n${CLOSE}\n`);
  return end === -1 || reply.includes(OPEN) ? reply : reply.slice(end + CLOSE.length + 1).trimStart();
}
