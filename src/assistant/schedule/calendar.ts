// The times at which a job is due.
import { describeError } from "../../lib/errors.ts";
import type { Job } from "../../store/jobs.ts";
import { standardExpression, unusableExpression } from "./cron-expression.ts";
import { DAY, HOUR, instantOf, MINUTE, wallTime } from "./zone.ts";

export interface Calendar {
  /** The first due time after an instant, if there is one. */
  next(after: number): number | undefined;
  /** How many due times lie after one instant and up to another. The cost does not grow with their number. */
  count(after: number, until: number): number;
}

/** Days are counted one by one, and no more than these, since a clock that was unset makes it seem like decades. */
const MAX_DAYS_COUNTED = 400;

/** Throws a UsageError for a bad cron expression. Any other error means that the library could not be loaded. */
export async function calendarOf({ timing, zone, dueAt }: Pick<Job, "timing" | "zone" | "dueAt">): Promise<Calendar> {
  if (timing.kind === "cron") return cronCalendar(timing.expression, zone);
  if (timing.kind === "at") return { next: (after) => (after < timing.at ? timing.at : undefined), count: () => 0 };
  // An interval counts from `dueAt`, so a late run does not shift the ones after it.
  const step = timing.seconds * 1000;
  const stepsTo = (at: number, from: number): number => Math.floor((at - from) / step);
  return {
    next: (after) => (dueAt ?? after) + (stepsTo(after, dueAt ?? after) + 1) * step,
    count: (after, until) => stepsTo(until, dueAt ?? after) - stepsTo(after, dueAt ?? after),
  };
}

/** The library is asked about wall times only: given the zone, it names a time in the repeated hour of autumn twice. */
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
      // What runs in every hour keeps its pace while the clocks change.
      if (fields[2] === "*" && wall - start <= HOUR) return after + wall - start;
      while (instantOf(zone, wall) <= after) wall = nextWall(wall);
      return instantOf(zone, wall);
    },
    count: (after, until) => countWallTimes(fields, wallTime(zone, after), wallTime(zone, until)),
  };
}

/** `fields` are as the library gives them, seconds first: each is `*` or a list of numbers. */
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

  /** The due times of a day, from its midnight up to and including a time. */
  function dueBy(time: number): number {
    const [hour, minute, second] = [Math.floor(time / HOUR), Math.floor(time / MINUTE) % 60, (time % MINUTE) / 1000];
    const below = (values: number[], limit: number): number => values.filter((value) => value < limit).length;
    const inMinute = minutes.includes(minute) ? below(seconds, Math.floor(second) + 1) : 0;
    const inHour = hours.includes(hour) ? below(minutes, minute) * seconds.length + inMinute : 0;
    return below(hours, hour) * minutes.length * seconds.length + inHour;
  }

  let count = 0;
  const end = Math.min(until, after + MAX_DAYS_COUNTED * DAY);
  for (let day = Math.floor(after / DAY) * DAY; day <= end; day += DAY) {
    if (isDueOn(new Date(day))) count += dueBy(Math.min(end - day, DAY)) - (after >= day ? dueBy(after - day) : 0);
  }
  return Math.max(count, 0);
}

/** The first few due times after an instant. It stops after two years, since the library looks only eight ahead. */
export function nextTimes(calendar: Calendar, after: number, limit: number): number[] {
  const times: number[] = [];
  for (let at = calendar.next(after); at !== undefined; at = calendar.next(at)) {
    if (times.push(at) === limit || at > after + 2 * 365 * DAY) break;
  }
  return times;
}
