import { type Markup, PLAIN, type Span, writeLines } from "../markdown/line.ts";
import type { Dialect } from "../markdown/split.ts";

export const MAX_TEXT = 2000;

const MARKS = { bold: "**", italic: "*", strike: "~~" };

/** Only what Discord would act on: an underscore inside a word, or a lone ~ or |, means nothing to it. */
const ACTIVE = /[\\*`]|(?<![a-z\d])_|_(?![a-z\d])|~(?=~|$)|(?<=~|^)~|\|(?=\|)|(?<=\|)\||(?<=\])\(/gi;
const BLOCK_START = /^( *)(?=#{1,3} |-# |>)/;

function span({ text, code, bare, link }: Span): string {
  if (code) return text.includes("`") ? `\`\` ${text.replace(/`(?=`)/g, "`\u200b")} \`\`` : `\`${text}\``;
  if (bare) return text;
  const escaped = text.replace(ACTIVE, "\\$&").replace(BLOCK_START, "$1\\");
  return link ? escaped.replace(/[[\]]/g, "\\$&") : escaped;
}

const MARKDOWN: Markup = {
  span,
  style(style, inner) {
    // A mark next to a space is no mark.
    const words = inner.trim();
    return words ? inner.replace(words, () => MARKS[style] + words + MARKS[style]) : inner;
  },
  link: (url, inner) => `[${inner}](${url.replaceAll("(", "%28").replaceAll(")", "%29")})`,
  heading: (depth, inner) => `${"#".repeat(Math.min(depth, 3))} ${inner}`,
  // Any three backticks end a block, whatever opened it.
  fence: (language, code) => `\`\`\`${language}\n${code.replace(/``(?=`)/g, "``\u200b")}\n\`\`\``,
  quote: (inner) => PLAIN.quote(inner),
};

export const DISCORD_MARKDOWN: Dialect = {
  limit: MAX_TEXT,
  bullet: "-",
  indent: (marker) => " ".repeat(marker.length),
  write: (lines) => ({ formatted: writeLines(lines, MARKDOWN), plain: writeLines(lines, PLAIN) }),
  accepts: (markdown) => markdown.length <= MAX_TEXT,
};
