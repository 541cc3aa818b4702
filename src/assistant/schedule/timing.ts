// Checks when a new job is asked to run.
import { UsageError } from "../../lib/errors.ts";
import type { Timing } from "../../store/jobs.ts";
import { isRelative, parseMoment, parseSpan } from "./parse-time.ts";
import { DAY, timeIn } from "./zone.ts";

const MAX_AHEAD = 100 * 365 * DAY;
const MAX_EXPRESSION = 500;

/** One of the three. */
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
