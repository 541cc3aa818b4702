// Ranks skills for a message: first by BM25 score, and then with skills on the same topic as the best matches moved up.
import type { Skill } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { terms } from "../lib/text/terms.ts";
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import { scoreSkills } from "./bm25.ts";
import { learnedExamples, toExample, type LearnedExamples } from "./examples.ts";
import { headTerms, indexSkills, recheckIndex, type IndexedSkills } from "./indexing.ts";

export interface SkillMatch {
  skill: Skill;
  score: number;
}

/** How many of the best matches may be moved up. */
const RERANKED = 20;
/** How many of the very best can pull a similar skill up towards them. */
const LEADERS = 5;

/** How many audiences' learned examples are cached, so that memory does not grow with the number of chats. */
const MAX_CACHED_AUDIENCES = 8;

export interface RankOptions {
  /** Whose earlier requests count as examples. */
  audience: Audience;
  limit: number;
  /** An example to treat as never seen, so that a test case cannot find its skill by its own words. */
  without?: string;
}

export interface SkillRanker {
  /** The skills that match a message at all, the best first. Pass the same array again to reuse its index lookups. */
  rank(skills: Skill[], query: string, options: RankOptions): Promise<SkillMatch[]>;
}

/** A ranker that uses the index and the history of skill loads in `db`. */
export function openSkillRanker(db: Database): SkillRanker {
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
      const indexed = await indexedList(skills);
      const without = toExample(options.without ?? "");
      return bestMatches(indexed, learnedBy(options.audience, without), query, without, options.limit);
    },
  };
}

function bestMatches(
  indexed: IndexedSkills,
  learned: LearnedExamples,
  query: string,
  without: string,
  limit: number,
): SkillMatch[] {
  const { db, skills } = indexed;
  const scores = scoreSkills(indexed, learned, queryTerms(query), without);

  const lowest = scores.toSorted().at(-Math.max(limit, RERANKED)) ?? 0;
  const best: (SkillMatch & { at: number })[] = [];
  skills.forEach((skill, at) => {
    const found = scores[at] ?? 0;
    if (found > 0 && found >= lowest) best.push({ skill, score: found, at });
  });
  const pool = best.sort(byScore).splice(0, RERANKED);
  const topics = pool.map(({ skill, at }) => {
    const written = index.examplesOf(db, indexed.entries[at]?.id ?? 0).filter((example) => example !== without);
    const examples = [...written, ...(learned.bySkill.get(skill.name) ?? [])];
    return new Set([...headTerms(skill), ...examples.flatMap((example) => example.split(" "))]);
  });
  return [...liftSimilar(pool, topics), ...best]
    .slice(0, limit)
    .map((match) => ({ skill: match.skill, score: match.score }));
}

const byScore = (a: SkillMatch, b: SkillMatch): number => b.score - a.score;

const QUERY_END = { characters: 2000, terms: 48 };

/** Takes terms from both ends of a long message, since the question about pasted text comes before it or after it. */
function queryTerms(query: string): Set<string> {
  const first = [...new Set(terms(query.slice(0, QUERY_END.characters)))];
  const last = [...new Set(terms(query.slice(-QUERY_END.characters)).reverse())];
  return new Set([...first.slice(0, QUERY_END.terms), ...last.slice(0, QUERY_END.terms)]);
}

/**
 * Raises the score of a skill on the same topic as a better match. It never reaches that match's score, so a group of
 * near copies cannot push out the one skill that fits best.
 */
function liftSimilar(pool: SkillMatch[], topics: Set<string>[]): SkillMatch[] {
  const documentFrequency = new Map<string, number>();
  for (const topic of topics) {
    for (const term of topic) documentFrequency.set(term, (documentFrequency.get(term) ?? 0) + 1);
  }
  const shared = (a: Set<string> = new Set(), b: Set<string> = a): number => {
    let sum = 0;
    for (const term of a) if (b.has(term)) sum += Math.log(1 + pool.length / (documentFrequency.get(term) ?? 1));
    return sum;
  };
  const lengths = topics.map((topic) => Math.sqrt(shared(topic)));
  const lifted = pool.map((match, at) => {
    let { score: raised } = match;
    for (const [leader, { score: higher }] of pool.slice(0, Math.min(at, LEADERS)).entries()) {
      const cosine = shared(topics[at], topics[leader]) / ((lengths[at] || 1) * (lengths[leader] || 1));
      raised += Math.min(0.9, 2 * cosine) * Math.max(0, higher - raised);
    }
    return { skill: match.skill, score: raised };
  });
  return lifted.sort(byScore);
}
