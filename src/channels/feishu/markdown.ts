// Writes a reply in the Markdown of Feishu's cards. That is CommonMark with some tags, such as `<at>`, which pings.
import { codeBlock, codeSpan } from "../../lib/text/backticks.ts";
import { PLAIN_LISTS } from "../markdown/layout.ts";
import { type Line, linkAddresses, markAround, type Markup, PLAIN, type Span, writeLines } from "../markdown/line.ts";
import type { Dialect } from "../markdown/split.ts";

export const MAX_TEXT = 8000;
/** A request with a card may have 30 KB. The rest is for the card's frame and buttons. */
const MAX_BYTES = 26_000;

/** Feishu's documents give entities, and not backslashes, as the way to escape. */
const entity = (character: string): string => `&#${character.codePointAt(0)};`;

/** Marks, and the colon that would start an emoji such as `:OK:`. */
const MARKS = /[\\*_~`<>[\]|$#]|&(?=#?\w+;)|:(?=\w{1,40}:)|!$/g;
/** What would make a list of a line, which Feishu renumbers, or a heading of the line above. */
const BLOCK_START = /^[+=-]|(?<=^\d+)[.)]/;

const isStyled = (span?: Span): boolean => Boolean(span?.bold || span?.italic || span?.strike);

function escapeLine(line: Line): Line {
  if (line.fence) return line;
  const spans = line.spans.flatMap(linkAddresses).map((span, index, all): Span => {
    if (span.code) return { ...span, text: codeSpan(span.text) };
    let text = span.text.replace(MARKS, entity);
    if (index === 0 || all[index - 1]?.lead) {
      text = text.replace(BLOCK_START, entity).replace(/^[ \t]+/, (blanks) => "&nbsp;".repeat(blanks.length));
    }
    // In `**注意：**这`, a mark between punctuation and a letter is no mark. An entity counts as punctuation.
    if (!isStyled(span) && isStyled(all[index - 1])) text = text.replace(/^[\p{L}\p{N}]/u, entity);
    if (!isStyled(span) && isStyled(all[index + 1])) text = text.replace(/[\p{L}\p{N}]$/u, entity);
    return { ...span, text };
  });
  return { ...line, spans };
}

const MARKDOWN: Markup = {
  span: ({ text }) => text,
  style: markAround,
  link: (url, inner) => `[${inner}](${url.replace(/[()<>]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`)})`,
  // The first two levels are too large for a chat.
  heading: (depth, inner) => `${"#".repeat(Math.min(depth + 2, 6))} ${inner}`,
  fence: (language, code) => codeBlock(code).replace("\n", `${language}\n`),
  // Without an empty line, the next line would be quoted too.
  quote: (inner) => `${PLAIN.quote(inner)}\n`,
};

export const CARD_MARKDOWN: Dialect = {
  limit: MAX_TEXT,
  ...PLAIN_LISTS,
  write: (lines) => ({ formatted: writeLines(lines.map(escapeLine), MARKDOWN), plain: writeLines(lines, PLAIN) }),
  // A card is JSON inside the request's JSON.
  accepts: (markdown) => Buffer.byteLength(JSON.stringify(JSON.stringify(markdown))) <= MAX_BYTES,
};

/** A text message has a few tags too. An invisible word joiner hides them. */
export function withoutTags(text: string): string {
  return text.replace(/<(?=\/?(?:at|[bius])\b)/gi, "<\u2060");
}
