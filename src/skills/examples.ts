// Example messages that a skill is for: those that its author wrote down, and real requests that led to its use.
import { join } from "node:path";
import type { Skill } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { OperationError, describeError } from "../lib/errors.ts";
import { fileStamp } from "../lib/file-stamp.ts";
import { parseJsonc } from "../lib/text/json.ts";
import { terms } from "../lib/text/terms.ts";
import type { Database } from "../store/database.ts";
import { recentRequests } from "../store/skill-index.ts";
import { readResource } from "./read.ts";

export const EXAMPLES_FILE = "evals/eval_queries.json";

export interface TriggerCase {
  query: string;
  shouldTrigger: boolean;
}

const SHAPE = '{"query": "…", "should_trigger": true}';

/** The messages that should and should not lead to a skill. None when it has no such file. */
export function readTriggerCases(skill: Skill): TriggerCase[] {
  const text = readResource(skill, EXAMPLES_FILE);
  if (!text?.trim()) return [];
  const malformed = (cause: string): Error =>
    new OperationError(`${join(skill.folder, EXAMPLES_FILE)}: ${cause}. Write a list like [${SHAPE}].`);

  let cases: unknown;
  try {
    cases = parseJsonc(text) ?? [];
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

/** Changes whenever the examples file does. Empty when there is none to read. */
export function examplesStamp(skill: Skill): string {
  return fileStamp(`${skill.folder}/${EXAMPLES_FILE}`);
}

const LEARNED_LIMITS = { perSkill: 20, inAll: 1000, characters: 400 };
const MAX_WRITTEN = 100;

/** A message as it is indexed: the terms of its opening, joined by spaces. */
export function toExample(message: string): string {
  return terms(message.slice(0, LEARNED_LIMITS.characters)).join(" ");
}

export function writtenExamples(skill: Skill): string[] {
  const cases = readTriggerCases(skill).filter(({ shouldTrigger }) => shouldTrigger);
  return [...new Set(cases.slice(0, MAX_WRITTEN).map(({ query }) => toExample(query)))].filter(Boolean);
}

/** The examples that come from one audience's earlier requests. */
export interface LearnedExamples {
  bySkill: Map<string, Set<string>>;
  /** How many terms each skill has. */
  sizes: Map<string, number>;
  /** For each term, the name of a skill once per use. */
  byTerm: Map<string, string[]>;
}

/** Reads the requests that led this audience to each skill, leaving out the example `without`. */
export function learnedExamples(db: Database, audience: Audience, without: string): LearnedExamples {
  const learned: LearnedExamples = { bySkill: new Map(), sizes: new Map(), byTerm: new Map() };
  for (const { skill, request } of recentRequests(db, audience, LEARNED_LIMITS)) {
    const example = toExample(request);
    const examples = learned.bySkill.get(skill) ?? new Set();
    if (!example || example === without || examples.has(example)) continue;
    learned.bySkill.set(skill, examples.add(example));
    for (const term of example.split(" ")) {
      const users = learned.byTerm.get(term) ?? [];
      users.push(skill);
      learned.byTerm.set(term, users);
      learned.sizes.set(skill, (learned.sizes.get(skill) ?? 0) + 1);
    }
  }
  return learned;
}
