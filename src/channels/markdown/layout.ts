// Turns Markdown's blocks (paragraphs, lists, quotes, code) into lines.
import type { MarkedToken, Token, Tokens } from "marked";
import type { TextFormat } from "../../domain/channel.ts";
import { spansOf } from "./inline.ts";
import { known, lex } from "./lex.ts";
import type { Line, Span } from "./line.ts";
import { noticeLines, plainLines } from "./notice.ts";
import { tableLines } from "./table.ts";

/** How a platform marks a list's items. */
export interface ListStyle {
  bullet: string;
  indent: (marker: string) => string;
}

/** For a platform that has no markup for lists, or whose markup would renumber them. */
export const PLAIN_LISTS: ListStyle = { bullet: "•", indent: () => "    " };

export function layOut(text: string, list: ListStyle, format: TextFormat = "markdown"): Line[] {
  if (format === "plain") return plainLines(text);
  if (format === "notice") return noticeLines(text, list.bullet);
  const lines = blocks(lex(text), list, true);
  // Markup with nothing in it, such as a lone "#", is shown as it was typed.
  return lines.length ? lines : toLines([{ text: text.trim() }]);
}

function blocks(tokens: Token[], list: ListStyle, spaced: boolean): Line[] {
  const isPlusList = (token?: Token): boolean => token?.type === "list" && token.raw.trimStart().startsWith("+");
  return known(tokens).flatMap((token, at) => {
    const signed = isPlusList(tokens[at - 1]) || isPlusList(tokens[at + 1]);
    return block(token, list, signed).map((line, index) => (index ? line : { ...line, gap: spaced }));
  });
}

/** `signed` means that the block touches a list marked with "+", so that a "-" is a minus too. */
function block(token: MarkedToken, list: ListStyle, signed: boolean): Line[] {
  switch (token.type) {
    case "space":
    case "checkbox":
      return [];
    case "heading":
      return toLines(spansOf(token.tokens)).map((line) => ({ ...line, heading: token.depth }));
    case "paragraph":
    case "text":
      return toLines(token.tokens ? spansOf(token.tokens) : [{ text: token.text }]);
    case "code":
      return codeLines(token);
    case "blockquote":
      return blocks(token.tokens, list, true).map((line) => ({ ...line, quoted: true }));
    case "list":
      return token.items.flatMap((item) => {
        // Markdown would count on from the first number, but "3." and "17." may be dates. A "+" may be a sign.
        const written = /\d+[.)]|[*+-]/.exec(item.raw)?.[0];
        const isBullet = written === "*" || (written === "-" && !signed);
        const marker = isBullet ? { text: `${list.bullet} `, lead: true } : { text: `${written} ` };
        return itemLines(item, marker, list).map((line, at) => (at ? line : { ...line, gap: token.loose }));
      });
    case "table":
      return tableLines(token);
    case "hr":
      return [{ spans: [{ text: "──────────" }] }];
    default:
      return toLines([{ text: token.raw }]);
  }
}

function codeLines({ text, raw }: Tokens.Code): Line[] {
  // marked's own `lang` has lost its backslashes.
  const lang = /^ {0,3}(?:`{3,}|~{3,})(.*)/.exec(raw)?.[1]?.trim() ?? "";
  const code = text.trim() ? text.split("\n") : [];
  const fence = { language: (code.length > 0 && /^[a-z][\w+#-]{0,29}(?!\S)/i.exec(lang)?.[0]) || "" };
  // What follows the language is often a file's name.
  const caption = toLines([{ text: lang.slice(fence.language.length).trim() }]);
  return [...caption, ...code.map((line) => ({ spans: [{ text: line }], fence }))];
}

function itemLines(item: Tokens.ListItem, marker: Span, list: ListStyle): Line[] {
  const lines = blocks(item.tokens, list, false);
  const isProse = (line: Line): boolean => !line.fence && !line.quoted;
  if (!lines[0] || !isProse(lines[0])) lines.unshift({ spans: [] });
  const box = item.task ? (item.checked ? "☑ " : "☐ ") : "";
  return lines.map((line, index) => {
    const lead = index ? { text: list.indent(marker.text), lead: true } : { ...marker, text: marker.text + box };
    if (!isProse(line)) return line;
    // A heading has to start its line.
    const spans = line.heading ? line.spans.map((span) => ({ ...span, bold: true })) : line.spans;
    return { spans: [lead, ...spans], gap: line.gap };
  });
}

/** A line for each line of the text: in a chat, a line break is meant as one. */
function toLines(spans: Span[]): Line[] {
  const lines: Span[][] = [[]];
  for (const span of spans) {
    for (const [index, text] of span.text.split("\n").entries()) {
      if (index) lines.push([]);
      if (text) lines.at(-1)?.push({ ...span, text });
    }
  }
  return lines.filter(({ length }) => length).map((line) => ({ spans: line }));
}
