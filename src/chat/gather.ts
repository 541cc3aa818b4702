// Which of the entries that wait in a lane belong to one turn.
import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../store/database.ts";
import { entryAfter, type Entry } from "../store/inbox.ts";
import { laneOf } from "./work.ts";

/** How long the rest of an album or of a long paste may take to arrive. */
const GATHER_MS = 800;

export type Entries = [Entry, ...Entry[]];

/** Whether a message that arrives at that time is the rest of this one. */
export function awaitsMore({ work, at }: Entry, now: number): boolean {
  return work.kind === "message" && work.input.partial === true && now >= at && now < at + GATHER_MS;
}

/** An entry with the rest of its album or long paste, once that is all there. */
export async function gather(db: Database, entry: Entry, signal: AbortSignal): Promise<Entries> {
  if (entry.turn !== undefined) return [entry];
  for (;;) {
    const rest = following(db, entry, (next, previous) => awaitsMore(previous, next.at));
    const last = rest.at(-1) ?? entry;
    if (!awaitsMore(last, Date.now())) return [entry, ...rest];
    await sleep(last.at + GATHER_MS - Date.now(), undefined, { signal });
  }
}

/** What the sender of a message has added since its turn began. */
export function latecomers(db: Database, entry: Entry, began: number): Entry[] {
  return entry.work.kind === "message" ? following(db, entry, (next) => next.at >= began) : [];
}

/**
 * The messages right behind an entry, with the notes between them, which they may refer to. Only its own sender's
 * count, or a guest could borrow the owner's turn.
 */
function following(db: Database, entry: Entry, joins: (next: Entry, previous: Entry) => boolean): Entry[] {
  const lane = laneOf(entry.work);
  const own = entry.work.origin;
  const [found, notes]: [Entry[], Entry[]] = [[], []];
  for (let next = entryAfter(db, lane, entry.id); next; next = entryAfter(db, lane, next.id)) {
    const { kind, origin } = next.work;
    if (origin.audience !== own.audience) break;
    if (kind === "note") notes.push(next);
    if (kind === "note" || kind === "report") continue;
    const alike = kind === "message" && origin.sender.id === own.sender.id && origin.byOwner === own.byOwner;
    if (!alike || !joins(next, found.at(-1) ?? entry)) break;
    found.push(...notes.splice(0), next);
  }
  return found;
}
