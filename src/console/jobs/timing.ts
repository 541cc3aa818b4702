// The ways of saying when a job runs. The commonest cron expressions are offered, and shown, in words.
import type { Input } from "../api.ts";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"] as const;
type Day = (typeof DAYS)[number];

export type Way = "daily" | "weekdays" | Day | "at" | "every" | "cron";

interface WayDetails {
  option: string;
  label: string;
  hint?: string;
  cronDays?: string;
}

const WEEKLY = Object.fromEntries(
  DAYS.map((day, index) => [day, { option: `Every ${day}`, label: "Time of day", cronDays: String((index + 1) % 7) }]),
) as Record<Day, WayDetails>;

export const WAYS: Record<Way, WayDetails> = {
  daily: { option: "Every day", label: "Time of day", cronDays: "*" },
  weekdays: { option: "Monday to Friday", label: "Time of day", cronDays: "1-5" },
  ...WEEKLY,
  at: { option: "Once", label: "Time", hint: "Such as 18:00, tomorrow 8:00, +1h30m or 2027-03-01 08:00" },
  every: { option: "At an interval", label: "Interval", hint: "Such as 30m, 2h or 1d" },
  cron: {
    option: "By a cron expression",
    label: "Cron expression",
    hint: "Minute, hour, day, month, weekday: 0 8 * * 1",
  },
};

export function timingOf(way: Way, time: string): Pick<Input<"jobs/plan">, "at" | "every" | "cron"> {
  const { cronDays } = WAYS[way];
  if (!cronDays) return { [way]: time };
  const [hour, minute] = time.split(":").map(Number);
  return { cron: `${minute} ${hour} * * ${cronDays}` };
}

/** `when` is as the gateway gives it: "once", "every 2 h" or "cron 0 8 * * *". */
export function readWhen(when: string): { way: Way; time: string } {
  const [, minute = "", hour = "", days] = /^cron (\d\d?) (\d\d?) \* \* (\S+)$/.exec(when) ?? [];
  const worded = (Object.keys(WAYS) as Way[]).find((each) => days && WAYS[each].cronDays === days);
  if (worded) return { way: worded, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` };
  const [, way, time = ""] = /^(every|cron) (.*)/s.exec(when) ?? [];
  return { way: way === "every" || way === "cron" ? way : "at", time };
}

export function inWords(when: string): string {
  const { way, time } = readWhen(when);
  return WAYS[way].cronDays ? `${WAYS[way].option} at ${time}` : when;
}
