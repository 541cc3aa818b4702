// `skills stats`: tables of how skills are used and what they cost.
import { type Command } from "commander";
import { formatCost } from "../../assistant/commands/usage.ts";
import { counted } from "../../lib/text/format.ts";
import { localTime } from "../../lib/text/time.ts";
import { describeHostUse } from "../../manage/sessions/wording.ts";
import { skillStats, type SkillStats, type PromptCost } from "../../manage/skills/stats.ts";
import { printJson, print } from "../io.ts";
import { columns } from "../listing.ts";
import { withAssistant, SHOW_STATUS } from "./shared.ts";

const MAX_UNUSED = 30;
const MAX_HOSTS = 50;

export async function stats(command: Command): Promise<void> {
  const gathered = await withAssistant(command, (assistant) => skillStats(assistant, SHOW_STATUS));
  if (!command.opts().json) return print(render(gathered));
  const used = gathered.used.map(({ lastUsedAt, ...use }) => ({ ...use, lastUsed: new Date(lastUsedAt) }));
  printJson({ ...gathered, used });
}

function render({ used, unused, alwaysOn, hosts }: SkillStats): string {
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
    ...renderHosts(hosts),
    ...renderCosts("Always on", alwaysOn),
    ...renderCosts("Never used", unused),
    ...(unused.length > 0 ? ["To take one out of the prompt, run: nanobot skills disable NAME"] : []),
  ].join("\n\n");
}

function renderHosts(hosts: SkillStats["hosts"]): string[] {
  const rows = hosts.slice(0, MAX_HOSTS).map((use) => [use.skill, describeHostUse(use), use.commands]);
  const more = hosts.length > MAX_HOSTS ? `\n…and ${hosts.length - MAX_HOSTS} more, which --json lists.` : "";
  return rows.length > 0 ? [columns(["SKILL", "HOST", "COMMANDS"], rows) + more] : [];
}

function renderCosts(title: string, costs: PromptCost[]): string[] {
  if (costs.length === 0) return [];
  const total = costs.reduce((sum, { promptTokens }) => sum + promptTokens, 0);
  const rows = costs.slice(0, MAX_UNUSED).map(({ name, promptTokens }) => [name, promptTokens]);
  const more = costs.length > MAX_UNUSED ? `\n…and ${costs.length - MAX_UNUSED} more, which --json lists.` : "";
  const lead = `${title}: ${counted(costs.length, "skill")}, about ${total} tokens of every prompt.`;
  return [`${lead}\n${columns(["SKILL", "TOKENS"], rows)}${more}`];
}
