import type { Command } from "commander";
import { formatCost } from "../../assistant/commands/reports.ts";
import type { Skill, SkillSet } from "../../domain/skill.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { counted } from "../../lib/text/format.ts";
import { localTime } from "../../lib/text/time.ts";
import { isUsable } from "../../skills/library.ts";
import { instructionsOf } from "../../skills/load.ts";
import { skillUses, type SkillUse } from "../../store/skill-loads.ts";
import { print, printJson } from "../io.ts";
import { columns } from "../listing.ts";
import { promptView, withSkills } from "./open.ts";

const MAX_UNUSED = 30;

interface Weight {
  name: string;
  /** What it adds to every request. */
  promptTokens: number;
}

interface Stats {
  used: (SkillUse & Weight & { status: string })[];
  unused: Weight[];
  alwaysOn: Weight[];
}

export function stats(command: Command): Promise<void> {
  return withSkills(command, (skills, assistant) => {
    const gathered = gather(skills, skillUses(assistant.db), promptView(assistant, skills).summary.text);
    if (!command.opts().json) return print(render(gathered));
    const used = gathered.used.map(({ lastUsedAt, ...use }) => ({ ...use, lastUsed: new Date(lastUsedAt) }));
    printJson({ ...gathered, used });
  });
}

function gather({ all, offered }: SkillSet, uses: SkillUse[], summary: string): Stats {
  // In a large library a skill's line is cut short or left out, so what counts is the line that the prompt has.
  const lines = new Map(summary.split("\n").map((line) => [/^- (.*?)(: |$)/.exec(line)?.[1], line]));
  const lineTokens = (name: string): number => estimateTokens(lines.get(oneLine(name)) ?? "");
  const isAlwaysOn = ({ always, status, name }: Skill): boolean => !!always && status === "ready" && !lineTokens(name);
  const statuses = new Map(all.toReversed().map(({ name, status }) => [name, status]));
  const loaded = new Set(uses.map(({ name }) => name));
  const alwaysOn = new Set(offered.filter(isAlwaysOn));
  const idle = all.filter((skill) => isUsable(skill) && !loaded.has(skill.name) && !alwaysOn.has(skill));
  return {
    used: uses.map((use) => ({
      ...use,
      status: statuses.get(use.name) ?? "removed",
      promptTokens: lineTokens(use.name),
    })),
    unused: heaviestFirst(idle.map(({ name }) => ({ name, promptTokens: lineTokens(name) }))),
    alwaysOn: heaviestFirst(
      [...alwaysOn].map((skill) => ({ name: skill.name, promptTokens: estimateTokens(instructionsOf(skill)) })),
    ),
  };
}

function heaviestFirst(weights: Weight[]): Weight[] {
  return weights.toSorted((a, b) => b.promptTokens - a.promptTokens);
}

function render({ used, unused, alwaysOn }: Stats): string {
  const rows = used.map((use) => [
    use.status === "ready" ? use.name : `${use.name} (${use.status})`,
    use.loads,
    Object.entries(use.via)
      .map(([via, count]) => `${via} ${count}`)
      .join(", "),
    `${use.failedCommands} of ${use.commands}`,
    formatCost(use),
    localTime(use.lastUsedAt),
  ]);
  const heading = ["SKILL", "LOADS", "REACHED BY", "FAILED COMMANDS", "COST", "LAST USED"];
  return [
    rows.length > 0 ? columns(heading, rows) : "No skill has been loaded yet.",
    ...renderWeights("Always on", alwaysOn),
    ...renderWeights("Never used", unused),
    ...(unused.length > 0 ? ["To take one out of the prompt, run: nanobot skills disable NAME"] : []),
  ].join("\n\n");
}

function renderWeights(title: string, weights: Weight[]): string[] {
  if (weights.length === 0) return [];
  const total = weights.reduce((sum, { promptTokens }) => sum + promptTokens, 0);
  const rows = weights.slice(0, MAX_UNUSED).map(({ name, promptTokens }) => [name, promptTokens]);
  const more = weights.length > MAX_UNUSED ? `\n…and ${weights.length - MAX_UNUSED} more, which --json lists.` : "";
  const lead = `${title}: ${counted(weights.length, "skill")}, about ${total} tokens of every prompt.`;
  return [`${lead}\n${columns(["SKILL", "TOKENS"], rows)}${more}`];
}
