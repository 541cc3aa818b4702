// Converts between instants and wall times. A wall time is what the clocks in a zone show, as milliseconds since 1970
// if that reading were UTC.
import { DAY_MS, MINUTE_MS } from "../../lib/durations.ts";

const formats = new Map<string, Intl.DateTimeFormat>();

/** `+01:00`, `-0330` or `+8` in milliseconds. Text with no such ending, such as `Z`, is 0. */
export function parseOffset(text: string): number {
  const [, sign = "+", hours = 0, minutes = 0] = /([+-])(\d\d?):?(\d\d)?$/.exec(text) ?? [];
  return (sign === "-" ? -MINUTE_MS : MINUTE_MS) * (Number(hours) * 60 + Number(minutes));
}

/** Throws for an unknown zone. */
export function wallTime(zone: string, at: number): number {
  const format = formats.get(zone) ?? new Intl.DateTimeFormat("en", { timeZone: zone, timeZoneName: "longOffset" });
  formats.set(zone, format);
  return at + parseOffset(format.format(at));
}

/**
 * The instant of a wall time. A time that occurs twice when the clocks go back means the first. A time that is skipped
 * when they go forward moves later by the size of the jump.
 */
export function instantOf(zone: string, wall: number): number {
  const byOffsetAt = (at: number): number => wall - (wallTime(zone, at) - at);
  const [before, after] = [byOffsetAt(wall - DAY_MS), byOffsetAt(wall + DAY_MS)];
  return wallTime(zone, before) !== wall && wallTime(zone, after) === wall ? after : before;
}

/** `Sat 2027-01-02 09:30 (Europe/Berlin)` */
export function timeIn(zone: string, at: number): string {
  const wall = new Date(wallTime(zone, at));
  const stamp = wall.toISOString().slice(0, 19).replace("T", " ").replace(/:00$/, "");
  return `${wall.toUTCString().slice(0, 3)} ${stamp} (${zone})`;
}
