// What every operation on skills from a chat starts from. The operations return their reply, in the markup of a notice.
import { openAssistant, releaseAssistant } from "../../../assistant/app.ts";
import type { Assistant } from "../../../assistant/assistant.ts";
import type { OwnerChat } from "../../../assistant/operations.ts";
import { withChatCommands } from "../../../domain/chat-commands.ts";
import { describeError } from "../../../lib/errors.ts";

/** Runs `use` on the chat's config and database, and rewords its errors for somebody who has no shell. */
export async function inChat(chat: OwnerChat, use: (assistant: Assistant) => Promise<string>): Promise<string> {
  const assistant = await openAssistant(chat.config, "silent", chat.db);
  try {
    return await use(assistant);
  } catch (error) {
    chat.signal.throwIfAborted();
    throw new Error(withChatCommands(describeError(error)), { cause: error });
  } finally {
    await releaseAssistant(assistant);
  }
}
