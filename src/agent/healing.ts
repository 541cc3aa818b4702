import type { ConversationState } from "../store/conversations.ts";
import type { Conversation } from "./conversation.ts";
import { note, type Content, type Message } from "./messages.ts";
import { ModelError, type Model, type ModelFault, type Prompt } from "./model.ts";

const MAX_COMPACTIONS = 4;
/** Providers take 32 MB a request, and only small images when there are more than 20. */
const MAX_IMAGES = 20;
const MAX_IMAGE_BYTES = 20 * 2 ** 20;

type Repair = Pick<ConversationState, "nativeFrom" | "imagesFrom" | "withheld">;

export interface Remedies {
  /** Makes the conversation smaller and returns the new prompt, or undefined when it cannot. */
  shrink(): Promise<Prompt | undefined>;
  /** Tells the user. */
  notify(text: string): void;
}

/** A model whose rejection of the history is not the end of the conversation: repair, try again, keep the repair. */
export function withHealing(model: Model, conversation: Conversation, remedies: Remedies): Model {
  return {
    ...model,
    async complete(request, emit) {
      let prompt: Prompt = request;
      let repair: Repair = {};
      for (let compactions = 0; ;) {
        try {
          const reply = await model.complete({ ...request, ...prompt }, emit);
          // A repair is kept only now that it has proved to be the cure.
          if (repair.nativeFrom) conversation.update(repair);
          if (repair.imagesFrom) remedies.notify("The model would not take an image, so I went on without it.");
          if (reply.notice) remedies.notify(reply.notice);
          return reply;
        } catch (error) {
          if (!(error instanceof ModelError)) throw error;
          if (error.fault === "overflow") {
            const smaller = compactions++ < MAX_COMPACTIONS ? await remedies.shrink() : undefined;
            if (!smaller) throw error;
            prompt = smaller;
          } else {
            const further = repairFor(error.fault, prompt.messages, conversation, repair);
            if (!further) throw error;
            repair = { ...repair, ...further };
          }
          prompt = { system: prompt.system, messages: conversation.messages(repair) };
          emit({ type: "retry", reason: error.message, waitMs: 0 });
        }
      }
    },
  };
}

/** Each repair removes the kind of block that calls for it, so none is tried twice. */
function repairFor(
  fault: ModelFault,
  messages: Message[],
  conversation: Conversation,
  tried: Repair,
): Repair | undefined {
  const { end, turn = end, state } = conversation;
  const has = (type: string): boolean => messages.some(({ content }) => content.some((block) => block.type === type));
  if ((fault === "native" || fault === "rejected") && has("native")) return { nativeFrom: end };
  // Thinking is bound to all that came before it, so it goes when an image does.
  if ((fault === "image" || fault === "rejected") && has("image")) return { imagesFrom: end, nativeFrom: end };
  if (fault !== "rejected" || tried.withheld) return undefined;
  // What earlier turns sent and the model never answered is the likely cause.
  const withheld = conversation.withholding(turn);
  return withheld.length > (state.withheld?.length ?? 0) ? { withheld, nativeFrom: end } : undefined;
}

/** The content of one message, with no more images than a request may carry. */
export function withinImageLimits(content: Content[]): Content[] {
  let [count, bytes] = [0, 0];
  return content.map((block) => {
    if (block.type !== "image" || (++count <= MAX_IMAGES && (bytes += block.base64.length) <= MAX_IMAGE_BYTES)) {
      return block;
    }
    return note("[This image is one too many to show now. read_file shows it.]");
  });
}

/** Lets the older images go before there are more than a request may carry. */
export function shedImages(conversation: Conversation): void {
  const shown = conversation.window.filter(({ id }) => id >= (conversation.state.imagesFrom ?? 0));
  const images = shown.flatMap(({ id, message }) =>
    message.content.flatMap((block) => (block.type === "image" ? [{ id, bytes: block.base64.length }] : [])),
  );
  const bytes = images.reduce((sum, image) => sum + image.bytes, 0);
  const latest = images.at(-1)?.id;
  if ((images.length > MAX_IMAGES || bytes > MAX_IMAGE_BYTES) && latest !== images[0]?.id) {
    conversation.update({ imagesFrom: latest, nativeFrom: conversation.end });
  }
}
