// Scores skills for a query with BM25F over three fields: name and description, body, and examples. The statistics come
// only from the given skills and from one audience's requests.
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import type { LearnedExamples } from "./examples.ts";
import type { IndexedSkills } from "./indexing.ts";
import type { Keyword } from "./query.ts";

/** BM25's k1: how quickly more mentions of a term stop adding to the score. */
const K1 = 1.5;
/** BM25's b, for each field: how much a long field lowers the weight of a mention in it. */
const B: index.ByField<number> = [0.4, 0.75, 0.9];
const EXAMPLE_WEIGHT = 0.5;
/** However often a body says a word, that is worth less than one mention in a description. */
const BODY_WEIGHT = 0.5;
/** A term that begins another, as "photo" does "photograph", is a partial match. */
const PARTIAL = { letters: 4, weight: 0.5 };

/**
 * How well each skill matches, by its position in the list. A score of 1 is what a word gives that is in one skill's
 * description and nowhere else, so scores mean the same in a library of any size.
 */
export interface WordScores {
  scores: Float64Array;
  /** The scores without the request's fillers. */
  telling: Float64Array;
  /** The telling score of a description that has each word of the request once. */
  attainable: number;
  /** What each keyword adds to each skill's score. */
  parts: { keyword: Keyword; bySkill: Float64Array }[];
}

/** The example `without` is taken out of every count. */
export function scoreSkills(
  indexed: IndexedSkills,
  learned: LearnedExamples,
  keywords: Keyword[],
  without: string,
): WordScores {
  const { db, skills, entries, byId, byName } = indexed;
  const column = (): Float64Array => new Float64Array(skills.length);
  const excluded = { ids: without ? index.idsWithExample(db, without) : [], terms: without.split(" ") };

  const sizes: index.ByField<Float64Array> = [column(), column(), column()];
  sizes.forEach((values, field) => entries.forEach((entry, at) => add(values, at, entry?.sizes[field] ?? 0)));
  for (const [name, size] of learned.sizes) add(sizes[2], byName.get(name), size);
  for (const id of excluded.ids) add(sizes[2], byId.get(id), -excluded.terms.length);
  const [headLength, bodyLength, examplesLength] = sizes.map((values, at) => lengthFactor(values, B[at] ?? 0));

  const counts: index.ByField<Float64Array> = [column(), column(), column()];
  function countMentions(term: string, share: number): void {
    for (const { term: found, field, count, ids } of postingsLike(db, term)) {
      const amount = share * count * matchWeight(term, found);
      for (const id of ids) add(counts[field], byId.get(id), amount);
    }
    learned.byTerm.forEach((names, found) => {
      const amount = share * matchWeight(term, found);
      if (amount) for (const name of names) add(counts[2], byName.get(name), amount);
    });
    for (const id of excluded.ids) {
      for (const found of excluded.terms) add(counts[2], byId.get(id), -share * matchWeight(term, found));
    }
  }

  const [scores, telling] = [column(), column()];
  const unit = idf(1, skills.length) * saturate(1);
  let attainable = 0;
  const parts = keywords.map((keyword) => {
    for (const values of counts) values.fill(0);
    for (const [term, share] of keyword.forms) countMentions(term, share);

    const bySkill = column();
    // A skill that has the keyword only in its body counts as a fraction of a document.
    let documentFrequency = 0;
    for (let at = 0; at < skills.length; at++) {
      const head = (counts[0][at] ?? 0) / (headLength?.[at] ?? 1);
      const body = (counts[1][at] ?? 0) / (bodyLength?.[at] ?? 1);
      const examples = Math.max(0, counts[2][at] ?? 0) / (examplesLength?.[at] ?? 1);
      const frequency = head + BODY_WEIGHT * saturate(body) + EXAMPLE_WEIGHT * examples;
      bySkill[at] = frequency;
      documentFrequency += head + examples > 0 ? 1 : frequency;
    }
    // Among all skills a piece of a Chinese word is rare, but mostly because Chinese is. Judged so, any shared
    // character would outweigh an exact match on an English name. So it is judged among fewer skills.
    const population = keyword.kind === "piece" ? Math.sqrt(indexed.unspaced * skills.length) : skills.length;
    const weight = (keyword.weight * idf(documentFrequency, Math.max(population, documentFrequency))) / unit;
    if (keyword.kind === "word" || keyword.kind === "piece") attainable += weight * saturate(1);
    for (let at = 0; at < skills.length; at++) {
      const score = weight * saturate(bySkill[at] ?? 0);
      bySkill[at] = score;
      add(scores, at, score);
      if (keyword.kind !== "filler") add(telling, at, score);
    }
    return { keyword, bySkill };
  });
  return { scores, telling, attainable, parts };
}

function add(values: Float64Array, at: number | undefined, amount: number): void {
  if (at !== undefined) values[at] = (values[at] ?? 0) + amount;
}

const idf = (having: number, all: number): number => Math.log((all + 1) / (having + 0.5));

const saturate = (count: number): number => count / (count + K1);

/** BM25's length normalisation. It is 1 for a field of average length among the skills that have the field. */
function lengthFactor(sizes: Float64Array, b: number): Float64Array {
  let [total, present] = [0, 0];
  for (const size of sizes) {
    total += size;
    present += Math.sign(size);
  }
  const average = total / present || 1;
  return sizes.map((size) => 1 - b + (b * size) / average);
}

function matchWeight(a: string, b: string): number {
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
