// Estimates of how much of the context window something takes.
import { estimateTokens } from "../text/tokens.ts";
import type { ModelRequest } from "./model.ts";

const IMAGE_TOKENS = 1600;

export function tokensIn(messages: { content: { type: string; text?: string }[] }[]): number {
  let tokens = 0;
  for (const block of messages.flatMap(({ content }) => content)) {
    tokens += block.type === "image" ? IMAGE_TOKENS : estimateTokens(block.text ?? JSON.stringify(block)) + 4;
  }
  return tokens;
}

export function tokensInRequest({ system, tools, messages }: Omit<ModelRequest, "signal">): number {
  return estimateTokens(system + JSON.stringify(tools)) + tokensIn(messages);
}
