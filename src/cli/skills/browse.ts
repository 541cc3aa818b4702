// `skills list`, `search`, `show`, `enable` and `disable`.
import { type Command } from "commander";
import { oneLine, clip } from "../../lib/text/clip.ts";
import { someOf } from "../../lib/text/format.ts";
import { describeNeeds, details } from "../../manage/skills/install/wording.ts";
import {
  showSkill,
  setSkillsEnabled,
  searchSkills,
  listSkills,
  type ListedSkill,
  type RankedSkill,
} from "../../manage/skills/library.ts";
import { configOf, warn, printJson, print } from "../io.ts";
import { withAssistant, SHOW_STATUS } from "./shared.ts";

const MAX_NAME_WIDTH = 32;

export async function list(command: Command): Promise<void> {
  await withAssistant(command, async (assistant) => {
    const { skills, warnings, openProposals } = await listSkills(assistant, SHOW_STATUS);
    if (command.opts().json) printJson(skills);
    else print(table(skills));
    warnings.forEach(warn);
    if (openProposals > 0) warn("A proposal is waiting for you: nanobot skills proposals");
  });
}

export async function search(command: Command): Promise<void> {
  const { limit, json, online, why } = command.opts<{ why?: true; limit: string; json?: true; online?: true }>();
  if (online) return searchOnline(command, Number(limit), json);
  const options = { ...SHOW_STATUS, limit: Number(limit) };
  const matches = await withAssistant(command, (assistant) => searchSkills(assistant, command.args.join(" "), options));
  if (json) printJson(matches);
  else if (matches.length > 0) print(table(why ? matches.map(explained) : matches));
  else warn("No skill matches. To search the registries, add --online.");
}

async function searchOnline(command: Command, limit: number, json = false): Promise<void> {
  const { searchRegistries, describeOnlineSkill } = await import("../../manage/skills/registries/search.ts");
  const { skills, warnings } = await searchRegistries(configOf(command), command.args.join(" "), { limit });
  warnings.forEach(warn);
  if (json) printJson(skills);
  else if (skills.length === 0) warn("No skill in the registries matches. Try other words, in English.");
  else {
    print(`${skills.map(describeOnlineSkill).join("\n")}\n\nTo see one and install it: nanobot skills install SOURCE`);
  }
}

/** Adds the parts of a skill's score to the lines under it. */
function explained({ score, isLikely, why, ...skill }: RankedSkill): ListedSkill {
  const parts = [
    ...why.words.map(({ word, topic, score: part }) => [topic ? `the topic of "${word}"` : `"${word}"`, part] as const),
    ["like a better match", why.similar] as const,
    ["meaning", why.meaning] as const,
  ].flatMap(([label, part]) => (part > 0 ? `${label} ${part.toFixed(2)}` : []));
  const line = `Score ${score.toFixed(2)}${isLikely ? "" : ", too weak to be suggested"}: ${parts.join(", ")}`;
  return { ...skill, reasons: [line, ...skill.reasons] };
}

/** One line for each skill, with the reasons under one that is not ready. Descriptions are cut only on a terminal. */
function table(skills: ListedSkill[]): string {
  const longest = skills.reduce((widest, { name }) => Math.max(widest, name.length), 0);
  const width = Math.min(MAX_NAME_WIDTH, longest);
  const lines = skills.flatMap(({ name, status, source, description, path, reasons }) => {
    const start = `${oneLine(name).padEnd(width)}  ${status.padEnd(11)}  ${source.padEnd(9)}  `;
    const room = Math.max(30, (process.stdout.columns || Infinity) - start.length - 1);
    const about = status === "invalid" || status === "shadowed" ? oneLine(path) : clip(description, room);
    return [start + about, ...reasons.map((reason) => `${" ".repeat(width + 2)}${oneLine(reason)}`)];
  });
  return lines.join("\n");
}

export async function show(command: Command): Promise<void> {
  const skill = await withAssistant(command, (assistant) => showSkill(assistant, command.args[0] ?? "", SHOW_STATUS));
  const { use, warnings, allowedTools: _, ...documented } = skill;
  if (command.opts().json) return printJson(documented);
  const { installed } = skill;
  const byModel = { always: "always on", "when chosen": "chosen by the model", never: "" };
  const about = details({
    Description: skill.description,
    Status: [skill.status, ...skill.reasons].join("\n"),
    Path: `${skill.path} (${skill.source})`,
    From: installed && [installed.source, installed.commit].filter(Boolean).join(" at "),
    Version: skill.version,
    Author: skill.author,
    Tags: skill.tags?.join(", "),
    Needs: describeNeeds(skill),
    Use: use && [byModel[use.byModel], use.command].filter(Boolean).join(", or "),
    Files: someOf(skill.files),
    Warnings: warnings.join("\n"),
  });
  print(`${skill.name}\n${about}\n\n${skill.body}`.trimEnd());
}

export const enable = (command: Command): Promise<void> => toggle(command, "enabled");
export const disable = (command: Command): Promise<void> => toggle(command, "disabled");

async function toggle(command: Command, state: "enabled" | "disabled"): Promise<void> {
  const results = await withAssistant(command, (assistant) =>
    setSkillsEnabled(assistant, command.args, state === "enabled", SHOW_STATUS),
  );
  for (const { name, changed } of results) print(`${name} is ${changed ? "" : "already "}${state}.`);
}
