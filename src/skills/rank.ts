// Ranks skills for a message: by its words, with skills on the same topic as the best matches moved up, and by its
// meaning where there are embeddings.
import type { Asker } from "../domain/search.ts";
import type { Skill } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import { scoreSkills, type WordScores } from "./bm25.ts";
import { learnedExamples, toExample, type LearnedExamples } from "./examples.ts";
import { headTerms, indexSkills, recheckIndex, type IndexedSkills } from "./indexing.ts";

export interface SkillMatch {
  skill: Skill;
  /** What the list is sorted by. A word of the request that is in this description, and in no other, gives about 1. */
  score: number;
  /** Whether it matches well enough to be suggested with a message. */
  isLikely: boolean;
  why: MatchReasons;
}

/** The parts of a score. They add up to it. */
export interface MatchReasons {
  /** The words of the request that the skill has, the strongest first. With `topic`, it has a topic that the word hints at. */
  words: { word: string; score: number; topic?: true }[];
  /** For being on the same topic as a better match. */
  similar: number;
  /** For being near in meaning. 0 without embeddings. */
  meaning: number;
}

/** How many of the best matches may be moved up. */
const RERANKED = 20;
/** How many of the very best can pull a similar skill up towards them. */
const LEADERS = 5;
/** A skill is likely when its words, without fillers, score this share of what one rare word in a description does. */
const LIKELY_WORDS = 0.35;
/** A skill matches by meaning when it stands out by this many standard deviations. Each adds the weight to its score. */
const NEAR = 2;
const MEANING_WEIGHT = 0.5;
const MAX_PHRASINGS = 8;

/** How many audiences' learned examples are cached, so that memory does not grow with the number of chats. */
const MAX_CACHED_AUDIENCES = 8;

export interface RankOptions {
  /** Whose earlier requests count as examples. */
  audience: Audience;
  limit: number;
  /** Leaves out the matches that are too weak to suggest unasked. */
  likelyOnly?: boolean;
  /** Without it, only words count. */
  asker?: Asker;
  /** An example to treat as never seen, so that a test case cannot find its skill by its own words. */
  without?: string;
}

export interface SkillRanker {
  /**
   * The skills that match a message at all, the best first. Of several phrasings, each gets its own best matches into
   * the list. Pass the same array of skills again to reuse its index lookups.
   */
  rank(skills: Skill[], query: string | string[], options: RankOptions): Promise<SkillMatch[]>;
}

/**
 * For each phrasing, how far each skill stands out from the others by meaning, in standard deviations. Undefined when
 * that cannot be found out now.
 */
export type CompareSkills = (skills: Skill[], phrasings: string[], asker: Asker) => Promise<number[][] | undefined>;

/** A ranker that uses the index and the history of skill loads in `db`. */
export function openSkillRanker(db: Database, compare?: CompareSkills): SkillRanker {
  const indexedLists = new WeakMap<Skill[], IndexedSkills>();
  let cached: { audience: Audience; key: string; learned: LearnedExamples }[] = [];

  async function indexedList(skills: Skill[]): Promise<IndexedSkills> {
    const known = indexedLists.get(skills);
    if (known) recheckIndex(known);
    const indexed = known ?? (await indexSkills(db, skills));
    indexedLists.set(skills, indexed);
    return indexed;
  }

  function learnedBy(audience: Audience, without: string): LearnedExamples {
    const key = JSON.stringify([audience, index.loadsStamp(db, audience), without]);
    const learned = cached.find((item) => item.key === key)?.learned ?? learnedExamples(db, audience, without);
    const others = cached.filter((item) => item.audience !== audience);
    cached = [{ audience, key, learned }, ...others].slice(0, MAX_CACHED_AUDIENCES);
    return learned;
  }

  return {
    async rank(skills, query, options) {
      const phrasings = [...new Set([query].flat().filter((phrasing) => phrasing.trim()))].slice(0, MAX_PHRASINGS);
      if (phrasings.length === 0) return [];
      const [indexed, meanings, { keywordsOf }] = await Promise.all([
        indexedList(skills),
        options.asker && compare?.(skills, phrasings, options.asker),
        import("./query.ts"),
      ]);
      const without = toExample(options.without ?? "");
      const learned = learnedBy(options.audience, without);
      const lists: SkillMatch[][] = [];
      for (const [at, phrasing] of phrasings.entries()) {
        const words = scoreSkills(indexed, learned, await keywordsOf(phrasing, indexed.unspaced > 0), without);
        const lifts = liftSimilar(words.scores, (position) => topicOf(indexed, learned, position, without));
        lists.push(bestMatches(skills, { words, lifts, meaning: meanings?.[at] ?? [] }, options));
      }
      return interleave(lists).slice(0, options.limit);
    },
  };
}

