// Each provider as its strict fake, with a model that it serves.
import { parseSettings, type Config } from "../../src/config/config.ts";
import { startAnthropic } from "../fakes/anthropic.ts";
import type { ModelOptions } from "../fakes/model.ts";
import { QUIRKS, startOpenAI, type Quirks } from "../fakes/openai.ts";

async function anthropic(options: ModelOptions) {
  const fake = await startAnthropic(options);
  return { ...fake, config: { apiKey: fake.apiKey, apiBase: fake.url } };
}

const openai = (quirks: Quirks) => (options: ModelOptions) => startOpenAI({ ...options, quirks });

export const SERVED = {
  anthropic: { model: "claude-sonnet-5-6", start: anthropic },
  openai: { model: "gpt-5.6", start: openai(QUIRKS.openai) },
  deepseek: { model: "deepseek-v4-pro", start: openai(QUIRKS.deepseek) },
  moonshot: { model: "kimi-k3", start: openai(QUIRKS.moonshot) },
  gemini: { model: "gemini-3.8-flash", start: openai(QUIRKS.gemini) },
  zhipu: { model: "glm-5", start: openai(QUIRKS.zhipu) },
  mistral: { model: "mistral-large-latest", start: openai(QUIRKS.mistral) },
  openrouter: { model: "anthropic/claude-sonnet-5.6", start: openai(QUIRKS.openrouter) },
  llamaCpp: { model: "qwen3-8b", start: openai(QUIRKS.llamacpp) },
};

export type ProviderName = keyof typeof SERVED;
export const PROVIDER_NAMES = Object.keys(SERVED) as ProviderName[];

/** A config with no files behind it. */
export function configFrom(settings: object, env: NodeJS.ProcessEnv = {}): Config {
  const [parsed, findings] = parseSettings(JSON.stringify(settings), "config.json", env);
  return { ...parsed, findings, env, paths: { config: "config.json" } as Config["paths"] };
}
