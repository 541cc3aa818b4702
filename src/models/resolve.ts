// Works out from the config which provider serves a model, with which address, key and limits.
import { whereToPut, type Config } from "../config/config.ts";
import { PROVIDERS, type Provider } from "../config/providers.ts";
import type { Preset, Price, ProviderSettings } from "../config/schema.ts";
import type { Capacity, Limits } from "../domain/model.ts";
import { UsageError } from "../lib/errors.ts";
import { foldKey } from "../lib/text/keys.ts";
import { didYouMean } from "../lib/text/suggest.ts";
import type { ModelFacts } from "./facts.ts";

/** A provider with all that the config and the environment say about it. */
export interface Endpoint extends Provider, ProviderSettings {
  /** Its key under `providers`. */
  key: string;
  inConfig: boolean;
}

export interface ModelSpec extends Limits, Capacity {
  /** `provider/name` */
  id: string;
  /** As the provider knows it. */
  name: string;
  endpoint: Endpoint;
  /** It runs on the user's own machines, so it is free, and slower than a cloud's. */
  local: boolean;
  /** The limits that the user has set. */
  configured: Partial<Limits>;
  effort: Preset["reasoningEffort"];
  /** The user's own price. */
  price: Price | undefined;
  /** What its server says about it. Empty until `withFacts` adds it. */
  facts: ModelFacts;
}

/** The models that were seen to need help have up to 3.1 billion parameters. The next usual size is about 4 billion. */
const SMALL_MODEL_PARAMETERS = 3.5e9;
/** Only their makers run these models. A local server that offers one is a proxy, so the requests are not free. */
const CLOUD_ONLY = /^(.*\/)?(claude|gemini|gpt-(?!oss)|o\d)/i;
/** Loopback, the private ranges, Tailscale's, and names that only a home or office network knows. */
const LOCAL_HOST =
  /^((127|10|0|192\.168|169\.254|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))(\.\d+)+|\[(::1?|f[cde].*)\]|[^.:]+|.*\.(localhost|local|lan|internal|home\.arpa|ts\.net))$/;

/** Names such as `openai/gpt-oss-120b` begin with their maker, but are served by hosts such as OpenRouter. */
const HOSTED_NAME = /^(openai\/gpt-oss|anthropic\/claude.*\d\.\d)/;

const foldName = (name: string): string => foldKey(name).replaceAll(".", "");

/** Every provider that we know or that the config names. A key is only ever read for its own provider. */
export function endpoints({ providers, env }: Config): Endpoint[] {
  const configured = Object.entries(providers).filter(([, settings]) => settings.apiKey ?? settings.apiBase);
  const customProviders = configured.filter(
    ([key]) => !Object.keys(PROVIDERS).some((known) => foldName(known) === foldName(key)),
  );
  const all: [string, Provider][] = [
    ...Object.entries(PROVIDERS),
    ...customProviders.map(([key]): [string, Provider] => [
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
      apiBase: settings.apiBase ?? addressInEnvironment(key, fromEnv) ?? provider.apiBase,
      workspaceId: settings.workspaceId ?? (anthropic ? fromEnv("ANTHROPIC_WORKSPACE_ID") : undefined),
    };
  });
}

function addressInEnvironment(key: string, fromEnv: (name: string) => string | undefined): string | undefined {
  if (key === "anthropic") return fromEnv("ANTHROPIC_BASE_URL");
  const host = key === "ollama" ? fromEnv("OLLAMA_HOST") : undefined;
  // Ollama's own client takes this with or without the scheme, the host or the port.
  if (!host || host.includes("://")) return host;
  return `http://${host.replace(/^(0\.0\.0\.0|(?=:\d))/, "127.0.0.1")}${/:\d+\/?$/.test(host) ? "" : ":11434"}`;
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
  return specAt(chooseEndpoint(config, preset), preset);
}

/** The config with another default model, for this run only. */
export function withDefaultModel(config: Config, name: string | undefined): Config {
  if (name === undefined || name === "default") return config;
  const { agents, modelPresets } = config;
  const preset = Object.hasOwn(modelPresets, name) ? modelPresets[name] : undefined;
  // A model's name has a provider, a tag or a number in it. A plain word that is nearly a preset's name is a typo.
  const hint = preset || /[/:\d]/.test(name) ? "" : didYouMean(name, Object.keys(modelPresets));
  if (hint) throw new UsageError(`There is no preset ${name}.${hint}`);
  return {
    ...config,
    agents: { defaults: { ...agents.defaults, modelPreset: name } },
    modelPresets: { ...modelPresets, [name]: preset ?? { model: name } },
  };
}

