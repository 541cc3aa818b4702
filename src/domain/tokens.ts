// Estimates how much of the context window something takes, and limits the images in a request.
import { note, type Content } from "./messages.ts";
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

/** The content of one message, with no more images than a request may carry. */
export function withinImageLimits(content: Content[]): Content[] {
  let [count, bytes] = [0, 0];
  return content.map((block) => {
    if (block.type !== "image" || (++count <= MAX_IMAGES && (bytes += block.base64.length) <= MAX_IMAGE_BYTES)) {
      return block;
    }
    return note("[This image is one too many to show now. read_file shows it.]");
  });
}

/**
 * The most images in one request. Providers accept 32 MB a request, and only small images when there are more than 20.
 */
export const MAX_IMAGES = 20;

export const MAX_IMAGE_BYTES = 20 * 2 ** 20;

/** A guess that needs no tokenizer: four ASCII characters make a token, and so does one Chinese character. */
export function estimateTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / 4 + extraBytes * 0.375);
}
