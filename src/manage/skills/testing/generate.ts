// Has the model draft cases, and adds them after those that the skill has.
import { join } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import * as z from "zod";
import type { Skill } from "../../../domain/skill.ts";
import { UsageError } from "../../../lib/errors.ts";
import { clipMiddle, oneLine } from "../../../lib/text/clip.ts";
import { EXAMPLES_FILE } from "../../../skills/examples.ts";
import { readResource } from "../../../skills/read.ts";
import { readCases, TASKS_FILE, nonEmptyText } from "../../../skills/test-cases.ts";
import { writeInSkill } from "../../../skills/test-files.ts";
import { askForJson, MAX_SECTION, skillWithNeighbours } from "./ask.ts";
import system from "./generate.md";
import { whyNoTriggers } from "./run-cases.ts";
import type { EvalSession } from "./session.ts";
import { currentVariant } from "./variants.ts";

const schema = z.object({
  triggers: z.array(z.object({ query: nonEmptyText, should_trigger: z.boolean() })),
  tasks: z.array(
    z.object({
      prompt: nonEmptyText,
      expected_output: z.string().optional(),
      assertions: z.array(nonEmptyText).min(1),
    }),
  ),
});

export interface DraftedCases {
  skill: string;
  triggers: number;
  tasks: number;
  files: string[];
}

export function builtInAdvice({ real }: EvalSession, { name, folder }: Skill): string {
  const own = join(real.config.paths.workspace, "skills", name);
  return `${name} is built in, and an upgrade would undo a change. Copy ${folder} to ${own} and change that.`;
}

export async function generateCases(session: EvalSession, skill: Skill): Promise<DraftedCases> {
  if (skill.source === "builtin") throw new UsageError(builtInAdvice(session, skill));
  const existing = (): string[] => {
    const { triggers, tasks } = readCases(skill);
    return [...triggers.map(({ query }) => query), ...tasks.map(({ prompt }) => prompt)].map(oneLine);
  };
  const listed = clipMiddle(existing().join("\n"), MAX_SECTION);
  const question = `${await skillWithNeighbours(session, skill)}\n\n<existing>\n${listed}\n</existing>`;
  const draft = await askForJson(session, skill, { system, question, schema });

  // The files are read again, since the user may have saved a case while the model wrote.
  const known = existing();
  const fresh = <T>(drafts: T[], wording: (draft: T) => string): (T & { origin: "model" })[] => {
    const taken = new Set(known.map((text) => text.toLowerCase()));
    return drafts.flatMap((each) => {
      const key = oneLine(wording(each)).toLowerCase();
      if (taken.has(key)) return [];
      taken.add(key);
      return [{ ...each, origin: "model" as const }];
    });
  };
  const triggers = whyNoTriggers(session, currentVariant(session, skill))
    ? []
    : fresh(draft.triggers, ({ query }) => query);
  const tasks = fresh(draft.tasks, ({ prompt }) => prompt);

  const files: string[] = [];
  function write(file: string, text: string): void {
    const path = join(skill.folder, file);
    writeInSkill(session.real.config, skill, path, text);
    files.push(path);
  }
  if (triggers.length > 0) write(EXAMPLES_FILE, appended(readResource(skill, EXAMPLES_FILE), [], [], triggers));
  if (tasks.length > 0) {
    write(TASKS_FILE, withTaskCases(readResource(skill, TASKS_FILE), skill.name, readCases(skill).tasks, tasks));
  }
  return { skill: skill.name, triggers: triggers.length, tasks: tasks.length, files };
}

/** The text of a file of task cases, with more of them at its end, numbered on from those that it has. */
export function withTaskCases(
  text: string | undefined,
  skill: string,
  existing: { id: string }[],
  cases: object[],
): string {
  const last = Math.max(existing.length, ...existing.map(({ id }) => Number(id) || 0));
  const numbered = cases.map((task, at) => ({ id: last + at + 1, ...task }));
  return appended(text, { skill_name: skill, evals: [] }, ["evals"], numbered);
}

/** Adds to the list at `keys`, and leaves the rest of the file as it was typed, comments too. */
function appended(written: string | undefined, empty: object, keys: string[], cases: object[]): string {
  let text = written?.trim() || JSON.stringify(empty, null, 2);
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  for (const each of cases) text = applyEdits(text, modify(text, [...keys, -1], each, { formattingOptions }));
  return `${text}\n`;
}
