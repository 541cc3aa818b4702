import { join } from "node:path";
import { describeError } from "../errors.ts";
import { readResource } from "./read.ts";
import type { Skill } from "./skill.ts";

export const EXAMPLES_FILE = "evals/eval_queries.json";

export interface TriggerCase {
  query: string;
  shouldTrigger: boolean;
}

const SHAPE = '{"query": "…", "should_trigger": true}';

/** The messages that should and should not lead to a skill. None when it has no such file. */
export function readTriggerCases(skill: Skill): TriggerCase[] {
  const text = readResource(skill, EXAMPLES_FILE)?.trim();
  if (!text) return [];
  const malformed = (cause: string): Error =>
    new Error(`${join(skill.folder, EXAMPLES_FILE)}: ${cause}. Write a list like [${SHAPE}].`);

  let cases: unknown;
  try {
    cases = JSON.parse(text);
  } catch (error) {
    throw malformed(`it is not valid JSON (${describeError(error)})`);
  }
  if (!Array.isArray(cases)) throw malformed("it is not a list");
  return cases.map((item: unknown, at) => {
    const { query, should_trigger: shouldTrigger }: Record<string, unknown> =
      typeof item === "object" ? { ...item } : {};
    if (typeof query !== "string" || !query.trim()) throw malformed(`case ${at + 1} needs some text as its "query"`);
    if (typeof shouldTrigger !== "boolean") {
      throw malformed(`case ${at + 1} needs "should_trigger" to be true or false, without quotes`);
    }
    return { query, shouldTrigger };
  });
}
