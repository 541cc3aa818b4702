// Chooses the skills that go with a message: whole if they are called for, and otherwise as suggestions.
// A small model cannot take up a suggestion, so it gets the best match whole.
import { MAX_GUESSED_SKILL_TOKENS } from "../../context/small-model.ts";
import { textOfWork } from "../../context/user-turn.ts";
import type { Skill } from "../../domain/skill.ts";
import type { Work } from "../../domain/work.ts";
import { grantsTo } from "../../sandbox/grants.ts";
import { invocationsIn, type Invocation } from "../../skills/invocation.ts";
import { isUsable } from "../../skills/library.ts";
import { instructionTokens } from "../../skills/load.ts";
import type { Assistant } from "../assistant.ts";
import type { TurnContext } from "./context.ts";

export const SUGGESTED = 5;
/** A small context window gets fewer suggestions: one for this many tokens of it. */
const WINDOW_PER_SUGGESTION = 2500;

export async function skillsFor(
  assistant: Assistant,
  context: TurnContext,
  works: Work[],
  signal: AbortSignal,
): Promise<{ invoked: Invocation[]; suggested: Skill[] }> {
  const invoked = works.flatMap((work) => invokedBy(work, context));
  // A prompt that describes every skill needs nothing added.
  if (invoked.length > 0 || !context.prefix.shortfall || works.some(({ kind }) => kind === "memory")) {
    return { invoked, suggested: [] };
  }
  const suggested = await bestMatches(assistant, context, works, signal);
  const [best] = suggested;
  if (context.model.isSmall && works.every(isRequest) && best && mayBeGuessed(assistant, context, best)) {
    return { invoked: [{ skill: best, via: "guess", args: works.map(textOfWork).join("\n") }], suggested: [] };
  }
  return { invoked, suggested };
}

/** The skills that a message calls by name. A forwarded message calls none, since its words are somebody else's. */
function invokedBy(work: Work, { skills }: TurnContext): Invocation[] {
  if (work.kind === "message") return work.input.forwardedFrom ? [] : invocationsIn(work.input.text, skills);
  if (!("skill" in work) || !work.skill) return [];
  const skill = skills.find(work.skill);
  if (!skill || !isUsable(skill)) throw new Error(`The skill ${work.skill} is ${skill?.status ?? "gone"}.`);
  return [{ skill, via: "job", args: work.text }];
}

function isRequest(work: Work): boolean {
  return work.kind === "job" || (work.kind === "message" && !work.input.forwardedFrom);
}

/** Loading a skill gives its keys to the conversation's commands, which a guess must not do. */
function mayBeGuessed({ config, secrets }: Assistant, { policy }: TurnContext, skill: Skill): boolean {
  const hasKeys = grantsTo(config, secrets, policy, skill).some(({ form }) => form !== "plain");
  return skill.status === "ready" && !hasKeys && instructionTokens(skill) <= MAX_GUESSED_SKILL_TOKENS;
}

async function bestMatches(
  { ranker }: Assistant,
  { skills, policy, sources, contextWindow }: TurnContext,
  works: Work[],
  signal: AbortSignal,
): Promise<Skill[]> {
  const count = Math.min(SUGGESTED, Math.ceil(contextWindow / WINDOW_PER_SUGGESTION));
  const ranked = await ranker.rank(skills.offered, works.map(textOfWork).join("\n"), {
    audience: policy.audience,
    limit: count + sources.always.size,
    likelyOnly: true,
    asker: { byGuest: works.some(({ origin }) => !origin.byOwner), signal },
  });
  return ranked
    .map(({ skill }) => skill)
    .filter((skill) => !sources.always.has(skill))
    .slice(0, count);
}
