// A number in a spreadsheet as its format shows it, but with dates as ISO dates and with no digit lost to rounding.
import { format, getFormatInfo, isValidFormat, tokenize, TOKEN_DURATION } from "numfmt";
import { DAY_MS, HOUR_MS } from "../../../lib/durations.ts";

/** Workbooks count days from 1900, or from 1904 if they come from an old Mac. This many lie between the two. */
const DAYS_TO_1904 = 1462;
/** The day after 9999-12-31. */
const END_OF_DATES = 2_958_466;

interface NumberFormat {
  pattern: string;
  kind: "plain" | "number" | "date" | "datetime" | "time" | "duration";
  /** Whether it shows thousands or millions as ones. */
  isScaledDown?: boolean;
}

const formats = new Map<string, NumberFormat>();

function parseFormat(given: string): NumberFormat {
  // In `[$€-407]`, the library would take the language for the choice of separators. Excel does not, and a sheet with
  // both 1.234,5 and 1,234.5 would be misread.
  const pattern = given.replace(/\[\$([^\]-]*)-[^\]]*\]/g, (_, symbol: string) => (symbol ? `[$${symbol}]` : ""));
  if (/^(general|@|)$/i.test(pattern) || !isValidFormat(pattern)) return { pattern, kind: "plain" };
  const { type, scale } = getFormatInfo(pattern);
  if (tokenize(pattern).some((token) => token.type === TOKEN_DURATION)) return { pattern, kind: "duration" };
  if (type === "date" || type === "datetime" || type === "time") return { pattern, kind: type };
  return { pattern, kind: "number", isScaledDown: scale < 1 };
}

/** `stored` is the number as the file has it. Where the format hides a part of it, "(exactly …)" follows. */
export function formatNumber(stored: string, pattern: string, from1904 = false): string {
  const value = Number(stored);
  if (!stored.trim() || !Number.isFinite(value)) return stored;
  let numberFormat = formats.get(pattern);
  if (!numberFormat) formats.set(pattern, (numberFormat = parseFormat(pattern)));
  // Excel keeps 15 digits, which hides the error in a sum such as 0.1 + 0.2. Other programs store longer integers.
  const exact = /^-?\d+$/.test(stored)
    ? stored
    : String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
  const serial = from1904 ? value + DAYS_TO_1904 : value;
  switch (numberFormat.kind) {
    case "plain":
      return exact;
    case "number":
      return withoutLoss(value, exact, numberFormat);
    case "duration":
      return clock(value);
    case "time":
      if (value < 1) return clock(value);
      // The sheet shows only the time of day, of what is really a long duration or a moment on some date.
      return `${clock(value % 1)} (exactly ${value < 366 ? clock(value) : isoDate(serial, true)})`;
    case "date":
    case "datetime":
      if (serial < 0 || serial >= END_OF_DATES) return exact;
      return serial < 1 ? clock(value) : isoDate(serial, numberFormat.kind === "datetime");
  }
}

function withoutLoss(value: number, exact: string, { pattern, isScaledDown }: NumberFormat): string {
  const shown = format(pattern, value, { throws: false, nbsp: false }).trim().replace(/ {2,}/g, " ");
  const digits = exact.replace(/e.*|\D/g, "").replace(/^0+|0+$/g, "");
  const hasDigits = shown !== "" && shown.replace(/\D/g, "").includes(digits);
  // Some formats show a negative number only by its colour.
  const hasSign = value >= 0 || /[-−(]/.test(shown);
  return hasDigits && hasSign && !(isScaledDown && value) ? shown : `${shown} (exactly ${exact})`.trim();
}

/** Days as hours, minutes and seconds, with as many hours as there are. */
function clock(days: number): string {
  const milliseconds = Math.round(Math.abs(days) * DAY_MS);
  const hours = String(Math.floor(milliseconds / HOUR_MS)).padStart(2, "0");
  const rest = new Date(milliseconds % HOUR_MS).toISOString().slice(13, -1).replace(".000", "");
  return `${days < 0 ? "-" : ""}${hours}${rest}`;
}

function isoDate(serial: number, alwaysWithTime: boolean): string {
  const milliseconds = Math.round(serial * DAY_MS);
  const [date, time] = [format("yyyy-mm-dd", Math.floor(milliseconds / DAY_MS)), milliseconds % DAY_MS];
  return time > 0 || alwaysWithTime ? `${date} ${clock(time / DAY_MS)}` : date;
}
