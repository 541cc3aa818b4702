import type { Skill } from "../../domain/skill.ts";

/** Lines of `label  value`, without those that have no value. */
export function details(rows: Record<string, string | false | undefined>): string {
  const lines = Object.entries(rows).flatMap(([label, value]) =>
    value ? [`  ${label.padEnd(13)}${value.replaceAll("\n", `\n${" ".repeat(15)}`)}`] : [],
  );
  return lines.join("\n");
}

const MAX_NAMED = 20;

export function someOf(names: string[]): string {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "";
  return names.slice(0, MAX_NAMED).join(", ") + more;
}

/** What a skill says that it needs, whether or not that is there. */
export function needsOf({ requires = {}, allowedTools }: Pick<Skill, "requires" | "allowedTools">): string {
  const { bins, anyBins, env, os } = requires;
  const kinds = { programs: bins, "one of": anyBins, variables: env, systems: os, tools: allowedTools };
  return Object.entries(kinds)
    .flatMap(([kind, names]) => (names ? [`${kind}: ${names.join(", ")}`] : []))
    .join("; ");
}
