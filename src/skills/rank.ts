// BM25F over three fields, with every statistic taken from the skills at hand and one audience's requests.
import type { Audience } from "../sandbox/policy.ts";
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import { terms } from "../text/terms.ts";
import { headTerms, openCatalog, type Catalog } from "./catalog.ts";
import { learnedExamples, toExample, type Learned } from "./examples.ts";
import type { Skill } from "./skill.ts";

export interface Match {
  skill: Skill;
  score: number;
}

const loans = new WeakMap<Database, { lender: Database; without: string }>();

/** Has a throw-away store rank by another's index and history, as if they had never seen one example. */
export function lendIndex(lender: Database, borrower: Database, without: string): void {
  loans.set(borrower, { lender, without });
}

/** The skills that match a message at all, the best first. `without` is an example to treat as never seen. */
export async function rankSkills(
  db: Database,
  skills: Skill[],
  query: string,
  options: { audience: Audience; limit: number; without?: string },
): Promise<Match[]> {
  const loan = loans.get(db);
  if (loan) return rankSkills(loan.lender, skills, query, { ...options, without: loan.without });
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
