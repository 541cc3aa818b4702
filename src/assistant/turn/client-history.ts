// The history that an API client sends with its request. It becomes the start of a new conversation.
import { escapeNoteTags, systemNote } from "../../context/user-turn.ts";
import type { ClientMessage } from "../../domain/callers.ts";
import type { Attachment } from "../../domain/channel.ts";
import { text, type Content, type Message } from "../../domain/messages.ts";
import { MAX_IMAGES } from "../../domain/tokens.ts";
import type { Origin } from "../../domain/work.ts";
import type { Assistant, Frontend } from "../assistant.ts";
import { receiveAttachment } from "./attachments.ts";
import type { TurnContext } from "./context.ts";

const FILE_LEFT_OUT = systemNote("A file was attached here. It is left out now, to save room.");

/** Stores the messages as one turn. Only the latest of their files are fetched. */
export async function copyClientHistory(
  assistant: Assistant,
  { conversation, policy }: TurnContext,
  { origin, earlier }: { origin: Origin; earlier: ClientMessage[] },
  frontend: Frontend,
  signal: AbortSignal,
): Promise<void> {
  const files = new Map<Attachment, Content[]>();
  for (const file of earlier.flatMap(({ attachments }) => attachments).slice(-MAX_IMAGES)) {
    files.set(file, (await receiveAttachment(assistant, policy, origin, file, frontend, signal)).content);
  }
  const messages = toMessages(earlier, assistant.secrets.mask, files);
  await conversation.write(() => {
    for (const [index, message] of messages.entries()) {
      if (index === 0) conversation.begin({ ...message, copied: true });
      else conversation.append({ ...message, copied: true });
    }
  });
}

/** `files` has what the model is shown of each attachment. */
export function toMessages(
  history: ClientMessage[],
  mask: (text: string) => string,
  files: Map<Attachment, Content[]> = new Map(),
): Exclude<Message, { role: "tool" }>[] {
  // Providers want the user to speak first, and many clients open with a greeting of the assistant's.
  const opening = history[0]?.role === "assistant" ? [systemNote("The conversation begins.")] : [];
  const messages = history.map(({ role, text: words, attachments }): Exclude<Message, { role: "tool" }> => {
    const said = words.trim() ? [text(escapeNoteTags(mask(words)))] : [];
    if (role === "assistant") return { role, content: said };
    return { role, content: [...attachments.flatMap((file) => files.get(file) ?? FILE_LEFT_OUT), ...said] };
  });
  return opening.length > 0 ? [{ role: "user", content: opening }, ...messages] : messages;
}
