import fc from "fast-check";
import { expect, test } from "vitest";
import { calendarOf, nextTimes } from "../../../src/assistant/schedule/calendar.ts";
import { parseTiming } from "../../../src/assistant/schedule/parse-time.ts";
import { timeIn } from "../../../src/assistant/schedule/zone.ts";

const NOW = Date.parse("2027-03-01T12:00Z");
const iso = (at: number) => new Date(at).toISOString().replace(":00.000", "");
const cron = (expression: string, zone: string) => calendarOf({ timing: { kind: "cron", expression }, zone });

test.each([
  ["2027-03-02T08:00", "2027-03-02T07:00Z"],
  [" 2027-07-02 8:00:00 ", "2027-07-02T06:00Z"],
  ["2027-03-02T08:00:00.000000Z", "2027-03-02T08:00Z"],
  ["2027-03-02T08:00-03:30", "2027-03-02T11:30Z"],
  ["2027-03-02 08:00 UTC+0200", "2027-03-02T06:00Z"],
  ["2027-03-28T02:30", "2027-03-28T01:30Z"],
  ["2027-10-31T02:30", "2027-10-31T00:30Z"],
  ["14:00", "2027-03-01T13:00Z"],
  ["12:30", "2027-03-02T11:30Z"],
  ["+20m", "2027-03-01T12:20Z"],
])("in Berlin, %j is %s", (at, expected) => {
  expect(iso(parseTiming({ at }, "Europe/Berlin", NOW).at)).toBe(expected);
});

test.each([
  [{ at: "2027-03-01T12:59" }, "12:59 (Europe/Berlin) is in the past. It is now Mon 2027-03-01 13:00"],
  [{ at: "2028-02-30T08:00" }, "is not a time"],
  [{ at: "2027-04-01" }, "YYYY-MM-DDTHH:MM"],
  [{ at: "03/04/2027 08:00" }, "is not a time"],
  [{ at: "25:00" }, "is not a time"],
  [{ at: "+99999999999999d" }, "100 years"],
  [{ everySeconds: -5 }, "whole number"],
  [{ everySeconds: 0.5 }, "whole number"],
  [{ everySeconds: 60, at: "+1h" }, "exactly one"],
  [{}, "exactly one"],
])("%j is refused with the cause", (when, cause) => {
  expect(() => parseTiming(when, "Europe/Berlin", NOW)).toThrow(cause);
});

test.each([
  ["61 * * * *", "out of range"],
  ["0 8 * *", "Too few fields"],
  ["0 8 30 2 *", "No such day"],
  ["0 8 L * *", "Unknown alias"],
])("the expression %j is refused with the cause", async (expression, cause) => {
  await expect(cron(expression, "UTC").then((calendar) => calendar.next(NOW))).rejects.toThrow(cause);
});

test.each(["2027-03-27T22:00Z", "2027-10-30T22:00Z"])(
  "an hourly job keeps its pace in the night of %s",
  async (from) => {
    const start = Date.parse(from);
    const times = nextTimes(await cron("15 * * * *", "Europe/Berlin"), start, 6);
    expect(times.map((at) => (at - start) / 60_000)).toEqual([15, 75, 135, 195, 255, 315]);
  },
);

test("a daily time comes once a day across a change of the clocks, from wherever it is asked", async () => {
  const changes = fc.constantFrom(
    ["Europe/Berlin", "2027-03-28"],
    ["Europe/Berlin", "2027-10-31"],
    ["America/New_York", "2027-11-07"],
    ["America/Santiago", "2027-09-05"],
    ["Australia/Lord_Howe", "2027-04-04"],
  );
  await fc.assert(
    fc.asyncProperty(changes, fc.nat(3), fc.nat(59), fc.nat(7_200_000), async ([zone, day], hour, minute, delay) => {
      const calendar = await cron(`${minute} ${hour} * * *`, zone);
      const times = nextTimes(calendar, Date.parse(day) - 3 * 86_400_000, 6);
      const days = times.map((at) => Date.parse(timeIn(zone, at).slice(4, 14)) / 86_400_000);
      expect(days.map((each) => each - days[0])).toEqual([0, 1, 2, 3, 4, 5]);
      expect(times.slice(0, -1).map((at) => calendar.next(at + delay))).toEqual(times.slice(1));
    }),
    { seed: 7, numRuns: 30 },
  );
});
