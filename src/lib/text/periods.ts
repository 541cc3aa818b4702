// Finds the past time that a text names, such as "yesterday", "in March" or "2024-03-08", in the user's time zone.
import { indexOfName, MONTHS, WEEKDAYS } from "./time.ts";

/** From `from` up to, but not including, `to`. */
export interface Period {
  from: number;
  to: number;
}

export interface NamedTime {
  /** The latest first. There are several when the year is not said: "in March" can be any March. */
  periods: [Period, ...Period[]];
  /** The words that name it, in lower case. */
  words: string;
  /** The name of a month or a weekday among them, as in "the trip in March" or "what did April say?". */
  name?: string;
}

type Unit = "day" | "week" | "month" | "year";
type Fields = Partial<Record<string, string>>;

/** How many years a date with no year may lie back. */
const YEARS_BACK = 20;

const MONTH = `(?<name>${MONTHS.map((name) => `${name}|${name.slice(0, 3)}`).join("|")}|sept)\\b\\.?`;
const DAY = String.raw`(?<day>\d\d?)(?:st|nd|rd|th)?\b`;
const YEAR = String.raw`(?<year>(?:19|20)\d\d)\b`;
const OF_YEAR = String.raw`(?:,? (?:of )?(?:${YEAR}|(?<whichYear>last|this) year))`;
/** With no number beside it, a month's name needs one of these before it: "may" and "march" are also verbs. */
const BEFORE_MONTH = String.raw`(?<=^|\b(?:in|during|since|from|of|early|mid|late|around|last|this)[ -])`;
const CHINESE_YEAR = String.raw`(?:(?<year>\d{4})年|(?<whichYear>去|今)年)`;
const CHINESE_NUMBER = String.raw`(?:\d+|[一二两兩三四五六七八九十]+)`;
const ENGLISH_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split(" ");
const NUMBER = String.raw`(?:\d{1,4}|an?|${ENGLISH_NUMBERS.join("|")}|(?:a )?few|(?:a )?couple of)`;
const COUNT = `(?<count>${NUMBER})`;
const UNIT = "(?<unit>day|week|month|year)s?";
const CHINESE_UNIT = "[个個]?(?<unit>天|周|週|星期|礼拜|禮拜|月|年)";

/** The most exact form comes first. */
const DATES = [
  String.raw`\b(?<year>\d{4})([-/.])(?<month>\d\d?)\2(?<day>\d\d?)(?:[t ](?<hour>\d\d):(?<minute>\d\d)(?::[\d.]+)?(?<zone>z|[+-]\d\d:\d\d)?)?(?!\d)`,
  String.raw`\b(?<year>(?:19|20)\d\d)[-/](?<month>\d\d)(?![-/\d])`,
  String.raw`\b${DAY}\.? (?:of )?${MONTH}${OF_YEAR}?`,
  String.raw`\b${MONTH} (?:the )?${DAY}${OF_YEAR}?`,
  String.raw`\b${MONTH}${OF_YEAR}`,
  String.raw`${BEFORE_MONTH}(?!may (?:i|we|you)\b)${MONTH}`,
  String.raw`\b(?<name>${MONTHS.filter((name) => name !== "may" && name !== "march").join("|")})\b`,
  String.raw`${CHINESE_YEAR}?(?<month>${CHINESE_NUMBER})月份?(?:(?<day>${CHINESE_NUMBER})[日号號])?`,
  String.raw`(?<=^|\b(?:in|during|since|from|of) )${YEAR}(?![-/.]\d)|(?<chineseYear>\d{4})年`,
].map((source) => new RegExp(source));

const RELATIVE: [source: string, read: (fields: Fields, now: Date) => Period][] = [
  [String.raw`\b(?:the )?day before yesterday\b|前天|一昨日`, (_, now) => unitsAgo("day", 2, now)],
  [String.raw`\b(?:yesterday|last night)\b|昨[天日晚]`, (_, now) => unitsAgo("day", 1, now)],
  [
    String.raw`\b(?:today|tonight|this (?:morning|afternoon|evening))\b|今[天日早晚]`,
    (_, now) => unitsAgo("day", 0, now),
  ],
  [String.raw`\b${COUNT} ${UNIT} ago\b`, ago],
  [`(?<count>${CHINESE_NUMBER}|[几幾])${CHINESE_UNIT}[以之]?前`, ago],
  [String.raw`\b(?:last(?= ${NUMBER} )|past|(?<=the )last) (?:${COUNT} )?${UNIT}\b`, latest],
  [`(?:最近|过去|過去|前)(?<count>${CHINESE_NUMBER}|[几幾])${CHINESE_UNIT}`, latest],
  [String.raw`\b(?:(?:last|this|the) )weekend\b|上?[个個]?[周週]末`, (_, now) => lastWeekday(6, now, 2)],
  [
    String.raw`\b(?:last )?(?<name>${WEEKDAYS.join("|")})\b`,
    ({ name = "" }, now) => lastWeekday(WEEKDAYS.indexOf(name), now),
  ],
  ["(?<which>上|这|這|本)?[个個]?(?:周|週|星期|礼拜|禮拜)(?<day>[一二三四五六日天])", chineseWeekday],
  [
    String.raw`\b(?<which>last|this) ${UNIT}\b`,
    ({ which, unit }, now) => unitsAgo(unitOf(unit), +(which === "last"), now),
  ],
  [
    "(?<which>[上这這本先]|[去今](?=年)|今(?=[週月]))[个個]?(?<unit>周|週|星期|礼拜|禮拜|月|年)",
    ({ which = "", unit }, now) => unitsAgo(unitOf(unit), +"上去先".includes(which), now),
  ],
];

