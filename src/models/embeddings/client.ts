// Turns texts into vectors through an OpenAI-compatible service. No text goes anywhere unless the config says so.
import type { Config } from "../../config/config.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { OperationError, UsageError } from "../../lib/errors.ts";
import { isRecord } from "../../lib/text/keys.ts";
import type { Database } from "../../store/database.ts";
import { recordRequest } from "../../store/requests.ts";
import type { Vector } from "../../store/vectors.ts";
import { overBudget } from "../budget.ts";
import { brokenConnection, toModelError } from "../faults.ts";
import { jsonOrText, providerFailureOf, readText, rootOf, sendJson, serverOf, succeeded } from "../http.ts";
import { costOf, priceOf } from "../prices.ts";
import { findEndpoint, requireAccess, resolveModel, type Endpoint, type ModelSpec } from "../resolve.ts";

const USUAL_MODELS: Record<string, string> = {
  openai: "text-embedding-3-small",
  gemini: "gemini-embedding-001",
  mistral: "mistral-embed",
};

/** What the requests are charged to in `nanobot usage`. */
const ACCOUNT = { conversation: "(embeddings)", job: "embeddings" };

/** The statuses by which servers refuse a text or a batch. llama.cpp answers 500 to one that is too long. */
const REFUSALS = new Set([400, 413, 422, 500]);

/** The service answered, but perhaps only not to these texts. */
export class TextsRefused extends OperationError {}

/** Throws if the config does not say enough. `embeddings.model` may also name a preset, which can give a price. */
export function embeddingModel(config: Config): ModelSpec {
  const { provider } = config.embeddings;
  if (!provider) throw new UsageError("embeddings.model has no effect until embeddings.provider is set.");
  const endpoint = findEndpoint(config, provider);
  if (endpoint.api === "anthropic") {
    throw new UsageError(`${endpoint.title} has no embeddings. Name another provider in embeddings.provider.`);
  }
  const model = config.embeddings.model ?? USUAL_MODELS[endpoint.key];
  if (!model) throw new UsageError(`Set embeddings.model to the name of an embedding model at ${endpoint.title}.`);
  requireAccess(config, endpoint);
  const preset = Object.hasOwn(config.modelPresets, model) ? config.modelPresets[model] : undefined;
  return resolveModel(config, { model, ...preset, provider });
}

/** One attempt, which counts against the budget. Returns a vector for each text, in their order. */
export async function embed(
  { config, db }: { config: Config; db: Database },
  texts: string[],
  byGuest: boolean,
  signal: AbortSignal,
): Promise<Vector[]> {
  const spec = embeddingModel(config);
  const refusal = overBudget(config, db, byGuest);
  if (refusal) throw new OperationError(refusal);
  const price = await priceOf(db, spec);

  const started = performance.now();
  const input = texts.map((text) => text.toWellFormed());
  const disconnected = (error: unknown): never => {
    throw brokenConnection(spec, error);
  };
  const response = await sendJson(spec.endpoint, urlOf(spec.endpoint), signal, { model: spec.name, input }).catch(
    disconnected,
  );
  const body = await readText(response).catch(disconnected);
  if (!succeeded(response)) {
    const error = toModelError(spec, providerFailureOf(response, body));
    throw REFUSALS.has(response.statusCode ?? 0) ? new TextsRefused(error.message) : error;
  }

  const answer = jsonOrText(body);
  const { data, usage: counts } = isRecord(answer) ? answer : {};
  // A server that reports no tokens must not slip past the budget.
  const tokens =
    (isRecord(counts) && Number(counts.prompt_tokens ?? counts.total_tokens)) || estimateTokens(input.join(" "));
  const usage = { input: tokens, output: 0, cacheRead: 0, cacheWrite: 0 };
  const cost = { dollars: costOf(usage, price), estimated: price.estimated === true };
  recordRequest(db, { ...ACCOUNT, byGuest, model: spec.id, usage, ...cost, ms: performance.now() - started });

  const vectors = vectorsIn(data);
  if (vectors.length === texts.length && vectors.every(({ length }) => length > 0 && length === vectors[0]?.length)) {
    return vectors;
  }
  throw new OperationError(
    `${spec.endpoint.title} did not answer with one embedding for each text. Check that ${spec.name} is an embedding model.`,
  );
}

/** Without `/v1`, Ollama has no such path, and llama.cpp has one that answers in a form of its own. */
function urlOf(endpoint: Endpoint): string {
  const root = rootOf(endpoint);
  const needsVersion = endpoint.key === "ollama" || new URL(root).pathname === "/";
  return `${needsVersion ? `${serverOf(endpoint)}/v1` : root}/embeddings`;
}

function vectorsIn(data: unknown): Vector[] {
  const items = Array.isArray(data) ? data.filter(isRecord) : [];
  // Gemini leaves out an index of 0.
  return items
    .toSorted((a, b) => Number(a.index ?? 0) - Number(b.index ?? 0))
    .map(({ embedding }) =>
      toBytes(Array.isArray(embedding) && embedding.every(Number.isFinite) ? embedding.map(Number) : []),
    );
}

/** Only a vector's direction counts, so it is scaled until its largest number just fits in a byte. */
function toBytes(numbers: number[]): Vector {
  const largest = numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0) || 1;
  return Int8Array.from(numbers, (number) => Math.round((127 * number) / largest));
}
