// The `skill` tool, which lists, searches and loads skills, and lets the owner's turns install, diagnose and test them.
import * as z from "zod";
import { text } from "../domain/messages.ts";
import type { Skill, SkillSet } from "../domain/skill.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { explainUnusable, isUsable } from "../skills/library.ts";
import type { SkillRanker } from "../skills/rank.ts";
import { skillLine } from "../skills/summary.ts";
import { defineTool, type ToolContext, type ToolDefinition } from "./define.ts";

const SEARCH_RESULTS = 10;

/** A call that needs manage/. Here `search` means the registries. */
export interface ManagingRequest {
  action: "search" | "install" | "doctor" | "test";
  name?: string;
  query?: string;
}

type ManageSkills = (request: ManagingRequest, context: ToolContext, signal: AbortSignal) => Promise<string>;

export function skillTool(ranker: SkillRanker, manageSkills: ManageSkills): ToolDefinition {
  return defineTool({
    name: "skill",
    description:
      "Find and load skills: list (all, or by tag), search (query: phrasings, as keywords in the skills' language), get, doctor or test (by name), install (name: its source). online searches registries.",
    parameters: {
      action: z.enum(["list", "get", "search", "install", "doctor", "test"]),
      name: z.string().optional(),
      query: z.preprocess(asList, z.array(z.string())).optional(),
      online: z.boolean().optional(),
      tag: z.string().optional(),
    },
    readOnly: true,
    async run({ action, name, query, online, tag }, context, signal) {
      const { skills, policy } = context;
      if (action === "get") return [text(await context.loadSkill(loadable(skills, name), "skill"))];
      if (action === "list") {
        const tagged = (skill: Skill): boolean =>
          !tag || (skill.tags ?? []).some((own) => own.toLowerCase() === tag.toLowerCase());
        return lines(skills.offered.filter(tagged)) || (tag ? `No skill has the tag ${tag}.` : "There are no skills.");
      }
      if (action !== "search" || online) {
        // A registry, the doctor and a test each take one phrasing.
        return manageSkills({ action, name, query: query?.[0] }, context, signal);
      }
      if (!query?.some(Boolean)) throw new Error("search needs a query.");
      const asker = { byGuest: !context.work.origin.byOwner, signal };
      const ranked = await ranker.rank(skills.offered, query, {
        audience: policy.audience,
        limit: SEARCH_RESULTS,
        asker,
      });
      return lines(ranked.map(({ skill }) => skill)) || "No skill matches.";
    },
  });
}

/** One phrasing may be given without the list round it. */
function asList(query: unknown): unknown {
  return typeof query === "object" ? query : [typeof query === "string" ? query : JSON.stringify(query)];
}

function lines(skills: Skill[]): string {
  return skills.map((skill) => skillLine(skill)).join("\n");
}

function loadable(skills: SkillSet, name: string | undefined): Skill {
  if (!name) throw new Error("get needs a name.");
  const skill = skills.find(name);
  if (!skill) {
    throw new Error(
      `There is no skill ${name}.${didYouMean(
        name,
        skills.offered.map((known) => known.name),
      )}`,
    );
  }
  if (!isUsable(skill)) throw new Error(explainUnusable(skill));
  if (skill.userOnly) throw new Error(`Only the user can start this skill, with /${skill.name}.`);
  return skill;
}
