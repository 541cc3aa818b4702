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
  "claude-fable-5-2": { input: 8, output: 40, cacheRead: 0.2 },
  "claude-haiku-5-5": { input: 0.1, output: 0.5, long: { above: 100_000, times: 5 } },
  "claude-sonnet-5-5": { input: 2, output: 10, cacheRead: 0.1 },
  "claude-opus-5-5": { input: 4, output: 20, cacheRead: 0.2 },
  "claude-fable-5-1": { input: 10, output: 50, cacheRead: 0.25 },
  "claude-sonnet-5": { input: 2, output: 10 },
  "claude-opus-5": { input: 5, output: 25 },
  "claude-opus-4-8": { input: 5, output: 25 },
  "claude-opus-4-7": { input: 5, output: 25 },
  "claude-opus-4-6": { input: 5, output: 25 },
  "claude-opus-4-5": { input: 5, output: 25 },
  "claude-sonnet-4-6": { input: 3, output: 15 },
  "claude-haiku-4-5": { input: 1, output: 5 },
  "gpt-6-1-sol": { input: 2, output: 10, cacheRead: 0.1 },
  "gpt-6-1-terra": { input: 1, output: 5, cacheRead: 0.05 },
  "gpt-6-astra": { input: 10, output: 50 },
  "gpt-6-sol": { input: 2, output: 10 },
  "gpt-6-luna": { input: 0.1, output: 0.5 },
  "gpt-5-6": { input: 4, output: 20 },
  "gpt-5-6-sol": { input: 4, output: 20 },
  "gpt-5-6-terra": { input: 2, output: 12 },
  "gpt-5-6-luna": { input: 0.2, output: 1.2 },
  "gpt-5-5": { input: 5, output: 30 },
  "gpt-5-4": { input: 2.5, output: 15 },
};

export const FREE: Price = { input: 0, output: 0 };

/** Also for the same model as a host names it: `anthropic/claude-sonnet-5.6`. */
export function listPrice(model: string): ListPrice | undefined {
  return PRICES[listedName(model)];
}

/** Without a host's prefix or a snapshot's date, and with dashes for dots. */
export function listedName(model: string): string {
  return model.replace(/^.*\/|-\d{4}-?\d\d-?\d\d$/g, "").replaceAll(".", "-");
}

export function costOf(usage: Usage, price: ListPrice | undefined): number | undefined {
  if (!price) return undefined;
  const { input, output, cacheRead = input * 0.1, cacheWrite = input * 1.25, long } = price;
  const times = long && usage.input + usage.cacheRead + usage.cacheWrite > long.above ? long.times : 1;
  const millionths =
    usage.input * input + usage.output * output + usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (millionths * times) / 1e6;
}
