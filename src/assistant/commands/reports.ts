// Writes the replies to /skill and /usage.
import type { Config } from "../../config/config.ts";
import { previewPrompt } from "../../context/preview.ts";
import type { Skill } from "../../domain/skill.ts";
import type { Origin } from "../../domain/work.ts";
import { clip } from "../../lib/text/clip.ts";
import { reasonsInChat } from "../../skills/library.ts";
import type { Database } from "../../store/database.ts";
import type { Totals } from "../../store/requests.ts";
import type { Assistant } from "../assistant.ts";
import { formatCost, costToday, GROUPINGS, inputTokens, percentCached, summarizeUsage } from "./usage.ts";

const MAX_SKILLS = 60;
const MAX_ROWS = 7;
const USAGE_DAYS = 7;

export async function skillsReport(assistant: Assistant, origin: Origin, filter: string): Promise<string> {
  const skills = await assistant.skills(origin.audience);
  const forOwner = origin.audience === "private";
  const wanted = filter.toLowerCase().replace(/^list$/, "");
  const matching = skills.all.filter((skill) => `${skill.name} ${skill.description}`.toLowerCase().includes(wanted));
  const line = (skill: Skill): string => {
    const detail =
      skill.status === "ready" || !forOwner ? clip(skill.description, 100) : reasonsInChat(skill).join("; ");
    return `- **${skill.name}** (${skill.status}): ${detail}`;
  };
  const more =
    matching.length > MAX_SKILLS && `…and ${matching.length - MAX_SKILLS} more. Narrow the list with \`/skill WORD\`.`;
  const notes = forOwner ? [previewPrompt(assistant, skills).summary.shortfall, ...skills.warnings] : [];
  const list = matching.slice(0, MAX_SKILLS).map(line).join("\n") || "No skill matches.";
  return [list, more, ...notes].filter(Boolean).join("\n\n");
}

export function usageReport({ config, db }: Assistant): string {
  const { by } = summarizeUsage(config, db, USAGE_DAYS);
  const sections = GROUPINGS.flatMap((grouping) => {
    const lines = by[grouping].slice(0, MAX_ROWS).map((totals) => `- ${totals.name}: ${describeTotals(totals)}`);
    return lines.length > 0 ? [`**By ${grouping}**\n${lines.join("\n")}`] : [];
  });
  const today = `Today: ${describeSpend(config, db)}.`;
  return [sections.length > 0 ? `${today} The last ${USAGE_DAYS} days:` : today, ...sections].join("\n\n");
}

/** `$0.42 of $20` */
export function describeSpend(config: Config, db: Database): string {
  return `${formatCost(costToday(db))} of $${config.agents.defaults.dailyBudgetUsd}`;
}

function describeTotals(totals: Totals): string {
  return `${formatCost(totals)}, ${inputTokens(totals)} tokens in (${percentCached(totals)}% cached), ${totals.output} out`;
}