/** All by the position of a skill in the list. */
interface Evidence {
  words: WordScores;
  lifts: Map<number, number>;
  meaning: number[];
}

function bestMatches(skills: Skill[], { words, lifts, meaning }: Evidence, options: RankOptions): SkillMatch[] {
  const isNear = (at: number): boolean => (meaning[at] ?? 0) >= NEAR;
  const hasWords = (at: number): boolean => (words.telling[at] ?? 0) > LIKELY_WORDS * Math.min(1, words.attainable);
  // Some skill is always the nearest, and by chance it stands out the more, the more skills there are.
  const beyondChance = Math.sqrt(2 * Math.log(skills.length)) + 1;
  const needsSkill = meaning.some((nearness, at) => nearness > beyondChance || hasWords(at));
  const isLikely = (at: number): boolean => hasWords(at) || (needsSkill && isNear(at));
  // Fillers alone match only where the request has nothing else.
  const matches = (at: number): boolean =>
    (words.attainable > 0 ? words.telling : words.scores)[at] !== 0 || isNear(at);
  const byMeaning = (at: number): number => MEANING_WEIGHT * Math.max(0, meaning[at] ?? 0);
  const scores = words.scores.map((score, at) =>
    (options.likelyOnly ? isLikely(at) : matches(at)) ? score + (lifts.get(at) ?? 0) + byMeaning(at) : 0,
  );
  return highest(scores, options.limit).flatMap((at) => {
    const skill = skills[at];
    const found = words.parts.flatMap(({ keyword: { word, kind }, bySkill }) => {
      const score = bySkill[at];
      return score ? { word, score, ...(kind === "topic" && { topic: true as const }) } : [];
    });
    const why = {
      words: found.toSorted((a, b) => b.score - a.score),
      similar: lifts.get(at) ?? 0,
      meaning: byMeaning(at),
    };
    return skill ? { skill, score: scores[at] ?? 0, isLikely: isLikely(at), why } : [];
  });
}

/** The positions of the highest scores above 0. Equal ones keep their order. */
function highest(scores: Float64Array, count: number): number[] {
  const lowest = scores.toSorted().at(-count) ?? 0;
  const positions: number[] = [];
  scores.forEach((score, at) => score > 0 && score >= lowest && positions.push(at));
  return positions.toSorted((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).slice(0, count);
}

/** The best of each list, then the second of each, and so on. Scores of different phrasings cannot be compared. */
function interleave(lists: SkillMatch[][]): SkillMatch[] {
  const placed = lists.flatMap((list) => list.map((match, place) => ({ match, place })));
  const seen = new Set<Skill>();
  return placed
    .toSorted((a, b) => a.place - b.place || b.match.score - a.match.score)
    .flatMap(({ match }) => (!seen.has(match.skill) && seen.add(match.skill) ? match : []));
}

/** The terms that say what a skill is about. */
function topicOf(indexed: IndexedSkills, learned: LearnedExamples, at: number, without: string): Set<string> {
  const skill = indexed.skills[at];
  if (!skill) return new Set();
  const written = index.examplesOf(indexed.db, indexed.entries[at]?.id ?? 0).filter((example) => example !== without);
  const examples = [...written, ...(learned.bySkill.get(skill.name) ?? [])];
  return new Set([...headTerms(skill), ...examples.flatMap((example) => example.split(" "))]);
}

/**
 * What to add to the score of a skill on the same topic as a better match. It never reaches that match's score, so a
 * group of near copies cannot push out the one skill that fits best.
 */
function liftSimilar(scores: Float64Array, topicAt: (at: number) => Set<string>): Map<number, number> {
  const pool = highest(scores, RERANKED).map((at) => ({ at, score: scores[at] ?? 0, topic: topicAt(at) }));
  const documentFrequency = new Map<string, number>();
  for (const { topic } of pool) {
    for (const term of topic) documentFrequency.set(term, (documentFrequency.get(term) ?? 0) + 1);
  }
  const shared = (a: Set<string>, b: Set<string> = a): number => {
    let sum = 0;
    for (const term of a) if (b.has(term)) sum += Math.log(1 + pool.length / (documentFrequency.get(term) ?? 1));
    return sum;
  };
  const lengths = pool.map(({ topic }) => Math.sqrt(shared(topic)));
  return new Map(
    pool.map(({ at, score, topic }, place) => {
      let raised = score;
      for (const [leaderPlace, leader] of pool.slice(0, Math.min(place, LEADERS)).entries()) {
        const cosine = shared(topic, leader.topic) / ((lengths[place] || 1) * (lengths[leaderPlace] || 1));
        raised += Math.min(0.9, 2 * cosine) * Math.max(0, leader.score - raised);
      }
      return [at, raised - score];
    }),
  );
}
