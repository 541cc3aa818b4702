import type { Failure } from "../faults.ts";
import type { Quirks } from "../providers.ts";
import type { ModelSpec } from "../resolve.ts";

export const OPENAI_REASONER = /^(gpt-[5-9]|o\d)/;

/** These go with the model, whoever serves it. */
const BY_NAME: [RegExp, Quirks][] = [
  [OPENAI_REASONER, { completionTokens: true }],
  [/^gpt-(5\.[6-9]|[6-9])/, { toolsWithoutReasoning: true }],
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
];

export function quirksOf({ name, endpoint }: ModelSpec): Quirks {
  return BY_NAME.reduce<Quirks>((all, [pattern, quirks]) => (pattern.test(name) ? { ...all, ...quirks } : all), {
    ...endpoint.quirks,
  });
}

/** What a refusal teaches that was not known when the request was made. */
export function lessonIn({ message, code }: Failure, known: Quirks): Quirks | undefined {
  const isNew = (lesson: Quirks): boolean =>
    Object.entries(lesson).some(([name, value]) => known[name as keyof Quirks] !== value);
  return BY_COMPLAINT.find(([pattern, lesson]) => pattern.test(`${message} ${code}`) && isNew(lesson))?.[1];
}
