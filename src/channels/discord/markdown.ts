// Writes a reply in Discord's Markdown.
import { type Line, markAround, type Markup, PLAIN, runs, type Span, textOf, writeLines } from "../markdown/line.ts";
import type { Dialect } from "../markdown/split.ts";

export const MAX_TEXT = 2000;

/** Discord shows an address as it is, so a backslash added inside one would be seen. */
const ADDRESS = /(https?:\/\/[^\s<]+[^\s<.,:;"')\]])/g;
/** Only what Discord would act on: an underscore inside a word, or a lone ~ or |, means nothing to it. */
const MARKUP_CHARACTERS = /[\\*`]|(?<![a-z\d])_|_(?![a-z\d])|~(?=~|$)|(?<=~|^)~|\|(?=\|)|(?<=\|)\||(?<=\])\(/gi;
/** Discord turns the `:b:` of `a:b:c` into an emoji. `<:name:id>` is a server's own emoji, and is meant as one. */
const EMOJI_NAME = /(?<!<a?):(?=(?:100|1234|\d{0,4}[a-z+-][\w+-]{0,40}):)/gi;
/** The place in front of the mark that would start a heading, a quote or a list. Discord renumbers a list's items. */
const BLOCK_START = /^([^\S\n]*(?=#{1,3} |-#? |>)|[^\S\n]*\d+(?=\.(?: |$)))/gm;

function escapeInline(text: string): string {
  return text
    .split(ADDRESS)
    .map((piece, index) => (index % 2 ? piece : piece.replace(MARKUP_CHARACTERS, "\\$&").replace(EMOJI_NAME, "\\:")))
    .join("");
}

/** Markdown that Discord shows as this very text. */
export function escapeText(text: string): string {
  return escapeInline(text).replace(BLOCK_START, "$1\\");
}

/** Discord looks for the end of a style inside code and addresses too, so those that hold a mark lose their style. */
function withoutRiskyStyle(span: Span): Span {
  const risky = /[*~\\]/.test(span.code ? span.text : (span.text.match(ADDRESS)?.join() ?? ""));
  return risky ? { text: span.text, code: span.code, link: span.link } : span;
}

/** Neighbours that Discord will read as one text have to be escaped as one. */
function joined(spans: Span[]): Span[] {
  const kindOf = ({ bold, italic, strike, code, link, lead }: Span): string =>
    [bold, italic, strike, code, link, lead].join();
  return runs(spans, kindOf).map((run) => ({ ...run[0], text: textOf(run) }));
}

/** The line with the text of each span escaped or put in backticks. */
function escapeLine(line: Line): Line {
  if (line.fence) return line;
  let atStart = true;
  const spans = joined(joined(line.spans).map(withoutRiskyStyle)).map((span): Span => {
    const { text } = span;
    // Bullets are left for Discord to draw.
    if (span.lead) return span;
    const escaped = span.code ? inlineCode(text) : atStart ? escapeText(text) : escapeInline(text);
    atStart = false;
    return { ...span, text: span.link && !span.code ? escaped.replace(/[[\]]/g, "\\$&") : escaped };
  });
  return { ...line, spans };
}

function inlineCode(text: string): string {
  return text.includes("`") ? `\`\` ${text.replace(/`(?=`)/g, "`\u200b")} \`\`` : `\`${text}\``;
}

const MARKDOWN: Markup = {
  span: ({ text }) => text,
  style: markAround,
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
  write: (lines) => ({
    formatted: writeLines(lines.map(escapeLine), MARKDOWN),
    // Discord has no plain mode: it reads every message as Markdown.
    plain: escapeText(writeLines(lines, PLAIN)),
  }),
  accepts: (markdown) => markdown.length <= MAX_TEXT,
};
