import type { Quirks } from "../../config/providers.ts";
// How models and servers depart from OpenAI's plain protocols: known by name, or learned from a refusal.
import type { ProviderFailure } from "../faults.ts";
import type { ModelSpec } from "../resolve.ts";
import type { StreamResult } from "../stream.ts";

export const OPENAI_REASONER = /^(gpt-[5-9]|o\d)/;

/** These go with the model, whoever serves it. */
const BY_NAME: [RegExp, Quirks][] = [
  [OPENAI_REASONER, { completionTokens: true }],
  [/^gpt-(5\.[6-9]|[6-9])/, { toolsWithoutReasoning: true }],
  [/^gpt-(6-astra|6\.[2-9]|[7-9])/, { alwaysReasons: true }],
  [/^gpt-[34]/, { noEffort: true }],
  [/^kimi-k3/, { completionTokens: true }],
  [/^~?anthropic\/claude/, { cacheMarks: true }],
];

/** A gateway may hide any provider behind any name, so a quirk is also learned from the complaint about it. */
const BY_COMPLAINT: [RegExp, Quirks][] = [
  [/use .?max_completion_tokens/i, { completionTokens: true }],
  [/tools with reasoning_effort/i, { toolsWithoutReasoning: true }],
  [/reasoning_content.*(passed back|missing)/i, { standInReasoning: " " }],
  [/missing a thought.signature/i, { signedCalls: true }],
  [/length of 9|role .user. after role .tool/i, { shortIds: true, strictTurns: true }],
  [/stream_options/, { noStreamOptions: true }],
  [/(effort|value).*\b(none|minimal)\b|\b(none|minimal)\b.*effort/is, { alwaysReasons: true }],
  [/(effort|value).*\b(xhigh|max)\b|\b(xhigh|max)\b.*effort/is, { highAtMost: true }],
  [/reasoning.effort|does not support (thinking|reasoning)/i, { noEffort: true }],
];

function quirksOf({ name, endpoint }: ModelSpec, learned: Quirks): Quirks {
  const byName = BY_NAME.filter(([pattern]) => pattern.test(name)).map(([, quirks]) => quirks);
  return [...byName, learned].reduce((all, quirks) => ({ ...all, ...quirks }), { ...endpoint.quirks });
}

/** Chat Completions takes tools from these models only with reasoning turned off, and they refuse to turn it off. */
export function needsResponses(spec: ModelSpec, learned: Quirks): boolean {
  const { toolsWithoutReasoning, alwaysReasons, chatOnly } = quirksOf(spec, learned);
  return Boolean(toolsWithoutReasoning && alwaysReasons && !chatOnly);
}

/** The configured `reasoningEffort`, in the nearest form that this model takes. */
export function effortFor({ effort }: ModelSpec, quirks: Quirks): Exclude<ModelSpec["effort"], "adaptive"> {
  if (effort === "adaptive" || quirks.noEffort) return undefined;
  if (quirks.alwaysReasons && (effort === "none" || effort === "minimal")) return "low";
  return quirks.highAtMost && (effort === "xhigh" || effort === "max") ? "high" : effort;
}

/** Sends again for as long as each refusal teaches a new quirk, and adds those to `learned`. */
export async function sendLearningQuirks<Event>(
  spec: ModelSpec,
  learned: Quirks,
  send: (quirks: Quirks) => Promise<StreamResult<Event>>,
): Promise<StreamResult<Event>> {
  for (;;) {
    const assumed = quirksOf(spec, learned);
    const result = await send(assumed);
    const lesson = result.failure && lessonIn(result.failure, assumed);
    if (!lesson) return result;
    Object.assign(learned, lesson);
  }
}

/** What a refusal teaches that was not known when the request was made. */
function lessonIn({ message, code }: ProviderFailure, known: Quirks): Quirks | undefined {
  const isNew = (lesson: Quirks): boolean =>
    Object.entries(lesson).some(([name, value]) => known[name as keyof Quirks] !== value);
  return BY_COMPLAINT.find(([pattern, lesson]) => pattern.test(`${message} ${code}`) && isNew(lesson))?.[1];
}
