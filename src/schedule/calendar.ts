import { CronTime } from "cron";
import { HOUR, instantOf, wallTime } from "./zone.ts";

/**
 * Gives the first time after an instant that an expression names in a zone. The library is asked about wall times
 * only: given the zone, it names a time in the repeated hour of autumn twice.
 */
export function cronCalendar(expression: string, zone: string): (after: number) => number {
  const time = new CronTime(expression, "UTC");
  const nextWall = (wall: number): number => time.getNextDateFrom(new Date(wall), "UTC").toMillis();
  const hourly = time.toJSON()[2] === "*";
  return (after) => {
    const start = wallTime(zone, after);
    let wall = nextWall(start);
    // What runs in every hour keeps its pace while the clocks change.
    if (hourly && wall - start <= HOUR) return after + wall - start;
    while (instantOf(zone, wall) <= after) wall = nextWall(wall);
    return instantOf(zone, wall);
  };
}
