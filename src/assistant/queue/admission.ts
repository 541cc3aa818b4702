// The way in from a channel: checks who sent a message, drops repeats, and puts the rest in the inbox.
import { findChannel } from "../../channels/registry.ts";
import { channelSettings } from "../../config/channels.ts";
import { escapeId, conversationAt, type Input } from "../../domain/channel.ts";
import { laneOf, type Origin } from "../../domain/work.ts";
import { HOUR_MS, MINUTE_MS } from "../../lib/durations.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { countWaiting, lastEntry, takeReceipt, takeVersionReceipt } from "../../store/inbox.ts";
import { firstIdOf } from "../../store/moved-chats.ts";
import { addToOutbox } from "../../store/outbox.ts";
import { savePerson } from "../../store/people.ts";
import { claimImported } from "../access/imported-chats.ts";
import { acceptInvitation, greetStranger } from "../access/pairing.ts";
import { TERMINAL, originOf, roleOf, tieListedNames } from "../access/roles.ts";
import type { Assistant, Queue } from "../assistant.ts";
import { toWork } from "../commands/commands.ts";
import { continues } from "../turn/gather.ts";

/**
 * With this many messages waiting in a conversation, a guest's next one is turned down, and they are told. Leaving it
 * with the platform would hold up everyone's messages behind it. An owner has no limit.
 */
export const MAX_WAITING = 5000;

/** The owner's typed replies to questions. The gateway's `Approvals` is this. */
export interface TypedAnswers {
  /** Whether a message has the form of an answer. Such a message never goes to the model. */
  isAnswer(input: Input): boolean;
  /** Acts on the message if it is an answer. Returns what to tell its sender, if anything. */
  respond(origin: Origin, input: Input): string | undefined;
}

/** Decides what becomes of a message. When this returns, that is on the disk, and the platform may be told. */
export function admit(
  assistant: Assistant,
  queue: Queue,
  channel: string,
  received: Input,
  answers: TypedAnswers,
): void {
  const { config, db, log } = assistant;
  const address = { ...received.address, chat: firstIdOf(db, channel, received.address.chat) };
  const input = { ...received, address };
  const { sender } = input;
  // Work under this id has the owner's rights for good, so nobody on a platform may have it.
  if (sender.id === TERMINAL.id) {
    return log.warn({ channel }, `A message is ignored, because the id "${sender.id}" is reserved`);
  }
  tieListedNames(config, db, channel, sender);
  const role = roleOf(config, db, channel, sender);
  if (address.group && !role && input.addressed) explainSilence(assistant, input);
  const isAnswer = answers.isAnswer(input);
  if (address.group && !(role && (isAnswer || isForBot(assistant, channel, input)))) return;
  if (!role && findChannel(channel)?.noPairing) {
    return log.info(
      { channel, id: sender.id },
      `A stranger wrote. To let them in, add them to channels.${channel}.allowFrom`,
    );
  }

  db.durably(() => {
    if (!recordIfNew(assistant, input)) return;
    if (!address.group && acceptInvitation(db, channel, input)) return;
    if (!role) {
      const code = greetStranger(config, db, channel, input);
      if (code) {
        log.info(
          { channel, id: sender.id },
          `A stranger wrote. To let them in as a guest, run: nanobot pairing approve ${code} (add --owner if it is you)`,
        );
      }
      return;
    }
    if (!address.group) savePerson(db, channel, sender, address.chat);
    const origin = originOf(address, sender, role);
    const response = answers.respond(origin, input);
    if (response) queue.frontend.post(origin, { kind: "notice", text: response });
    if (isAnswer) return;

    const work = toWork(origin, input);
    claimImported(db, origin);
    if (role === "owner" || countWaiting(db, laneOf(work)) < MAX_WAITING) return queue.submit(work);
    if (isFirstTimeIn(assistant, MINUTE_MS, `full:${laneOf(work)}`)) {
      const text = `${MAX_WAITING} messages are waiting here, so I am not taking more. Send the rest later, or /stop.`;
      queue.frontend.post(origin, { kind: "notice", text });
    }
  });
}

/** False for a message that is offered again, and for an edit that changes nothing we read, such as a reaction. */
function recordIfNew({ db }: Assistant, { id, edits, address: { channel }, text, attachments }: Input): boolean {
  if (!takeReceipt(db, `${channel}:${escapeId(id)}`)) return false;
  const content = JSON.stringify([text, attachments.map(({ name, size }) => [name, size])]);
  return takeVersionReceipt(db, `${channel}:${escapeId(edits ?? id)}`, fingerprint(content).slice(0, 6));
}

/**
 * Whether to answer a message in a group. One without a mention still counts if it continues one that had it: the rest
 * of an album or of a long paste, or the forward after a comment.
 */
function isForBot({ config, db }: Assistant, channel: string, input: Input): boolean {
  if (input.addressed) return true;
  // In an open group every message counts, except a command for another bot.
  if (channelSettings(config, channel).groupPolicy === "open") return !/^\/\w+@\w/.test(input.text);
  const last = lastEntry(db, conversationAt(input.address));
  return last?.work.origin.sender.id === input.sender.id && continues(last, input, Date.now());
}

/** Logs why someone who spoke to the bot in a group gets no answer. An anonymous sender may be the owner, and is told. */
function explainSilence(assistant: Assistant, { address, sender, anonymous }: Input): void {
  const { db, log } = assistant;
  const conversation = conversationAt(address);
  db.transaction(() => {
    if (!isFirstTimeIn(assistant, HOUR_MS, `ignored:${conversation}:${sender.id}`)) return;
    const cause = anonymous ? "it was sent anonymously" : "its sender is not let in";
    log.info({ conversation, id: sender.id }, `A message in a group is ignored, because ${cause}`);
    if (anonymous) addToOutbox(db, address, { kind: "notice", text: anonymous.advice }, { onRefusal: "log" });
  });
}

/** Whether this is the first time in the current minute, or hour, that something happens. */
function isFirstTimeIn({ db }: Assistant, periodMs: number, event: string): boolean {
  return takeReceipt(db, `${event}:${Math.floor(Date.now() / periodMs)}`);
}