export function specAt(endpoint: Endpoint, preset: Preset): ModelSpec {
  const [prefix = "", ...rest] = preset.model.split("/");
  const name = rest.length > 0 && foldName(prefix) === foldName(endpoint.key) ? rest.join("/") : preset.model;
  const spec = {
    id: `${endpoint.key}/${name}`,
    name,
    endpoint,
    local: isLocal(endpoint, name),
    configured: { contextWindow: preset.contextWindowTokens, maxTokens: preset.maxTokens },
    effort: preset.reasoningEffort,
    price: preset.price,
  };
  return withFacts(spec, {});
}

function isLocal({ key, local, keyVariable, apiBase = "" }: Endpoint, name: string): boolean {
  // People point `openai` and `anthropic` at any compatible server. Any other cloud provider is never taken as local.
  const mayBeAnyServer = !keyVariable || key === "openai" || key === "anthropic";
  const isOnLocalNetwork = URL.canParse(apiBase) && LOCAL_HOST.test(new URL(apiBase).hostname);
  return local === true || (mayBeAnyServer && isOnLocalNetwork && !CLOUD_ONLY.test(name));
}

/**
 * Works out a model's limits. Where the user has set none, the server's figure is used, capped at our default, since a
 * larger window makes every request cost more money or memory. A limit that the server stated when it refused a request
 * caps all the others.
 */
export function withFacts(
  spec: Omit<ModelSpec, keyof Limits | "facts">,
  facts: ModelFacts,
  refused: Partial<Limits> = {},
): ModelSpec {
  const { endpoint, local, configured } = spec;
  const { api = endpoint.api, apiBase = endpoint.apiBase } = facts;
  const smallest = (...limits: (number | undefined)[]): number => Math.min(...limits.map((limit) => limit ?? Infinity));
  const usualWindow = local ? 32_000 : api === "anthropic" ? 200_000 : 128_000;
  const usualOutput = api === "anthropic" || api === "responses" ? 32_000 : 8192;
  // Ollama would lower a larger window to the model's own without a word.
  const hardLimit = api === "ollama" ? facts.contextWindow : undefined;
  const wanted = configured.contextWindow ?? smallest(usualWindow, facts.contextWindow);
  const contextWindow = smallest(wanted, refused.contextWindow, hardLimit);
  const maxTokens = smallest(
    configured.maxTokens ?? usualOutput,
    facts.maxTokens,
    refused.maxTokens,
    Math.ceil(contextWindow / 3),
  );
  const isSmall = (facts.parameterCount ?? Infinity) < SMALL_MODEL_PARAMETERS;
  return { ...spec, endpoint: { ...endpoint, api, apiBase }, facts, contextWindow, maxTokens, isSmall };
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
  // A custom provider that is configured for transcription is not a candidate for chat models.
  const onlyTranscribes = ({ key }: Endpoint): boolean => key === config.transcription.provider && !(key in PROVIDERS);
  const candidates = all.filter((endpoint) => endpoint.inConfig && !onlyTranscribes(endpoint));
  // The user's own server for embeddings is one only for a local name, or where no other provider could serve the model.
  const embeds = ({ key, keyVariable }: Endpoint): boolean => key === config.embeddings.provider && !keyVariable;
  const couldServe = (other: Endpoint): boolean =>
    !embeds(other) && (other.inConfig || Boolean(other.apiKey)) && Boolean(other.host ?? other.models?.test(model));
  const passedOver = !model.includes(":") && all.some(couldServe);
  const configured = candidates.filter((endpoint) => !(passedOver && embeds(endpoint)));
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
    maker ??
    (model.includes(":") ? findEndpoint(config, "ollama") : undefined);
  if (chosen) return chosen;
  throw new UsageError(
    `No provider is set up for the model ${model}. Name one in agents.defaults.provider, or run: nanobot onboard`,
  );
}

/** The config lacks the key or the address of a model's provider. */
export class NoAccessError extends UsageError {}

/** A setting that an endpoint needs before requests can be sent there, and does not have. */
export interface MissingSetting {
  setting: "apiKey" | "apiBase";
  /** A sentence that says so. */
  problem: string;
  /** The variable to which the config refers for it, and which is not set. */
  unset?: string;
}

export function findMissingSetting({ findings }: Config, endpoint: Endpoint): MissingSetting | undefined {
  const { key, title, apiBase, apiKey, keyVariable } = endpoint;
  const lack = (setting: MissingSetting["setting"], problem: string): MissingSetting => ({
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
  const lack = findMissingSetting(config, endpoint);
  if (!lack) return;
  const fix = whereToPut(config, `providers.${endpoint.key}.${lack.setting}`);
  if (lack.setting === "apiBase" || lack.unset) throw new NoAccessError(`${lack.problem} ${fix}.`);
  throw new NoAccessError(`${lack.problem} ${fix}, or export ${endpoint.keyVariable}, or run: nanobot onboard`);
}
