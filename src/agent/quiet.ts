// Background work may have nothing to say, as with "write only if rain is coming". That is a success.
import { text, textOf } from "../domain/messages.ts";
import type { Model } from "../domain/model.ts";

/** Stands in for an empty reply. `withoutNoReply` takes it for NO_REPLY. */
export const EMPTY_REPLY = "(no reply)";
const MARKS = String.raw`[\s*_\x60"'“”‘’<>[\](){}/.!。]{0,12}`;
/** A whole reply that is the word, in any letter case and with whatever quotes or markup a model puts round it. */
const ONLY_THE_WORD = new RegExp(String.raw`^${MARKS}(no(\\?_|[ -])?reply|heartbeat\\?_ok)${MARKS}$`, "i");
/** Beside other words only the exact spelling counts: "No reply." may be the news itself. */
const LINE_OF_THE_WORD = new RegExp(String.raw`^${MARKS}NO\\?_REPLY${MARKS}$`);

/** What a background reply has to say. Empty when that is nothing. */
export function withoutNoReply(reply: string): string {
  if (ONLY_THE_WORD.test(reply.trim().replace(/^```\w*\n/, ""))) return "";
  const lines = reply.trim().split("\n");
  const isEdge = (index: number): boolean => index === 0 || index === lines.length - 1;
  const said = lines.filter((line, index) => !(isEdge(index) && LINE_OF_THE_WORD.test(line)));
  return said.join("\n").trim();
}

/** Gives an empty reply a text, so that the loop takes it as the answer and does not ask again. */
export function withQuietReplies(model: Model): Model {
  return {
    ...model,
    async complete(request, emit) {
      const reply = await model.complete(request, emit);
      const isEmpty =
        reply.stop === "done" && !reply.content.some(({ type }) => type === "call") && !textOf(reply).trim();
      if (!isEmpty) return reply;
      return { ...reply, content: [...reply.content.filter(({ type }) => type !== "text"), text(EMPTY_REPLY)] };
    },
  };
}
