// What a small model is sent in place of the usual. Such a model seldom gets from the list of skills to a working command:
// it calls a skill as if it were a tool, or makes up the result. `npm run real-model` measures these changes.
import type { Text } from "../domain/messages.ts";
import type { Summary } from "../domain/skill.ts";
import type { ToolSpec } from "../domain/tool.ts";
import { isRecord } from "../lib/text/keys.ts";
import { systemNote } from "./user-turn.ts";

export const NO_SKILLS_LISTED: Summary = {
  text: "",
  shortfall: "The model is a small one, so its prompt lists no skills. The best match is added to each message.",
};

/** A longer skill is not sent on a guess. It would be slow to read, and too much to follow. */
export const MAX_GUESSED_SKILL_TOKENS = 1000;

/** Comes last in a message that has a skill, because a small model heeds most what it read last. */
export const CALL_FIRST: Text = systemNote(
  "If the skill needs a tool, reply with only a function call, and no other text.",
);

/** A small model fills in every parameter that it is shown, so it is shown only the command. The others still work. */
export function withPlainExec(tools: ToolSpec[]): ToolSpec[] {
  return tools.map((tool) => {
    const { properties } = tool.parameters;
    if (tool.name !== "exec" || !isRecord(properties)) return tool;
    return { ...tool, parameters: { ...tool.parameters, properties: { command: properties.command } } };
  });
}
