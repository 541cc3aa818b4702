import fc from "fast-check";
import { expect, test } from "vitest";
import { removeFromJson, setInJson } from "../../../src/lib/text/json-edit.ts";
import { parseJsonc } from "../../../src/lib/text/json.ts";

test.each([
  ["", '{\n  "a": {\n    "b": 1\n  }\n}\n'],
  ["// mine", '// mine\n{\n  "a": {\n    "b": 1\n  }\n}\n'],
  ['{ "a": { "x": 0 } }', '{ "a": { "x": 0, "b": 1 } }'],
  ['{"a": null}', '{"a": {\n  "b": 1\n}}'],
  ['{\n\t"a": {\n\t\t"x": 0 // about x\n\t}\n}', '{\n\t"a": {\n\t\t"x": 0, // about x\n\t\t"b": 1\n\t}\n}'],
  ['{\n  "a": {\n    "x": 0,\n  },\n}', '{\n  "a": {\n    "x": 0,\n    "b": 1,\n  },\n}'],
])("a key is added to %j in the file's own style", (before, after) => {
  expect(setInJson(before, ["a", "b"], 1)).toBe(after);
});

test.each([
  ['{\n  "x": 0, // about x\n  "a": 1\n}', '{\n  "x": 0 // about x\n}'],
  ['{\n  "a": 1,\n  // about x\n  "x": 0\n}', '{\n  // about x\n  "x": 0\n}'],
  ['{\n  "a": 1,\n}', "{\n}"],
  ['{ "x": 0, "a": 1, "y": 2 }', '{ "x": 0, "y": 2 }'],
  ['{ "x": 0, "a": 1 }', '{ "x": 0 }'],
])("a key is removed from %j, and its neighbours' comments stay", (before, after) => {
  expect(removeFromJson(before, ["a"])).toBe(after);
});

test("the comments in a list stay beside their items", () => {
  const before = '{"ids": [\n  "1", // me\n  "2",\n  "3" // Ann\n]}';
  expect(setInJson(before, ["ids"], ["1", "3", "4"])).toBe('{"ids": [\n  "1", // me\n  "3", // Ann\n  "4"\n]}');
});

test("however a file is laid out, an edit changes that one value and loses no comment", () => {
  const gaps = fc.array(fc.constantFrom("", " ", "\n", "\n  ", "/* note, } */", '// "note",\n'), { minLength: 30 });
  const list = fc.array(fc.nat(3), { maxLength: 3 });
  const key = fc.constantFrom("a", "b", "c");
  fc.assert(
    fc.property(
      fc.dictionary(key, list),
      gaps,
      fc.boolean(),
      key,
      fc.option(list),
      (data, gap, trailing, name, value) => {
        const tokens = JSON.stringify(data).replace(/(?<=[\]\d])(?=[\]}])/g, trailing ? "," : "");
        let index = 0;
        const before = tokens.replace(/"\w"|./g, (token) => gap[index++ % gap.length] + token);
        const after = value ? setInJson(before, [name], value) : removeFromJson(before, [name]);
        expect(parseJsonc(after)).toEqual({ ...data, [name]: value ?? undefined });
        const removed = value ? "" : (new RegExp(`"${name}"[^\\]]*]`).exec(before)?.[0] ?? "");
        const notes = (text: string) => text.split("note").length - 1;
        expect(notes(after)).toBe(notes(before) - notes(removed));
      },
    ),
    { seed: 16, numRuns: 2000 },
  );
});
