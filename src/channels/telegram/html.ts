// Writes a reply in Telegram's HTML.
import { escapeMarkup } from "../../lib/text/escape.ts";
import { PLAIN_LISTS } from "../markdown/layout.ts";
import { BASIC_HTML, PLAIN, writeLines, type Line, type Markup, type Span } from "../markdown/line.ts";
import type { Dialect } from "../markdown/split.ts";

export const MAX_TEXT = 4096;
const MAX_MARKUP_BYTES = 32_768;
/** Telegram shows the styles and links after these as ordinary text. */
const MAX_ENTITIES = 100;

/** A name may go on in the next span, so an @ at the end counts too. */
const MENTION = /((?<![a-z\d])@(?:\w+|$))/i;
const URL_OR_MENTION = /(\b(?:https?:\/\/|www\.)[\w.-]+\.[a-z]{2,}(?::\d+)?[/?#][!#-;=?-~]*)|(?<![a-z\d])@(?=\w|$)/gi;

/** Telegram notifies any @name that it finds outside code. An invisible word joiner hides the name from it. */
export function withoutMentions(text: string): string {
  return text.replace(URL_OR_MENTION, (_, url?: string) => url ?? "@\u2060");
}

/** Code can be neither in a style nor in a link. A mention becomes code, which pings nobody and can still be copied. */
function separate(span: Span): Span[] {
  if (span.link || span.bare) return [{ ...span, code: false, text: withoutMentions(span.text) }];
  if (span.code) return [{ text: span.text, code: true }];
  const pieces = span.text.split(MENTION).map((text, index) => (index % 2 ? { text, code: true } : { ...span, text }));
  return pieces.filter(({ text }) => text);
}

function prepare(line: Line): Line {
  if (line.fence) return line;
  return { ...line, spans: line.spans.flatMap((span) => separate(line.heading ? { ...span, bold: true } : span)) };
}

const HTML: Markup = {
  ...BASIC_HTML,
  span: ({ text, code }) => (code ? `<code>${escapeMarkup(text)}</code>` : escapeMarkup(text)),
  heading: (_, inner) => inner,
  fence: (language, code) =>
    language
      ? `<pre><code class="language-${language}">${escapeMarkup(code)}</code></pre>`
      : `<pre>${escapeMarkup(code)}</pre>`,
};

export const TELEGRAM_HTML: Dialect = {
  limit: MAX_TEXT,
  ...PLAIN_LISTS,
  write: (lines) => ({
    formatted: writeLines(lines.map(prepare), HTML),
    plain: withoutMentions(writeLines(lines, PLAIN)),
  }),
  accepts: (html) =>
    Buffer.byteLength(html) <= MAX_MARKUP_BYTES &&
    html.split("</").length - 1 <= MAX_ENTITIES &&
    html.replace(/<[^>]*>/g, "").replace(/&\w+;/g, "&").length <= MAX_TEXT,
};
