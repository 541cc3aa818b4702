// The whole library as one table, with each skill's status, use and cost in the prompt, to filter and to sort.
import type { Assistant } from "../../assistant/assistant.ts";
import type { SkillStatus } from "../../domain/skill.ts";
import type { SkillUse } from "../../store/skill-loads.ts";
import { listed, type ListedSkill } from "./library.ts";
import { libraryWarnings } from "./operation.ts";
import { statsOf } from "./stats.ts";

export interface CatalogueRow extends ListedSkill {
  loads: number;
  /** What it adds to every request. */
  promptTokens: number;
}

export interface Catalogue {
  rows: CatalogueRow[];
  warnings: string[];
}

export async function readCatalogue(assistant: Assistant): Promise<Catalogue> {
  const skills = await assistant.skills("private");
  const { used, unused, alwaysOn } = statsOf(assistant, skills);
  const loads = new Map(used.map(({ name, loads: count }) => [name, count]));
  const tokens = new Map([...used, ...unused, ...alwaysOn].map(({ name, promptTokens }) => [name, promptTokens]));
  const rows = skills.all.map((skill) => {
    // The figures under a name belong to the copy that is in use.
    const name = skill.status === "shadowed" ? "" : skill.name;
    return Object.assign(listed(skill), { loads: loads.get(name) ?? 0, promptTokens: tokens.get(name) ?? 0 });
  });
  return { rows, warnings: libraryWarnings(assistant, skills) };
}

/** One skill's figures. `uses` is absent until it has been loaded. */
export async function figuresOf(
  assistant: Assistant,
  name: string,
): Promise<{ promptTokens: number; uses?: SkillUse }> {
  const { used, unused, alwaysOn } = statsOf(assistant, await assistant.skills("private"));
  const isThis = (each: { name: string }): boolean => each.name === name;
  return { promptTokens: [...alwaysOn, ...used, ...unused].find(isThis)?.promptTokens ?? 0, uses: used.find(isThis) };
}

export interface CatalogueFilter {
  /** Each must be in the name or the description. */
  words: string;
  status?: SkillStatus;
  /** "priority" is the order in which nanobot looks for a name. The others have the largest first. */
  order: "priority" | "loads" | "promptTokens";
}

export function filterCatalogue(rows: CatalogueRow[], { words, status, order }: CatalogueFilter): CatalogueRow[] {
  const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (text: string): boolean => wanted.every((word) => text.toLowerCase().includes(word));
  const found = rows.filter((row) => (!status || row.status === status) && hasWords(`${row.name} ${row.description}`));
  if (order !== "priority") return found.toSorted((a, b) => b[order] - a[order]);
  if (wanted.length === 0) return found;
  return [...found.filter(({ name }) => hasWords(name)), ...found.filter(({ name }) => !hasWords(name))];
}
