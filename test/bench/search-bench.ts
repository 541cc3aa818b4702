// What the measurements of recall and of skill ranking share: their arguments, and an assistant in a scratch home.
import { parseArgs } from "node:util";
import { closeAssistant, openAssistant } from "../../src/assistant/app.ts";
import type { Assistant } from "../../src/assistant/assistant.ts";
import { readConfig } from "../../src/config/config.ts";
import { createHome, type Home } from "../fakes/home.ts";

export function searchOptions(usage: string) {
  const options = { tuning: { type: "boolean" }, embeddings: { type: "string" }, model: { type: "string" } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  if (positionals.length !== 1) {
    console.error(`Usage: node scripts/run.mjs ${usage} [--embeddings URL --model NAME]`);
    process.exit(2);
  }
  return { input: positionals[0], ...values };
}

export async function withSearchBench(
  { embeddings, model }: { embeddings?: string; model?: string },
  work: (assistant: Assistant, home: Home) => Promise<void>,
): Promise<void> {
  const config = embeddings
    ? { providers: { vectors: { apiBase: embeddings } }, embeddings: { provider: "vectors", model } }
    : {};
  const home = createHome({ config });
  // The config and the folders of skills are looked for under the home folder of the process.
  process.env.HOME = home.dir;
  const assistant = await openAssistant(readConfig({}, home.env));
  try {
    await work(assistant, home);
  } finally {
    await closeAssistant(assistant);
    await home.remove();
  }
}

export const percent = (share: number) => `${(100 * share).toFixed(1)}%`;
