// Times and numbers as people read them, in the browser's own zone and style.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../lib/durations.ts";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const DAY_AND_TIME = new Intl.DateTimeFormat(undefined, {
  weekday: "short",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
});
const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const fullTime = (at: number | string): string => FULL.format(new Date(at));
export const dayAndTime = (at: number): string => DAY_AND_TIME.format(at);
export const dayOf = (at: number): string => DAY.format(at);
export const compact = (count: number): string => COMPACT.format(count);
export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** The time for today, and otherwise the day. */
export function shortTime(at: number): string {
  return new Date(at).toDateString() === new Date().toDateString() ? CLOCK.format(at) : DAY.format(at);
}

/** Such as "in 5 minutes" or "yesterday". */
export function fromNow(at: number): string {
  const ms = at - Date.now();
  if (Math.abs(ms) < MINUTE_MS) return ms > 0 ? "in under a minute" : "just now";
  if (Math.abs(ms) < 90 * MINUTE_MS) return RELATIVE.format(Math.round(ms / MINUTE_MS), "minute");
  if (Math.abs(ms) < 2 * DAY_MS) return RELATIVE.format(Math.round(ms / HOUR_MS), "hour");
  return RELATIVE.format(Math.round(ms / DAY_MS), "day");
}
