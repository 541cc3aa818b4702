// Times, intervals, zones and cron expressions as people type them.
import fc from "fast-check";
import { expect, test } from "vitest";
import { calendarOf, nextTimes, refuseMisleading } from "../../../src/assistant/schedule/calendar.ts";
import { parseSpan, parseTiming } from "../../../src/assistant/schedule/parse-time.ts";
import { timeIn } from "../../../src/assistant/schedule/zone.ts";
import { parseZone } from "../../../src/lib/text/zone-name.ts";

/** A Monday, at 13:00 in Berlin. */
const NOW = Date.parse("2027-03-01T12:00Z");
const at = (text: string, zone = "Europe/Berlin") => timeIn(zone, parseTiming({ at: text }, zone, NOW).at).slice(4, 20);
const cron = (expression: string) => calendarOf({ timing: { kind: "cron", expression }, zone: "UTC" });

test.each([
  ["6pm", "2027-03-01 18:00"],
  ["6:30 P.M.", "2027-03-01 18:30"],
  ["6\u202fPM", "2027-03-01 18:00"],
  ["12am", "2027-03-02 00:00"],
  ["12pm", "2027-03-02 12:00"],
  ["noon", "2027-03-02 12:00"],
  ["midnight", "2027-03-02 00:00"],
  ["at 14:00", "2027-03-01 14:00"],
  ["１８：００", "2027-03-01 18:00"],
  ["2027-3-2 8:00", "2027-03-02 08:00"],
  ["2027/3/2 6pm", "2027-03-02 18:00"],
  ["2027年3月2日 8:00", "2027-03-02 08:00"],
  ["2 March 2027, 8:00", "2027-03-02 08:00"],
  ["Feb 1st at 8am", "2028-02-01 08:00"],
  ["Tue 2027-03-02 08:00", "2027-03-02 08:00"],
  ["tomorrow at 8am", "2027-03-02 08:00"],
  ["8pm tomorrow", "2027-03-02 20:00"],
  ["Friday 9:00", "2027-03-05 09:00"],
  ["mon 9:00", "2027-03-08 09:00"],
  ["sat 9:00", "2027-03-06 09:00"],
  ["+1h30m", "2027-03-01 14:30"],
  ["in 2 hours and 5 minutes", "2027-03-01 15:05"],
  ["in an hour", "2027-03-01 14:00"],
  ["+1.5h", "2027-03-01 14:30"],
  ["+1w", "2027-03-08 13:00"],
  ["09:00 UTC-10:00", "2027-03-01 20:00"],
  ["20:00 GMT+8", "2027-03-02 13:00"],
  ["2027-03-02T09:00:00-10:00", "2027-03-02 20:00"],
])("the time %j is %s", (text, expected) => expect(at(text)).toBe(expected));

test("a negative offset is taken where it is the zone's own", () => {
  expect(at("2027-03-02T03:00-05:00", "America/New_York")).toBe("2027-03-02 03:00");
});

test.each([
  ["09:00-10:00", "range"],
  ["09:00–10:00", "range"],
  ["9:00-10", "range"],
  ["2027-03-02 22:00-02:00", "range"],
  ["2027-03-02T09:00-10:00", "range"],
  ["17:00-18:00", "not a time"],
  ["9-10am", "not a time"],
  ["3/4 8:00", "day or the month"],
  ["03.04.27 8:00", "day or the month"],
  ["next friday 9:00", "this week or the one after"],
  ["Wed 2027-03-02 08:00", "weekday"],
  ["today 8:00", "in the past"],
  ["tomorrow midnight", "not a time"],
  ["8", "not a time"],
  ["18.30", "not a time"],
  ["18h", "not a time"],
  ["13pm", "not a time"],
  ["9:00 CST", "not a time"],
  ["8:00, 18:00", "not a time"],
  ["+1M", "minutes or months"],
  ["+20", "its unit"],
])("the time %j is refused", (text, cause) => expect(() => at(text)).toThrow(cause));

test.each([
  ["90s", 90],
  ["1H 30m", 5400],
  ["2 Days", 172_800],
  ["hourly", 3600],
  ["every 5 min", 300],
])("the interval %j is %i seconds", (text, seconds) => expect(parseSpan(text)).toBe(seconds * 1000));

