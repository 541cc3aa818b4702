import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeEdits } from "../../../src/lib/text/merge.ts";

test.each([
  ["changes to neighbouring lines", "a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
  ["two additions at the end", "a\n", "a\nb\n", "a\nc", "a\nb\nc"],
  ["the same change on both sides", "a\nb\n", "A\nb\n", "A\nb\nc\n", "A\nb\nc\n"],
  ["a removal and an addition", "a\nb\nc\n", "a\nc\n", "a\nb\nc\nd\n", "a\nc\nd\n"],
  ["two changes to one line", "a\n", "b\n", "c\n", undefined],
  ["a change to a line that was removed", "a\nb\n", "b\n", "A\nb\n", undefined],
  ["an addition amid lines that were removed", "a\nb\nc\n", "c\n", "a\nx\nb\nc\n", undefined],
])("%s", (_case, base, first, second, merged) => {
  expect(mergeEdits(base, first, second)).toBe(merged);
});

test("a merge never loses a line that either side added", () => {
  const base = ["0", "1", "2", "3", "4"];
  const edit = (side: string) =>
    fc
      .array(fc.constantFrom("keep", "keep", "drop", "change", "add"), { minLength: 5, maxLength: 5 })
      .map((steps) =>
        steps.flatMap(
          (step, at) => ({ keep: [base[at]], drop: [], change: [side + at], add: [base[at], side + at] })[step],
        ),
      );
  const property = fc.property(edit("a"), edit("b"), (first, second) => {
    const merged = mergeEdits(base.join("\n"), first.join("\n"), second.join("\n"))?.split("\n");
    const added = [...first, ...second].filter((line) => !base.includes(line));
    expect(added.filter((line) => merged && !merged.includes(line))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
