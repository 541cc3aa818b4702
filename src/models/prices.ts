import type { Usage } from "../agent/model.ts";
import type { Price } from "../config/schema.ts";

export interface ListPrice extends Price {
  /** Past this many tokens of input, the whole request costs that many times as much. */
  long?: { above: number; times: number };
}

/** Dollars per million tokens, by the model's name. A preset's `price` overrides these. */
const PRICES: Record<string, ListPrice> = {
  "claude-sonnet-5-6": { input: 2, output: 10 },
  "claude-opus-5-6": { input: 4, output: 20 },
  "claude-fable-5-2": { input: 8, output: 40 },
  "claude-haiku-5-5": { input: 0.1, output: 0.5, long: { above: 100_000, times: 5 } },
  "claude-opus-4-5": { input: 5, output: 25 },
};

export const FREE: Price = { input: 0, output: 0 };

/** Also for the same model as a host names it: `anthropic/claude-sonnet-5.6`. */
export function listPrice(model: string): ListPrice | undefined {
  return PRICES[model.replace(/^.*\/|-\d{8}$/g, "").replaceAll(".", "-")];
}

export function costOf(usage: Usage, price: ListPrice | undefined): number | undefined {
  if (!price) return undefined;
  const { input, output, cacheRead = input * 0.1, cacheWrite = input * 1.25, long } = price;
  const times = long && usage.input + usage.cacheRead + usage.cacheWrite > long.above ? long.times : 1;
  const millionths =
    usage.input * input + usage.output * output + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (millionths * times) / 1e6;
}