test.each([
  ["1M", "minutes or months"],
  ["1mo", "no fixed length"],
  ["yearly", "no fixed length"],
  ["1h30", "its unit"],
  ["1:30", "its unit"],
  ["1,5h", "its unit"],
  ["1.500s", "its unit"],
  ["5ms", "its unit"],
  ["1m1m", "its unit"],
  ["-5m", "its unit"],
  ["", "its unit"],
])("the interval %j is refused", (text, cause) => expect(() => parseSpan(text)).toThrow(cause));

test.each([
  ["europe/berlin", "Europe/Berlin"],
  [" America/New York ", "America/New_York"],
  ["Asia/Kolkata", "Asia/Kolkata"],
  ["US/Eastern", "America/New_York"],
  ["Japan", "Asia/Tokyo"],
  ["gmt", "UTC"],
])("the zone %j is %s", (text, zone) => expect(parseZone(text)).toBe(zone));

test.each([
  ["CST", /ambiguous.*Asia\/Shanghai, America\/Chicago/],
  ["ist", /ambiguous.*Kolkata/],
  ["BST", /ambiguous.*London/],
  ["EST", /ambiguous.*New_York/],
  ["ART", /ambiguous/],
  ["UTC+8", /offset/],
  ["Etc/GMT+8", /opposite/],
  ["new york", /Did you mean America\/New_York/],
])("the zone %j is refused", (text, cause) => expect(() => parseZone(text)).toThrow(cause));

test.each([
  ["0 9 * * SAT-SUN", "Sat 09:00, Sun 09:00, Sat 09:00"],
  ["0 9 * * 6-0", "Sat 09:00, Sun 09:00, Sat 09:00"],
  ["0 9 * * friday-monday/3", "Fri 09:00, Mon 09:00, Fri 09:00"],
  ["0 9 ? * Tues, Thurs", "Tue 09:00, Thu 09:00, Tue 09:00"],
  ["0 23-1 * * *", "Mon 23:00, Tue 00:00, Tue 01:00"],
  ["0 0 1 DEC-JAN *", "Wed 00:00, Sat 00:00, Fri 00:00"],
  ["@midnight", "Tue 00:00, Wed 00:00, Thu 00:00"],
])("the expression %j runs %s", async (expression, times) => {
  refuseMisleading(expression);
  const shown = nextTimes(await cron(expression), NOW, 3).map((each) => timeIn("UTC", each));
  expect(shown.map((text) => text.slice(0, 4) + text.slice(15, 20)).join(", ")).toBe(times);
});

test.each([
  ["*/90 * * * *", "not every 90 minutes"],
  ["*/45 * * * *", "not every 45 minutes"],
  ["0 */36 * * *", "not every 36 hours"],
  ["0 9 1-7 * MON", "either one"],
  ["0 9 MON * *", "in the day field"],
  ["0 9 * * MAR", "in the weekday field"],
  ["0 0 9 ? * 2", "which weekday is 1"],
])("the expression %j is refused", (expression, cause) => expect(() => refuseMisleading(expression)).toThrow(cause));

test("counting the due times gives what stepping through them does", async () => {
  const { constantFrom: oneOf } = fc;
  const expressions = fc
    .tuple(oneOf("0", "5,40"), oneOf("0", "*/20", "59"), oneOf("*", "0", "9-17"), oneOf("*", "1-3,31"))
    .chain((start) => fc.tuple(oneOf("*", "3"), oneOf("*", "0,6")).map((end) => [...start, ...end].join(" ")));
  await fc.assert(
    fc.asyncProperty(expressions, fc.nat(5e8), fc.nat(11), fc.nat(1), async (expression, delay, index, early) => {
      const calendar = await cron(expression);
      const until = nextTimes(calendar, NOW + delay, index + 1)[index] - early;
      fc.pre(until < NOW + 400 * 86_400_000);
      expect(calendar.count(NOW + delay, until)).toBe(index + 1 - early);
    }),
    { seed: 3, numRuns: 40 },
  );
});
