// Scores skills for a query with BM25F over three fields: name and description, body, and examples. The statistics come
// only from the given skills and from one audience's requests.
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import type { LearnedExamples } from "./examples.ts";
import type { IndexedSkills } from "./indexing.ts";

/** BM25's k1: how quickly more mentions of a term stop adding to the score. */
const K1 = 1.5;
/** BM25's b, for each field: how much a long field lowers the weight of a mention in it. */
const B: index.ByField<number> = [0.4, 0.75, 0.9];
const EXAMPLE_WEIGHT = 0.5;
/** However often a body says a word, that is worth less than one mention in a description. */
const BODY_WEIGHT = 0.5;
/** A term that begins another, as "photo" does "photograph", is a partial match. */
const PARTIAL = { letters: 4, weight: 0.5 };

/** A score for each indexed skill, in the order of the list. The example `without` is taken out of every count. */
export function scoreSkills(
  indexed: IndexedSkills,
  learned: LearnedExamples,
  query: Set<string>,
  without: string,
): Float64Array {
  const { db, skills, entries, byId, byName } = indexed;
  const column = (): Float64Array => new Float64Array(skills.length);
  const add = (values: Float64Array, at: number | undefined, amount: number): void => {
    if (at !== undefined) values[at] = (values[at] ?? 0) + amount;
  };
  const excluded = { ids: without ? index.idsWithExample(db, without) : [], terms: without.split(" ") };

  const sizes: index.ByField<Float64Array> = [column(), column(), column()];
  sizes.forEach((values, field) => entries.forEach((entry, at) => add(values, at, entry?.sizes[field] ?? 0)));
  for (const [name, size] of learned.sizes) add(sizes[2], byName.get(name), size);
  for (const id of excluded.ids) add(sizes[2], byId.get(id), -excluded.terms.length);
  const [headLength, bodyLength, examplesLength] = sizes.map((values, at) => lengthFactor(values, B[at] ?? 0));

  const scores = column();
  const counts: index.ByField<Float64Array> = [column(), column(), column()];
  const frequencies = column();
  for (const term of query) {
    for (const values of counts) values.fill(0);
    for (const { term: found, field, count, ids } of postingsLike(db, term)) {
      const amount = count * matchWeight(term, found);
      for (const id of ids) add(counts[field], byId.get(id), amount);
    }
    learned.byTerm.forEach((names, found) => {
      const amount = matchWeight(term, found);
      if (amount) for (const name of names) add(counts[2], byName.get(name), amount);
    });
    for (const id of excluded.ids) {
      for (const found of excluded.terms) add(counts[2], byId.get(id), -matchWeight(term, found));
    }

    // A skill that has the term only in its body counts as a fraction of a document.
    let documentFrequency = 0;
    for (let at = 0; at < skills.length; at++) {
      const head = (counts[0][at] ?? 0) / (headLength?.[at] ?? 1);
      const body = (counts[1][at] ?? 0) / (bodyLength?.[at] ?? 1);
      const examples = Math.max(0, counts[2][at] ?? 0) / (examplesLength?.[at] ?? 1);
      const frequency = head + BODY_WEIGHT * saturate(body) + EXAMPLE_WEIGHT * examples;
      frequencies[at] = frequency;
      documentFrequency += head + examples > 0 ? 1 : frequency;
    }
    const idf = Math.log((skills.length + 1) / (documentFrequency + 0.5));
    for (let at = 0; at < skills.length; at++) add(scores, at, idf * saturate(frequencies[at] ?? 0));
  }
  return scores;
}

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
