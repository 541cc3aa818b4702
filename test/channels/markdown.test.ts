import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DISCORD_MARKDOWN } from "../../src/channels/discord/markdown.ts";
import { splitReply } from "../../src/channels/markdown/split.ts";
import { TELEGRAM_HTML } from "../../src/channels/telegram/html.ts";
import { parseHtml } from "../fakes/telegram-html.ts";

const F = "```";

test.each([
  ["**a** *b* ~~c~~ `d<`", "<b>a</b> <i>b</i> <s>c</s> <code>d&lt;</code>", "**a** *b* ~~c~~ `d<`"],
  ["<a@b.test> x_y_z <b>&", "&lt;a@b.test&gt; x_y_z &lt;b&gt;&amp;", "<a@b.test> x_y_z <b>&"],
  ["__init__ 2*3*4 ~a~", "__init__ 2*3*4 ~a~", "\\_\\_init\\_\\_ 2\\*3\\*4 ~a\\~"],
  ["a || b", "a || b", "a \\|\\| b"],
  ["**run `ls` now**", "<b>run </b><code>ls</code><b> now</b>", "**run `ls` now**"],
  [
    "**a [b](https://a.test/?x&y)**",
    '<b>a </b><a href="https://a.test/?x&amp;y"><b>b</b></a>',
    "**a** [**b**](https://a.test/?x&y)",
  ],
  ["![](https://a.test/c.png)", "https://a.test/c.png", "https://a.test/c.png"],
  ["https://a.test/@me/_x_", "https://a.test/@me/_x_", "https://a.test/@me/_x_"],
  ["[https://a.test](https://b.test)", "https://a.test (https://b.test)", "https://a.test (https://b.test)"],
  ["https://a.test/b,c/@52.5", "https://a.test/b,c/@52.5", "https://a.test/b,c/@52.5"],
  ["www.a.test/@me", "www.a.test/@me", "www.a.test/@me"],
  ["[notes](docs/a.md)", "notes (docs/a.md)", "notes (docs/a.md)"],
  ["[1]: https://a.test", "[1]: https://a.test", "[1]: https://a.test"],
  ["## Plan\ntext", "<b>Plan</b>\n\ntext", "## Plan\n\ntext"],
  ["\\# no heading", "# no heading", "\\# no heading"],
  ["3. a\n   - b\n4. [x] c", "3. a\n    • b\n4. ☑ c", "3\\. a\n   - b\n4\\. ☑ c"],
  ["> a\n> > b", "<blockquote>a\n\nb</blockquote>", "> a\n> \n> b"],
  [`${F}py\r\nif a:\r\n  b`, '<pre><code class="language-py">if a:\n  b</code></pre>', `${F}py\nif a:\n  b\n${F}`],
  [`~~~\n${F}\n~~~`, `<pre>${F}</pre>`, `${F}\n\`\`\u200b\`\n${F}`],
  ["half **done", "half **done", "half \\*\\*done"],
  ["#", "#", "#"],
])("%j", (markdown, telegram, discord) => {
  expect(splitReply(markdown, TELEGRAM_HTML)).toMatchObject([{ formatted: telegram }]);
  expect(splitReply(markdown, DISCORD_MARKDOWN)).toMatchObject([{ formatted: discord }]);
});

describe("tables", () => {
  const shown = (markdown: string) => splitReply(markdown, TELEGRAM_HTML)[0]!.formatted;

  test("a narrow one lines up, whatever its script", () => {
    expect(shown("| 名前 | n |\n|--|--:|\n| 太郎 | 1 |\n| Zoe\u0301 👍 | 22 |")).toBe(
      "<pre>名前   |  n\n-------+---\n太郎   |  1\nZoe\u0301 👍 | 22</pre>",
    );
  });

  test("a wide one becomes records", () => {
    const long = "word ".repeat(15).trim();
    expect(shown(`| Name | Note |\n|--|--|\n| a | ${long} |\n| b | c<br>d |`)).toBe(
      `<b>Name: a</b>\nNote: ${long}\n\n<b>Name: b</b>\nNote: c d`,
    );
  });

  test("a row with a cell too many keeps it", () => {
    expect(shown("| a |\n|--|\n| b | extra |")).toContain("extra");
  });
});

test("Telegram gets no more styles in a message than it shows", () => {
  const parts = splitReply("- **a**\n".repeat(150), TELEGRAM_HTML);
  const counts = parts.map(({ formatted }) => parseHtml(formatted!).entities.length);
  expect(counts).toHaveLength(2);
  expect(Math.max(...counts)).toBeLessThanOrEqual(100);
});

/** What a reader sees of one part, which must be valid by itself. */
function readTelegram(html: string): string {
  const { text, entities } = parseHtml(html);
  expect(text.length).toBeLessThanOrEqual(4096);
  expect(Buffer.byteLength(html)).toBeLessThanOrEqual(32_768);
  const inCode = (at: number) =>
    entities.some(({ type, offset, length }) => /code|pre/.test(type) && offset <= at && at < offset + length);
  expect([...text.matchAll(/(?<![\w/])@\w/g)].filter(({ index }) => !inCode(index))).toEqual([]);
  return text;
}

