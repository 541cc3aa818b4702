// Works out the times at which a job is due. It also translates cron expressions as people write them into the form
// that the cron library reads, and refuses those that are likely to be misunderstood.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../lib/durations.ts";
import { describeError, UsageError } from "../../lib/errors.ts";
import { clip } from "../../lib/text/clip.ts";
import { indexOfName, MONTHS, WEEKDAYS } from "../../lib/text/time.ts";
import type { Job } from "../../store/jobs.ts";
import { plainText } from "./parse-time.ts";
import { instantOf, wallTime } from "./zone.ts";

export interface Calendar {
  /** The first due time after an instant, if there is one. */
  next(after: number): number | undefined;
  /** How many due times lie after one instant and up to another. The cost does not grow with their number. */
  count(after: number, until: number): number;
}

/**
 * Missed runs are counted one day at a time, for at most this many days. After a machine starts with its clock unset,
 * the gap can seem to be decades.
 */
const MAX_DAYS_COUNTED = 400;

/** Throws a UsageError for a bad cron expression. Any other error means that the library could not be loaded. */
export async function calendarOf({ timing, zone, dueAt }: Pick<Job, "timing" | "zone" | "dueAt">): Promise<Calendar> {
  if (timing.kind === "cron") return cronCalendar(timing.expression, zone);
  if (timing.kind === "at") return { next: (after) => (after < timing.at ? timing.at : undefined), count: () => 0 };
  // An interval is counted from `dueAt`, so one late run does not delay the later ones.
  const step = timing.seconds * 1000;
  const stepsTo = (at: number, from: number): number => Math.floor((at - from) / step);
  return {
    next: (after) => (dueAt ?? after) + (stepsTo(after, dueAt ?? after) + 1) * step,
    count: (after, until) => stepsTo(until, dueAt ?? after) - stepsTo(after, dueAt ?? after),
  };
}

/**
 * The library is given wall times (see zone.ts) and never the zone. With the zone, it would return a time twice in the
 * hour that repeats when summer time ends.
 */
async function cronCalendar(expression: string, zone: string): Promise<Calendar> {
  const { CronTime } = await import("cron");
  const explained = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      const cause = describeError(error);
      throw unusableExpression(expression, /No execution date/.test(cause) ? "No such day ever comes" : cause);
    }
  };
  const time = explained(() => new CronTime(standardExpression(expression), "UTC"));
  const nextWall = (wall: number): number => explained(() => time.getNextDateFrom(new Date(wall), "UTC").toMillis());
  const fields = time.toJSON();
  return {
    next(after) {
      const start = wallTime(zone, after);
      let wall = nextWall(start);
      // A job that runs in every hour follows real time, so it neither pauses nor doubles when the clocks change.
      if (fields[2] === "*" && wall - start <= HOUR_MS) return after + wall - start;
      while (instantOf(zone, wall) <= after) wall = nextWall(wall);
      return instantOf(zone, wall);
    },
    count: (after, until) => countWallTimes(fields, wallTime(zone, after), wallTime(zone, until)),
  };
}

/**
 * Counts the matching wall times after `after` and up to `until`. `fields` are as the library gives them, seconds
 * first: each is `*` or a list of numbers.
 */
function countWallTimes(fields: string[], after: number, until: number): number {
  const lists = fields.map((field) => (field === "*" ? undefined : field.split(",").map(Number)));
  const upTo = (length: number): number[] => Array.from({ length }, (_, value) => value);
  const [seconds = upTo(60), minutes = upTo(60), hours = upTo(24), days, months, weekdays] = lists;

  function isDueOn(date: Date): boolean {
    const [onDay, onWeekday] = [days?.includes(date.getUTCDate()), weekdays?.includes(date.getUTCDay())];
    // When both a day and a weekday are given, either is enough.
    const fits = days && weekdays ? onDay || onWeekday : (onDay ?? onWeekday ?? true);
    return Boolean(fits) && (months?.includes(date.getUTCMonth() + 1) ?? true);
  }

  /** How many due times a matching day has, from its midnight up to and including `time`. */
  function dueBy(time: number): number {
    const [hour, minute, second] = [
      Math.floor(time / HOUR_MS),
      Math.floor(time / MINUTE_MS) % 60,
      (time % MINUTE_MS) / 1000,
    ];
    const below = (values: number[], limit: number): number => values.filter((value) => value < limit).length;
    const inMinute = minutes.includes(minute) ? below(seconds, Math.floor(second) + 1) : 0;
    const inHour = hours.includes(hour) ? below(minutes, minute) * seconds.length + inMinute : 0;
    return below(hours, hour) * minutes.length * seconds.length + inHour;
  }

  let count = 0;
  const end = Math.min(until, after + MAX_DAYS_COUNTED * DAY_MS);
  for (let day = Math.floor(after / DAY_MS) * DAY_MS; day <= end; day += DAY_MS) {
    if (isDueOn(new Date(day))) count += dueBy(Math.min(end - day, DAY_MS)) - (after >= day ? dueBy(after - day) : 0);
  }
  return Math.max(count, 0);
}

/** The first few due times after an instant. It stops after two years, since the library looks only eight ahead. */
export function nextTimes(calendar: Calendar, after: number, limit: number): number[] {
  const times: number[] = [];
  for (let at = calendar.next(after); at !== undefined; at = calendar.next(at)) {
    if (times.push(at) === limit || at > after + 2 * 365 * DAY_MS) break;
  }
  return times;
}

interface CronField {
  label: string;
  first: number;
  last: number;
  names?: string[];
}

const FIELDS: CronField[] = [
  { label: "second", first: 0, last: 59 },
  { label: "minute", first: 0, last: 59 },
  { label: "hour", first: 0, last: 23 },
  { label: "day", first: 1, last: 31 },
  { label: "month", first: 1, last: 12, names: MONTHS },
  { label: "weekday", first: 0, last: 6, names: WEEKDAYS },
];
const SYNONYMS: Record<string, string> = { "@annually": "@yearly", "@midnight": "@daily" };

function unusableExpression(expression: string, cause: string): UsageError {
  const form = 'The fields are minute, hour, day, month and weekday, as in "0 8 * * 1-5"';
  return new UsageError(`"${clip(expression, 60)}" is not a usable cron expression. ${cause}. ${form}.`);
}

/** Each field with its text, seconds first. Empty for a preset such as `@daily`, or for a wrong number of fields. */
function fieldsOf(expression: string): [CronField, string][] {
  const texts = plainText(expression).toLowerCase().replace(/ ?, ?/g, ",").split(" ");
  if (texts.length === 5) texts.unshift("0");
  return texts.length === 6 ? FIELDS.map((field, index) => [field, texts[index] ?? ""]) : [];
}

/** The same schedule as the library reads it: names as numbers, `?` as `*`, and ranges such as `SAT-SUN` as lists. */
function standardExpression(expression: string): string {
  const fields = fieldsOf(expression);
  if (fields.length === 0) return SYNONYMS[expression.toLowerCase()] ?? expression;
  return fields.map(([field, text]) => standardField(field, text)).join(" ");
}

function standardField({ label, first, last, names = [] }: CronField, text: string): string {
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
