// Asks a server what it knows about a model: its limits, what it can do, and when it will be retired.
import { isRecord } from "../lib/text/keys.ts";
import { isOwnServer, lookUp, readText, rootOf, sendJson, serverOf } from "./http.ts";
import type { Endpoint, ModelSpec } from "./resolve.ts";

/** What a server says about a model. A field is absent if the server did not say. */
export interface ModelFacts {
  /** The protocol and the address to use, where they are not the configured ones. */
  api?: Endpoint["api"];
  apiBase?: string;
  /** The server knows a model of this name. */
  listed?: true;
  /** The server may silently drop part of a prompt that is too long, where others refuse the request. */
  cutsSilently?: true;
  contextWindow?: number;
  maxTokens?: number;
  /** The size of the model. */
  parameterCount?: number;
  /** Ollama's setting against repeated words. 1 turns it off. */
  repeatPenalty?: number;
  vision?: boolean;
  tools?: boolean;
  /** The ways of thinking that it takes: Anthropic's `adaptive`, `enabled` and `disabled`. */
  thinking?: string[];
  efforts?: string[];
  /** An ISO date. */
  retiresOn?: string;
  retired?: boolean;
}

type Json = Record<string, unknown>;

export async function askForFacts(spec: ModelSpec, signal: AbortSignal): Promise<ModelFacts> {
  const { endpoint, name } = spec;
  const own = endpoint.key === "ollama" ? await askOllama(spec, signal) : undefined;
  if (own) return own;
  if (endpoint.api === "anthropic") {
    const model = await lookUp(endpoint, `${rootOf(endpoint)}/models/${encodeURIComponent(name)}`, signal);
    if (model?.type === "model" || !isOwnServer(endpoint)) return model ? anthropicFacts(model) : {};
  }

  const list = await askForModels(endpoint, signal);
  if (!list) return {};
  const entry = findEntry(list.models, name);
  const facts: ModelFacts = { apiBase: list.apiBase, ...(entry && listedFacts(entry)) };
  // Ollama's own API did not answer for this model, so a proxy in front of it may pass on only /v1.
  if (endpoint.key === "ollama") return entry ? { ...facts, api: "chat", cutsSilently: true } : {};
  if (!entry || facts.contextWindow || !isOwnServer(endpoint)) return facts;
  if (endpoint.key === "lmStudio" || entry.owned_by === "organization_owner") {
    return { ...facts, ...(await askLmStudio(spec, signal)) };
  }
  if (entry.owned_by === "llamacpp") {
    const properties = await lookUp(endpoint, `${serverOf(endpoint)}/props`, signal);
    return { ...facts, contextWindow: positiveInteger(valueAt(properties, "default_generation_settings", "n_ctx")) };
  }
  // Ollama under another provider's name. Its other protocols would cut a long prompt without an error.
  return (String(entry.id).includes(":") ? await askOllama(spec, signal) : undefined) ?? facts;
}

export interface ModelList {
  /** The address at which the list was found. */
  apiBase: string;
  models: Json[];
}

/** Undefined when the server has no list. An address that was written without its `/v1` is tried with it too. */
export async function askForModels(endpoint: Endpoint, signal: AbortSignal): Promise<ModelList | undefined> {
  const withVersion = `${serverOf(endpoint)}/v1`;
  const roots = endpoint.local ? [withVersion, rootOf(endpoint)] : [rootOf(endpoint), withVersion];
  for (const apiBase of new Set(roots)) {
    const list = await lookUp(endpoint, `${apiBase}/models`, signal);
    // Ollama's empty list is null.
    if (list && "data" in list) return { apiBase, models: Array.isArray(list.data) ? list.data.filter(isRecord) : [] };
  }
  return undefined;
}

