// BM25F over three fields, with every statistic taken from the skills at hand and one audience's requests.
import { existsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Audience } from "../sandbox/policy.ts";
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import { terms } from "../text/terms.ts";
import { examplesStamp, learnedExamples, toExample, writtenExamples, type Learned } from "./examples.ts";
import { readBody } from "./read.ts";
import type { Skill } from "./skill.ts";

export interface Match {
  skill: Skill;
  score: number;
}

/** The skills that match a message at all, the best first. `without` is an example to treat as never seen. */
export async function rankSkills(
  db: Database,
  skills: Skill[],
  query: string,
  options: { audience: Audience; limit: number; without?: string },
): Promise<Match[]> {
  const catalog = await openCatalog(db, skills);
  const without = toExample(options.without ?? "");
  const learned = learnedExamples(db, options.audience, without);
  const scores = score(catalog, learned, queryTerms(query), without);

  const lowest = scores.toSorted().at(-Math.max(options.limit, POOL)) ?? 0;
  const best: (Match & { at: number })[] = [];
  skills.forEach((skill, at) => {
    const found = scores[at] ?? 0;
    if (found > 0 && found >= lowest) best.push({ skill, score: found, at });
  });
  const pool = best.sort(byScore).splice(0, POOL);
  const subjects = pool.map(({ skill, at }) => {
    const written = index.examplesOf(db, catalog.entries[at]?.id ?? 0).filter((example) => example !== without);
    const examples = [...written, ...(learned.bySkill.get(skill.name) ?? [])];
    return new Set([...headTerms(skill), ...examples.flatMap((example) => example.split(" "))]);
  });
  return [...liftSimilar(pool, subjects), ...best]
    .slice(0, options.limit)
    .map((match) => ({ skill: match.skill, score: match.score }));
}

const byScore = (a: Match, b: Match): number => b.score - a.score;

const QUERY_END = { characters: 2000, terms: 48 };

/** What is asked about a long paste stands before it or after it. */
function queryTerms(query: string): Set<string> {
  const first = [...new Set(terms(query.slice(0, QUERY_END.characters)))];
  const last = [...new Set(terms(query.slice(-QUERY_END.characters)).reverse())];
  return new Set([...first.slice(0, QUERY_END.terms), ...last.slice(0, QUERY_END.terms)]);
}

const SATURATION = 1.5;
/** How far each field's length dilutes a mention in it. */
const DILUTION: index.ByField<number> = [0.4, 0.75, 0.9];
const EXAMPLE_WEIGHT = 0.5;
/** However often a body says a word, that is worth less than one mention in a description. */
const BODY_WEIGHT = 0.5;
/** A term that begins another, as "photo" does "photograph", is a partial match. */
const PARTIAL = { letters: 4, weight: 0.5 };

function score(catalog: Catalog, learned: Learned, query: Set<string>, without: string): Float64Array {
  const { db, skills, entries, byId, byName } = catalog;
  const column = (): Float64Array => new Float64Array(skills.length);
  const add = (values: Float64Array, at: number | undefined, amount: number): void => {
    if (at !== undefined) values[at] = (values[at] ?? 0) + amount;
  };
  const hidden = { ids: without ? index.idsWithExample(db, without) : [], terms: without.split(" ") };

  const sizes: index.ByField<Float64Array> = [column(), column(), column()];
  sizes.forEach((values, field) => entries.forEach((entry, at) => add(values, at, entry?.sizes[field] ?? 0)));
  for (const [name, size] of learned.sizes) add(sizes[2], byName.get(name), size);
  for (const id of hidden.ids) add(sizes[2], byId.get(id), -hidden.terms.length);
  const [headLength, bodyLength, examplesLength] = sizes.map((values, at) => lengthFactor(values, DILUTION[at] ?? 0));

  const scores = column();
  const counts: index.ByField<Float64Array> = [column(), column(), column()];
  const strengths = column();
  for (const term of query) {
    for (const values of counts) values.fill(0);
    for (const { term: found, field, count, ids } of postingsLike(db, term)) {
      const amount = count * likeness(term, found);
      for (const id of ids) add(counts[field], byId.get(id), amount);
    }
    learned.byTerm.forEach((names, found) => {
      const amount = likeness(term, found);
      if (amount) for (const name of names) add(counts[2], byName.get(name), amount);
    });
    for (const id of hidden.ids) for (const found of hidden.terms) add(counts[2], byId.get(id), -likeness(term, found));

    // A mention in a body makes a term only a little more common.
    let holders = 0;
    for (let at = 0; at < skills.length; at++) {
      const head = (counts[0][at] ?? 0) / (headLength?.[at] ?? 1);
      const body = (counts[1][at] ?? 0) / (bodyLength?.[at] ?? 1);
      const examples = Math.max(0, counts[2][at] ?? 0) / (examplesLength?.[at] ?? 1);
      const strength = head + BODY_WEIGHT * saturate(body) + EXAMPLE_WEIGHT * examples;
      strengths[at] = strength;
      holders += head + examples > 0 ? 1 : strength;
    }
    const rarity = Math.log((skills.length + 1) / (holders + 0.5));
    for (let at = 0; at < skills.length; at++) add(scores, at, rarity * saturate(strengths[at] ?? 0));
  }
  return scores;
}

const saturate = (count: number): number => count / (count + SATURATION);

/** 1 for a field of average length among the skills that have it. */
function lengthFactor(sizes: Float64Array, dilution: number): Float64Array {
  let [total, present] = [0, 0];
  for (const size of sizes) {
    total += size;
    present += Math.sign(size);
  }
  const average = total / present || 1;
  return sizes.map((size) => 1 - dilution + (dilution * size) / average);
}

