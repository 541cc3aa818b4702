// Formats times in the user's time zone.
// Loading the config sets the process's zone, so local time is the user's. Intl would cost 25 ms and 8 MB.
import { MINUTE_MS } from "../durations.ts";

export const MONTHS: string[] =
  "january february march april may june july august september october november december".split(" ");
export const WEEKDAYS: string[] = "sunday monday tuesday wednesday thursday friday saturday".split(" ");

/** The index of the name that begins with `word`, which needs at least three letters. -1 if there is none. */
export function indexOfName(names: string[], word: string): number {
  return word.length < 3 ? -1 : names.findIndex((name) => name.startsWith(word));
}

/** `2027-01-02 09:30` */
export function localTime(at: number): string {
  const shifted = new Date(at - new Date(at).getTimezoneOffset() * MINUTE_MS);
  return shifted.toISOString().slice(0, 16).replace("T", " ");
}

/** `2027-01-02` */
export function localDate(at: number): string {
  return localTime(at).slice(0, 10);
}

/** `Sat 2027-01-02 09:30 UTC+0100` */
export function fullTime(at: number): string {
  const date = new Date(at);
  return `${date.toDateString().slice(0, 3)} ${localTime(at)} UTC${date.toTimeString().slice(12, 17)}`;
}

export function startOfDay(at: number): number {
  return new Date(at).setHours(0, 0, 0, 0);
}

/** The machine's zone by its IANA name. Where TZ gives it none, as `CST-8` does, its present offset stands in. */
export function hostZone(): string {
  const name: string | undefined = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (name && name !== "Etc/Unknown") return name;
  const hoursWest = Math.round(new Date().getTimezoneOffset() / 60);
  return hoursWest === 0 ? "UTC" : `Etc/GMT${hoursWest > 0 ? "+" : ""}${hoursWest}`;
}
