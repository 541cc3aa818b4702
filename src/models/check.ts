// Trying a provider before it is relied on: for onboarding and `status --check`.
import { text } from "../agent/messages.ts";
import { ModelError } from "../agent/model.ts";
import type { Config } from "../config/config.ts";
import { findSecrets } from "../config/secrets.ts";
import { describeError } from "../errors.ts";
import { createFetch } from "../net/fetch.ts";
import { isRecord } from "../text/keys.ts";
import { didYouMean } from "../text/suggest.ts";
import { brokenConnection, toModelError } from "./faults.ts";
import { credentials, failureOf, isAbsent, rootOf } from "./http.ts";
import { bareModel } from "./models.ts";
import { listedName } from "./prices.ts";
import { requireAccess, type Endpoint, type ModelSpec } from "./resolve.ts";

const DEADLINE_S = 15;
const ANTHROPIC_VERSION = "2026-10-21";
/** The least that OpenAI allows. */
const PROBE_TOKENS = 16;

/** The day on which each model is retired, by its listed name. Null is a day in the past that is not on record. */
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
  }),
);
const SUCCESSORS = Object.entries({ opus: "claude-opus-5-6", haiku: "claude-haiku-5-5", mythos: "claude-mythos-5-2" });

export function retirement(spec: ModelSpec, now: number): { isPast: boolean; message: string } | undefined {
  const name = listedName(spec.name).replace(/-(latest|0)$/, "");
  const on = RETIREMENTS.get(name);
  if (on === undefined) return undefined;
  const successor = SUCCESSORS.find(([family]) => name.includes(family))?.[1] ?? "claude-sonnet-5-6";
  const isPast = !on || now >= Date.parse(on);
  const fate = on ? `${isPast ? "was" : "will be"} retired on ${on}` : "is retired";
  return { isPast, message: `${spec.name} ${fate}. Change the model in the config, for example to ${successor}.` };
}

/** Tries the key and the model's name. That is free where the provider lists the model, and a few tokens elsewhere. */
export function checkModel(config: Config, spec: ModelSpec): Promise<void> {
  const { endpoint, name } = spec;
  return askProvider(config, endpoint, async (signal) => {
    if (endpoint.api === "anthropic") {
      const found = await lookUp(endpoint, `/models/${encodeURIComponent(name)}`, signal);
      if (found?.lifecycle === "retired") throw new Error(`${name} is retired. Choose another model.`);
      return found?.id ? undefined : probe(config, spec, signal);
    }
    if (endpoint.keyPath) await lookUp(endpoint, endpoint.keyPath, signal);
    const names = (await namesAt(endpoint, signal)) ?? [];
    if (names.includes(name) || names.includes(`${name}:latest`)) return;
    // A list leaves out aliases, and llama.cpp answers to any name.
    await probe(config, spec, signal).catch((error: unknown) => {
      if (names.length === 0 || !(error instanceof ModelError) || error.fault === "transient") throw error;
      throw new Error(`${error.message}${didYouMean(name, names) || ` It lists: ${names.slice(0, 8).join(", ")}.`}`);
    });
  });
}

export function listModels(config: Config, endpoint: Endpoint): Promise<string[]> {
  return askProvider(config, endpoint, async (signal) => {
    const names = await namesAt(endpoint, signal);
    if (names) return names;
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
  const signal = AbortSignal.timeout(DEADLINE_S * 1000);
  const late = `${endpoint.title} did not answer in ${DEADLINE_S} s. Check the network and providers.${endpoint.key}.apiBase.`;
  return ask(signal).catch((error: unknown) => {
    throw new Error(signal.aborted ? late : findSecrets(config).mask(describeError(error)));
  });
}

async function namesAt(endpoint: Endpoint, signal: AbortSignal): Promise<string[] | undefined> {
  const list = await lookUp(endpoint, "/models", signal);
  if (!list || !("data" in list)) return undefined;
  // Ollama's empty list is null, and Gemini's names have a prefix.
  const models: unknown[] = Array.isArray(list.data) ? list.data : [];
  return models.flatMap((model) =>
    isRecord(model) && typeof model.id === "string" ? [model.id.replace(/^models\//, "")] : [],
  );
}

/** Undefined where the server has no such thing. */
async function lookUp(
  endpoint: Endpoint,
  path: string,
  signal: AbortSignal,
): Promise<Record<string, unknown> | undefined> {
  const target = { endpoint, name: "" };
  const anthropic = endpoint.api === "anthropic";
  const headers = { ...(anthropic && { "anthropic-version": ANTHROPIC_VERSION }), ...credentials(endpoint) };
  const url = `${rootOf(endpoint)}${anthropic ? "/v1" : ""}${path}`;
  const response = await createFetch({ proxy: endpoint.proxy })(url, { headers, signal }).catch((error: unknown) => {
    throw brokenConnection(target, error);
  });
  if (!response.ok && !isAbsent(response.status)) throw toModelError(target, await failureOf(response));
  const body: unknown = await response.json().catch(() => undefined);
  return response.ok && isRecord(body) ? body : undefined;
}

async function probe(config: Config, spec: ModelSpec, signal: AbortSignal): Promise<void> {
  await bareModel(config, { ...spec, maxTokens: PROBE_TOKENS }).complete(
    { system: "Say OK.", messages: [{ role: "user", content: [text("Hi")] }], tools: [], signal },
    () => {},
  );
}
