// Scores earlier messages for a query. It is BM25, in which a message also counts as having a share of its neighbours'
// words: an answer often has none of the words of its question.
import { DAY_MS, HOUR_MS } from "../../lib/durations.ts";
import type { Period } from "../../lib/text/periods.ts";
import type { Database } from "../../store/database.ts";
import { countSaid, messagesDuring, messagesWithTerm, withNeighbours } from "../../store/said.ts";
import type { IndexedMessage, SearchScope } from "../../store/said.ts";

/** BM25's k1 and b. A term counts once in a message, however often it is there. */
const K1 = 0.6;
const B = 0.6;
/** The share that a message gets of a term in the message so many places away. */
const SHARE_BY_DISTANCE = [1, 0.4, 0.3, 0.2, 0.1];
/** The share that a reply gets of a term in the question before it. */
const SHARE_OF_QUESTION = 0.8;
/** The score is multiplied by these when the query names the speaker, or the time at which the message was sent. */
const NAMED_SPEAKER = 1.5;
const NAMED_TIME = 2;
/** People tell of an event in the days after it, so those days count for half as much as the named time. */
const TOLD_WITHIN_MS = 7 * DAY_MS;
/** Messages that are further apart than this are not about the same thing. */
const TOPIC_GAP_MS = 6 * HOUR_MS;
/**
 * Nearness in meaning counts above `from` standard deviations. Each further one adds `weight` times a rare word's
 * score.
 */
const MEANING = { from: 1, weight: 0.2 };
/** How many messages, the best by their own words, are scored together with their neighbours. */
const CANDIDATES = 100;

export interface MessageQuery {
  scope: SearchScope;
  /** Each term with its weight. */
  terms: Map<string, number>;
  /** Messages of these periods are preferred. */
  periods: Period[];
  /** The messages that are nearest in meaning, each with how many standard deviations it stands out. */
  nearest: Map<number, number>;
  /** Whether a message may be returned. */
  allows(id: number): boolean;
}

export interface ScoredMessage extends IndexedMessage {
  score: number;
  /** Whether it matches by itself, and not only through its neighbours. */
  matches: boolean;
  /** The messages just before and after it, unless a long pause lies between. */
  previous?: ScoredMessage;
  next?: ScoredMessage;
}

/** One reason to return a message, such as a term that it holds. */
interface Clue {
  weight: number;
  /** The ids of the messages to which it applies, in rising order. */
  ids: number[];
}

/** The best first. Of equally good messages, the newer comes first. */
export function rankMessages(db: Database, query: MessageQuery): ScoredMessage[] {
  const { scope, periods } = query;
  const total = countSaid(db, scope);
  const idf = (count: number): number => Math.log(1 + (Math.max(0, total - count) + 0.5) / (count + 0.5));
  const clues = Array.from(query.terms, ([term, weight]): Clue => {
    const ids = messagesWithTerm(db, scope, term);
    return { ids, weight: weight * idf(ids.length) };
  });
  const during = periods.flatMap((period) => messagesDuring(db, scope, period));

  const near = [...query.nearest].filter(([, nearness]) => nearness > MEANING.from);
  const candidates = [...bestByOwnWords(clues, during, query), ...near.map(([id]) => id)];
  // One more than the shares reach, so that each message that gets a share has both of its neighbours.
  const messages = linkNeighbours(withNeighbours(db, scope, candidates, SHARE_BY_DISTANCE.length), query);
  addScores(messages, clues);
  // Meaning is weighed against a rare word, whose score grows with the number of messages.
  addMeaning(messages, new Map(near), idf(1));

  const isNamedTime = (at: number, laterMs = 0): boolean =>
    periods.some(({ from, to }) => at >= from && at < to + laterMs);
  // With no match at the named time, its messages are the best guess: "what did we decide yesterday?"
  const guessesByTime = !messages.some(({ at, matches }) => matches && isNamedTime(at));
  for (const message of messages) {
    if (isNamedTime(message.at)) {
      if (guessesByTime) Object.assign(message, { matches: true, score: message.score + idf(during.length) / 2 });
      message.score *= NAMED_TIME;
    } else if (isNamedTime(message.at, TOLD_WITHIN_MS)) {
      message.score *= (1 + NAMED_TIME) / 2;
    }
    if (message.speaker.split(" ").some((term) => query.terms.has(term))) message.score *= NAMED_SPEAKER;
  }
  return messages.filter(({ score }) => score > 0).toSorted((a, b) => b.score - a.score || b.at - a.at || b.id - a.id);
}