/** Reads English, Chinese, and dates in numbers with the year first. Undefined if the text names no time. */
export function findTime(typed: string, now: Date = new Date()): NamedTime | undefined {
  const text = typed.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
  for (const form of DATES) {
    const match = form.exec(text);
    const [first, ...others] = match?.groups ? periodsOfDate(match.groups, now) : [];
    if (match && first) return { periods: [first, ...others], words: match[0], name: match.groups?.name };
    // "30 February" is not to be read as "February".
    if (match?.groups?.day) return undefined;
  }
  for (const [source, read] of RELATIVE) {
    const match = new RegExp(source).exec(text);
    if (match) return { periods: [read(match.groups ?? {}, now)], words: match[0], name: match.groups?.name };
  }
  return undefined;
}

function periodsOfDate(fields: Fields, now: Date): Period[] {
  const { name, day, hour, minute, zone, whichYear } = fields;
  const month = name ? indexOfName(MONTHS, name) : fields.month ? numberOf(fields.month) - 1 : undefined;
  const thisYear = now.getFullYear();
  const stated = fields.year ?? fields.chineseYear ?? (whichYear && thisYear - +/last|去/.test(whichYear));
  const years = stated ? [Number(stated)] : Array.from({ length: YEARS_BACK }, (_, back) => thisYear - back);
  const periods = years.flatMap((year): Period[] => {
    const start = new Date(year, month ?? 0, day ? numberOf(day) : 1);
    // Date takes 30 February for a day in March.
    if (start.getMonth() !== (month ?? 0)) return [];
    if (!hour) return [unitsAgo(day ? "day" : month === undefined ? "year" : "month", 0, start)];
    const offset = zone && zone !== "z" ? Date.parse(`1970-01-01T00:00${zone}`) : 0;
    const time = [year, start.getMonth(), start.getDate(), Number(hour), Number(minute)] as const;
    const from = zone ? Date.UTC(...time) + offset : new Date(...time).getTime();
    return [{ from, to: from + 60_000 }];
  });
  return stated ? periods : periods.filter(({ from }) => from <= now.getTime());
}

/** The calendar's day, week, month or year that lies `count` before the one that holds `now`. Weeks begin on Monday. */
function unitsAgo(unit: Unit, count: number, now: Date): Period {
  const [year, month, day] = [now.getFullYear(), now.getMonth(), now.getDate()];
  const monday = day - ((now.getDay() + 6) % 7);
  const start = (back: number): number =>
    ({
      day: new Date(year, month, day - back),
      week: new Date(year, month, monday - 7 * back),
      month: new Date(year, month - back),
      year: new Date(year - back, 0),
    })[unit].getTime();
  return { from: start(count), to: start(count - 1) };
}

const VAGUE = /few|couple|[几幾]/;
/** "A few" and "a couple" are taken as up to this many. */
const FEW = 5;

function ago({ count = "", unit }: Fields, now: Date): Period {
  if (!VAGUE.test(count)) return unitsAgo(unitOf(unit), numberOf(count), now);
  return { from: unitsAgo(unitOf(unit), FEW, now).from, to: unitsAgo(unitOf(unit), 1, now).to };
}

/** "The past three days", up to the end of today. */
function latest({ count = "1", unit }: Fields, now: Date): Period {
  const days = { day: 1, week: 7, month: 31, year: 366 }[unitOf(unit)] * (VAGUE.test(count) ? FEW : numberOf(count));
  return { from: unitsAgo("day", days, now).from, to: unitsAgo("day", 0, now).to };
}

/** From the latest such weekday before today, for so many `days`. Sunday is 0. */
function lastWeekday(weekday: number, now: Date, days = 1): Period {
  const back = (now.getDay() - weekday + 7) % 7 || 7;
  return { from: unitsAgo("day", back, now).from, to: unitsAgo("day", back - days, now).from };
}

/** 上周三 is the Wednesday of the week before this one. */
function chineseWeekday({ which, day = "" }: Fields, now: Date): Period {
  const sinceMonday = Math.min(6, "一二三四五六日天".indexOf(day));
  if (!which) return lastWeekday((sinceMonday + 1) % 7, now);
  return unitsAgo("day", -sinceMonday, new Date(unitsAgo("week", +(which === "上"), now).from));
}

function unitOf(word = ""): Unit {
  return /day|天/.test(word) ? "day" : /month|月/.test(word) ? "month" : /year|年/.test(word) ? "year" : "week";
}

/** A number in digits, in English up to twelve, or in Chinese up to 99. */
function numberOf(word: string): number {
  if (/^\d/.test(word)) return Number(word);
  if (/^[a-z]/.test(word)) return ENGLISH_NUMBERS.indexOf(word) + 1 || 1;
  const digit = (character: string): number => "一二三四五六七八九".indexOf(character.replace(/[两兩]/, "二")) + 1;
  const [tens = "", ones] = word.split("十");
  return ones === undefined ? digit(tens) : 10 * (tens ? digit(tens) : 1) + (ones ? digit(ones) : 0);
}
