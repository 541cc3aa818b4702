// What becomes of a reply that its chat will never take: the owner gets it, with the reason.
import { conversationAt } from "../channels/channel.ts";
import type { Assistant } from "../chat/assistant.ts";
import { ownerOrigins } from "../chat/roles.ts";
import { addLetter, type Letter } from "../store/outbox.ts";
import { codeBlock, codeSpan } from "../text/backticks.ts";

/** Puts the reason in the owner's outbox, and then the reply. They are apart in case the reply's text is the cause. */
export function reportUndelivered({ config, db }: Assistant, letter: Letter, reason: string): void {
  const conversation = conversationAt(letter.address);
  const owners = ownerOrigins(config, db).map(({ address }) => address);
  // If an owner's own chat refused and there is no other, the news waits there until it takes messages again.
  const owner = owners.find((address) => conversationAt(address) !== conversation) ?? owners[0];
  if (!owner) return;
  const news = `I could not deliver a message to ${codeSpan(conversation)}. ${reason}`;
  const advice = "If it comes from a job and that chat is gone, ask me to remove the job. Here is the message:";
  addLetter(db, owner, { kind: "notice", text: `${news}\n\n${advice}` }, { onRefusal: "retry" });
  // A guest chooses the words of their reminders, which must not pass for the bot's own in the owner's chat.
  const reply = letter.byOwner ? letter : { text: codeBlock(letter.text), buttons: letter.buttons };
  addLetter(db, owner, { ...reply, file: undefined, kind: "message" }, { onRefusal: "log" });
}