function bestByOwnWords(clues: Clue[], during: number[], { allows }: MessageQuery): number[] {
  // The ids of a clue are in rising order, and those of a period need not be.
  const highest = Math.max(
    during.reduce((a, b) => Math.max(a, b), 0),
    ...clues.map(({ ids }) => ids.at(-1) ?? 0),
  );
  const scores = new Float32Array(highest + 1);
  for (const { ids, weight } of clues) ids.forEach((id) => (scores[id] = (scores[id] ?? 0) + weight));
  during.forEach((id) => (scores[id] = (scores[id] ?? 0) * NAMED_TIME + Number.EPSILON));

  // From the newest on. The list is cut back whenever it has doubled, and after that only a better message gets in.
  let best: number[] = [];
  let lowest = 0;
  const cut = (): number[] => best.toSorted((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).slice(0, CANDIDATES);
  for (let id = highest; id > 0; id--) {
    if ((scores[id] ?? 0) <= lowest || !allows(id) || best.push(id) < 2 * CANDIDATES) continue;
    best = cut();
    lowest = scores[best.at(-1) ?? 0] ?? 0;
  }
  return cut();
}

/** Joins each message to its neighbours. They come in the order of their conversations. */
export function linkNeighbours(rows: IndexedMessage[], { allows }: Pick<MessageQuery, "allows">): ScoredMessage[] {
  const messages = rows
    .filter(({ id }) => allows(id))
    .map((row): ScoredMessage =>
      Object.assign(row, { score: 0, matches: false, previous: undefined, next: undefined }),
    );
  for (const [at, message] of messages.entries()) {
    const next = messages[at + 1];
    const follows = next?.conversation === message.conversation && next.position === message.position + 1;
    if (follows && next.at - message.at < TOPIC_GAP_MS) [message.next, next.previous] = [next, message];
  }
  return messages;
}

function addScores(messages: ScoredMessage[], clues: Clue[]): void {
  const averageSize = messages.reduce((sum, { size }) => sum + size, 0) / messages.length || 1;
  for (const { ids, weight } of clues) {
    const frequencies = new Map<ScoredMessage, number>();
    for (const holder of messages.filter(({ id }) => includes(ids, id))) {
      holder.matches = true;
      const frequency = 1 / (1 - B + (B * holder.size) / averageSize);
      for (const [message, share] of sharesFrom(holder)) {
        frequencies.set(message, (frequencies.get(message) ?? 0) + share * frequency);
      }
    }
    for (const [message, frequency] of frequencies) message.score += (weight * frequency * (K1 + 1)) / (frequency + K1);
  }
}

/** A binary search, since a common word is in very many messages. */
function includes(rising: number[], id: number): boolean {
  let low = 0;
  for (let high = rising.length; low < high;) {
    const middle = (low + high) >>> 1;
    if ((rising[middle] ?? 0) < id) low = middle + 1;
    else high = middle;
  }
  return rising[low] === id;
}

function addMeaning(messages: ScoredMessage[], nearest: Map<number, number>, rareWord: number): void {
  const gains = new Map<ScoredMessage, number>();
  for (const holder of messages) {
    const nearness = nearest.get(holder.id);
    if (nearness === undefined) continue;
    holder.matches = true;
    const gain = rareWord * MEANING.weight * (nearness - MEANING.from);
    for (const [message, share] of sharesFrom(holder)) {
      gains.set(message, Math.max(gains.get(message) ?? 0, share * gain));
    }
  }
  for (const [message, gain] of gains) message.score += gain;
}

/** The messages that get a share of this one's terms, itself included. */
function sharesFrom(holder: ScoredMessage): Map<ScoredMessage, number> {
  const shares = new Map<ScoredMessage, number>();
  for (const side of ["previous", "next"] as const) {
    let message: ScoredMessage | undefined = holder;
    for (const share of SHARE_BY_DISTANCE) {
      if (message) shares.set(message, share);
      message = message?.[side];
    }
  }
  return holder.asks && holder.next ? shares.set(holder.next, SHARE_OF_QUESTION) : shares;
}