/** Gemini's names have a prefix. */
export function nameOf(entry: Json): string {
  return String(entry.id).replace(/^models\//, "");
}

function findEntry(models: Json[], name: string): Json | undefined {
  // llama.cpp serves its one model under any name.
  if (models.length === 1 && models[0]?.owned_by === "llamacpp") return models[0];
  return models.find((entry) => [name, `${name}:latest`].includes(nameOf(entry)));
}

/** OpenAI's list says little. llama.cpp, vLLM, OpenRouter, Groq and Mistral each add fields of their own. */
function listedFacts(entry: Json): ModelFacts {
  return {
    listed: true,
    contextWindow: positiveInteger(
      valueAt(entry, "meta", "n_ctx") ??
        entry.max_model_len ??
        entry.context_length ??
        entry.context_window ??
        entry.max_context_length,
    ),
    maxTokens: positiveInteger(valueAt(entry, "top_provider", "max_completion_tokens") ?? entry.max_completion_tokens),
    parameterCount: positiveInteger(valueAt(entry, "meta", "n_params")),
    retiresOn: isoDay(entry.shutdown_date ?? entry.expiration_date ?? entry.deprecation),
  };
}

function anthropicFacts(model: Json): ModelFacts {
  const supported = (...path: string[]): string[] | undefined => {
    const group = valueAt(model, "capabilities", ...path);
    return isRecord(group)
      ? Object.keys(group).filter((name) => valueAt(group, name, "supported") === true)
      : undefined;
  };
  return {
    listed: true,
    contextWindow: positiveInteger(model.max_input_tokens),
    maxTokens: positiveInteger(model.max_tokens),
    thinking: supported("thinking", "types"),
    efforts: supported("effort"),
    retiresOn: isoDay(model.retires_at),
    retired: model.lifecycle === "retired",
  };
}

async function askOllama({ endpoint, name }: ModelSpec, signal: AbortSignal): Promise<ModelFacts | undefined> {
  const model = await lookUp(endpoint, `${serverOf(endpoint)}/api/show`, signal, { model: name });
  if (!model?.details) return undefined;
  const architecture = String(valueAt(model, "model_info", "general.architecture"));
  const fromModelfile = (key: string): string | undefined =>
    new RegExp(`^${key}\\s+([\\d.]+)`, "m").exec(typeof model.parameters === "string" ? model.parameters : "")?.[1];
  // A window in the model's Modelfile is the user's own choice, often made to fit the machine's memory.
  const windows = [
    Number(fromModelfile("num_ctx")),
    valueAt(model, "model_info", `${architecture}.context_length`),
  ].flatMap((value) => positiveInteger(value) ?? []);
  const capabilities: unknown[] | undefined = Array.isArray(model.capabilities) ? model.capabilities : undefined;
  return {
    api: "ollama",
    listed: true,
    contextWindow: windows.length > 0 ? Math.min(...windows) : undefined,
    parameterCount: positiveInteger(valueAt(model, "model_info", "general.parameter_count")),
    // Ollama 0.24 would otherwise use 1.1, which steers a model away from copying a number as it is.
    repeatPenalty: Number(fromModelfile("repeat_penalty") ?? 1),
    vision: capabilities?.includes("vision"),
    tools: capabilities?.includes("tools"),
    thinking: capabilities?.includes("thinking") ? ["enabled"] : [],
  };
}

/** LM Studio chooses the context window when it loads a model, at the first request. So this sends one if necessary. */
async function askLmStudio({ endpoint, name }: ModelSpec, signal: AbortSignal): Promise<ModelFacts> {
  const server = serverOf(endpoint);
  const describe = (): Promise<Json | undefined> => lookUp(endpoint, `${server}/api/v0/models/${name}`, signal);
  let model = await describe();
  if (model?.state === "not-loaded") {
    const greeting = { model: name, messages: [{ role: "user", content: "Hi" }], max_tokens: 1 };
    await readText(await sendJson(endpoint, `${server}/v1/chat/completions`, signal, greeting));
    model = await describe();
  }
  return { cutsSilently: true, contextWindow: positiveInteger(model?.loaded_context_length) };
}

function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);
}

function positiveInteger(value: unknown): number | undefined {
  return typeof value === "number" && Number.isInteger(value) && value > 0 ? value : undefined;
}

function isoDay(value: unknown): string | undefined {
  const date = new Date(typeof value === "number" ? value * 1000 : typeof value === "string" ? value : Number.NaN);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString().slice(0, 10);
}
