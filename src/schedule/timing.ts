import { describeError, UsageError } from "../errors.ts";
import type { Job, Timing } from "../store/jobs.ts";
import { clip } from "../text/clip.ts";
import { DAY, HOUR, instantOf, parseOffset, timeIn, wallTime } from "./zone.ts";

const UNITS: Record<string, number> = { s: 1000, m: 60_000, h: HOUR, d: DAY };
const MAX_AHEAD = 100 * 365 * DAY;
const MAX_EXPRESSION = 500;
const MOMENT =
  /^(?:(\d{4}-\d\d-\d\d)[T ])?(\d\d?):(\d\d)(?::(\d\d)(\.\d+)?)? ?(Z|UTC|(?:UTC)?[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?$/i;

/** One of the three. */
export interface When {
  /** Milliseconds since 1970, or `2027-03-01T08:00`, `08:00` or `+20m`. */
  at?: string | number;
  everySeconds?: number;
  cron?: string;
}

/** The first due time after an instant, if there is one. */
export type Calendar = (after: number) => number | undefined;

/** `90s`, `20m`, `2h` or `1d`, in milliseconds. */
export function parseSpan(text: string): number | undefined {
  const [, count, unit = ""] = /^(\d+) ?([smhd])$/.exec(text.toLowerCase()) ?? [];
  return UNITS[unit] && Number(count) * UNITS[unit];
}

function parseMoment(text: string, zone: string, now: number): number {
  const span = text.startsWith("+") ? parseSpan(text.slice(1)) : undefined;
  if (span !== undefined) return now + span;
  const [, date, hours = "", minutes, seconds = "00", fraction = "", offset] = MOMENT.exec(text) ?? [];
  const day = date ?? new Date(offset ? now + parseOffset(offset) : wallTime(zone, now)).toISOString().slice(0, 10);
  const stamp = `${day}T${hours.padStart(2, "0")}:${minutes}:${seconds}`;
  const wall = Date.parse(`${stamp}${fraction}Z`);
  // Date.parse takes 30 February for a day in March.
  if (Number.isNaN(wall) || !new Date(wall).toISOString().startsWith(stamp)) {
    throw new UsageError(`"${clip(text, 60)}" is not a time. Write it as YYYY-MM-DDTHH:MM, as HH:MM, or as +20m.`);
  }
  const instant = (shown: number): number => (offset ? shown - parseOffset(offset) : instantOf(zone, shown));
  return !date && instant(wall) <= now ? instant(wall + DAY) : instant(wall);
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
  const instant = Math.round(typeof at === "string" ? parseMoment(at.trim(), zone, now) : Number(at));
  if (instant - now > MAX_AHEAD) throw new UsageError("That time is more than 100 years away.");
  if (instant <= now) throw new UsageError(`${timeIn(zone, instant)} is in the past. It is now ${timeIn(zone, now)}.`);
  return { kind: "at", at: instant };
}

/** An interval counts from `dueAt`, so a late run does not shift the ones after it. */
export async function calendarOf({ timing, zone, dueAt }: Pick<Job, "timing" | "zone" | "dueAt">): Promise<Calendar> {
  if (timing.kind === "at") return (after) => (after < timing.at ? timing.at : undefined);
  if (timing.kind === "every") {
    const step = timing.seconds * 1000;
    return (after) => {
      const beat = dueAt ?? after;
      return beat + (Math.floor((after - beat) / step) + 1) * step;
    };
  }
  const { cronCalendar } = await import("./calendar.ts");
  try {
    const calendar = cronCalendar(timing.expression, zone);
    calendar(Date.now());
    return calendar;
  } catch (error) {
    const cause = /No execution date/.test(describeError(error)) ? "No such day ever comes" : describeError(error);
    const form = 'The fields are minute, hour, day, month and weekday, as in "0 8 * * 1-5"';
    throw new UsageError(`"${clip(timing.expression, 60)}" is not a usable cron expression. ${cause}. ${form}.`);
  }
}

/** The due times after an instant, up to another, and no more than `limit` of them. */
export function dueTimes(calendar: Calendar, after: number, until: number, limit: number): number[] {
  const times: number[] = [];
  for (let at = calendar(after); at !== undefined && at <= until && times.length < limit; at = calendar(at)) {
    times.push(at);
  }
  return times;
}

/** A calendar's times are counted one by one, and no further than this. */
export const MAX_COUNTED = 300;

/** How often a job is due in the day from its next run. */
export function runsADay({ timing, dueAt }: Pick<Job, "timing" | "dueAt">, calendar: Calendar): number {
  if (timing.kind === "every") return Math.ceil(DAY / 1000 / timing.seconds);
  return dueAt === undefined ? 0 : 1 + dueTimes(calendar, dueAt, dueAt + DAY - 1, MAX_COUNTED - 1).length;
}
