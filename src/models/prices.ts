// What a request costs. Every model has a price: the user's, a listed one, or else a cautious estimate.
import type { Price } from "../config/schema.ts";
import type { Usage } from "../domain/model.ts";
import { DAY_MS } from "../lib/durations.ts";
import type { Database } from "../store/database.ts";
import { findCached, saveCached } from "../store/model-cache.ts";
import type { ModelSpec } from "./resolve.ts";

export interface ModelPrice extends Price {
  /** Past this many tokens of input, the whole request's input and output cost that many times as much. */
  long?: { above: number; input: number; output: number };
  /** Dollars for an hour of sound, for a model that transcribes. */
  audioHour?: number;
  /** No list has this model. */
  estimated?: true;
}

const LONG_GPT = { above: 272_000, input: 2, output: 1.5 };

/** Dollars per million tokens, for the models that are newer than the price library. */
const NEWEST: Record<string, ModelPrice> = {
  "claude-sonnet-5-6": { input: 2, output: 10 },
  "claude-opus-5-6": { input: 4, output: 20, cacheRead: 0.2 },
  "claude-fable-5-2": { input: 8, output: 40, cacheRead: 0.2 },
  "gpt-6-1-terra": { input: 1, output: 5, cacheRead: 0.05, long: LONG_GPT },
  "gpt-6-2-sol": { input: 2, output: 10, cacheRead: 0.1, long: LONG_GPT },
  "gpt-6-2-astra": { input: 8, output: 40, cacheRead: 0.4, long: LONG_GPT },
  "gpt-6-3-astra": { input: 8, output: 40, cacheRead: 0.4, long: LONG_GPT },
};

/** The price of the most expensive flagship models, so that the budget stops too early rather than too late. */
export const CAUTIOUS_PRICE: ModelPrice & { audioHour: number } = {
  input: 10,
  output: 50,
  audioHour: 1,
  estimated: true,
};
const FREE: ModelPrice = { input: 0, output: 0, audioHour: 0 };
const CACHE_MS = DAY_MS;

export async function priceOf(db: Database, spec: ModelSpec): Promise<ModelPrice> {
  const known = spec.price ?? (spec.local ? FREE : NEWEST[listedName(spec.name)]);
  if (known) return known;
  // Loading the library takes longer than the rest of a one-shot's start, so its answer is kept.
  const key = `price:${spec.id}:${spec.endpoint.apiBase}`;
  const cached = findCached<ModelPrice>(db, key);
  if (cached?.fresh) return cached.value;
  const price = (await import("./price-list.ts")).listedPrice(spec) ?? CAUTIOUS_PRICE;
  saveCached(db, key, price, CACHE_MS);
  return price;
}

/** Without a host's prefix or a snapshot's date, and with dashes for dots. */
export function listedName(model: string): string {
  return model.replace(/^.*\/|-\d{4}-?\d\d-?\d\d$/g, "").replaceAll(".", "-");
}

export function costOf(usage: Usage, price: ModelPrice): number {
  const { input, output, cacheRead = input * 0.1, cacheWrite = input * 1.25, long } = price;
  const times = long && usage.input + usage.cacheRead + usage.cacheWrite > long.above ? long : { input: 1, output: 1 };
  const inputCost = usage.input * input + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (inputCost * times.input + usage.output * output * times.output) / 1e6;
}
