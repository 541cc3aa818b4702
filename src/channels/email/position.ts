// How far the mailbox has been read. It goes by the numbers that the server gives to mails, and never by what is unread.
import type { FetchMessageObject } from "imapflow";
import type { Listener } from "../../domain/channel.ts";
import { DAY_MS } from "../../lib/durations.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import type { EmailSettings } from "./account.ts";
import type { Mailbox } from "./imap.ts";

const MAX_IDS = 50;

/** When the latest mail arrived, by the server's clock. That counts whole seconds, so `ids` names the mails of that second. */
interface Latest {
  at: number;
  ids: string[];
}

interface Stored {
  validity: string;
  uid: number;
  latest: Latest;
  /** Set when the server has numbered its mails anew: those below this number are told apart by their time. */
  renumbered?: Latest & { below: number };
}

export interface Position {
  /** The numbers of the mails that have not been looked at, in order. */
  unread(): Promise<number[]>;
  /** Whether a mail is an old one under a new number, such as one that was moved back from the archive. */
  isOld(mail: FetchMessageObject): boolean;
  advance(mail: FetchMessageObject): void;
}

/** What these functions need of a mail. */
export const POSITION_FIELDS = { uid: true, internalDate: true, envelope: true, flags: true };

const timeOf = (date: Date | string | undefined): number => new Date(date ?? NaN).getTime();
const idOf = ({ envelope }: FetchMessageObject): string => fingerprint(envelope?.messageId ?? "").slice(0, 8);

function withMail(latest: Latest, mail: FetchMessageObject): Latest {
  const at = timeOf(mail.internalDate);
  // One mail with a date far ahead must not make all later ones look old.
  if (!(at >= latest.at && at < Date.now() + DAY_MS / 2)) return latest;
  return { at, ids: [...(at === latest.at ? latest.ids.slice(-MAX_IDS) : []), idOf(mail)] };
}

/** At the very first start, all that is in the mailbox counts as read. */
export async function openPosition(
  { client, status }: Mailbox,
  settings: EmailSettings,
  listener: Listener,
): Promise<Position> {
  const key = `position:${fingerprint([settings.imapUsername, settings.imapMailbox].join("\n").toLowerCase())}`;
  const validity = String(status.uidValidity);
  const saved = listener.cursors()[key];
  let stored = saved ? (JSON.parse(saved) as Stored) : undefined;

  if (stored?.validity !== validity) {
    const last =
      status.exists > 0
        ? await client.fetchAll(`${Math.max(1, status.exists - MAX_IDS)}:${status.exists}`, POSITION_FIELDS)
        : [];
    // Some servers do not say which number comes next.
    const below = Math.max(status.uidNext || 1, ...last.map(({ uid }) => uid + 1));
    if (stored) {
      const recent = await client.search({ since: new Date(stored.latest.at - 2 * DAY_MS) }, { uid: true });
      if (!recent) throw new Error("it could not search the mailbox");
      const uid = recent.reduce((least, each) => Math.min(least, each), below) - 1;
      stored = { validity, uid, latest: stored.latest, renumbered: { ...stored.latest, below } };
    } else stored = { validity, uid: below - 1, latest: last.reduce(withMail, { at: 0, ids: [] }) };
    listener.saveCursor(key, JSON.stringify(stored));
  }
  let position = stored;

  return {
    async unread() {
      await client.noop();
      if (client.mailbox && client.mailbox.exists === 0) return [];
      // A range that starts past the end gives the last mail again.
      const found = await client.fetchAll(`${position.uid + 1}:*`, { uid: true }, { uid: true });
      return found
        .map(({ uid }) => uid)
        .filter((uid) => uid > position.uid)
        .toSorted((a, b) => a - b);
    },
    isOld(mail) {
      const { latest, renumbered } = position;
      const arrived = timeOf(mail.internalDate);
      if (!renumbered || mail.uid >= renumbered.below) return arrived < latest.at - DAY_MS;
      // A move to another server may have given every mail a new time of arrival, too.
      const looksOld = mail.flags?.has("\\Seen") || timeOf(mail.envelope?.date) < renumbered.at - DAY_MS;
      return looksOld || arrived < renumbered.at || renumbered.ids.includes(idOf(mail));
    },
    advance(mail) {
      position = { ...position, uid: mail.uid, latest: withMail(position.latest, mail) };
      listener.saveCursor(key, JSON.stringify(position));
    },
  };
}
