// Shows what would become of a request before the model is asked: which skills match it, and how much the model would
// be told of each.
import type { Assistant } from "../../assistant/assistant.ts";
import { SUGGESTED } from "../../assistant/turn/message-skills.ts";
import { previewPrompt } from "../../context/preview.ts";
import type { Skill } from "../../domain/skill.ts";
import { commandClash } from "../../skills/doctor.ts";
import { invocationsIn, parseSlash } from "../../skills/invocation.ts";
import { skillLine } from "../../skills/summary.ts";
import { listed, type RankedSkill } from "./library.ts";
import { rankForOwner, type OperationOptions } from "./operation.ts";

const MAX_MATCHES = 10;

/**
 * - `called`: the request names it, so its instructions are added.
 * - `always`: its instructions are in every prompt.
 * - `listed`: its description is in the prompt.
 * - `suggested`: the prompt has no room for its description, which is added to this request.
 * - `left out`: its description is in neither place, so the model would have to search for it.
 * - `hidden`: it is turned off, or only for the user.
 */
export type Exposure = "called" | "always" | "listed" | "suggested" | "left out" | "hidden";

export interface TriedRequest {
  /** The best first. */
  matches: (RankedSkill & { exposure: Exposure })[];
  /** The skills that the request calls by name, whether they match or not. */
  called: string[];
  /** Present when the request is a chat command, which no skill sees. */
  clash?: string;
}

export async function tryRequest(
  assistant: Assistant,
  request: string,
  options: OperationOptions = {},
): Promise<TriedRequest> {
  const skills = await assistant.skills("private");
  const { summary, always } = previewPrompt(assistant, skills);
  const called = invocationsIn(request, skills).map(({ skill }) => skill);
  // The hidden ones are ranked too, since one of them may be the skill that was expected.
  const candidates = skills.all.filter(({ status }) => status !== "invalid" && status !== "shadowed");
  const ranked = await rankForOwner(assistant, candidates, request, { ...options, limit: MAX_MATCHES });
  const suggestions = summary.shortfall
    ? await rankForOwner(assistant, skills.offered, request, {
        ...options,
        limit: SUGGESTED + always.length,
        likelyOnly: true,
      })
    : [];
  const suggested = suggestions.flatMap(({ skill }) => (always.includes(skill) ? [] : skill)).slice(0, SUGGESTED);

  function exposureOf(skill: Skill): Exposure {
    if (called.includes(skill)) return "called";
    if (always.includes(skill)) return "always";
    if (!skills.offered.includes(skill)) return "hidden";
    if (!summary.shortfall || summary.text.includes(skillLine(skill))) return "listed";
    return suggested.includes(skill) ? "suggested" : "left out";
  }
  return {
    matches: ranked.map(({ skill, ...match }) => ({ ...listed(skill), ...match, exposure: exposureOf(skill) })),
    called: called.map(({ name }) => name),
    clash: commandClash(parseSlash(request)?.name ?? "")?.message,
  };
}
