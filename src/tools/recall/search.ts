// Searches earlier conversations by words and by time, and chooses which messages to show round each hit.
import type { Asker } from "../../domain/search.ts";
import { UsageError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { findTime, type NamedTime, type Period } from "../../lib/text/periods.ts";
import { allTerms, terms, weightOf } from "../../lib/text/terms.ts";
import type { Meaning } from "../../models/embeddings/meaning.ts";
import type { Database } from "../../store/database.ts";
import {
  countSaid,
  messagesDuring,
  messagesWithTerm,
  readSaid,
  withNeighbours,
  type SaidMessage,
  type SearchScope,
} from "../../store/said.ts";
import { linkNeighbours, rankMessages, type ScoredMessage } from "./rank.ts";

const MAX_QUERY = { characters: 1000, terms: 32 };
/** The most characters that are shown of a message: of a hit and its context, and in the overview of a period. */
const EXCERPT = 500;
const OVERVIEW_EXCERPT = 250;
/** So many of the best hits get the messages on both sides. The others get the better one, and both if room is left. */
const HITS_WITH_BOTH_SIDES = 3;
/** A hit with less than this share of the best score is noise. */
const NOISE = 0.1;
/** A name is usual when it is in this share of all messages, and in at least so many. */
const USUAL_NAME = { share: 0.05, count: 10 };
const OVERVIEW_HITS = 16;
const HITS_BESIDE_OVERVIEW = 3;
/** How many messages on each side `openAround` shows. */
const AROUND = 8;

/** Beside a time, these say only that there was a conversation: "what did we talk about yesterday?" */
const TALK =
  /\b(talk|chatt?|discuss(ion)?|say|said|tell|told|spoke|speak|ask|mention|conversation|message|happen)(s|ed|ing)?\b|[聊说說谈談]|[讨討][论論]/gi;

export interface Searcher {
  db: Database;
  scope: SearchScope;
  /** Applied before a text is cut, since half a secret would not be recognised. */
  mask(text: string): string;
  /** The ids of messages to leave out. */
  hidden?: number[];
  meaning: Meaning | undefined;
  asker: Asker;
}

export interface SearchRequest {
  /** Words, which may name a time, as "the boiler last week" does. */
  query?: string;
  /** From the start of this time on. */
  after?: string;
  /** Up to the start of this time, or to its end when that is where `after` starts too. */
  before?: string;
}

/** How much to return. Messages are added, the best first, until both are reached. */
export interface ResultSize {
  characters: number;
  hits: number;
  /** The characters that a message takes when it is shown. */
  sizeOf(message: SaidMessage, isHit: boolean): number;
}

/** Each text is on one line, and a long one is cut to the part that matches best. */
export interface Hit {
  message: SaidMessage;
  /** The messages round it, in order. None of them is in another hit. */
  context: SaidMessage[];
  score: number;
}

export interface SearchResult {
  /** The best first. For a time with no words to search for, in the order of time. */
  hits: Hit[];
  /** How many messages the time has, when it was searched with no words and the hits are only a sample. */
  sampledFrom?: number;
}

export async function searchSaid(searcher: Searcher, request: SearchRequest, size: ResultSize): Promise<SearchResult> {
  const { db, scope, meaning, asker } = searcher;
  const { query = "" } = request;
  const { time, subject } = readQuery(query);
  const limits = limitsOf(request);
  const hidden = new Set(searcher.hidden);
  const within = limits && new Set(messagesDuring(db, scope, limits));
  const allows = (id: number): boolean => !hidden.has(id) && (within?.has(id) ?? true);

  function hitsFor(found: string[], periods: Period[], nearest = new Map<number, number>()): Hit[] {
    const weighted = [...new Set(found)].map((term): [string, number] => [term, weightOf(term)]);
    const wanted = new Map(weighted.toSorted((a, b) => b[1] - a[1]).slice(0, MAX_QUERY.terms));
    const ranked = rankMessages(db, { scope, terms: wanted, periods, nearest, allows });
    return chooseHits(ranked, (id) => excerptOf(searcher, id, EXCERPT, wanted), size);
  }

  // "The trip in March" may have been planned in January, and April may be a person, so such a name is a word too.
  const name = terms(time?.name ?? "");
  if (subject.length > 0) {
    const nearest = await meaning?.nearestMessages(scope, withoutUsualNames(searcher, query), asker, allows);
    return { hits: hitsFor([...subject, ...name], time?.periods ?? [], nearest) };
  }
  const result = overview(searcher, time?.periods ?? (limits ? [limits] : []), allows);
  if (name.length === 0 || /\d/.test(time?.words ?? "")) return result;
  for (const { message, context } of result.hits) for (const { id } of [message, ...context]) hidden.add(id);
  return { ...result, hits: [...result.hits, ...hitsFor(name, []).slice(0, HITS_BESIDE_OVERVIEW)] };
}

/** The time that a query names, and the terms of its other words. */
function readQuery(typed: string): { time: NamedTime | undefined; subject: string[] } {
  const query = oneLine(typed.slice(0, MAX_QUERY.characters).normalize("NFKC"));
  const time = findTime(query);
  const start = time ? query.toLowerCase().indexOf(time.words) : 0;
  const rest = time ? `${query.slice(0, start)} ${query.slice(start + time.words.length)}`.replace(TALK, " ") : query;
  // A capital within a sentence marks a name that looks like a stop word: "what did Will say?"
  const names = rest.match(/(?<=[a-z,] )[A-Z][A-Za-z]+/g) ?? [];
  const subject = [...terms(rest), ...allTerms(names.join(" "))];
  return { time, subject: subject.length > 0 || time ? subject : allTerms(query) };
}

/**
 * Drops the names that come up all the time, such as the user's own. A name weighs heavily in an embedding, so the
 * nearest messages would be the greetings.
 */
function withoutUsualNames({ db, scope }: Searcher, query: string): string {
  const usual = Math.max(USUAL_NAME.count, countSaid(db, scope) * USUAL_NAME.share);
  const rest = query.slice(0, MAX_QUERY.characters).replace(/(\p{Lu}\p{L}+)(?:['’]s)? ?/gu, (whole, name: string) => {
    const [term] = terms(name);
    return term && messagesWithTerm(db, scope, term).length > usual ? "" : whole;
  });
  return terms(rest).length > 0 ? rest : query;
}

function limitsOf({ after, before }: SearchRequest): Period | undefined {
  const [start, end] = [periodOf("after", after), periodOf("before", before)];
  if (!start && !end) return undefined;
  const from = start?.from ?? 0;
  const to = !end ? Number.MAX_SAFE_INTEGER : end.from > from ? end.from : end.to;
  if (start && to <= from) throw new UsageError(`Nothing is both after ${after} and before ${before}. Swap the two.`);
  return { from, to };
}

function periodOf(name: string, typed: string | undefined): Period | undefined {
  if (!typed?.trim()) return undefined;
  const period = findTime(typed.slice(0, MAX_QUERY.characters))?.periods[0];
  if (period) return period;
  throw new UsageError(
    `${name}: "${clip(oneLine(typed), 60)}" is not a date. Write it as 2026-03-14, 2026-03, yesterday or last week.`,
  );
}

/** Takes messages by their score. One that lies next to a message already taken joins its hit, and others start a hit. */
function chooseHits(ranked: ScoredMessage[], read: (id: number) => SaidMessage | undefined, size: ResultSize): Hit[] {
  const hits = new Map<ScoredMessage, Hit>();
  const hitOf = new Map<ScoredMessage | undefined, Hit>();
  let left = size.characters;

  function addContext(hit: Hit, scored: ScoredMessage | undefined, isNeeded = false): void {
    const message = scored && !hitOf.has(scored) && (isNeeded || left > 0) ? read(scored.id) : undefined;
    if (!message || (!isNeeded && size.sizeOf(message, false) > left)) return;
    left -= size.sizeOf(message, false);
    hit.context.push(message);
    hitOf.set(scored, hit);
  }

  function addHit(scored: ScoredMessage): void {
    const message = read(scored.id);
    if (!message) return;
    const hit: Hit = { message, context: [], score: scored.score };
    left -= size.sizeOf(message, true);
    hits.set(scored, hit);
    hitOf.set(scored, hit);
    // A question needs its reply, and a reply its question.
    const { previous, next } = scored;
    const isNextBetter = !previous || (next && (next.score - previous.score || +(message.role === "user")) > 0);
    addContext(hit, isNextBetter ? next : previous, true);
    if (hits.size <= HITS_WITH_BOTH_SIDES) addContext(hit, isNextBetter ? previous : next, true);
  }

  const lowest = (ranked[0]?.score ?? 0) * NOISE;
  for (const scored of ranked) {
    if (scored.score < lowest || (left <= 0 && hits.size >= size.hits)) break;
    if (hitOf.has(scored)) continue;
    const beside = hitOf.get(scored.previous) ?? hitOf.get(scored.next);
    if (beside) addContext(beside, scored);
    else addHit(scored.matches ? scored : ([scored.previous, scored.next].find((near) => near?.matches) ?? scored));
  }
  for (const [{ previous, next }, hit] of hits) {
    for (const near of [next, previous]) addContext(hit, near);
    hit.context.sort((a, b) => a.id - b.id);
  }
  return [...hits.values()];
}

/** What was said in the latest of these periods that has any messages: all of it, or an even sample. */
function overview(searcher: Searcher, periods: Period[], allows: (id: number) => boolean): SearchResult {
  const { db, scope } = searcher;
  let ids: number[] = [];
  for (const period of periods) if (ids.length === 0) ids = messagesDuring(db, scope, period).filter(allows);
  const isSample = ids.length > 2 * OVERVIEW_HITS;
  const step = ids.length / OVERVIEW_HITS;
  const chosen = isSample ? Array.from({ length: OVERVIEW_HITS }, (_, at) => ids[Math.floor(at * step)] ?? 0) : ids;
  const inPeriod = new Set(ids);
  const near = linkNeighbours(withNeighbours(db, scope, chosen, 1), { allows: (id) => inPeriod.has(id) });

  const unshown = new Set(near.map(({ id }) => id));
  const take = (id = 0): SaidMessage[] => {
    const message = unshown.delete(id) && excerptOf(searcher, id, OVERVIEW_EXCERPT);
    return message ? [message] : [];
  };
  const hits = chosen.flatMap((id): Hit[] => {
    const { previous, next } = near.find((message) => message.id === id) ?? {};
    const [message] = take(id);
    if (!message) return [];
    return [{ message, context: take((message.role === "user" ? next : previous)?.id), score: 0 }];
  });
  return { hits, ...(isSample && { sampledFrom: ids.length }) };
}

/**
 * A message, whole if it fits in half of `characters`, with the messages before and after it. Undefined if the scope
 * has no such message.
 */
export function openAround(searcher: Searcher, id: number, characters: number): Hit | undefined {
  const near = withNeighbours(searcher.db, searcher.scope, [id], AROUND)
    .map((message) => message.id)
    .filter((each) => !searcher.hidden?.includes(each));
  const message = near.includes(id) ? excerptOf(searcher, id, Math.floor(characters / 2)) : undefined;
  if (!message) return undefined;
  const share = Math.floor((characters - message.text.length) / near.length);
  const context = near.flatMap((each) => (each !== id && excerptOf(searcher, each, share)) || []);
  return { message, context, score: 0 };
}

function excerptOf(
  { db, mask }: Searcher,
  id: number,
  length: number,
  wanted = new Map<string, number>(),
): SaidMessage | undefined {
  const message = readSaid(db, id);
  if (!message) return undefined;
  const text = oneLine(mask(message.text));
  const start = text.length > length && wanted.size > 0 ? bestStart(text, length, wanted) : 0;
  return { ...message, text: clip(start > 0 ? `…${text.slice(start).toWellFormed()}` : text, length) };
}

/** Where the stretch of `length` characters with the most of the wanted terms begins. */
function bestStart(text: string, length: number, wanted: Map<string, number>): number {
  // Pieces of up to a fifth of the length, which end at a space where there is one.
  const size = Math.floor(length / 5);
  const pieces = Array.from(text.matchAll(new RegExp(`.{1,${size}}(?: |$)|.{${size}}`, "g")), (piece) => ({
    start: piece.index,
    found: allTerms(piece[0]).filter((term) => wanted.has(term)),
  }));
  let best = { at: 0, weight: 0 };
  for (const [at, { found }] of pieces.entries()) {
    if (found.length === 0) continue;
    const together = new Set(pieces.slice(at, at + 3).flatMap((piece) => piece.found));
    const weight = [...together].reduce((sum, term) => sum + (wanted.get(term) ?? 0), 0);
    if (weight > best.weight) best = { at, weight };
  }
  return pieces[best.at - 1]?.start ?? 0;
}
