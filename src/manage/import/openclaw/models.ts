// Imports OpenClaw's providers with their keys, its model, the fallbacks, and its aliases as presets.
import { PROVIDERS } from "../../../config/providers.ts";
import { UsageError } from "../../../lib/errors.ts";
import { foldKey } from "../../../lib/text/keys.ts";
import { fieldsOf, stringOf, type Fields } from "../files.ts";
import { importOrLeaveOut, type OpenClawContext } from "./context.ts";
import { fieldsAt, stringsOf, type OpenClawHome } from "./home.ts";
import { importSettings, keyPart } from "./settings.ts";
import { resolveTable, resolveValue } from "./values.ts";

/** Providers that OpenClaw has built in, and that we know by another name or reach by their address. */
const BUILT_IN: Record<string, { key: string; apiBase?: string; variable: string }> = {
  google: { key: "gemini", variable: "GEMINI_API_KEY" },
  zai: { key: "zhipu", apiBase: "https://api.z.ai/api/paas/v4", variable: "ZAI_API_KEY" },
  xai: { key: "xai", apiBase: "https://api.x.ai/v1", variable: "XAI_API_KEY" },
  together: { key: "together", apiBase: "https://api.together.xyz/v1", variable: "TOGETHER_API_KEY" },
  cerebras: { key: "cerebras", apiBase: "https://api.cerebras.ai/v1", variable: "CEREBRAS_API_KEY" },
};
const EFFORTS = new Set(["minimal", "low", "medium", "high", "xhigh", "max", "adaptive"]);

export async function importModels(context: OpenClawContext): Promise<void> {
  const { home } = context;
  const { model, models, thinkingDefault } = home.agent.settings;
  const aliases = Object.entries(fieldsOf(models)).flatMap(([id, entry]): [string, string][] => {
    const alias = stringOf(fieldsOf(entry).alias);
    return alias ? [[alias, id]] : [];
  });
  const [primary, ...fallbacks] = [
    stringOf(model) || stringOf(fieldsOf(model).primary),
    ...stringsOf(fieldsOf(model).fallbacks),
  ].map((name) => aliases.find(([alias]) => alias === name)?.[1] ?? name);

  const inUse = [primary ?? "", ...fallbacks, ...aliases.map(([, id]) => id)].map((id) => splitModel(id)[0]);
  const named = [
    ...Object.keys(fieldsAt(home.settings, "models.providers")),
    ...Object.values(home.authProfiles).map(({ provider }) => stringOf(provider)),
  ];
  // With no model named, OpenClaw's own default is in use, and its key may be any of these.
  const guessed = primary
    ? []
    : ["anthropic", "openai"].filter((name) => home.variables[PROVIDERS[name]?.keyVariable ?? ""]);
  for (const name of new Set([...inUse, ...named, ...guessed].filter(Boolean))) {
    await importOrLeaveOut(context, `The provider ${name}`, () => importProvider(context, name));
  }

  if (primary) {
    await importOrLeaveOut(context, `The model ${primary}`, () =>
      importSettings(context, {
        "agents.defaults.model": ourModel(context, primary),
        "agents.defaults.provider": undefined,
        "agents.defaults.modelPreset": undefined,
        ...windowOf(home, primary),
      }),
    );
  }
  const usable: string[] = [];
  for (const id of fallbacks) {
    await importOrLeaveOut(context, `The fallback ${id}`, () => usable.push(ourModel(context, id)));
  }
  if (usable.length > 0) {
    await importOrLeaveOut(context, "The fallback models", () =>
      importSettings(context, { "agents.defaults.fallbackModels": usable }),
    );
  }
  for (const [alias, id] of aliases) {
    await importOrLeaveOut(context, `The alias ${alias}`, () =>
      importSettings(context, { [`modelPresets.${keyPart(alias)}`]: { model: ourModel(context, id) } }),
    );
  }
  if (EFFORTS.has(stringOf(thinkingDefault))) {
    await importOrLeaveOut(context, "The thinking level", () =>
      importSettings(context, { "agents.defaults.reasoningEffort": thinkingDefault }),
    );
  }
}

