// The arithmetic of comparing embeddings: cosines, and how far one stands out from the others.
import type { Vector } from "../../store/vectors.ts";

/** A script's skills are compared among themselves only if there are at least this many. */
const MIN_GROUP = 5;
/** How many of the nearest messages are returned. */
const NEAREST = 200;

/** With the vector that begins at `start` in `vectors`. */
export function cosine(query: Vector, vectors: Vector, start: number): number {
  let [product, queryLength, length] = [0, 0, 0];
  for (let at = 0; at < query.length; at++) {
    const a = query[at] ?? 0;
    const b = vectors[start + at] ?? 0;
    product += a * b;
    queryLength += a * a;
    length += b * b;
  }
  return product / (Math.sqrt(queryLength * length) || 1);
}

/**
 * How many standard deviations each number lies above the usual one, which is the median by default. The deviation is
 * taken from the lower numbers, which the few real matches do not touch. NaN gives 0.
 */
export function standardScores(numbers: number[], usualShare = 0.5): number[] {
  const sorted = Float32Array.from(numbers.filter((number) => !Number.isNaN(number))).toSorted();
  const at = (share: number): number => sorted[Math.floor(share * (sorted.length - 1))] ?? 0;
  const usual = at(usualShare);
  // Among a handful of texts the deviation may be next to nothing, which would make any difference seem large.
  const deviation = Math.max(usual - at(0.16), (at(1) - usual) / 8, 0.01);
  return numbers.map((number) => (number - usual) / deviation || 0);
}

/**
 * To a model, texts in one script resemble each other, most of all in a script that it does not know. So where a library
 * has enough skills in Chinese and the like, those are compared among themselves.
 */
export function scoresByScript(cosines: number[], isUnspaced: boolean[]): number[] {
  const count = isUnspaced.filter(Boolean).length;
  if (Math.min(count, cosines.length - count) < MIN_GROUP) return standardScores(cosines);
  const within = (group: boolean): number[] =>
    standardScores(cosines.map((value, at) => (isUnspaced[at] === group ? value : NaN)));
  const [unspaced, others] = [within(true), within(false)];
  return others.map((score, at) => score + (unspaced[at] ?? 0));
}

/** A message with several parts is as near as its nearest part. */
export function nearest(ids: number[], scores: number[]): Map<number, number> {
  const lowest = Float64Array.from(scores).toSorted().at(-NEAREST) ?? 0;
  const found = new Map<number, number>();
  for (const [at, id] of ids.entries()) {
    const score = scores[at] ?? 0;
    if (score >= lowest && score > (found.get(id) ?? 0)) found.set(id, score);
  }
  return found;
}
