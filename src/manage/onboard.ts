// Onboarding without questions: it fills in what the owner has left unsaid, and tells what is left to do. The steps
// that check and save each setting are in setup.ts, which the wizard uses too.
import { enabledChannels } from "../config/channels.ts";
import type { Config } from "../config/config.ts";
import { UsageError } from "../lib/errors.ts";
import { listModels } from "../models/check.ts";
import { findMissingSetting, resolveModel, type Endpoint, type ModelSpec } from "../models/resolve.ts";
import { withoutSecrets, endpointOf, obviousModel, setModel, usableModel, type ProviderChoice } from "./setup.ts";
import { gatewayState } from "./status/channels.ts";

const MAX_LISTED = 20;

export interface ModelChoice extends Partial<ProviderChoice> {
  model?: string;
}

/** No model was named, and the provider does not have exactly one. The message lists some that it has. */
export class ModelChoiceNeeded extends UsageError {}

/** Checks a model and saves it. Without a provider, the model's name decides. Without a model, the obvious one is used. */
export async function setUpModel(config: Config, { model, ...given }: ModelChoice): Promise<ModelSpec> {
  const provider = given.provider ?? resolveModel(config, model).endpoint.key;
  const choice = { ...given, provider, apiKey: given.apiKey?.trim() };
  const endpoint = endpointOf(config, choice);
  const missing = findMissingSetting(config, endpoint);
  if (missing) {
    const variable = missing.unset ?? endpoint.keyVariable;
    const key = `providers.${endpoint.key}.${missing.setting}`;
    throw new UsageError(`${missing.problem} Give it with ${key}${variable ? `, or export ${variable}` : ""}.`);
  }
  return setModel(config, choice, model ?? obviousModel(config, endpoint) ?? (await onlyModel(config, endpoint)));
}

async function onlyModel(config: Config, endpoint: Endpoint): Promise<string> {
  const names = await withoutSecrets([endpoint.apiKey], listModels(config, endpoint));
  if (names.length === 1 && names[0]) return names[0];
  throw new ModelChoiceNeeded(`${endpoint.title} has: ${names.slice(0, MAX_LISTED).join(", ") || "none"}.`);
}

export type NextStep = "setUpModel" | "none" | "startGateway" | "startChat";

/** What the owner has to do next to get a working bot. A running gateway takes up new settings by itself. */
export async function nextStep(config: Config): Promise<NextStep> {
  if (!usableModel(config)) return "setUpModel";
  if ((await gatewayState(config)).running) return "none";
  return enabledChannels(config).length > 0 ? "startGateway" : "startChat";
}
