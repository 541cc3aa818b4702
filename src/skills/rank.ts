import type { Skill } from "../domain/skill.ts";
// Ranks skills for a message: by their scores first, and then with those on the best matches' subject moved up.
import type { Audience } from "../domain/work.ts";
import { terms } from "../lib/text/terms.ts";
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import { scoreSkills } from "./bm25.ts";
import { headTerms, openCatalog } from "./catalog.ts";
import { learnedExamples, toExample } from "./examples.ts";

export interface Match {
  skill: Skill;
  score: number;
}

/** How many of the best matches may be moved up, and how many of those can pull another with them. */
const POOL = 20;
const LEADERS = 5;

const loans = new WeakMap<Database, { lender: Database; without: string }>();

/** Makes a test run's empty store rank by the real store's index and history, without the example under test. */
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
  const scores = scoreSkills(catalog, learned, queryTerms(query), without);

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

/** Takes both ends of a long message, since the question about a paste comes before it or after it. */
function queryTerms(query: string): Set<string> {
  const first = [...new Set(terms(query.slice(0, QUERY_END.characters)))];
  const last = [...new Set(terms(query.slice(-QUERY_END.characters)).reverse())];
  return new Set([...first.slice(0, QUERY_END.terms), ...last.slice(0, QUERY_END.terms)]);
}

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
