// HTML in both directions: the text of a mail that has only HTML, and a reply as HTML.
import { Parser } from "htmlparser2";
import { escapeMarkup } from "../../lib/text/escape.ts";
import { PLAIN_LISTS } from "../markdown/layout.ts";
import { BASIC_HTML, linkAddresses, PLAIN, writeLines, type Line, type Markup } from "../markdown/line.ts";
import type { Dialect } from "../markdown/split.ts";

/** A mail has no real limit, so a reply is one mail. */
export const MAX_TEXT = 500_000;

/** Each tag costs the parser time for all the tags that are open around it. */
const MAX_DEPTH = 1000;
const INVISIBLE_TAG = /^(head|style|script|title|template)$/;
const BLOCK = /^(div|p|li|tr|h[1-6]|pre|blockquote|table|ul|ol|hr|section)$/;

/** A quote's lines start with `> `, as they do in a plain mail. */
export function textOfHtml(html: string): string {
  const lines: string[] = [];
  let [line, linkText, href] = ["", "", ""];
  const depth = { all: 0, unseen: 0, blockquote: 0, pre: 0 };

  function endLine(): void {
    lines.push((depth.blockquote > 0 ? "> " : "") + (depth.pre > 0 ? line : line.trim()));
    line = "";
  }
  function crossTag(name: string, step: 1 | -1): void {
    if (BLOCK.test(name) && line.trim()) endLine();
    else if (BLOCK.test(name)) line = "";
    depth.all += step;
    if (depth.all > MAX_DEPTH) {
      line += "[The rest of the mail could not be read.]";
      parser.pause();
    }
    if (INVISIBLE_TAG.test(name)) depth.unseen += step;
    if (name === "blockquote" || name === "pre") depth[name] += step;
  }

  const parser = new Parser({
    onopentag(name, attributes) {
      crossTag(name, 1);
      if (name === "br") endLine();
      if (name === "li") line = "- ";
      if (name === "a") [href, linkText] = [attributes.href ?? "", ""];
    },
    ontext(text) {
      if (depth.unseen > 0) return;
      linkText += text;
      const pieces = depth.pre > 0 ? text.split(/\r?\n/) : [text.replace(/\s+/g, " ")];
      for (const [index, piece] of pieces.entries()) {
        if (index > 0) endLine();
        line += piece;
      }
    },
    onclosetag(name) {
      if (name === "a" && /^https?:/i.test(href) && linkText.trim() && !href.includes(linkText.trim())) {
        line += ` (${href})`;
      }
      if (name === "td" || name === "th") line += "\t";
      crossTag(name, -1);
      if (name === "p") endLine();
    },
  });
  parser.end(html);
  endLine();
  return lines.join("\n").replace(/\n{3,}/g, "\n\n");
}

/** Blocks keep their line breaks as entities, so that those between lines can become `<br>`. */
const HTML: Markup = {
  ...BASIC_HTML,
  span: ({ text, code }) =>
    code ? `<code>${escapeMarkup(text)}</code>` : escapeMarkup(text).replace(/(?<=^| ) (?= )/g, "&nbsp;"),
  heading: (_, inner) => `<b>${inner}</b>`,
  fence: (_, code) => `<pre style="margin:0">${escapeMarkup(code).replaceAll("\n", "&#10;")}</pre>`,
};

const withLinks = (line: Line): Line => (line.fence ? line : { ...line, spans: line.spans.flatMap(linkAddresses) });

export const MAIL_HTML: Dialect = {
  limit: MAX_TEXT,
  ...PLAIN_LISTS,
  write: (lines) => ({ formatted: writeLines(lines.map(withLinks), HTML), plain: writeLines(lines, PLAIN) }),
  accepts: () => true,
};

/** The body of a mail, from a part's `formatted`. A block ends its line by itself. */
export function htmlBody(formatted: string): string {
  return `<div>${formatted.replace(/(?<!<\/(?:pre|blockquote)>)\n/g, "<br>\n")}</div>`;
}
