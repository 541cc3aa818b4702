// The form of a reply that all platforms share: lines of styled spans.
import { escapeMarkup } from "../../lib/text/escape.ts";
/** A stretch of text in one style. */
export interface Span {
  text: string;
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  code?: boolean;
  /** Always http or https. */
  link?: string;
  /** The text is a URL, which platforms link by themselves as long as it is left alone. */
  bare?: boolean;
  /** The bullet or the indentation of a list item. */
  lead?: boolean;
}

/** A reply is laid out as lines that each carry their whole context, so any run of them can be written alone. */
export interface Line {
  spans: Span[];
  /** It starts a block, and has an empty line above it. */
  gap?: boolean;
  quoted?: boolean;
  heading?: number;
  /** The code block that it is in. The lines of one block share this object. */
  fence?: { language: string };
}

export function textOf(spans: Span[]): string {
  return spans.map(({ text }) => text).join("");
}

const ADDRESS = /(https?:\/\/[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:[/?#](?:[!#-;=?-~]*[\w/=#-])?)?)/;

/** For a platform that makes no links by itself: the span, with each address in it as a link of its own. */
export function linkAddresses(span: Span): Span[] {
  if (span.code || span.link) return [span];
  const pieces = span.bare && span.text.startsWith("http") ? ["", span.text] : span.text.split(ADDRESS);
  return pieces.flatMap((text, index) => (text ? { ...span, text, link: index % 2 ? text : undefined } : []));
}

/** Neighbours that have the same key, together. */
export function runs<T>(items: T[], key: (item: T) => unknown): [T, ...T[]][] {
  const found: [T, ...T[]][] = [];
  for (const item of items) {
    const run = found.at(-1);
    if (run && key(run[0]) === key(item)) run.push(item);
    else found.push([item]);
  }
  return found;
}

/** Writes each run of lines, with the empty lines that belong between them. */
function writeRuns(lines: Line[], key: (line: Line) => unknown, write: (run: [Line, ...Line[]]) => string): string {
  return runs(lines, key)
    .map((run, index) => (index && run[0].gap ? "\n" : "") + write(run))
    .join("\n");
}

/** A platform's way of spelling each element. */
export interface Markup {
  span(span: Span): string;
  style(style: "bold" | "italic" | "strike", inner: string): string;
  link(url: string, inner: string): string;
  heading(depth: number, inner: string): string;
  fence(language: string, code: string): string;
  quote(inner: string): string;
}

const STYLES = ["bold", "italic", "strike"] as const;

export function writeLines(lines: Line[], markup: Markup): string {
  const styled = (spans: Span[], level = 0): string => {
    const style = STYLES[level];
    if (!style) return spans.map((span) => markup.span(span)).join("");
    return runs(spans, (span) => Boolean(span[style]))
      .map((run) => (run[0][style] ? markup.style(style, styled(run, level + 1)) : styled(run, level + 1)))
      .join("");
  };
  const prose = ({ spans, heading }: Line): string => {
    const inner = runs(spans, ({ link }) => link)
      .map((run) => (run[0].link ? markup.link(run[0].link, styled(run)) : styled(run)))
      .join("");
    return heading ? markup.heading(heading, inner) : inner;
  };
  const block = (run: [Line, ...Line[]]): string =>
    run[0].fence
      ? markup.fence(run[0].fence.language, run.map(({ spans }) => textOf(spans)).join("\n"))
      : prose(run[0]);
  return writeRuns(
    lines,
    ({ quoted }) => Boolean(quoted),
    (run) => {
      const inner = writeRuns(run, (line) => line.fence ?? line, block);
      return run[0].quoted ? markup.quote(inner) : inner;
    },
  );
}

const MARKS = { bold: "**", italic: "*", strike: "~~" };

/** A style as Markdown writes it. */
export function markAround(style: keyof typeof MARKS, inner: string): string {
  // A mark next to a space is no mark.
  const words = inner.trim();
  return words ? inner.replace(words, () => MARKS[style] + words + MARKS[style]) : inner;
}

export const PLAIN: Markup = {
  span: ({ text }) => text,
  style: (_, inner) => inner,
  link: (url, inner) => `${inner} (${url})`,
  heading: (_, inner) => inner,
  fence: (_, code) => code,
  quote: (inner) => `> ${inner.replaceAll("\n", "\n> ")}`,
};

const HTML_TAGS = { bold: "b", italic: "i", strike: "s" };

/** The markup that all channels which write HTML have in common. */
export const BASIC_HTML: Pick<Markup, "style" | "link" | "quote"> = {
  style: (style, inner) => `<${HTML_TAGS[style]}>${inner}</${HTML_TAGS[style]}>`,
  link: (url, inner) => `<a href="${escapeMarkup(url).replaceAll('"', "&quot;")}">${inner}</a>`,
  quote: (inner) => `<blockquote>${inner}</blockquote>`,
};
