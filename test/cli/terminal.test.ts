import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { columns } from "../../src/cli/listing.ts";
import { splitBlocks } from "../../src/cli/terminal/blocks.ts";
import { openEditor } from "../../src/cli/terminal/editor.ts";
import { render } from "../../src/cli/terminal/render.ts";
import { paint } from "../../src/cli/terminal/rows.ts";
import { graphemesOf, widthOf } from "../../src/lib/text/graphemes.ts";

const drawn = (markdown: string, width = 80) => render(markdown, width).map((row) => paint(row, false).trimEnd());

function streamed(text: string, size: number, markdown = true) {
  const blocks = splitBlocks(markdown);
  const settled = [];
  for (let at = 0; at < text.length; at += size) settled.push(...blocks.add(text.slice(at, at + size)));
  return [...settled, blocks.open()];
}

const TABLE = "| City | °C | Note |\n|---|--:|---|\n| 北京 | 3 | cold and very dry |\n| Oslo | -10 | snow |";

test("lists hang, links show their address, and code stays whole", () => {
  const markdown =
    "1. one two three four five\n   - [docs](https://example.com/a/long/path)\n\n```sh\necho one two three four five\n```";
  expect(drawn(markdown, 20)).toEqual([
    "1. one two three",
    "   four five",
    "   • docs",
    "     (https://example.com/a/long/path)",
    "",
    "  echo one two three four five",
  ]);
});

test("a table keeps its columns, with Chinese in it and in a narrow window", () => {
  expect(drawn(TABLE, 24)).toEqual([
    "City │  °C │ Note",
    "─────┼─────┼────────────",
    "北京 │   3 │ cold and",
    "     │     │ very dry",
    "Oslo │ -10 │ snow",
  ]);
});

const textFrom = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { size: "medium" }).map((all) => all.join(""));

test("prose fits any window and loses nothing", () => {
  fc.assert(
    fc.property(textFrom("word", " ", "中文", "。", "👍", "é"), fc.integer({ min: 8, max: 60 }), (text, width) => {
      const rows = drawn(`A${text}`, width);
      expect(Math.max(...rows.map(widthOf))).toBeLessThanOrEqual(width);
      expect(rows.join("").replaceAll(" ", "")).toBe(`A${text}`.replaceAll(" ", ""));
    }),
    { seed: 1 },
  );
});

test.each([
  ["ж", 0],
  ["中", 0],
  ["e\u0301", 20],
])("one long word of %s is folded without asking the slow segmenter about each letter", (letter, calls) => {
  const segment = vi.spyOn(Intl.Segmenter.prototype, "segment");
  onTestFinished(() => segment.mockRestore());
  expect(drawn(letter.repeat(1000)).join("")).toBe(letter.repeat(1000));
  expect(segment.mock.calls.length).toBeLessThanOrEqual(calls);
});

test("graphemes are those that the segmenter finds", () => {
  const pieces = Array.from("aж中한\u1112\u1161\u0301👍🏽\u200d❤\ufe0f🇳🇴किทำｶﾞ");
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 3 }), (some) => {
      const text = some.join("");
      expect(graphemesOf(text)).toEqual(Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment));
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("a listing keeps its columns with Chinese in it", () => {
  expect(columns(["NAME", "USES"], [["天气预报", 3]])).toBe("NAME      USES\n天气预报  3");
});

test("no Markdown yields a control character, and the plain blocks are the text itself", () => {
  const pieces = [
    "\x1b",
    "\x9b",
    "&#27;",
    "&#x9b;",
    "[a](",
    "https://a.bc/",
    ")",
    "`",
    "```",
    "\n",
    "\n\n",
    "|",
    "- ",
    "*",
    "x",
  ];
  fc.assert(
    fc.property(textFrom(...pieces), (text) => {
      expect(drawn(text).join("")).not.toMatch(/\p{Cc}/u);
      expect(
        streamed(text, 3, false)
          .map((block) => block.text)
          .join(""),
      ).toBe(text);
    }),
    { seed: 1 },
  );
});

const lines = (line: (n: number) => string) => Array.from({ length: 2500 }, (_, n) => line(n + 1)).join("\n");

test.each([
  ["mixed blocks", `# Title\n\nSome *words*.\n\n- a\n\n  more\n\n\`\`\`\nx\n\ny\n\`\`\`\n\n${TABLE}\n\n`.repeat(700)],
  ["one list", lines((n) => `${n}. an item with **some** words in it, and more`)],
  [
    "one code block",
    `\`\`\`py\n${lines((n) => (n % 5 ? `    print(${n} * 2 * 3)  # not *emphasis*, whatever it seems` : ""))}\nend\n\`\`\``,
  ],
])("100 KB of %s is settled in small parts that look like the whole", (_, text) => {
  const blocks = streamed(text, 7);
  expect(Math.max(...blocks.map((block) => block.text.length))).toBeLessThan(2200);
  const rows = blocks.flatMap((block, index) => [...(index && !block.continues ? [""] : []), ...drawn(block.text)]);
  expect(rows).toEqual(drawn(text));
});

test("of a block that cannot be divided, only the end is drawn afresh", () => {
  const blocks = splitBlocks(true);
  expect(blocks.add("word ".repeat(20_000))).toEqual([]);
  expect(blocks.preview().text.length).toBeLessThanOrEqual(4000);
});

test("the cursor follows wide characters over a wrapped line", () => {
  const editor = openEditor("> ");
  editor.insert("你好世界和平\nok");
  for (let presses = 0; presses < 4; presses++) editor.press(undefined, { name: "left" });
  editor.press(undefined, { name: "backspace" });

  const { rows, cursor } = editor.frame(9, 10);
  expect(rows.map((row) => paint(row, false))).toEqual(["> 你好世", "  界平", "  ok"]);
  expect(cursor).toEqual({ row: 1, column: 4 });
});
