import { UsageError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { fill } from "../../lib/text/format.ts";
import { EXAMPLES_FILE } from "../../skills/examples.ts";
import { TASKS_FILE } from "../../skills/test-cases.ts";
import type { SkillFiles } from "./install/skill-files.ts";
import template from "./scaffold.md";

/** The files of a new skill: one that loads at once, with tests to grow from. */
export function scaffold(name: string, description?: string): SkillFiles {
  const words = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  if (words.join("-") !== name || name.length > 64) {
    const example = words.join("-").slice(0, 64) || "tide-times";
    throw new UsageError(`A skill's name is up to 64 lower-case letters, digits and hyphens, such as ${example}.`);
  }
  const subject = words.join(" ");
  const prompt = `Help me with ${subject}`;
  const stated = oneLine(description ?? "") || `TODO: what it does. Use when the user asks about ${subject}.`;
  const json = (value: unknown): string => JSON.stringify(value, null, 2);
  const files = {
    "SKILL.md": fill(template, { name, description: json(stated) }),
    [EXAMPLES_FILE]: json([
      { query: prompt, should_trigger: true },
      { query: "What is 12 times 12?", should_trigger: false },
    ]),
    [TASKS_FILE]: json({
      skill_name: name,
      evals: [
        {
          id: 1,
          prompt,
          expected_output: "An answer that follows the skill's steps.",
          assertions: [`The answer is about ${subject}.`],
        },
      ],
    }),
  };
  return new Map(Object.entries(files).map(([path, text]) => [path, { mode: 0o644, bytes: Buffer.from(`${text}\n`) }]));
}
