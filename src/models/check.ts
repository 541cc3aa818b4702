// Tests a provider's key and model, for onboarding and `status --check`.
import type { Config } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { text } from "../domain/messages.ts";
import { ModelError } from "../domain/model.ts";
import { describeError } from "../lib/errors.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import { askForFacts, askForModels, nameOf, type ModelFacts } from "./facts.ts";
import { cannotCallTools, KeyRefused, WorkspaceNeeded } from "./faults.ts";
import { lookUp, rootOf } from "./http.ts";
import { listedName } from "./prices.ts";
import { requireAccess, withFacts, type Endpoint, type ModelSpec } from "./resolve.ts";
import { bareModel } from "./send.ts";

const DEADLINE_S = 15;
/** A local server may have to load the model first. */
const LOCAL_DEADLINE_S = 180;
/** The least that OpenAI allows. */
const PROBE_TOKENS = 16;

/**
 * For a provider that has not been asked yet, or does not say: the day on which each model is retired, by its listed
 * name. Null is a day in the past that is not on record.
 */
const RETIREMENTS = new Map(
  Object.entries({
    "claude-opus-4-5": "2027-01-22",
    "claude-sonnet-4-5": null,
    "claude-opus-4-1": null,
    "claude-mythos-preview": null,
    "claude-opus-4": "2026-06-15",
    "claude-sonnet-4": "2026-06-15",
    "claude-3-7-sonnet": "2026-02-19",
    "claude-3-5-haiku": "2026-02-19",
    "claude-3-5-sonnet": null,
    "claude-3-opus": "2026-01-05",
    "claude-3-sonnet": "2025-07-21",
    "claude-3-haiku": null,
    "claude-2": "2025-07-21",
    "claude-2-1": "2025-07-21",
    "openai/whisper-1": "2027-02-26",
  }),
);
const SUCCESSORS = Object.entries({
  opus: "claude-opus-5-6",
  haiku: "claude-haiku-5-5",
  mythos: "claude-mythos-5-2",
  claude: "claude-sonnet-5-6",
  whisper: "gpt-transcribe",
  gpt: "gpt-6.2-sol",
});

/** What to tell the owner of a model that is retired, or soon will be. The provider's own date comes first. */
export function retirement(spec: ModelSpec, now: number): { isPast: boolean; message: string } | undefined {
  const name = listedName(spec.name).replace(/-(latest|0)$/, "");
  const { retiresOn, retired } = spec.facts;
  const listed = spec.local ? undefined : RETIREMENTS.get(RETIREMENTS.has(spec.id) ? spec.id : name);
  const on = retiresOn ?? (retired ? null : listed);
  if (on === undefined) return undefined;
  const successor = SUCCESSORS.find(([family]) => name.includes(family))?.[1];
  const isPast = retired === true || !on || now >= Date.parse(on);
  const fate = on ? `${isPast ? "was" : "will be"} retired on ${on}` : "is retired";
  const fix = `Change the model in the config${successor ? `, for example to ${successor}` : ""}.`;
  return { isPast, message: `${spec.name} ${fate}. ${fix}` };
}

/**
 * Tries the key and the model's name, and returns what the server says about the model. That is free where the
 * provider lists the model, and costs a few tokens elsewhere.
 */
export function checkModel(config: Config, configured: ModelSpec): Promise<ModelFacts> {
  const { endpoint, name } = configured;
  return askProvider(config, endpoint, async (signal) => {
    if (endpoint.keyPath) await lookUp(endpoint, rootOf(endpoint) + endpoint.keyPath, signal);
    const facts = await askForFacts(configured, signal);
    const spec = withFacts(configured, facts);
    if (facts.retired) throw new Error(`${name} is retired. Choose another model.`);
    if (facts.tools === false) throw cannotCallTools(spec, "Choose a model that can.");
    if (facts.listed) return facts;
    // A model that is not listed may still be an alias, so try a small request.
    await probe(config, spec, signal).catch(async (error: unknown) => {
      if (!(error instanceof ModelError) || error.fault === "transient" || error instanceof WorkspaceNeeded) {
        throw error;
      }
      const names = (await askForModels(endpoint, signal).catch(() => undefined))?.models.map(nameOf) ?? [];
      if (names.length === 0) throw error;
      const hint = didYouMean(name, names) || ` It lists: ${names.slice(0, 8).join(", ")}.`;
      throw new Error(`${error.message}${error.message.endsWith(".") ? "" : "\n"}${hint}`);
    });
    return facts;
  });
}

export function listModels(config: Config, endpoint: Endpoint): Promise<string[]> {
  return askProvider(config, endpoint, async (signal) => {
    const list = await askForModels(endpoint, signal);
    if (list) return list.models.map(nameOf);
    throw new Error(
      `${endpoint.title} has no list of models. Check providers.${endpoint.key}.apiBase, which usually ends in /v1.`,
    );
  });
}

async function askProvider<T>(
  config: Config,
  endpoint: Endpoint,
  ask: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  requireAccess(config, endpoint);
  const seconds = endpoint.local ? LOCAL_DEADLINE_S : DEADLINE_S;
  const signal = AbortSignal.timeout(seconds * 1000);
  const late = `${endpoint.title} did not answer in ${seconds} s. Check the network and providers.${endpoint.key}.apiBase.`;
  return ask(signal).catch((error: unknown) => {
    if (error instanceof WorkspaceNeeded) throw error;
    const message = signal.aborted ? late : findSecrets(config).mask(describeError(error));
    throw error instanceof KeyRefused ? new KeyRefused(message) : new Error(message);
  });
}

async function probe(config: Config, spec: ModelSpec, signal: AbortSignal): Promise<void> {
  await bareModel(config, { ...spec, maxTokens: PROBE_TOKENS }).complete(
    { system: "Say OK.", messages: [{ role: "user", content: [text("Hi")] }], tools: [], signal },
    () => {},
  );
}
