// Starts a new skill in the workspace, from a template.
import { join } from "node:path";
import type { Assistant } from "../../assistant/assistant.ts";
import { ConflictError, UsageError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { fill } from "../../lib/text/format.ts";
import { inspect } from "../../sandbox/disk.ts";
import { commandClash } from "../../skills/doctor.ts";
import { EXAMPLES_FILE } from "../../skills/examples.ts";
import { TASKS_FILE } from "../../skills/test-cases.ts";
import { commandLine } from "../../versions/undo-command.ts";
import { changeSkills } from "./changing.ts";
import type { SkillFiles } from "./install/skill-files.ts";
import { workspaceSkillPath, replaceFolder } from "./install/workspace.ts";
import { currentSkills, type OperationOptions } from "./operation.ts";
import template from "./scaffold.md";

export interface CreatedSkill {
  /** The path of its SKILL.md. */
  file: string;
  /** The SKILL.md of a skill of the same name, which is no longer used. */
  shadows?: string;
  /** What to type instead, when `/name` is a chat command. */
  nameClash?: string;
  undo: string;
}

export async function createSkill(
  assistant: Assistant,
  { name, description }: { name: string; description?: string },
  options: OperationOptions = {},
): Promise<CreatedSkill> {
  const { config } = assistant;
  const files = scaffold(name, description);
  const library = await currentSkills(assistant, options);
  const path = workspaceSkillPath(config, name);
  await changeSkills(assistant, "new", options, async (scratch) => {
    if (inspect(path)) throw new ConflictError(`${path} is already there. Edit it, or choose another name.`);
    replaceFolder(path, files, scratch);
  });
  const clash = commandClash(name);
  return {
    file: join(path, "SKILL.md"),
    shadows: library.find(name)?.path,
    nameClash: clash && `${clash.message} ${clash.fix}`,
    undo: commandLine(config, ["skills", "remove", name]),
  };
}

/** The files of a new skill: one that loads at once, with tests to grow from. */
function scaffold(name: string, description?: string): SkillFiles {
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
