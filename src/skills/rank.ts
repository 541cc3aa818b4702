import type { Audience } from "../sandbox/policy.ts";
import type { Database } from "../store/database.ts";
import { terms } from "../text/terms.ts";
import type { Skill } from "./skill.ts";

export async function rankSkills(
  _db: Database,
  skills: Skill[],
  query: string,
  options: { audience: Audience; limit: number; without?: string },
): Promise<{ skill: Skill; score: number }[]> {
  const wanted = new Set(terms(query));
  return skills
    .map((skill) => ({
      skill,
      score: terms(`${skill.name} ${skill.description}`).filter((term) => wanted.has(term)).length,
    }))
    .filter(({ score }) => score > 0)
    .toSorted((a, b) => b.score - a.score)
    .slice(0, options.limit);
}
