import { conversationAt, type Input } from "../channels/channel.ts";
import type { ChannelName } from "../config/schema.ts";
import { claimImported } from "../import/claim.ts";
import { countWaiting, lastEntry, takeReceipt } from "../store/inbox.ts";
import { meetPerson } from "../store/people.ts";
import type { Assistant, Queue } from "./assistant.ts";
import { toWork } from "./commands.ts";
import { awaitsMore } from "./gather.ts";
import { acceptInvitation, greetStranger } from "./pairing.ts";
import { originOf, roleOf, tieListedNames } from "./roles.ts";
import { laneOf } from "./work.ts";

const MAX_WAITING = 200;

/** Decides what becomes of a message. When this returns, that is on the disk, and the platform may be told. */
export function admit(assistant: Assistant, queue: Queue, channel: ChannelName, input: Input): void {
  const { config, db, log } = assistant;
  const { address, sender } = input;
  tieListedNames(config, db, channel, sender);
  const role = roleOf(config, db, channel, sender);
  if (address.group && !(role && isForUs(assistant, channel, input))) return;

  db.durably(() => {
    if (!takeReceipt(db, `${channel}:${input.id}`)) return;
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
    if (!address.group) meetPerson(db, channel, sender, address.chat);
    const work = toWork(originOf(address, sender, role), input);
    claimImported(db, work.origin);
    if (countWaiting(db, laneOf(work)) < MAX_WAITING) return queue.submit(work);
    if (takeReceipt(db, `full:${laneOf(work)}:${Math.floor(Date.now() / 60_000)}`)) {
      const text = `${MAX_WAITING} messages are waiting here, so I am not taking more. Send the rest later, or /stop.`;
      queue.outlet.post(work.origin, { kind: "notice", text });
    }
  });
}

/** The mention is in only the first photo of an album, and in only the first part of a long paste. */
function isForUs({ config, db }: Assistant, channel: ChannelName, input: Input): boolean {
  if (input.addressed) return true;
  // An open group's messages are all for us, but for another bot's commands.
  if (config.channels[channel].groupPolicy === "open") return !/^\/\w+@\w/.test(input.text);
  const last = lastEntry(db, conversationAt(input.address));
  return last?.work.origin.sender.id === input.sender.id && awaitsMore(last, Date.now());
}
