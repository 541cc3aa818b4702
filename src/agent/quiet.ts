// Background work may have nothing to say, as with "write only if rain is coming". That is a success.
import { text, textOf } from "../domain/messages.ts";
import type { Model } from "../domain/model.ts";

/** Replaces an empty reply. `withoutNoReply` treats it as NO_REPLY. */
export const EMPTY_REPLY = "(no reply)";
const PUNCTUATION = String.raw`[\s*_\x60"'“”‘’<>[\](){}/.!。]{0,12}`;
/** A reply that is only NO_REPLY or HEARTBEAT_OK, in any letter case and with any quotes or markup round it. */
const ONLY_NO_REPLY = new RegExp(String.raw`^${PUNCTUATION}(no(\\?_|[ -])?reply|heartbeat\\?_ok)${PUNCTUATION}$`, "i");
/** In a longer reply only the exact spelling NO_REPLY counts, since "No reply." may be what the job has to report. */
const NO_REPLY_LINE = new RegExp(String.raw`^${PUNCTUATION}NO\\?_REPLY${PUNCTUATION}$`);

/** A background reply without its NO_REPLY marker. Empty when there is nothing to send. */
export function withoutNoReply(reply: string): string {
  if (ONLY_NO_REPLY.test(reply.trim().replace(/^```\w*\n/, ""))) return "";
  const lines = reply.trim().split("\n");
  const isEdge = (index: number): boolean => index === 0 || index === lines.length - 1;
  const said = lines.filter((line, index) => !(isEdge(index) && NO_REPLY_LINE.test(line)));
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
