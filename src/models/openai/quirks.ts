// How models and servers depart from OpenAI's plain protocols: known by name, or learned from a refusal.
import type { Quirks } from "../../config/providers.ts";
import type { ProviderFailure } from "../faults.ts";
import type { ModelSpec } from "../resolve.ts";
import type { StreamResult } from "../stream.ts";

export const OPENAI_REASONER = /^(gpt-[5-9]|o\d)/;

/** Quirks of the model itself, whichever provider serves it. */
const BY_NAME: [RegExp, Quirks][] = [
  [OPENAI_REASONER, { completionTokens: true }],
  [/^gpt-(5\.[6-9]|[6-9])/, { toolsWithoutReasoning: true }],
  [/^gpt-(6-astra|6\.[2-9]|[7-9])/, { alwaysReasons: true }],
  [/^gpt-[34]/, { noEffort: true }],
  [/^kimi-k3/, { completionTokens: true }],
  [/^~?anthropic\/claude/, { cacheMarks: true }],
];

/** An API proxy may serve any model under any name, so quirks are also learned from the server's error messages. */
const BY_ERROR_MESSAGE: [RegExp, Quirks][] = [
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
    const newQuirks = result.failure && newQuirksIn(result.failure, assumed);
    if (!newQuirks) return result;
    Object.assign(learned, newQuirks);
  }
}

/** The quirks that an error reveals, unless they were already known when the request was made. */
function newQuirksIn({ message, code }: ProviderFailure, known: Quirks): Quirks | undefined {
  const isNew = (newQuirks: Quirks): boolean =>
    Object.entries(newQuirks).some(([name, value]) => known[name as keyof Quirks] !== value);
  return BY_ERROR_MESSAGE.find(([pattern, newQuirks]) => pattern.test(`${message} ${code}`) && isNew(newQuirks))?.[1];
}
