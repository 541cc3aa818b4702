// Reads when a job should run, from times and lengths of time as people type them. A text with two possible meanings is
// refused, never guessed.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../lib/durations.ts";
import { UsageError } from "../../lib/errors.ts";
import { clip, oneLine } from "../../lib/text/clip.ts";
import { indexOfName, MONTHS, WEEKDAYS } from "../../lib/text/time.ts";
import type { Timing } from "../../store/jobs.ts";
import { timeIn, instantOf, parseOffset, wallTime } from "./zone.ts";

const MAX_AHEAD = 100 * 365 * DAY_MS;
const MAX_EXPRESSION = 500;

/** Exactly one of the three is given. */
export interface When {
  /** Milliseconds since 1970, or a text such as `2027-03-01T08:00`, `6pm` or `+20m`. */
  at?: string | number;
  everySeconds?: number;
  cron?: string;
}

export function parseTiming({ at, everySeconds, cron }: When, zone: string, now: number): Timing {
  if ([at, everySeconds, cron].filter(Boolean).length !== 1) {
    throw new UsageError("Say when, in exactly one way: a time, an interval or a cron expression.");
  }
  if (cron) {
    if (cron.length > MAX_EXPRESSION) {
      throw new UsageError(`A cron expression has at most ${MAX_EXPRESSION} characters.`);
    }
    return { kind: "cron", expression: cron.trim() };
  }
  if (everySeconds) {
    if (Number.isInteger(everySeconds) && everySeconds > 0 && everySeconds * 1000 <= MAX_AHEAD) {
      return { kind: "every", seconds: everySeconds };
    }
    throw new UsageError("An interval is a whole number of seconds, from 1 second to 100 years.");
  }
  const delay = typeof at === "string" && isRelative(at) ? parseSpan(at) : undefined;
  const moment = (): number => Math.round(typeof at === "string" ? parseMoment(at, zone, now) : Number(at));
  const instant = delay === undefined ? moment() : now + delay;
  if (instant - now > MAX_AHEAD) throw new UsageError("That time is more than 100 years away.");
  if (instant <= now) throw new UsageError(`${timeIn(zone, instant)} is in the past. It is now ${timeIn(zone, now)}.`);
  return { kind: "at", at: instant, delay };
}

/** Full-width digits, typographic dashes and odd spaces become their plain forms. */
export function plainText(typed: string): string {
  return oneLine(typed.normalize("NFKC").replace(/[\u2010-\u2015\u2212]/g, "-"));
}

function refusal(typed: string, cause: string): UsageError {
  return new UsageError(`"${clip(oneLine(typed), 60)}" ${cause}`);
}

const UNITS: [name: RegExp, ms: number][] = [
  [/^(w|wks?|weeks?|weekly)$/i, 7 * DAY_MS],
  [/^(d|days?|daily)$/i, DAY_MS],
  [/^(h|hrs?|hours?|hourly)$/i, HOUR_MS],
  [/^(m|mins?|minutes?)$/i, MINUTE_MS],
  [/^(s|secs?|seconds?)$/i, 1000],
];
/** No more than two decimals, since `1.500` is also a way to write 1500. */
const SPAN_PART = /(\d+(?:\.\d\d?)?|an? |^) ?([a-z]+)(?:,? and |,? )?/giy;

/** A length of time in milliseconds: `90s`, `1h30m`, `1.5h`, `2 weeks` or `hour`. */
export function parseSpan(typed: string): number {
  const text = plainText(typed).replace(/^(\+ ?|in |every )/i, "");
  const parts = [...text.matchAll(SPAN_PART)];
  const unreadable = refusal(typed, "is not a length of time. Give each number its unit, as in 90s, 1h30m, 2d or 1w.");
  if (parts.length === 0 || parts.map(([whole]) => whole).join("") !== text) throw unreadable;
  let [total, previous] = [0, Infinity];
  for (const [, count = "", unit = ""] of parts) {
    const useCalendar = "For months or years, give a date or a cron expression.";
    if (unit === "M") throw refusal(typed, `could mean minutes or months. Write minutes as "min". ${useCalendar}`);
    if (/^(mo|y)/i.test(unit)) throw refusal(typed, `has no fixed length. ${useCalendar}`);
    const size = UNITS.find(([name]) => name.test(unit))?.[1];
    if (size === undefined || size >= previous) throw unreadable;
    total += size * (/\d/.test(count) ? Number(count) : 1);
    previous = size;
  }
  return Math.round(total);
}

/** Whether a time is given as a distance from now, such as `+20m` or `in 2 hours`. */
function isRelative(typed: string): boolean {
  return /^(\+|in )/i.test(plainText(typed));
}

const FORMS = "Write it as YYYY-MM-DDTHH:MM, as 18:00 or 6pm, as tomorrow 8:00, or as +20m.";
const MAX_MOMENT_LENGTH = 100;
const MOMENT = new RegExp(
  [
    String.raw`^(?:(?<day>.+?)(?<separator>,? at |,? |(?<=\d)t))??(?:at )?`,
    String.raw`(?<hours>\d\d?)(?=:| ?[ap]\.?m)(?::(?<minutes>[0-5]\d)(?::(?<seconds>[0-5]\d(?:\.\d+)?))?)?`,
    String.raw`(?: ?(?<half>[ap])\.?m\.?)?`,
    String.raw` ?(?<offset>z|utc|gmt|(?:utc|gmt)[+-]\d|(?:utc|gmt)?[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?`,
    String.raw`(?: (?<dayAfter>today|tomorrow))?$`,
  ].join(""),
);

