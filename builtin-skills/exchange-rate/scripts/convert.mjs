#!/usr/bin/env node
// Converts an amount at today's rate. EXCHANGE_RATE_API names another server that answers as open.er-api.com does.
import { getJson } from "./get-json.mjs";

const API = (process.env.EXCHANGE_RATE_API || "https://open.er-api.com").replace(/\/+$/, "");
const USAGE = "Usage: convert.mjs AMOUNT FROM TO [TO...], as in: convert.mjs 100 USD CNY";

/** The ways of writing a number that have one reading. Each captures the whole part and the decimals. */
const NUMBER_FORMS = [
  /^(\d*)(?:\.(\d+))?$/, // 1234.5
  /^([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?$/, // 1,234.5 and 1,23,456
  /^([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?$/, // 1.234,5 and 1.000.000
  /^([1-9]\d{0,2}(?:[ '’]\d{3})+)(?:[.,](\d+))?$/, // 1 234,5 and 1'234.5
  /^(\d+),(\d\d)$/, // 12,50
];
const MULTIPLIERS = { "": 1, k: 1e3, 千: 1e3, 万: 1e4, 萬: 1e4, 亿: 1e8, 億: 1e8 };
/** Currencies that count in thousandths, so that three digits after a comma may be decimals. */
const IN_THOUSANDTHS = ["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"];
const NICKNAMES = { RMB: "CNY", YEN: "JPY", NTD: "TWD", NIS: "ILS" };

class BadInput extends Error {}

function readAmount(text, currency) {
  const [, sign, number, unit] = /^(-?)(.*?)([k千万萬亿億]?)$/s.exec(text.toLowerCase());
  const [, before, mark, after] = /^([1-9]\d{0,2})([.,])(\d{3})$/.exec(number) ?? [];
  if (!unit && (mark === "." || (mark && IN_THOUSANDTHS.includes(currency)))) {
    throw new BadInput(
      `"${text}" is ambiguous: "${mark}" may mark thousands or decimals. ` +
        `Write ${before}${after} for thousands, or ${before}.${after}0 for decimals. If unsure, ask the user.`,
    );
  }
  const [, whole = "", decimals = "0"] = NUMBER_FORMS.map((form) => form.exec(number)).find(Boolean) ?? [];
  const size = Number(`${whole.replace(/\D/g, "")}.${decimals}`) * MULTIPLIERS[unit];
  // Zero is refused too, because a shell turns $100 into 00.
  if (!size) throw new BadInput(`"${text}" is not an amount. Write it like 1234.50, with no currency sign.`);
  if (size >= 1e15) throw new BadInput(`${text} is too large. The limit is 15 digits.`);
  return Number(sign + size.toPrecision(15));
}

function readCode(text) {
  if (!/^[a-z]{3}$/i.test(text)) throw new BadInput(`"${text}" is not a currency code. Use three letters, like USD.`);
  return NICKNAMES[text.toUpperCase()] ?? text.toUpperCase();
}

/** Reads `100 USD CNY`, and also `100 USD to CNY` and `USD CNY`, however they are quoted. */
function readArguments(args) {
  const line = args.join(" ").normalize("NFKC").trim();
  // The amount is everything before the first word of two letters or more.
  const [, amount, rest] = /^(.*?)\s*([a-z]{2}.*)?$/is.exec(line);
  const words = (rest ?? "").split(/[\s,/]+/).filter((word) => !/^(to|in|into|and|)$/i.test(word));
  if (words.length < 2) throw new BadInput(USAGE);
  const [from, ...targets] = words.map(readCode);
  return { amount: readAmount(amount || "1", from), from, targets };
}

const unknown = (code) => new BadInput(`There is no rate for ${code}. Use an ISO 4217 code, like CNY or EUR.`);

async function fetchRates(base) {
  const { status, json } = await getJson(`${API}/v6/latest/${base}`);
  if (json?.["error-type"] === "unsupported-code") throw unknown(base);
  if (status === 200 && json?.rates) return json;
  throw new Error(`${API} gave no rates (${json?.["error-type"] ?? `HTTP ${status}`}). Try again later.`);
}

/** Two decimals, or as many as it takes to show a small amount. */
const money = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const small = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });
const show = (value) => (Math.abs(value) < 1 ? small : money).format(value);

async function convert(args) {
  const { amount, from, targets } = readArguments(args);
  const { rates, time_last_update_utc: updated = "an unknown date" } = await fetchRates(from);
  const lines = targets.map((to) => {
    if (!(rates[to] > 0)) throw unknown(to);
    return `${amount} ${from} = ${show(amount * rates[to])} ${to} (1 ${from} = ${rates[to]} ${to})`;
  });
  return [...lines, `Rates by ExchangeRate-API, as of ${updated.replace(/ \d\d:.*/, "")}`].join("\n");
}

try {
  console.log(await convert(process.argv.slice(2)));
} catch (error) {
  console.error(error.message);
  process.exitCode = error instanceof BadInput ? 2 : 1;
}
