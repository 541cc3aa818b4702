import { channelSettings } from "../../config/channels.ts";
import { conversationAt, type Input } from "../../domain/channel.ts";
import { laneOf } from "../../domain/work.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { countWaiting, lastEntry, takeReceipt, takeVersionReceipt } from "../../store/inbox.ts";
import { firstIdOf } from "../../store/moved-chats.ts";
import { addToOutbox } from "../../store/outbox.ts";
import { savePerson } from "../../store/people.ts";
import { claimImported } from "../access/imported-chats.ts";
import { acceptInvitation, greetStranger } from "../access/pairing.ts";
import { originOf, roleOf, tieListedNames } from "../access/roles.ts";
import type { Assistant, Queue } from "../assistant.ts";
import { toWork } from "../commands/commands.ts";
import { continues } from "../turn/gather.ts";

/**
 * With this many messages waiting in a conversation, a guest's next one is turned down, and they are told. Leaving it
 * with the platform would hold up everyone's messages behind it. An owner has no limit.
 */
export const MAX_WAITING = 5000;
const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** Decides what becomes of a message. When this returns, that is on the disk, and the platform may be told. */
export function admit(assistant: Assistant, queue: Queue, channel: string, received: Input): void {
  const { config, db, log } = assistant;
  const address = { ...received.address, chat: firstIdOf(db, channel, received.address.chat) };
  const input = { ...received, address };
  const { sender } = input;
  tieListedNames(config, db, channel, sender);
  const role = roleOf(config, db, channel, sender);
  if (address.group && !role && input.addressed) explainSilence(assistant, input);
  if (address.group && !(role && isForUs(assistant, channel, input))) return;

  db.durably(() => {
    if (!isNews(assistant, input)) return;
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
    const work = toWork(originOf(address, sender, role), input);
    claimImported(db, work.origin);
    if (role === "owner" || countWaiting(db, laneOf(work)) < MAX_WAITING) return queue.submit(work);
    if (isFirstIn(assistant, MINUTE_MS, `full:${laneOf(work)}`)) {
      const text = `${MAX_WAITING} messages are waiting here, so I am not taking more. Send the rest later, or /stop.`;
      queue.frontend.post(work.origin, { kind: "notice", text });
    }
  });
}

/** False for a message that is offered again, and for an edit that changes nothing we read, such as a reaction. */
function isNews({ db }: Assistant, { id, edits, address: { channel }, text, attachments }: Input): boolean {
  if (!takeReceipt(db, `${channel}:${id}`)) return false;
  const content = JSON.stringify([text, attachments.map(({ name, size }) => [name, size])]);
  return takeVersionReceipt(db, `${channel}:${edits ?? id}`, fingerprint(content).slice(0, 6));
}

/** The mention is in only the first photo of an album, the first part of a long paste, or the comment on a forward. */
function isForUs({ config, db }: Assistant, channel: string, input: Input): boolean {
  if (input.addressed) return true;
  // An open group's messages are all for us, but for another bot's commands.
  if (channelSettings(config, channel).groupPolicy === "open") return !/^\/\w+@\w/.test(input.text);
  const last = lastEntry(db, conversationAt(input.address));
  return last?.work.origin.sender.id === input.sender.id && continues(last, input, Date.now());
}

/** Logs why someone who spoke to the bot in a group gets no answer. One who hides who they are may be the owner. */
function explainSilence(assistant: Assistant, { address, sender, anonymous }: Input): void {
  const { db, log } = assistant;
  const conversation = conversationAt(address);
  db.transaction(() => {
    if (!isFirstIn(assistant, HOUR_MS, `ignored:${conversation}:${sender.id}`)) return;
    const cause = anonymous ? "it was sent anonymously" : "its sender is not let in";
    log.info({ conversation, id: sender.id }, `A message in a group is ignored, because ${cause}`);
    if (anonymous) addToOutbox(db, address, { kind: "notice", text: anonymous.advice }, { onRefusal: "log" });
  });
}

/** Whether this is the first time in the current minute, or hour, that something happens. */
function isFirstIn({ db }: Assistant, periodMs: number, event: string): boolean {
  return takeReceipt(db, `${event}:${Math.floor(Date.now() / periodMs)}`);
}
