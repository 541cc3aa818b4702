// Reads and checks a skill's test cases, in the formats of agentskills.io.
import { isAbsolute, join, normalize } from "node:path";
import * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { isWithin, realPath } from "../config/paths.ts";
import type { Skill } from "../domain/skill.ts";
import { OperationError, UsageError, describeError, isMissing } from "../lib/errors.ts";
import { someOf } from "../lib/text/format.ts";
import { parseJsonc } from "../lib/text/json.ts";
import { foldKey } from "../lib/text/keys.ts";
import { closest } from "../lib/text/suggest.ts";
import { EXAMPLES_FILE, readTriggerCases, type TriggerCase } from "./examples.ts";
import { readResource } from "./read.ts";
import { readCopy, type FileCopy, type FileCopies } from "./test-files.ts";

export const TASKS_FILE = "evals/evals.json";

/** Passes when the answer or a command matches the pattern, or the file exists. */
export type Check = { answer: string } | { command: string } | { file: string };

export interface TaskCase {
  id: string;
  prompt: string;
  expected: string;
  assertions: string[];
  checks: Check[];
  /** Input files, by their paths in the working folder. */
  files: FileCopies;
}

export interface TestCases {
  /** A case's `id` is its place in the file, from 1. It is set when the list is only a part of the file. */
  triggers: (TriggerCase & { id?: string })[];
  tasks: TaskCase[];
}

export const nonEmptyText: z.ZodString = z.string("needs some text").trim().min(1, "needs some text");

const pattern = nonEmptyText.superRefine((source, context) => {
  try {
    new RegExp(source);
  } catch (error) {
    context.addIssue({ code: "custom", message: describeError(error), continue: true });
  }
});

export const checkSchema: z.ZodType<Check> = z.union(
  [z.strictObject({ answer: pattern }), z.strictObject({ command: pattern }), z.strictObject({ file: nonEmptyText })],
  'write {"answer": PATTERN}, {"command": PATTERN} or {"file": PATH}',
);

const task = z.looseObject({
  id: z.union([z.string(), z.number()]).optional(),
  prompt: nonEmptyText,
  expected_output: z.string().trim().default(""),
  files: z.array(nonEmptyText).default([]),
  assertions: z.array(nonEmptyText).default([]),
  /** What some other tools call assertions. */
  expectations: z.array(nonEmptyText).default([]),
  checks: z.array(checkSchema).default([]),
});

const tasksFile = z.object({ evals: z.array(task, "needs a list of cases") }, 'write {"evals": [cases]}');

export function readCases(skill: Skill): TestCases {
  const triggers = readTriggerCases(skill);
  try {
    return { triggers, tasks: readTasks(skill) };
  } catch (error) {
    throw new OperationError(`${join(skill.folder, TASKS_FILE)}: ${describeError(error)}`, { cause: error });
  }
}

/** What `--case` takes: a task case's id, or `trigger-3` for the third trigger case. */
export function caseName({ kind, id }: { kind: "trigger" | "task"; id: string }): string {
  return kind === "task" ? id : `trigger-${id}`;
}

/** The named cases, or all of them without `names`. A bare number that no task case has means a trigger case. */
export function chooseCases(cases: TestCases, names: string[] | undefined): TestCases {
  if (!names) return cases;
  const { tasks } = cases;
  const triggers = cases.triggers.map((each, at) => ({ ...each, id: String(at + 1) }));
  const chosen = names.map((name) => {
    const key = foldKey(name.trim());
    const found =
      tasks.find(({ id }) => id === name) ??
      tasks.find(({ id }) => [foldKey(id), `task${foldKey(id)}`].includes(key)) ??
      triggers.find(({ id }) => [id, `trigger${id}`].includes(key));
    if (found) return found;
    const known = [...tasks.map(({ id }) => id), ...triggers.map(({ id }) => caseName({ kind: "trigger", id }))];
    throw new UsageError(`There is no case ${name}. The skill has: ${someOf(known) || "none"}.`);
  });
  return {
    triggers: triggers.filter((each) => chosen.includes(each)),
    tasks: tasks.filter((each) => chosen.includes(each)),
  };
}

function readTasks(skill: Skill): TaskCase[] {
  const text = readResource(skill, TASKS_FILE);
  if (!text?.trim()) return [];
  return parseJson(text, tasksFile).evals.map((written, at) => {
    const { prompt, checks, expected_output: expected } = written;
    const id = String(written.id ?? at + 1);
    for (const key of Object.keys(written)) {
      const meant = intendedKey(key);
      if (meant) throw new Error(`case ${id} has the unknown key "${key}". Did you mean "${meant}"?`);
    }
    const assertions = [...written.assertions, ...written.expectations];
    if (assertions.length + checks.length === 0) {
      if (!expected) throw new Error(`case ${id} cannot fail. Give it "assertions", "checks" or "expected_output".`);
      assertions.push(`The result is as expected: ${expected}`);
    }
    const files: FileCopies = new Map();
    for (const given of written.files) {
      const place = workingPathOf(normalize(given), prompt);
      if (files.has(place)) throw new Error(`case ${id} has two files for the place ${place}. Rename one.`);
      files.set(place, readInput(skill, given, id));
    }
    const unnamed = [...files.keys()].filter((place) => !prompt.includes(place));
    const attached = unnamed.length > 0 ? `\n\nFiles in the working folder: ${unnamed.join(", ")}` : "";
    return { id, prompt: prompt + attached, expected, assertions, checks, files };
  });
}

/** The key that this one is a typo of. Other unknown keys are harmless, but a typo leaves part of a case untested. */
function intendedKey(key: string): string | undefined {
  if (Object.hasOwn(task.shape, key)) return undefined;
  const stem = foldKey(key).replace(/s$/, "");
  const known = Object.keys(task.shape).filter((name) => name !== "id" && name[0] === stem[0]);
  return closest(key, known) ?? known.find((name) => stem.length > 3 && foldKey(name).startsWith(stem));
}

/** `evals/files/a.csv` becomes `a.csv`, unless the prompt calls it by its whole path. */
function workingPathOf(path: string, prompt: string): string {
  return prompt.includes(path) ? path : path.replace(/^evals\/(files\/)?/, "");
}

function readInput({ folder }: Skill, given: string, id: string): FileCopy {
  const refusal = (cause: string): Error => new Error(`the file ${given} of case ${id} ${cause}.`);
  const path = realPath(join(folder, given));
  if (isAbsolute(given) || normalize(given).startsWith("../") || !isWithin(path, folder)) {
    throw refusal("is outside the skill's folder. Put it in evals/files/");
  }
  if ([TASKS_FILE, EXAMPLES_FILE].some((file) => path === join(folder, file))) throw refusal("holds the answers");
  try {
    return readCopy(path);
  } catch (error) {
    throw isMissing(error) ? refusal("does not exist. Its path starts at the skill's folder") : error;
  }
}

/** Throws with the path of the first value that does not fit. */
export function parseJson<T>(text: string, schema: z.ZodType<T>): T {
  let value: unknown;
  try {
    value = parseJsonc(text);
  } catch (error) {
    throw new Error(`it is not valid JSON (${describeError(error)}).`, { cause: error });
  }
  const { data, error } = schema.safeParse(value, { jitless: true });
  if (!error) return data;
  const [first] = error.issues;
  throw new Error(`${[toDotPath(first?.path ?? []), first?.message].filter(Boolean).join(": ")}.`);
}
