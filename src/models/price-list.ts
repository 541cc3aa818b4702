// Published prices, from the genai-prices library. Its data is bundled, and nothing is fetched.
import { calcPrice, type ModelPrice as ListedPrice } from "@pydantic/genai-prices";
import { HOUR_MS } from "../lib/durations.ts";
import { listedName, type ModelPrice } from "./prices.ts";
import type { ModelSpec } from "./resolve.ts";

/** The price at this provider, or else at the model's maker. Where it varies over the day, the highest counts. */
export function listedPrice({ name, endpoint }: ModelSpec): ModelPrice | undefined {
  const times = Array.from({ length: 24 }, (_, hour) => new Date(Date.now() + hour * HOUR_MS));
  const at = (timestamp: Date): ListedPrice | undefined =>
    (
      calcPrice({}, name, { providerApiUrl: endpoint.apiBase, timestamp }) ??
      calcPrice({}, name, { providerId: endpoint.key, timestamp }) ??
      calcPrice({}, name.replace(/^.*\//, ""), { timestamp }) ??
      calcPrice({}, listedName(name), { timestamp })
    )?.model_price;
  const prices = times
    .map(at)
    .filter((listed) => listed !== undefined)
    .map(toModelPrice);
  return prices.toSorted((a, b) => b.output - a.output)[0];
}

function toModelPrice(listed: ListedPrice): ModelPrice {
  const base = (key: string): number | undefined => (typeof listed[key] === "object" ? listed[key].base : listed[key]);
  const tier = (key: string): { start: number; price: number } | undefined =>
    typeof listed[key] === "object" ? listed[key].tiers.at(-1) : undefined;
  const [input = 0, output = 0] = [base("input_mtok"), base("output_mtok")];
  const [longInput, longOutput] = [tier("input_mtok"), tier("output_mtok")];
  return {
    input,
    output,
    // A provider that lists no price for its cache gives no discount.
    cacheRead: base("cache_read_mtok") ?? input,
    cacheWrite: base("cache_write_mtok") ?? input,
    audioHour: base("audio_hours"),
    long: longInput && {
      above: longInput.start,
      input: longInput.price / input,
      output: (longOutput?.price ?? output) / output,
    },
  };
}
