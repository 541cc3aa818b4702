// The list of skills in the system prompt, shortened step by step to fit its budget.
import type { Skill, Summary } from "../domain/skill.ts";
import { estimateTokens } from "../domain/tokens.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { byProminence } from "./prominence.ts";

const SHORT_DESCRIPTION = 160;
/**
 * When even the names do not fit, the list is only a sample and search does the real work. It then takes this share of
 * the budget, or so many tokens if that is more.
 */
const SAMPLE = { share: 0.25, tokens: 1500 };
const HOW_TO_SEARCH =
  "find a skill with the skill tool's search. Give it several phrasings, as keywords in the language of these descriptions, whatever language the user writes in";

type LineFormat = (skill: Skill) => string;

/** `- name: description`, the line by which the model knows a skill. */
export function skillLine(skill: Skill, description: string = skill.description): string {
  const lacks = skill.status === "ready" ? "" : ` (${skill.status}: ${skill.reasons.join("; ")})`;
  return `- ${oneLine(skill.name)}: ${description}${lacks}`;
}

const whole: LineFormat = (skill) => skillLine(skill);
const short: LineFormat = (skill) => skillLine(skill, clip(skill.description, SHORT_DESCRIPTION));
const named: LineFormat = (skill) => `- ${oneLine(skill.name)}`;

/** A skill's path with `<name>` for its folder. Skills are grouped by this, so that no path is written twice. */
function pathPattern({ path, name }: Skill): string {
  const at = path.lastIndexOf(`/${name}/`) + 1;
  return at > 0 ? `${path.slice(0, at)}<name>${path.slice(at + name.length)}` : path;
}

/**
 * Lists the skills within a budget of tokens: whole descriptions while they fit, then short ones, then names, then a
 * pointer to search. `favourites`, and then the skills that are likely to be used, get the room.
 */
export function summarise(skills: Skill[], budget: number, favourites: string[]): Summary {
  let ranked = skills;
  let lines = new Map<Skill, string>();
  let patterns = new Set<string>();
  let spent = 0;

  /**
   * Rewrites one skill's line after another in this longer format. Returns whether all of them fitted within `limit`.
   */
  function upgradeLines(format: LineFormat, limit: number): boolean {
    for (const skill of ranked) {
      const [line, had, pattern] = [format(skill), lines.get(skill), pathPattern(skill)];
      if (had !== undefined && had.length >= line.length) continue;
      const heading = patterns.has(pattern) ? 0 : estimateTokens(pattern) + 2;
      const cost = heading + estimateTokens(`${line}\n`) - (had === undefined ? 0 : estimateTokens(`${had}\n`));
      if (spent + cost > limit) return false;
      spent += cost;
      lines.set(skill, line);
      patterns.add(pattern);
    }
    return true;
  }

  function startOver(): void {
    [lines, patterns, spent] = [new Map<Skill, string>(), new Set<string>(), 0];
  }

  if (upgradeLines(whole, budget)) return { text: render(skills, lines) };
  const liked = favourites.flatMap((name) => skills.find((skill) => skill.name === name) ?? []);
  ranked = [...new Set([...liked, ...byProminence(skills)])];
  startOver();
  if (upgradeLines(named, budget)) {
    if (upgradeLines(short, budget)) upgradeLines(whole, budget);
  } else {
    // Even the names are too many. A few descriptions are worth more than as many tokens of names.
    startOver();
    const room = Math.min(budget, Math.max(SAMPLE.tokens, budget * SAMPLE.share));
    upgradeLines(short, room * 0.6);
    upgradeLines(named, room);
  }
  const unlisted = skills.length - lines.size;
  const complete = [...lines].filter(([skill, line]) => line === whole(skill)).length;
  const more = unlisted > 0 ? `${unlisted} more skills are not listed` : "Some descriptions are cut or left out";
  return {
    text: `${render(skills, lines)}\n\n${more}: ${HOW_TO_SEARCH}.`,
    shortfall:
      `The prompt has room for the whole description of ${complete} of ${skills.length} skills. The others are ` +
      "shortened or found by search, and the best matches are added to each message. skills.summaryTokens sets the room.",
  };
}

function render(skills: Skill[], lines: Map<Skill, string>): string {
  const groups = new Map<string, string[]>();
  for (const skill of skills) {
    const line = lines.get(skill);
    if (line === undefined) continue;
    const group = groups.get(pathPattern(skill)) ?? [];
    groups.set(pathPattern(skill), group);
    group.push(line);
  }
  return [...groups].map(([pattern, group]) => `In ${pattern}:\n${group.join("\n")}`).join("\n\n");
}
