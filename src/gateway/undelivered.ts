// What becomes of a reply that its chat will never take: the owner gets it, with the reason.
import { ownerOrigins } from "../assistant/access/roles.ts";
import type { Assistant } from "../assistant/assistant.ts";
import { conversationAt, type Address } from "../domain/channel.ts";
import { codeBlock, codeSpan } from "../lib/text/backticks.ts";
import { oneLine } from "../lib/text/clip.ts";
import { findJob, findRun, saveRun } from "../store/jobs.ts";
import { addToOutbox, type OutboxMessage } from "../store/outbox.ts";
import { findPerson } from "../store/people.ts";

/** Puts the reason in the owner's outbox, and then the reply. They are two messages, in case the reply's text is the cause. */
export function reportUndelivered(assistant: Assistant, outgoing: OutboxMessage, reason: string): void {
  const { db } = assistant;
  const conversation = conversationAt(outgoing.address);
  const run = outgoing.run === undefined ? undefined : findRun(db, outgoing.run);
  if (run) saveRun(db, { ...run, status: "failed", result: `Not delivered. ${reason}\n\n${outgoing.text}` });
  const owner = ownerToTell(assistant, conversation);
  if (!owner) return;

  const job = run && findJob(db, run.job);
  const report = [
    `I could not deliver a message to ${codeSpan(conversation)}. ${reason}`,
    job &&
      `It is from the job ${codeSpan(oneLine(job.name))}, whose results come here while that lasts. To end the job, send \`/cron remove ${job.id}\`.`,
    "Here is the message:",
  ];
  addToOutbox(db, owner, { kind: "notice", text: report.filter(Boolean).join("\n\n") }, { onRefusal: "retry" });
  const { text, format, buttons } = outgoing;
  // A guest chooses the words of their reminders, which must not pass for the bot's own in the owner's chat.
  const copy = outgoing.byOwner ? { text, format } : { text: codeBlock(text) };
  addToOutbox(db, owner, { kind: "message", ...copy, buttons }, { onRefusal: "retry-then-log" });
}

/**
 * Prefers an owner's direct chat that has been used and is not the one that refused. If there is none, the report waits
 * in the first owner's chat until that takes messages again.
 */
function ownerToTell({ config, db }: Assistant, refused: string): Address | undefined {
  const owners = ownerOrigins(config, db);
  const other = owners.find(
    ({ conversation, address: { channel }, sender }) =>
      conversation !== refused && findPerson(db, channel, sender.id)?.chat,
  );
  return (other ?? owners[0])?.address;
}
