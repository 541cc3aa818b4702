import { expect, test } from "vitest";
import { characterPairs, spaceOutCharacters, splitByScript } from "../../../src/lib/text/unspaced.ts";

test("a word is split where its script changes", () => {
  expect(splitByScript("PDF文件v2")).toEqual([
    { run: "PDF", isUnspaced: false },
    { run: "文件", isUnspaced: true },
    { run: "v2", isUnspaced: false },
  ]);
});

test("pairs are made of whole characters", () => {
  expect(characterPairs("𠮷野家")).toEqual(["𠮷野", "野家"]);
  expect(characterPairs("家")).toEqual([]);
});

test("text is spaced out as stored search indexes have it", () => {
  expect(spaceOutCharacters("a家のカー한ก ລາວ")).toBe("a 家  の  カ ー 한  ก  ລາວ");
});