function likeness(a: string, b: string): number {
  if (a === b) return 1;
  if (a[0] !== b[0] || Math.min(a.length, b.length) < PARTIAL.letters) return 0;
  return a.startsWith(b) || b.startsWith(a) ? PARTIAL.weight : 0;
}

function postingsLike(db: Database, term: string): index.Posting[] {
  const postings = index.findPostings(db, term, term.length < PARTIAL.letters ? "whole" : "beginning");
  for (let length = PARTIAL.letters; length < term.length; length++) {
    postings.push(...index.findPostings(db, term.slice(0, length), "whole"));
  }
  return postings;
}

const POOL = 20;
const LEADERS = 5;

/**
 * A skill on the same subject as a better match moves towards that match's score. It never reaches it, so a family of
 * near copies cannot push out the one skill that fits best.
 */
function liftSimilar(pool: Match[], subjects: Set<string>[]): Match[] {
  const holders = new Map<string, number>();
  for (const subject of subjects) for (const term of subject) holders.set(term, (holders.get(term) ?? 0) + 1);
  const shared = (a: Set<string> = new Set(), b: Set<string> = a): number => {
    let sum = 0;
    for (const term of a) if (b.has(term)) sum += Math.log(1 + pool.length / (holders.get(term) ?? 1));
    return sum;
  };
  const lengths = subjects.map((subject) => Math.sqrt(shared(subject)));
  const lifted = pool.map((match, at) => {
    let { score: raised } = match;
    for (const [leader, { score: higher }] of pool.slice(0, Math.min(at, LEADERS)).entries()) {
      const cosine = shared(subjects[at], subjects[leader]) / ((lengths[at] || 1) * (lengths[leader] || 1));
      raised += Math.min(0.9, 2 * cosine) * Math.max(0, higher - raised);
    }
    return { skill: match.skill, score: raised };
  });
  return lifted.sort(byScore);
}

/** One list of skills with its entries in the index. The maps give places in the list. */
interface Catalog {
  db: Database;
  skills: Skill[];
  entries: (index.Entry | null)[];
  byId: Map<number, number>;
  byName: Map<string, number>;
  /** The places in batches, those with examples first, in the order in which they are checked for changes. */
  rounds: number[][];
}

const catalogs = new WeakMap<Skill[], Catalog>();
const BATCH = 64;

async function openCatalog(db: Database, skills: Skill[]): Promise<Catalog> {
  const known = catalogs.get(skills);
  if (known?.db === db) {
    // An examples file can change while the list does not. The first batch is checked each time, the others in turn.
    known.rounds.push(...known.rounds.splice(1, 1));
    refresh(known, known.rounds.slice(0, 2).flat());
    return known;
  }

  const byName = new Map(skills.map(({ name }, at) => [name, at] as const).reverse());
  const catalog: Catalog = { db, skills, entries: skills.map(() => null), byId: new Map(), byName, rounds: [] };
  const places = [...skills.keys()];
  await eachBatch(places, (batch) => refresh(catalog, batch));
  await eachBatch(index.otherEntries(db, [...catalog.byId.keys()]), (others) => {
    const gone = others.filter(({ file }) => !existsSync(file)).map(({ id }) => id);
    if (gone.length > 0) index.deleteEntries(db, gone);
  });
  const hasExamples = (at: number): number => Math.sign(catalog.entries[at]?.sizes[2] ?? 0);
  catalog.rounds = batches(places.sort((a, b) => hasExamples(b) - hasExamples(a)));
  catalogs.set(skills, catalog);
  return catalog;
}

function batches<T>(items: T[]): T[][] {
  return Array.from({ length: Math.ceil(items.length / BATCH) }, (_, at) => items.slice(at * BATCH, (at + 1) * BATCH));
}

async function eachBatch<T>(items: T[], work: (batch: T[]) => void): Promise<void> {
  for (const [at, batch] of batches(items).entries()) {
    if (at > 0) await setImmediate();
    work(batch);
  }
}

/** Raise this when a skill's terms would come out differently, and every store indexes its skills anew. */
const INDEX_VERSION = 1;
const MAX_TEXT = 4000;
const OPENING = 2000;

function refresh({ db, skills, entries, byId }: Catalog, places: number[]): void {
  const batch = places.flatMap((at) => skills[at] ?? []);
  const found = index.findEntries(db, batch);
  const stale = batch.flatMap((skill, at) => {
    const stamp = `${INDEX_VERSION} ${skill.stamp} ${examplesStamp(skill)}`;
    if (found[at]?.stamp === stamp) return [];
    const body = readable(() => bodyTerms(readBody(skill)));
    const examples = readable(() => writtenExamples(skill));
    return { file: skill.file, name: skill.name, stamp, head: headTerms(skill), body, examples };
  });
  if (stale.length > 0) index.saveEntries(db, stale);
  const current = stale.length > 0 ? index.findEntries(db, batch) : found;
  places.forEach((place, at) => {
    const entry = current[at] ?? null;
    entries[place] = entry;
    if (entry && !byId.has(entry.id)) byId.set(entry.id, place);
  });
}

function headTerms({ name, alias, description, tags = [] }: Skill): string[] {
  return [...new Set(terms(`${name} ${alias ?? ""}`)), ...terms(`${tags.join(" ")} ${description}`.slice(0, MAX_TEXT))];
}

/** The opening and the headings say what a body is for. The rest is procedure, and would be most of the cost. */
function bodyTerms(body: string): string[] {
  const headings = body.slice(OPENING).match(/^##+ .*/gm) ?? [];
  return terms([body.slice(0, OPENING), ...headings].join("\n").slice(0, MAX_TEXT));
}

/** A skill with a broken file is still found by the rest. The doctor is the one to report it. */
function readable(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}