function readDiscord(markdown: string): string {
  expect(markdown.length).toBeLessThanOrEqual(2000);
  expect((markdown.match(/^(> )?```/gm) ?? []).length % 2).toBe(0);
  return markdown.replace(/^```.*\n|\n```$/gm, "");
}

describe.each([
  { name: "Telegram", dialect: TELEGRAM_HTML, read: readTelegram },
  { name: "Discord", dialect: DISCORD_MARKDOWN, read: readDiscord },
])("splitting for $name", ({ dialect, read }) => {
  function messages(markdown: string): string[] {
    return splitReply(markdown, dialect).map(({ formatted, plain }) => {
      expect(plain.length).toBeLessThanOrEqual(dialect.limit);
      expect(plain.trim() && plain.isWellFormed() && formatted!.isWellFormed()).toBe(true);
      return read(formatted!);
    });
  }

  test("a heading stays with its paragraph, and paragraphs stay whole", () => {
    const paragraph = "A line of words.\n".repeat(dialect.limit / 25).trim();
    const [first, second] = messages(`${paragraph}\n\n# Next\n\n${paragraph}`);
    expect(first).toBe(paragraph);
    expect(second).toContain(`Next\n\n${paragraph}`);
  });

  test("a code block is opened again in each part", () => {
    const parts = splitReply(`${F}js\n${"let a = 1;\n".repeat(900)}${F}`, dialect);
    expect(parts.length).toBeGreaterThan(2);
    for (const { formatted } of parts) expect(formatted).toMatch(/^(<pre><code class="language-js">|```js\n)let/);
  });

  test.each(["It goes on. ", "word ", "👩‍👩‍👧", "🇩🇪", "e\u0301", "&"])(
    "one endless line of %j is cut between them",
    (unit) => {
      const parts = messages(`${unit.repeat(3000)}${unit.repeat(3000).trim()}`);
      expect(parts.length).toBeGreaterThan(1);
      for (const part of parts.slice(0, -1)) expect(part.replaceAll(unit, "")).toBe("");
      expect(parts.join("")).toBe(unit.repeat(6000).trim());
    },
  );

  test.each(["*", "*a ", "[", "[a](", ">", "- ", "`a ``", "|a", "\u0301", "<a "])(
    "thousands of %j lose no word",
    (unit) => {
      expect(messages(`${unit.repeat(6000)} end`).at(-1)).toContain("end");
    },
  );

  test("nothing at all is no message", () => {
    expect(messages(" \n")).toEqual([]);
  });

  // Each § becomes a numbered word, so that a loss or a change of order shows.
  const phrase = fc.constantFrom(
    "§",
    "§",
    "**§ *§***",
    "~~§~~",
    "`§ <&>`",
    "[§ `§`](https://a.test/)",
    "![§](https://a.test/a.png)",
    "<§>",
    "@name §",
    "**@**name §",
    "👩‍👩‍👧 §",
    "漢字 §",
    "&&& §",
    "**§",
    "[§",
    "§_x_y",
    "\\* §",
  );
  const repeated = (part: fc.Arbitrary<string>, between: string, most: number) =>
    fc
      .tuple(
        fc.array(part, { minLength: 1, maxLength: 4 }),
        fc.oneof(fc.constant(1), fc.integer({ min: 1, max: most })),
      )
      .map(([parts, times]) => Array(times).fill(parts.join(between)).join(between));
  const line = fc.array(phrase, { minLength: 1, maxLength: 6 }).map((phrases) => phrases.join(" "));
  const prefix = fc.constantFrom("", "- ", "  - ", "1. ", "> ", "> - ", "## ");
  const prefixed = fc.tuple(prefix, line).map((pair) => pair.join(""));
  const block = fc.oneof(
    repeated(phrase, " ", 200),
    repeated(prefixed, "\n", 25),
    repeated(line, "\n", 25).map((code) => `${F}js\n${code}\n${F}`),
    repeated(
      phrase.map((cell) => `| ${cell} | § |`),
      "\n",
      25,
    ).map((rows) => `| a | b |\n|--|--|\n${rows}`),
  );

  test("every word of a reply arrives once and in order, also while it is half written", () => {
    const wordsIn = (text: string) => text.match(/w\d+w/g) ?? [];
    const property = fc.property(fc.array(block, { maxLength: 6 }), fc.nat(150), (blocks, percent) => {
      let count = 0;
      const whole = blocks.join("\n\n").replaceAll("§", () => `w${count++}w`);
      const markdown = whole.slice(0, (whole.length * percent) / 100);
      expect(messages(markdown).flatMap(wordsIn)).toEqual(wordsIn(markdown));
      expect(splitReply(markdown, dialect).flatMap(({ plain }) => wordsIn(plain))).toEqual(wordsIn(markdown));
    });
    fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test("any jumble of marks keeps its letters", () => {
    const mark = fc.constantFrom(
      ..."*_~`[]()<>!#-|\\@&:\n\n  ж".split(""),
      "ж",
      "ж",
      F,
      "    ",
      "1. ",
      "- [ ] ",
      "|-|",
    );
    const property = fc.property(fc.array(mark, { maxLength: 40, size: "max" }), (marks) => {
      const markdown = marks.join("");
      expect(messages(markdown).join("").includes("ж")).toBe(markdown.includes("ж"));
      const plain = splitReply(markdown, dialect).map((part) => part.plain);
      expect(plain.join("").split("ж").length).toBeGreaterThanOrEqual(markdown.split("ж").length);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});
