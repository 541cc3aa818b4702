// How each skill is used, and how many tokens it adds to the prompt.
import type { Assistant } from "../../assistant/assistant.ts";
import { previewPrompt } from "../../context/preview.ts";
import type { SkillSet, SkillStatus } from "../../domain/skill.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { isUsable } from "../../skills/library.ts";
import { instructionsOf } from "../../skills/load.ts";
import { hostsOfSkills } from "../../store/contacts.ts";
import { skillUses, type SkillUse } from "../../store/skill-loads.ts";
import { currentSkills, type OperationOptions } from "./operation.ts";

export interface PromptCost {
  name: string;
  /** What the skill adds to every request. */
  promptTokens: number;
}

export interface SkillStats {
  /** The most loaded first. */
  used: (SkillUse & PromptCost & { status: SkillStatus | "removed" })[];
  /** These two have the largest first. */
  unused: PromptCost[];
  alwaysOn: PromptCost[];
  /** Where commands connected while each skill was the latest to be loaded, and where its keys were sent. */
  hosts: ReturnType<typeof hostsOfSkills>;
}

export async function skillStats(assistant: Assistant, options: OperationOptions = {}): Promise<SkillStats> {
  return statsOf(assistant, await currentSkills(assistant, options));
}

export function statsOf(assistant: Assistant, skills: SkillSet): SkillStats {
  const uses = skillUses(assistant.db);
  const { summary, always } = previewPrompt(assistant, skills);
  // In a large library a skill's line is cut short or left out, so count the line that the prompt really has.
  const lines = new Map(summary.text.split("\n").map((line) => [/^- (.*?)(: |$)/.exec(line)?.[1], line]));
  const lineTokens = (name: string): number => estimateTokens(lines.get(oneLine(name)) ?? "");
  const statuses = new Map(skills.all.toReversed().map(({ name, status }) => [name, status]));
  const loaded = new Set(uses.map(({ name }) => name));
  const unused = skills.all.filter((skill) => isUsable(skill) && !loaded.has(skill.name) && !always.includes(skill));
  return {
    used: uses.map((use) => ({
      ...use,
      status: statuses.get(use.name) ?? "removed",
      promptTokens: lineTokens(use.name),
    })),
    hosts: hostsOfSkills(assistant.db),
    unused: largestFirst(unused.map(({ name }) => ({ name, promptTokens: lineTokens(name) }))),
    alwaysOn: largestFirst(
      always.map((skill) => ({ name: skill.name, promptTokens: estimateTokens(instructionsOf(skill)) })),
    ),
  };
}

function largestFirst(costs: PromptCost[]): PromptCost[] {
  return costs.toSorted((a, b) => b.promptTokens - a.promptTokens);
}
