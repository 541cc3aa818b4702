// Formatting may add styles to a reply, but it never changes what the reply says.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DISCORD_MARKDOWN } from "../../src/channels/discord/markdown.ts";
import { splitReply } from "../../src/channels/markdown/split.ts";
import { TELEGRAM_HTML } from "../../src/channels/telegram/html.ts";
import { richText } from "../../src/channels/telegram/input.ts";
import { render } from "../../src/cli/terminal/render.ts";
import { paint } from "../../src/cli/terminal/rows.ts";
import { widthOf } from "../../src/lib/text/graphemes.ts";
import { shownByDiscord } from "../fakes/discord-client.ts";
import { parseHtml } from "../fakes/telegram-html.ts";

/** What a reader sees on each way out. */
const READERS: Record<string, (markdown: string) => string[]> = {
  Telegram: (text) => splitReply(text, TELEGRAM_HTML).map(({ formatted }) => parseHtml(formatted!).text),
  "Telegram, plain": (text) => splitReply(text, TELEGRAM_HTML).map(({ plain }) => plain),
  Discord: (text) => splitReply(text, DISCORD_MARKDOWN).map(({ formatted }) => shownByDiscord(formatted!)),
  "Discord, plain": (text) => splitReply(text, DISCORD_MARKDOWN).map(({ plain }) => shownByDiscord(plain)),
  "the terminal": (text) => render(text, 500).map((row) => paint(row, false)),
};

const FORMULAS_AND_PATHS = String.raw`
2**8 and 2**16
x**n + y**n
2*3*4
(a+b)*(c+d)*e
长*宽*高
10~~20 or 30~~40
C:\Users\me\.config
C:\temp\_old\*.txt and D:\*.md
C:\Program Files (x86)\[old](1)\$x
\\server\share\#1
docs\_build and src\*.ts
.\_cache ..\..\-x %APPDATA%\.app
C:\dir\
\d+\.\d+ or a\|b
\(x\) ¯\_(ツ)_/¯
src/**/*.ts and test/**/*.ts
logs/*/old/*
**/build/**
*.txt,*.md
docs/_drafts_/_config_.yml
__init__.py __FILE__
handlers[0](event)
fe80::a:b:1 and 1:100:2
www.a.test/_x_/y
https://a.test/_x_/*`
  .trim()
  .split("\n");

describe.each(Object.entries(READERS))("on %s", (_, read) => {
  const shown = (markdown: string) => read(markdown).join("\n");

  test.each([
    ...FORMULAS_AND_PATHS,
    "3. März\n17. März\n28. März",
    "1. a\n1. b\n1. c",
    "3. go\n2. set\n007. Bond",
    "1) a\n5) b",
    "+ 49 170",
    ">= 18",
    "C:\\a\\\nC:\\b\\",
  ])("%j is shown as written", (text) => expect(shown(text)).toBe(text));

  test.each([
    ["**天气：**晴，**「注意」**带伞", "天气：晴，「注意」带伞"],
    ["**So 2**8 is 256**", "So 2**8 is 256"],
    ["**`2**8`** and **C:\\dir\\**", "2**8 and C:\\dir\\"],
    ["**N**ational **yes**/**no** **src/**", "National yes/no src/"],
    ["~5 **kg** or 6~7", "~5 kg or 6~7"],
    ["\\*a\\* \\_\\_b\\_\\_ 2\\*3 \\$5", "*a* __b__ 2*3 $5"],
    ["1\\. a\n5\\. b", "1. a\n5. b"],
    ["[notes](C:\\me\\.notes)", "notes (C:\\me\\.notes)"],
    ["+ 5\n- 3", "+ 5\n\n- 3"],
  ])("%j is shown as %j", (markdown, text) => expect(shown(markdown)).toBe(text));

  // A number is compared whole, so that two that run together count as a change.
  const contentOf = (text: string) => text.match(/\p{N}+|\p{L}|[/\\]/gu) ?? [];
  const number = fc.nat(3000).map(String);
  const name = fc.constantFrom(
    "a",
    "Users",
    "März",
    "数据",
    ".config",
    "_old",
    "__x__",
    "*",
    "*.md",
    "$a",
    "(1)",
    "-",
    "7",
  );
  const path = fc
    .tuple(fc.constantFrom("C:", "src", "\\\\host", "..", "~"), fc.array(name, { minLength: 1 }), fc.boolean())
    .map(([root, names, windows]) => [root, ...names].join(windows ? "\\" : "/"));
  const formula = fc.tuple(number, fc.constantFrom("*", "**", "_", "~", "^", "/", ":", "."), number);
  const atom = fc.oneof(
    number,
    path,
    formula.map((parts) => parts.join("")),
    fc.constantFrom(...FORMULAS_AND_PATHS),
  );
  const phrase = fc
    .tuple(fc.constantFrom("", "", "**", "*", "_", "~~", "`"), atom)
    .map(([mark, it]) => mark + it + mark);
  const words = fc.array(phrase, { minLength: 1, maxLength: 4 }).map((phrases) => phrases.join(" "));
  const prefix = fc.oneof(
    fc.constantFrom("", "", "\n", "- ", "   - ", "> ", "## ", "    "),
    fc.tuple(fc.constantFrom("", "   ", "- ", "> "), number, fc.constantFrom(". ", ") ")).map((all) => all.join("")),
  );
  const reply = fc
    .array(fc.tuple(prefix, words), { maxLength: 8 })
    .map((lines) => lines.map((line) => line.join("")).join("\n"));

  test("no digit, letter or path separator of a reply changes", () => {
    const property = fc.property(reply, (markdown) => {
      expect(contentOf(shown(markdown))).toEqual(contentOf(markdown));
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });
});

test("a rich message from Telegram keeps the styles that carry meaning", () => {
  const text = ["10", { type: "superscript", text: "2" }, " for ", { type: "strikethrough", text: "9" }, "5"];
  const item = { label: "3.", has_checkbox: true, is_checked: true, blocks: [{ type: "paragraph", text }] };
  expect(richText({ blocks: [{ type: "list", items: [item] }] })).toBe("☑ 3. 10^(2) for ~~9~~5");
});

test("styles open and close next to Chinese punctuation", () => {
  expect(splitReply("**天气：**晴，**「注意」**带伞", TELEGRAM_HTML)).toMatchObject([
    { formatted: "<b>天气：</b>晴，<b>「注意」</b>带伞" },
  ]);
});

test.each([
  ["ㄅㄆ㎏", 6],
  ["한국어".normalize("NFD"), 6],
  ["👩‍👩‍👧🇩🇪❤️", 6],
  ["a\u200bb\u200c", 2],
])("%s takes %i cells", (text, cells) => expect(widthOf(text)).toBe(cells));
