// /compact: replaces the older messages with a summary now, without waiting for the context to fill.
import { Conversation } from "../history/conversation.ts";
import { prepareTurn } from "../turn/context.ts";
import { compactHistory } from "../turn/turn.ts";
import type { CommandCall } from "./call.ts";

export async function run({ assistant, queue, origin, args, signal }: CommandCall): Promise<string> {
  const conversation = new Conversation(assistant.db, origin.conversation, origin.audience);
  if (conversation.window.length === 0) return "There is nothing to compact.";
  conversation.closeCalls();
  const work = { kind: "command", origin, name: "compact", args } as const;
  const context = await prepareTurn(assistant, work, conversation, signal);
  const count = conversation.window.length;
  const turn = { assistant, sink: queue, work, conversation, context, signal };
  if (!(await compactHistory(turn, { byHand: { focus: assistant.secrets.mask(args) } }))) {
    return "There is nothing to compact.";
  }
  const summarised = count - conversation.window.length;
  return `Compacted: a summary now stands for ${summarised} of ${count} messages. I can still search all that was said.`;
}