function splitModel(id: string): [provider: string, model: string] {
  const slash = id.indexOf("/");
  return [id.slice(0, Math.max(0, slash)), id.slice(slash + 1)];
}

function definitionOf({ settings }: OpenClawHome, name: string): Fields {
  return fieldsOf(fieldsAt(settings, "models.providers")[name]);
}

/** Its key under our `providers`. Throws if we cannot speak to it. */
function ourProvider(home: OpenClawHome, name: string): string {
  const { baseUrl, api } = definitionOf(home, name);
  const known = BUILT_IN[name]?.key ?? Object.keys(PROVIDERS).find((key) => foldKey(key) === foldKey(name));
  // A custom provider speaks Anthropic's protocol if its name says so.
  if (api === "anthropic-messages" && baseUrl) return /anthropic/i.test(name) ? name : `${name}-anthropic`;
  if (known) return known;
  if (baseUrl && /^(openai-(completions|responses)|ollama|)$/.test(stringOf(api))) return name;
  throw new UsageError(
    `there is no provider ${name} here. If it has an OpenAI-compatible address, add it with nanobot onboard`,
  );
}

function ourModel({ home, config }: OpenClawContext, id: string): string {
  const [provider, model] = splitModel(id);
  if (!provider) return id;
  const key = ourProvider(home, provider);
  // Without its provider, the name would be sent to whichever other one is set up.
  if (!(key in PROVIDERS) && !config.providers[key]) throw new UsageError(`its provider ${provider} was not imported`);
  return `${key}/${model}`;
}

function importProvider(context: OpenClawContext, name: string): void {
  const { home, config } = context;
  const key = ourProvider(home, name);
  const definition = definitionOf(home, name);
  const variable = BUILT_IN[name]?.variable ?? PROVIDERS[key]?.keyVariable ?? "";
  // An `apiKey` may also be the bare name of a variable.
  const written = home.variables[stringOf(definition.apiKey)] ?? resolveValue(home, definition.apiKey);
  const inShell = !(key in PROVIDERS) && config.env[variable] ? `\${${variable}}` : undefined;
  const apiKey = profileKey(home, name) ?? written ?? home.variables[variable] ?? inShell;
  // Google's own address is for another protocol than the one that we use with it.
  const address = definition.api === "google-generative-ai" ? undefined : resolveValue(home, definition.baseUrl);
  const apiBase = address ?? BUILT_IN[name]?.apiBase;
  if (!apiKey && !address) {
    if (PROVIDERS[key]?.local || config.env[variable] || config.providers[key]?.apiKey) return;
    const isLogin = Object.values(home.authProfiles).some(({ provider }) => provider === name);
    throw new UsageError(
      `${isLogin ? "a subscription's login is for OpenClaw alone" : "no key was found"}. Give an API key with nanobot onboard`,
    );
  }
  const section = `providers.${keyPart(key)}`;
  const extraHeaders = resolveTable(home, definition.headers);
  importSettings(context, {
    [`${section}.apiKey`]: apiKey,
    [`${section}.apiBase`]: apiBase,
    ...(extraHeaders && { [`${section}.extraHeaders`]: extraHeaders }),
  });
}

/** The first API key among a provider's auth profiles, in the order that the config gives. */
function profileKey(home: OpenClawHome, name: string): string | undefined {
  const order = stringsOf(fieldsAt(home.settings, "auth.order")[name]);
  const profile = [...order, `${name}:default`, ...Object.keys(home.authProfiles)]
    .map((id) => home.authProfiles[id])
    .find((each) => each?.provider === name && each.type === "api_key");
  return profile && resolveValue(home, profile.keyRef ?? profile.key);
}

/** A model that the user has described may have a smaller window than we would assume. */
function windowOf(home: OpenClawHome, id: string): Fields {
  const [provider, model] = splitModel(id);
  const described = [definitionOf(home, provider).models]
    .flat()
    .map(fieldsOf)
    .find((each) => each.id === model);
  const tokens = Number(described?.contextWindow);
  return tokens > 0 && tokens < 128_000 ? { "agents.defaults.contextWindowTokens": tokens } : {};
}
