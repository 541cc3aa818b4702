// What the skills commands share: opening the assistant, and printing a skill's details.
import { type Command } from "commander";
import { openAssistant, closeAssistant } from "../../assistant/app.ts";
import type { Assistant } from "../../assistant/assistant.ts";
import type { Skill } from "../../domain/skill.ts";
import type { OperationOptions } from "../../manage/skills/operation.ts";
import { warn, configOf } from "../io.ts";

/** Makes an operation say on stderr what it is waiting for. */
export const SHOW_STATUS: OperationOptions = { onStatus: warn };

export async function withAssistant<T>(command: Command, use: (assistant: Assistant) => Promise<T>): Promise<T> {
  const assistant = await openAssistant(configOf(command));
  try {
    return await use(assistant);
  } finally {
    await closeAssistant(assistant);
  }
}

/** Lines of `label  value`, without those that have no value. */
export function details(rows: Record<string, string | false | undefined>): string {
  const lines = Object.entries(rows).flatMap(([label, value]) =>
    value ? [`  ${label.padEnd(13)}${value.replaceAll("\n", `\n${" ".repeat(15)}`)}`] : [],
  );
  return lines.join("\n");
}

/** What a skill says that it needs, whether or not that is there. */
export function describeNeeds({ requires = {}, allowedTools }: Pick<Skill, "requires" | "allowedTools">): string {
  const { bins, anyBins, env, os, mcp } = requires;
  const kinds = {
    programs: bins,
    "one of": anyBins,
    variables: env,
    systems: os,
    "MCP servers": mcp,
    tools: allowedTools,
  };
  return Object.entries(kinds)
    .flatMap(([kind, names]) => (names ? [`${kind}: ${names.join(", ")}`] : []))
    .join("; ");
}
