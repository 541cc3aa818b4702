/** A guess that needs no tokenizer: four ASCII characters make a token, and so does one Chinese character. */
export function estimateTokens(text: string): number {
  const extraBytes = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / 4 + extraBytes * 0.375);
}
