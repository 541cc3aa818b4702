// Which of the entries that wait in a lane belong to one turn.
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_QUOTE, textOfWork } from "../../context/user-turn.ts";
import { FORWARD_GAP_MS, type Input } from "../../domain/channel.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { laneOf } from "../../domain/work.ts";
import type { Database } from "../../store/database.ts";
import { entriesAfter, type InboxEntry } from "../../store/inbox.ts";
import { lastMessage } from "../../store/messages.ts";

/** How long the rest of an album or of a long paste, or the comment on a forward, may take to arrive. */
const GATHER_MS = 800;
/** With this many messages waiting behind one, they are answered several to a turn. */
const BACKLOG = 10;
/** The most that one turn takes in at once: entries, files (a full album), and a share of the context window. */
const MAX_ENTRIES = 100;
const MAX_FILES = 10;
const WINDOW_SHARE = 0.25;
/** Rough sizes in tokens: of an attachment, and of what is written round a message. */
const FILE_TOKENS = 1600;
const FRAME_TOKENS = 30;

export type Entries = [InboxEntry, ...InboxEntry[]];

const inputOf = ({ work }: InboxEntry): Input | undefined => (work.kind === "message" ? work.input : undefined);

/** Whether the sender's next message, if it arrives at that time, is the rest of this one. */
function awaitsMore(entry: InboxEntry, now: number): boolean {
  const input = inputOf(entry);
  return Boolean(input?.partial || input?.forwardedFrom) && now >= entry.at && now < entry.at + GATHER_MS;
}

/**
 * Whether a message from the same sender belongs with the one before it. A chat app may send a forward just after its
 * comment, and nothing in the comment says that one will follow.
 */
export function continues(previous: InboxEntry, next: Input, at: number): boolean {
  return awaitsMore(previous, at) || (Boolean(next.forwardedFrom) && Math.abs(at - previous.at) < FORWARD_GAP_MS);
}

/** An entry with the rest of its album, long paste or forward once that is all there, and with edits to them. */
export async function gather(db: Database, entry: InboxEntry, signal: AbortSignal): Promise<Entries> {
  for (;;) {
    const rest = restOf(db, entry);
    const last = rest.at(-1) ?? entry;
    if (rest.length >= MAX_ENTRIES || !awaitsMore(last, Date.now())) return [entry, ...rest];
    await sleep(last.at + GATHER_MS - Date.now(), undefined, { signal });
  }
}

/** What has arrived of the rest of a message. */
function restOf(db: Database, entry: InboxEntry): InboxEntry[] {
  return following(db, entry, (next, input, taken) => {
    const isEditOfTaken = input.edits !== undefined && taken.some((each) => inputOf(each)?.id === input.edits);
    return isEditOfTaken || continues(taken.at(-1) ?? entry, input, next.at);
  });
}

/** Whether the entry that has just been added is the forward that goes with a comment which is not yet acted on. */
export function isAwaitedForward(db: Database, comment: InboxEntry, added: number): boolean {
  const lane = laneOf(comment.work);
  if (entriesAfter(db, comment, 1)[0]?.id !== added || restOf(db, comment).length === 0) return false;
  // While the comment is the last message in the history, the model has neither answered nor called a tool.
  return comment.turn === undefined || lastMessage(db, lane)?.id === comment.turn;
}

/** What the sender of a message has added since its turn began. */
export function midTurnMessages(db: Database, entry: InboxEntry, began: number): InboxEntry[] {
  return following(db, entry, (next) => next.at >= began);
}

/**
 * The entries that open a turn: those that were gathered and, when many messages are waiting, more from the same
 * sender. Other people's messages stay for turns of their own. One that may call for a skill, whose size is not known
 * here, goes alone.
 */
export function withBacklog(db: Database, gathered: Entries): Entries {
  const mayCallSkill = ({ work }: InboxEntry): boolean => /^\/|\$[a-z]/i.test(textOfWork(work));
  const last = gathered.at(-1) ?? gathered[0];
  const behind = entriesAfter(db, last, MAX_ENTRIES);
  if (behind.filter(inputOf).length < BACKLOG || gathered.some(mayCallSkill)) return gathered;
  return [...gathered, ...following(db, last, (next) => !mayCallSkill(next), { skipOthers: true })];
}

/** As many of the entries as one turn can take in, and always the first. The others wait for the next turn. */
export function withinWindow(entries: Entries, contextWindow: number): Entries {
  let [tokens, files] = [0, 0];
  const tooMany = entries.findIndex((entry, index) => {
    const { attachments = [], quoted, partial } = inputOf(entry) ?? {};
    files += attachments.length;
    tokens += FRAME_TOKENS + estimateTokens(textOfWork(entry.work) + (quoted?.text.slice(0, MAX_QUOTE) ?? ""));
    // An album stays whole, whatever the window.
    if (!partial) tokens += attachments.length * FILE_TOKENS;
    return index > 0 && (index >= MAX_ENTRIES || files > MAX_FILES || tokens > contextWindow * WINDOW_SHARE);
  });
  return tooMany < 0 ? entries : [entries[0], ...entries.slice(1, tooMany)];
}

/**
 * The messages right behind a message, with the notes between them, which they may refer to. Only its own sender's
 * count, or a guest could borrow the owner's turn.
 */
function following(
  db: Database,
  entry: InboxEntry,
  joins: (next: InboxEntry, input: Input, taken: InboxEntry[]) => boolean,
  { skipOthers = false } = {},
): InboxEntry[] {
  if (!inputOf(entry)) return [];
  const own = entry.work.origin;
  const [taken, notes]: [InboxEntry[], InboxEntry[]] = [[entry], []];
  for (const next of entriesAfter(db, entry, MAX_ENTRIES)) {
    const { kind, origin } = next.work;
    if (origin.audience !== own.audience) break;
    if (kind === "note") notes.push(next);
    if (kind === "note" || kind === "report") continue;
    const input = inputOf(next);
    const isOwn = origin.sender.id === own.sender.id && origin.byOwner === own.byOwner;
    if (input && !isOwn && skipOthers) continue;
    if (!input || !isOwn || !joins(next, input, taken)) break;
    taken.push(...notes.splice(0), next);
  }
  return taken.slice(1);
}
