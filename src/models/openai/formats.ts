// The formats that Chat Completions and the Responses API have in common.
import type { Image } from "../../domain/messages.ts";
import type { Usage } from "../../domain/model.ts";
import type { ToolSpec } from "../../domain/tool.ts";

export function toFunctions(tools: ToolSpec[]): object[] {
  return tools.map(({ name, description, parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
}

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

/** Arguments that were not valid JSON are sent as `{}`, or every later request would be rejected. */
export function argumentsText(input: unknown): string {
  return typeof input === "string" ? "{}" : JSON.stringify(input);
}

/** These APIs count cached tokens as part of the prompt. */
export function toUsage(
  prompt: number | undefined,
  output: number | undefined,
  cache: { cached_tokens?: number; cache_write_tokens?: number } | undefined,
): Usage {
  const [cacheRead, cacheWrite] = [cache?.cached_tokens ?? 0, cache?.cache_write_tokens ?? 0];
  return { input: Math.max(0, (prompt ?? 0) - cacheRead - cacheWrite), output: output ?? 0, cacheRead, cacheWrite };
}
