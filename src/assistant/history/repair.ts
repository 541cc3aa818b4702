// Keeps a conversation usable when the provider rejects its history: too long, too many images, or a bad block.
import type { Message } from "../../domain/messages.ts";
import { ModelError, type Model, type ModelFault, type Prompt } from "../../domain/model.ts";
import { MAX_IMAGE_BYTES, MAX_IMAGES } from "../../domain/tokens.ts";
import type { ConversationState } from "../../store/conversations.ts";
import type { Conversation } from "./conversation.ts";

const MAX_COMPACTIONS = 4;

type Repair = Pick<ConversationState, "nativeFrom" | "imagesFrom" | "withheld">;

export interface Remedies {
  /**
   * Called after an overflow, with the real context window if it is known. Returns a smaller prompt, or undefined if
   * none can be made.
   */
  shrink(contextWindow: number | undefined): Promise<Prompt | undefined>;
  /** Tells the user. */
  notify(text: string): void;
}

/** Wraps a model. When it rejects the history, the wrapper repairs the history and tries again. */
export function withHistoryRepair(model: Model, conversation: Conversation, remedies: Remedies): Model {
  return {
    ...model,
    async complete(request, emit) {
      let prompt: Prompt = request;
      let repair: Repair = {};
      for (let compactions = 0; ;) {
        try {
          const reply = await model.complete({ ...request, ...prompt }, emit);
          // Save the repair only now that it has worked.
          if (repair.nativeFrom) conversation.update(repair);
          if (repair.imagesFrom) remedies.notify("The model would not take an image, so I went on without it.");
          if (reply.notice) remedies.notify(reply.notice);
          return reply;
        } catch (error) {
          if (!(error instanceof ModelError)) throw error;
          if (error.fault === "overflow") {
            const smaller =
              compactions++ < MAX_COMPACTIONS ? await remedies.shrink(error.limits?.contextWindow) : undefined;
            if (!smaller) throw error;
            prompt = smaller;
          } else {
            const further = repairFor(error.fault, prompt.messages, conversation, repair);
            if (!further) throw error;
            repair = { ...repair, ...further };
          }
          prompt = { ...prompt, messages: conversation.messages(repair) };
          emit({ type: "retry", reason: error.message, waitMs: 0 });
        }
      }
    },
  };
}

/** The next repair to try, if any. Each removes the kind of block that triggers it, so none is tried twice. */
function repairFor(
  fault: ModelFault,
  messages: Message[],
  conversation: Conversation,
  tried: Repair,
): Repair | undefined {
  const { end, turn = end, state } = conversation;
  const has = (type: string): boolean => messages.some(({ content }) => content.some((block) => block.type === type));
  if ((fault === "native" || fault === "rejected") && has("native")) return { nativeFrom: end };
  // A thinking block is signed together with everything before it, so removing an image makes it invalid too.
  if ((fault === "image" || fault === "rejected") && has("image")) return { imagesFrom: end, nativeFrom: end };
  if (fault !== "rejected" || tried.withheld) return undefined;
  // The likely cause is a message of an earlier turn that the model never answered.
  const withheld = conversation.withholding(turn);
  return withheld.length > (state.withheld?.length ?? 0) ? { withheld, nativeFrom: end } : undefined;
}

/**
 * Hides the oldest images once there are more than a request may carry. Each such change invalidates the prompt cache,
 * so it goes down to half the limit at once, except for images that the model has not seen yet.
 */
export function dropOldImages(conversation: Conversation): void {
  const { window, state } = conversation;
  const lastReply = window.findLast(({ message }) => message.role === "assistant")?.id ?? 0;
  let [count, bytes] = [0, 0];
  let keepFrom = conversation.end;
  for (const { id, message } of window.toReversed()) {
    if (id < (state.imagesFrom ?? 0)) return;
    const images = message.content.filter((block) => block.type === "image");
    count += images.length;
    bytes += images.reduce((sum, { size }) => sum + size, 0);
    const fullness = Math.max(count / MAX_IMAGES, bytes / MAX_IMAGE_BYTES);
    if (fullness > 1) return conversation.update({ imagesFrom: keepFrom, nativeFrom: conversation.end });
    if (fullness <= 0.5 || id > lastReply) keepFrom = id;
  }
}
