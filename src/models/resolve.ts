import { whereToPut, type Config } from "../config/config.ts";
import type { Preset, ProviderSettings } from "../config/schema.ts";
import { UsageError } from "../errors.ts";
import { foldKey } from "../text/keys.ts";
import { didYouMean } from "../text/suggest.ts";
import { FREE, listPrice, type ListPrice } from "./prices.ts";
import { PROVIDERS, type Provider } from "./providers.ts";

/** A provider with all that the config and the environment say about it. */
export interface Endpoint extends Provider, ProviderSettings {
  /** Its key under `providers`. */
  key: string;
  inConfig: boolean;
}

export interface ModelSpec {
  /** `provider/name` */
  id: string;
  /** As the provider knows it. */
  name: string;
  endpoint: Endpoint;
  maxTokens: number;
  contextWindow: number;
  effort: Preset["reasoningEffort"];
  price: ListPrice | undefined;
}

/** These begin with their maker's name, but only hosts know them. */
const HOSTED_NAME = /^(openai\/gpt-oss|anthropic\/claude.*\d\.\d)/;

const foldName = (name: string): string => foldKey(name).replaceAll(".", "");

/** Every provider that we know or that the config names. A key is only ever read for its own provider. */
export function endpoints({ providers, env }: Config): Endpoint[] {
  const configured = Object.entries(providers).filter(([, settings]) => settings.apiKey ?? settings.apiBase);
  const further = configured.filter(
    ([key]) => !Object.keys(PROVIDERS).some((known) => foldName(known) === foldName(key)),
  );
  const all: [string, Provider][] = [
    ...Object.entries(PROVIDERS),
    ...further.map(([key]): [string, Provider] => [
      key,
      { title: key, api: /anthropic/i.test(key) ? "anthropic" : "chat", host: true },
    ]),
  ];
  return all.map(([key, provider]) => {
    const settings = Object.entries(providers).find(([name]) => foldName(name) === foldName(key))?.[1] ?? {};
    const fromEnv = (name?: string): string | undefined => env[name ?? ""]?.trim() || undefined;
    const anthropic = key === "anthropic";
    return {
      ...provider,
      ...settings,
      key,
      inConfig: Boolean(settings.apiKey ?? settings.apiBase),
      apiKey:
        settings.apiKey ?? fromEnv(provider.keyVariable) ?? (anthropic ? fromEnv("ANTHROPIC_AUTH_TOKEN") : undefined),
      apiBase: settings.apiBase ?? (anthropic ? fromEnv("ANTHROPIC_BASE_URL") : undefined) ?? provider.apiBase,
    };
  });
}

export function findEndpoint(config: Config, key: string): Endpoint {
  const all = endpoints(config);
  const found = all.find((endpoint) => foldName(endpoint.key) === foldName(key));
  if (found) return found;
  const hint = didYouMean(key, Object.keys(PROVIDERS)) || ` Give it an address in providers.${key}.apiBase.`;
  throw new UsageError(`The provider ${key} is unknown.${hint}`);
}

/** `choice` is a preset, a preset's name or a model's name. Without one it is the configured default. */
export function resolveModel(config: Config, choice?: string | Preset): ModelSpec {
  const preset = presetFor(config, choice);
  const endpoint = chooseEndpoint(config, preset);
  const [prefix = "", ...rest] = preset.model.split("/");
  const name = rest.length > 0 && foldName(prefix) === foldName(endpoint.key) ? rest.join("/") : preset.model;
  const claude = endpoint.api === "anthropic";
  // Claude's window is larger than this, but every request pays for all that is kept in it.
  const contextWindow = preset.contextWindowTokens ?? (claude ? 200_000 : endpoint.local ? 32_000 : 128_000);
  return {
    id: `${endpoint.key}/${name}`,
    name,
    endpoint,
    contextWindow,
    maxTokens: Math.min(preset.maxTokens ?? (endpoint.api === "chat" ? 8192 : 32_000), Math.ceil(contextWindow / 3)),
    effort: preset.reasoningEffort,
    price: preset.price ?? (endpoint.local ? FREE : listPrice(name)),
  };
}

function presetFor({ agents, modelPresets }: Config, choice: string | Preset | undefined): Preset {
  if (typeof choice === "object") return choice;
  const name = choice ?? agents.defaults.modelPreset ?? "default";
  const preset = Object.hasOwn(modelPresets, name) ? modelPresets[name] : undefined;
  if (preset || name === "default") return preset ?? agents.defaults;
  if (choice !== undefined) return { model: choice };
  throw new UsageError(
    `agents.defaults.modelPreset names ${name}, which is not in modelPresets.${didYouMean(name, Object.keys(modelPresets))}`,
  );
}

/** What the user has set up always wins over what the model's name suggests. */
function chooseEndpoint(config: Config, { provider, model }: Preset): Endpoint {
  if (provider && provider !== "auto") return findEndpoint(config, provider);
  const all = endpoints(config);
  const configured = all.filter((endpoint) => endpoint.inConfig);
  const host = configured.find((endpoint) => endpoint.host ?? endpoint.models?.test(model));
  if (host && HOSTED_NAME.test(model)) return host;
  const prefixed = all.find(({ key }) => model.includes("/") && foldName(key) === foldName(model.split("/")[0] ?? ""));
  if (prefixed && (prefixed.inConfig || prefixed.apiKey || prefixed.host)) return prefixed;
  // A name with a tag, such as qwen3:8b, is a local one, whoever made the model.
  const maker = prefixed ?? all.find(({ models }) => !model.includes(":") && models?.test(model.toLowerCase()));
  const chosen =
    (maker?.inConfig ? maker : undefined) ??
    configured.find((endpoint) => endpoint.host) ??
    (!prefixed && !maker?.apiKey && configured.length === 1 ? configured[0] : undefined) ??
    maker;
  if (chosen) return chosen;
  throw new UsageError(
    `No provider is set up for the model ${model}. Name one in agents.defaults.provider, or run: nanobot onboard`,
  );
}

/** What an endpoint needs before requests can be sent there. */
export interface Lack {
  setting: "apiKey" | "apiBase";
  /** A sentence that says so. */
  problem: string;
  /** The variable to which the config refers for it, and which is not set. */
  unset?: string;
}

export function lackOf({ findings }: Config, endpoint: Endpoint): Lack | undefined {
  const { key, title, apiBase, apiKey, keyVariable } = endpoint;
  const lack = (setting: Lack["setting"], problem: string): Lack => ({
    setting,
    problem,
    unset: findings.unsetVariables[`providers.${key}.${setting}`],
  });
  if (!apiBase) return lack("apiBase", `${title} has no address.`);
  if (apiKey) return undefined;
  const noKey = lack("apiKey", `There is no API key for ${title}.`);
  const ownServer = endpoint.inConfig && apiBase !== PROVIDERS[key]?.apiBase;
  return noKey.unset || (keyVariable && !ownServer) ? noKey : undefined;
}

/** Throws unless requests can be sent there. */
export function requireAccess(config: Config, endpoint: Endpoint): void {
  const lack = lackOf(config, endpoint);
  if (!lack) return;
  const fix = whereToPut(config, `providers.${endpoint.key}.${lack.setting}`);
  if (lack.setting === "apiBase" || lack.unset) throw new UsageError(`${lack.problem} ${fix}.`);
  throw new UsageError(`${lack.problem} ${fix}, or export ${endpoint.keyVariable}, or run: nanobot onboard`);
}
