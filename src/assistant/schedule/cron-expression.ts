// Cron expressions as people write them: the forms that the library lacks, and those that mislead.
import { UsageError } from "../../lib/errors.ts";
import { clip } from "../../lib/text/clip.ts";
import { indexOfName, MONTHS, plainText, WEEKDAYS } from "./parse-time.ts";

interface Field {
  label: string;
  first: number;
  last: number;
  names?: string[];
}

const FIELDS: Field[] = [
  { label: "second", first: 0, last: 59 },
  { label: "minute", first: 0, last: 59 },
  { label: "hour", first: 0, last: 23 },
  { label: "day", first: 1, last: 31 },
  { label: "month", first: 1, last: 12, names: MONTHS },
  { label: "weekday", first: 0, last: 6, names: WEEKDAYS },
];
const SYNONYMS: Record<string, string> = { "@annually": "@yearly", "@midnight": "@daily" };

export function unusableExpression(expression: string, cause: string): UsageError {
  const form = 'The fields are minute, hour, day, month and weekday, as in "0 8 * * 1-5"';
  return new UsageError(`"${clip(expression, 60)}" is not a usable cron expression. ${cause}. ${form}.`);
}

/** Each field with its text, seconds first. Empty for a preset such as `@daily`, or for a wrong number of fields. */
function fieldsOf(expression: string): [Field, string][] {
  const texts = plainText(expression).toLowerCase().replace(/ ?, ?/g, ",").split(" ");
  if (texts.length === 5) texts.unshift("0");
  return texts.length === 6 ? FIELDS.map((field, index) => [field, texts[index] ?? ""]) : [];
}

/** The same schedule as the library reads it: names as numbers, `?` as `*`, and ranges such as `SAT-SUN` as lists. */
export function standardExpression(expression: string): string {
  const fields = fieldsOf(expression);
  if (fields.length === 0) return SYNONYMS[expression.toLowerCase()] ?? expression;
  return fields.map(([field, text]) => standardField(field, text)).join(" ");
}

function standardField({ label, first, last, names = [] }: Field, text: string): string {
  if (text === "?" && label.endsWith("day")) return "*";
  const size = last - first + 1;
  return text
    .replace(/[a-z]+/g, (word) => (indexOfName(names, word) === -1 ? word : String(first + indexOfName(names, word))))
    .replace(/(\d+)-(\d+)(?:\/(\d+))?/g, (range, fromText: string, toText: string, stepText?: string) => {
      const [from, to, step] = [Number(fromText), Number(toText), Number(stepText ?? 1)];
      // Sunday is both 0 and 7.
      const wraps = from > to && to >= first && from <= (label === "weekday" ? 7 : last) && step > 0;
      if (!wraps) return range;
      const length = Math.floor((to + size - from) / step) + 1;
      return Array.from({ length }, (_, index) => first + ((from - first + index * step) % size)).join(",");
    });
}

/** Throws for an expression that is valid, but most likely means something other than what its writer thinks. */
export function refuseMisleading(expression: string): void {
  const fields = fieldsOf(expression);
  const refuse = (cause: string): never => {
    throw unusableExpression(expression, cause);
  };
  for (const [{ label, first, last, names }, text] of fields) {
    const misplaced = text
      .match(/[a-z]+/g)
      ?.find((word) => [MONTHS, WEEKDAYS].some((list) => list !== names && indexOfName(list, word) !== -1));
    if (misplaced) refuse(`"${misplaced}" stands in the ${label} field`);
    const step = Number(/^(?:\*|\d+)\/(\d+)$/.exec(text)?.[1] ?? 0);
    const size = last - first + 1;
    if (step > size / 2 && step !== size) {
      const fix = "Give an interval, or list the values with commas";
      refuse(`"${text}" is not every ${step} ${label}s, since the count starts again after ${label} ${last}. ${fix}`);
    }
  }
  const [day = "*", , weekday = "*"] = fields.slice(3).map(([, text]) => text);
  if (day === "?" && /\d/.test(weekday)) {
    refuse('Programs that write "?" differ on which weekday is 1. Write MON, TUE…');
  }
  if (!/^[*?]$/.test(day) && !/^[*?]$/.test(weekday)) {
    const fix = "For both, add two jobs. For a first Monday, use days 1-7 and have the task check the weekday";
    refuse(`With both a day and a weekday, it would run whenever either one fits. ${fix}`);
  }
}
