import fc from "fast-check";
import { expect, test } from "vitest";
import { terms } from "../../../src/lib/text/terms.ts";

test("a question comes down to the stems of its subject", () => {
  expect(terms("Could you please tell me what I'm paying for these bookings?")).toEqual(["tell", "pai", "book"]);
});

test.each([
  ["Café Zürich Straße", "cafe zurich strasse"],
  ["cafe\u0301", "café"],
  ["ＰＤＦ ﬁles", "pdf file"],
  ["tide_tables—high-water", "tide table high water"],
  ["“tides” don’t wait 🌊", "tides wait"],
  ["PDFs", "pdf"],
  ["ПОГОДА", "погода"],
  ["ｶﾒﾗ", "カメラ"],
  ["bought children went", "buying child goes"],
  ["погоду в Москве", "погода в Москва"],
  ["ΚΑΙΡΌΣ", "καιρού"],
  ["الْمَدْرَسَة", "مدرسة"],
  ["שָׁלוֹם", "שלום"],
  ["Łódź İstanbul ışık", "lodz istanbul isik"],
  ["Kranken\u00adhaus", "Krankenhaus"],
])("%s reads as %s", (text, plain) => {
  expect(terms(text)).toEqual(terms(plain));
  expect(terms(text)).not.toEqual([]);
});

test("a name is found whole and by its parts", () => {
  expect(terms("GitHub")).toEqual(["github", "git", "hub"]);
  expect(terms("PDFTool")).toEqual(["pdftool", "pdf", "tool"]);
});

test.each([
  ["天气", "请帮我查一下明天的天气"],
  ["猫", "我的猫生病了"],
  ["pdf", "把PDF转成图片"],
  ["カレンダー", "明日のカレンダーを見せて"],
  ["날씨", "내일 날씨를 알려줘"],
  ["집", "집에 가고 싶어"],
  ["ກາເຟ", "ຂ້ອຍມັກກາເຟຫຼາຍ"],
  ["मौसम", "आज मौसम कैसा है?"],
  ["อากาศ", "พยากรณ์อากาศวันนี้"],
])("%s is found in %s", (word, sentence) => {
  expect(terms(word)).not.toEqual([]);
  expect(terms(sentence)).toEqual(expect.arrayContaining(terms(word)));
});

test("Chinese particles and encoded data are no terms", () => {
  expect(terms(`是你的吗？ ${"QUJD".repeat(100)}`)).toEqual([]);
});

test("a term holds nothing that a query language could read as syntax", () => {
  const check = fc.property(fc.string({ unit: "binary" }), (text) => {
    for (const term of terms(text)) expect(term).toMatch(/^[\p{L}\p{N}\p{M}]+$/u);
  });
  fc.assert(check, { seed: 1, numRuns: 1000 });
});
