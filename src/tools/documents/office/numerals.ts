// The ways in which a list counts: 4, d, iv, 四 and so on. The names are Word's.

const LATIN = "abcdefghijklmnopqrstuvwxyz";
const RUSSIAN = "абвгдежзиклмнопрстуфхцчшщыэюя";
const ROMAN = { m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40, x: 10, ix: 9, v: 5, iv: 4, i: 1 };
const CARDINALS = "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve".split(" ");
const ORDINALS = "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth".split(" ");
/** Word counts no further in letters or Roman numerals. */
const MAX_SPELLED = 32_767;

type Numeral = (number: number) => string | undefined;

/** After z come aa, bb and so on. */
const repeating =
  (letters: string): Numeral =>
  (number) =>
    letters[(number - 1) % letters.length]?.repeat(Math.ceil(number / letters.length));

const from =
  (symbols: ArrayLike<string>): Numeral =>
  (number) =>
    symbols[number - 1];

const withDigits =
  (digits: string): Numeral =>
  (number) =>
    String(number).replace(/\d/g, (digit) => digits.charAt(Number(digit)));

function roman(number: number): string {
  let text = "";
  for (const [letters, value] of Object.entries(ROMAN)) {
    text += letters.repeat(Math.floor(number / value));
    number %= value;
  }
  return text;
}

/** 十, 二十一, 一百零五. */
const counting =
  (digits: string, units: string[]): Numeral =>
  (number) => {
    if (number > 9999) return undefined;
    const places = Array.from(String(number), (digit, index) => {
      const unit = units[String(number).length - 1 - index];
      return digit === "0" ? "零" : `${digits[Number(digit) - 1]}${unit}`;
    });
    return places
      .join("")
      .replace(/零+/g, "零")
      .replace(/零$|^一(?=十)/g, "");
  };
const chinese = counting("一二三四五六七八九", ["", "十", "百", "千"]);

function ordinal(number: number): string {
  const endings: Record<string, string> = { one: "st", two: "nd", few: "rd" };
  return `${number}${endings[new Intl.PluralRules("en", { type: "ordinal" }).select(number)] ?? "th"}`;
}

const NUMERALS: Record<string, Numeral> = {
  decimalZero: (number) => String(number).padStart(2, "0"),
  decimalFullWidth: withDigits("０１２３４５６７８９"),
  decimalEnclosedCircle: from("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"),
  decimalEnclosedCircleChinese: from("①②③④⑤⑥⑦⑧⑨⑩"),
  lowerLetter: repeating(LATIN),
  upperLetter: repeating(LATIN.toUpperCase()),
  lowerRoman: roman,
  upperRoman: (number) => roman(number).toUpperCase(),
  russianLower: repeating(RUSSIAN),
  russianUpper: repeating(RUSSIAN.toUpperCase()),
  ordinal,
  cardinalText: from(CARDINALS),
  ordinalText: from(ORDINALS),
  chineseCounting: chinese,
  chineseCountingThousand: chinese,
  taiwaneseCounting: chinese,
  taiwaneseCountingThousand: chinese,
  japaneseCounting: (number) => chinese(number)?.replace(/零|一(?=[十百千])/g, ""),
  chineseLegalSimplified: counting("壹贰叁肆伍陆柒捌玖", ["", "拾", "佰", "仟"]),
  ideographDigital: withDigits("〇一二三四五六七八九"),
  ideographTraditional: from("甲乙丙丁戊己庚辛壬癸"),
  ideographZodiac: from("子丑寅卯辰巳午未申酉戌亥"),
  aiueoFullWidth: from("アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン"),
  irohaFullWidth: from(
    "イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセスン",
  ),
  ganada: from("가나다라마바사아자차카타파하"),
  chosung: from("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
  chicago: repeating("*†‡§"),
};

/** In any other style, and past the end of a style's symbols, the same number is given in digits. */
export function numeral(number: number, style: string | undefined): string {
  if (style === "none") return "";
  const isSpelled = number >= 1 && number <= MAX_SPELLED;
  return (isSpelled ? NUMERALS[style ?? ""]?.(number) : undefined) ?? String(number);
}
