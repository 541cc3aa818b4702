import fc from "fast-check";
import { expect, test } from "vitest";
import { findTime } from "../../../src/lib/text/periods.ts";
import { localTime } from "../../../src/lib/text/time.ts";

/** A Wednesday. */
const NOW = new Date(2026, 5, 17, 15, 30);
const shown = (at: number) => localTime(at).replace(" 00:00", "");

test.each([
  ["what did we decide Yesterday?", "2026-06-16", "2026-06-17"],
  ["the day before yesterday", "2026-06-15", "2026-06-16"],
  ["this morning", "2026-06-17", "2026-06-18"],
  ["three days ago", "2026-06-14", "2026-06-15"],
  ["a few days ago", "2026-06-12", "2026-06-17"],
  ["2 months ago", "2026-04-01", "2026-05-01"],
  ["last week", "2026-06-08", "2026-06-15"],
  ["last week about cats", "2026-06-08", "2026-06-15"],
  ["in the last week", "2026-06-10", "2026-06-18"],
  ["last 3 days", "2026-06-14", "2026-06-18"],
  ["last weekend", "2026-06-13", "2026-06-15"],
  ["on Wednesday", "2026-06-10", "2026-06-11"],
  ["this month", "2026-06-01", "2026-07-01"],
  ["last year", "2025-01-01", "2026-01-01"],
  ["the trip in March", "2026-03-01", "2026-04-01"],
  ["October", "2025-10-01", "2025-11-01"],
  ["March 2024", "2024-03-01", "2024-04-01"],
  ["in May last year", "2025-05-01", "2025-06-01"],
  ["on 8 May, 2023", "2023-05-08", "2023-05-09"],
  ["Sept. 3rd", "2025-09-03", "2025-09-04"],
  ["29 February", "2024-02-29", "2024-03-01"],
  ["in 2023", "2023-01-01", "2024-01-01"],
  ["2024-03", "2024-03-01", "2024-04-01"],
  ["２０２４/3/8", "2024-03-08", "2024-03-09"],
  ["2024-03-08T09:15:00", "2024-03-08 09:15", "2024-03-08 09:16"],
  ["我们昨天聊了什么", "2026-06-16", "2026-06-17"],
  ["上周三", "2026-06-10", "2026-06-11"],
  ["上个月", "2026-05-01", "2026-06-01"],
  ["两天前", "2026-06-15", "2026-06-16"],
  ["最近三天", "2026-06-14", "2026-06-18"],
  ["去年十二月二十五日", "2025-12-25", "2025-12-26"],
  ["2024年3月", "2024-03-01", "2024-04-01"],
])("%s is from %s to %s", (text, from, to) => {
  const [period] = findTime(text, NOW).periods;
  expect([shown(period.from), shown(period.to)]).toEqual([from, to]);
});

test("a time with an offset is that instant", () => {
  expect(findTime("2024-03-08T09:15+02:00").periods[0].from).toBe(Date.UTC(2024, 2, 8, 7, 15));
  expect(findTime("2024-03-08T09:15:00.000Z").periods[0].from).toBe(Date.UTC(2024, 2, 8, 9, 15));
});

test("a month with no year is that month of every year", () => {
  const { periods } = findTime("in March", NOW);
  expect(periods.slice(0, 2).map(({ from }) => shown(from))).toEqual(["2026-03-01", "2025-03-01"]);
});

test.each([
  "May I ask?",
  "we may march",
  "order 2024",
  "2024-02-30",
  "2024-13",
  "the market",
  "03/04/2024",
  "早上天气",
])("%s names no time", (text) => expect(findTime(text, NOW)).toBeUndefined());

test("every period that is read has a length", () => {
  const words = "last the past 0 3 99 few days weeks ago may 2024 - 13 月 年 十 前 上 周 天 t 25:61".split(" ");
  const texts = fc.tuple(fc.array(fc.constantFrom(...words)), fc.constantFrom("", " "));
  const check = fc.property(texts, ([parts, gap]) => {
    for (const { from, to } of findTime(parts.join(gap), NOW)?.periods ?? []) expect(to).toBeGreaterThan(from);
  });
  fc.assert(check, { seed: 1, numRuns: 500 });
});
