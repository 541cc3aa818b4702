// A skill that is larger than one tool result is read in pages. The load gives the first, and read_file the others.
import type { Secrets } from "../config/secrets.ts";
import type { Skill } from "../domain/skill.ts";
import { estimateTokens } from "../domain/tokens.ts";
import { fillPlaceholders, instructionsOf, presentSkill, skillHeader, type LoadOptions } from "../skills/load.ts";
import { readSkillText } from "../skills/read.ts";
import { cutPage, masked, pageBytes, type TextPage } from "./paging.ts";

/** The share of the context window that the prompt and a skill may fill before a compaction takes the first pages. */
const USABLE_SHARE = 0.65;
/** A compaction always keeps the latest tool result, which may fill about this share of the context window. */
const LATEST_RESULT_SHARE = 0.125;

/** What a load shows of a skill, in no more than one result's worth of text. */
export async function presentWithin(
  skill: Skill,
  form: LoadOptions,
  maxChars: number,
  secrets: Secrets,
): Promise<string> {
  const whole = presentSkill(skill, form, maxChars);
  if (form.source !== undefined || Buffer.byteLength(whole) <= maxChars) return whole;
  const fill = (text: string): string => fillPlaceholders(skill, text, form.args);
  const page = await firstPage(skill, readSkillText(skill.file), maxChars, secrets, fill);
  return `${skillHeader(skill, false, maxChars)}\n\n${fill(page.text)}${howToGoOn(skill, page)}`;
}

/**
 * As much of a SKILL.md as fits below the skill's header, also once it has been through `fill`. Its lines are counted as
 * read_file counts them.
 */
export async function firstPage(
  skill: Skill,
  source: string,
  maxChars: number,
  secrets: Secrets,
  fill = (text: string): string => text,
): Promise<TextPage> {
  const maxBytes = pageBytes(maxChars);
  const cut = (room: number): Promise<TextPage> =>
    cutPage(masked([source], secrets), { offset: 1, limit: Infinity, maxBytes, room });
  const room = maxBytes - Buffer.byteLength(skillHeader(skill, true, maxChars) + skill.path);
  const page = await cut(room);
  const filled = Buffer.byteLength(fill(page.text));
  return filled > room ? cut(Math.max(page.end - (filled - room), (page.end * room) / filled / 2)) : page;
}

/** The line under a page of a skill, if there is more. */
export function howToGoOn({ path }: Skill, { first, last, total }: TextPage): string {
  if (last >= total) return "";
  return `\n[Lines ${first}-${last} of ${total}. Read the rest before you follow the skill: read_file ${path} with offset=${last + 1}.]`;
}

/** What to tell the user about a skill that this model can never hold whole. */
export function tooLargeNotice(skill: Skill, prompt: string, contextWindow: number): string | undefined {
  const tokens = estimateTokens(instructionsOf(skill));
  const room = Math.max(contextWindow * LATEST_RESULT_SHARE, contextWindow * USABLE_SHARE - estimateTokens(prompt));
  if (tokens <= room) return undefined;
  const about = (count: number): string => (Math.round(count / 100) * 100).toLocaleString("en-US");
  return (
    `The skill ${skill.name} is too large for this model: it has about ${about(tokens)} tokens, and there is room for ` +
    `${about(room)}. I read it in parts and may miss some of it. Use a model with a larger context window, or move ` +
    "the skill's detail into files under references/."
  );
}