/** The instant of a day and a time in a zone. With no day, or with a weekday, it is the next such time after `now`. */
function parseMoment(typed: string, zone: string, now: number): number {
  const text = plainText(typed)
    .toLowerCase()
    .replace(/(12 )?\bnoon\b/, "12:00")
    .replace(/^midnight$/, "0:00");
  const parts = text.length > MAX_MOMENT_LENGTH ? undefined : MOMENT.exec(text)?.groups;
  if (!parts || (parts.day && parts.dayAfter)) throw refusal(typed, `is not a time. ${FORMS}`);
  const { day = parts.dayAfter, separator, minutes = 0, seconds, half, offset } = parts;
  const hours = Number(parts.hours);
  if (half ? hours < 1 || hours > 12 : hours > 23) throw refusal(typed, `is not a time. ${FORMS}`);
  const hour = half ? (hours % 12) + (half === "p" ? 12 : 0) : hours;
  const time = hour * HOUR_MS + Number(minutes) * MINUTE_MS + Number(seconds ?? 0) * 1000;

  const shift = offset === undefined ? undefined : parseOffset(offset);
  const today = Math.floor((shift === undefined ? wallTime(zone, now) : now + shift) / DAY_MS) * DAY_MS;
  const instants = daysMeant(typed, day, today).map((start) =>
    shift === undefined ? instantOf(zone, start + time) : start + time - shift,
  );
  const instant = instants.find((each) => each > now) ?? instants[0] ?? now;

  // In `09:00-10:00` the second half reads both as an offset and as the end of a period.
  if (offset?.startsWith("-") && shift !== undefined && seconds === undefined) {
    const isOwnOffset = wallTime(zone, instant) - instant === shift;
    const isIsoOffset = separator === "t" && (isOwnOffset || -shift <= time);
    if (!isIsoOffset) {
      const fix = `A job starts at one time, so give only the start. For an offset, write UTC${offset}.`;
      throw refusal(typed, `could be a range of times or a time with an offset. ${fix}`);
    }
  }
  return instant;
}

/** The days that the words may stand for, earliest first, each as the wall time of its midnight. */
function daysMeant(typed: string, words: string | undefined, today: number): number[] {
  if (words === undefined) return [today, today + DAY_MS];
  if (words === "today") return [today];
  if (words === "tomorrow") return [today + DAY_MS];
  if (words.startsWith("next ")) throw refusal(typed, "could mean this week or the one after. Give the date.");

  const [first = "", ...rest] = words.replace(/^on /, "").split(/,? /);
  const weekday = indexOfName(WEEKDAYS, first);
  if (weekday === -1) return datesMeant(typed, [first, ...rest].join(" "), today);
  if (rest.length === 0) {
    const next = today + ((weekday - new Date(today).getUTCDay() + 7) % 7) * DAY_MS;
    return [next, next + 7 * DAY_MS];
  }
  const dates = datesMeant(typed, rest.join(" "), today).filter((date) => new Date(date).getUTCDay() === weekday);
  if (dates.length === 0) throw refusal(typed, "names a weekday on which that date does not fall. Give only one.");
  return dates;
}

const DATES = [
  /^(?<year>\d{4})([-/.])(?<month>\d\d?)\2(?<day>\d\d?)$/,
  /^(?<year>\d{4})年(?<month>\d\d?)月(?<day>\d\d?)日$/,
  /^(?<day>\d\d?)(?:st|nd|rd|th|\.)? (?<name>[a-z]+)\.?(?: (?<year>\d{4}))?$/,
  /^(?<name>[a-z]+)\.? (?<day>\d\d?)(?:st|nd|rd|th)?(?: (?<year>\d{4}))?$/,
];

/** A date with no year is this year's or next year's. */
function datesMeant(typed: string, words: string, today: number): number[] {
  if (/^\d\d?[-/.]\d\d?([-/.]\d{0,4})?$/.test(words)) {
    throw refusal(
      typed,
      "is not a time that reads only one way: the day or the month could be first. Write YYYY-MM-DD.",
    );
  }
  const { year, month, name, day } = DATES.map((form) => form.exec(words)?.groups).find(Boolean) ?? {};
  const monthIndex = name ? indexOfName(MONTHS, name) : Number(month) - 1;
  const thisYear = new Date(today).getUTCFullYear();
  const dates = (year ? [Number(year)] : [thisYear, thisYear + 1])
    .map((each) => Date.UTC(each, monthIndex, Number(day)))
    // Date.UTC takes 30 February for a day in March.
    .filter((date) => new Date(date).getUTCMonth() === monthIndex);
  if (dates.length === 0) throw refusal(typed, `is not a time: there is no such day. ${FORMS}`);
  return dates;
}
