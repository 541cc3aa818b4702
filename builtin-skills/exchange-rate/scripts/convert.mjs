#!/usr/bin/env node
// Converts an amount at today's rate. EXCHANGE_RATE_API names another server that answers as open.er-api.com does.
const API = process.env.EXCHANGE_RATE_API || "https://open.er-api.com";
const USAGE = "Usage: convert.mjs AMOUNT FROM TO [TO...], as in: convert.mjs 100 USD CNY";

class BadInput extends Error {}

function readAmount(text) {
  // A comma counts only between thousands: "1,5" could be one and a half, or a slip.
  const amount = /^-?(\d+|[1-9]\d{0,2}(,\d{3})+)?(\.\d+)?$/.test(text) ? parseFloat(text.replaceAll(",", "")) : NaN;
  if (Number.isNaN(amount)) throw new BadInput(`"${text}" is not an amount. Write it like 1234.50.`);
  if (Math.abs(amount) >= 1e15) throw new BadInput(`${text} is too large. The limit is 15 digits.`);
  return amount;
}

function readCode(text) {
  if (!/^[a-z]{3}$/i.test(text)) throw new BadInput(`"${text}" is not a currency code. Use three letters, like USD.`);
  return text.toUpperCase();
}

const unknown = (code) => new BadInput(`There is no rate for ${code}. Use an ISO 4217 code, like CNY or EUR.`);

async function fetchRates(base) {
  const response = await fetch(`${API}/v6/latest/${base}`, { signal: AbortSignal.timeout(15_000) }).catch((error) => {
    throw new Error(`Cannot reach ${API}: ${error.cause?.code ?? error.message}. Try again later.`);
  });
  const answer = await response.json().catch(() => undefined);
  if (answer?.["error-type"] === "unsupported-code") throw unknown(base);
  if (response.ok && answer?.rates) return answer;
  throw new Error(`${API} gave no rates (${answer?.["error-type"] ?? `HTTP ${response.status}`}). Try again later.`);
}

/** Two decimals, or as many as it takes to show a small amount. */
const money = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const show = (value) => (Math.abs(value) < 1 ? small : money).format(value);

async function convert(args) {
  if (args.length < 3) throw new BadInput(USAGE);
  const amount = readAmount(args[0]);
  const [from, ...targets] = args.slice(1).map(readCode);
  const { rates, time_last_update_utc: updated = "an unknown date" } = await fetchRates(from);
  const lines = targets.map((to) => {
    if (!(rates[to] > 0)) throw unknown(to);
    return `${amount} ${from} = ${show(amount * rates[to])} ${to} (1 ${from} = ${rates[to]} ${to})`;
  });
  return [...lines, `Rates by ExchangeRate-API, as of ${updated}`].join("\n");
}

try {
  console.log(await convert(process.argv.slice(2)));
} catch (error) {
  console.error(error.message);
  process.exitCode = error instanceof BadInput ? 2 : 1;
}
