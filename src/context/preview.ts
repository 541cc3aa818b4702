// What the owner's next conversation would have in its system prompt, for reports and checks outside a turn.
import type { Config } from "../config/config.ts";
import type { Capacity } from "../domain/model.ts";
import type { Skill, SkillSet, Summary } from "../domain/skill.ts";
import { UsageError } from "../lib/errors.ts";
import { knownModel } from "../models/limits.ts";
import { policyFor } from "../sandbox/policy.ts";
import type { Database } from "../store/database.ts";
import { favouriteSkills } from "../store/skill-loads.ts";
import { readSources } from "./system.ts";

/** Assumed while no model is set up, since skills can be managed before that. */
const USUAL_CONTEXT_WINDOW = 200_000;

export interface PromptPreview {
  summary: Summary;
  /** The always-on skills that the prompt has room for. */
  always: Skill[];
  /** Which workspace files and always-on skills had to be cut or left out. */
  warnings: string[];
}

export function previewPrompt(
  { config, db }: { config: Config; db: Database },
  skills: SkillSet,
  model: Capacity = configuredModel(config, db),
): PromptPreview {
  const sources = readSources(config, policyFor(config, "private", skills.folders), skills, model, "");
  return {
    summary: sources.summary(favouriteSkills(db, "private")),
    always: [...sources.always.keys()],
    warnings: sources.warnings,
  };
}

function configuredModel(config: Config, db: Database): Capacity {
  try {
    return knownModel(config, db);
  } catch (error) {
    if (error instanceof UsageError) return { contextWindow: USUAL_CONTEXT_WINDOW };
    throw error;
  }
}
