// Turns Markdown's inline styles and links into spans.
import type { Token } from "marked";
import { known } from "./lex.ts";
import { runs, type Span, textOf } from "./line.ts";

type Style = Omit<Span, "text">;

const STYLE_OF = { strong: "bold", em: "italic", del: "strike" } as const;

/** An address that platforms will link, and that leaves room for its words in a message. */
const LINKABLE = /^(?=.{1,500}$)https?:\/\/[\w-]+(\.[\w-]+)+(:\d+)?([/?#][^\s\\]*)?$/i;

/** Neighbours in one style are joined, so that escaping sees what a reader will. */
export function spansOf(tokens: Token[]): Span[] {
  const styleOf = ({ bold, italic, strike, code, bare, link }: Span): string =>
    [bold, italic, strike, code, bare, link].join();
  return runs(styled(tokens, {}), styleOf).map((run) => ({ ...run[0], text: textOf(run) }));
}

function styled(tokens: Token[], style: Style): Span[] {
  return known(tokens).flatMap((token, index): Span[] => {
    const before = tokens[index - 1]?.raw.at(-1) ?? "";
    const after = tokens[index + 1]?.raw.slice(0, 2) ?? "";
    switch (token.type) {
      case "strong":
      case "em":
      case "del": {
        const mark = { ...style, text: token.raw.slice(0, (token.raw.length - token.text.length) / 2) };
        if (isAccidental(mark.text, token.text, before, after)) return [mark, ...styled(token.tokens, style), mark];
        return styled(token.tokens, { ...style, [STYLE_OF[token.type]]: true });
      }
      case "codespan":
        return [{ ...style, code: true, text: token.text }];
      case "link":
      case "image":
        if (/^<?(https?:|www\.)/i.test(token.raw)) {
          return [{ ...style, bare: true, text: token.raw.replace(/^<(.*)>$/, "$1") }];
        }
        if (!/^!?\[/.test(token.raw)) return [{ ...style, text: token.raw }];
        // `handlers[0](event)` is code, and so is a Windows path with brackets in it.
        if (!LINKABLE.test(token.href) && /[\w\\\])]/.test(before)) return [{ ...style, text: token.raw }];
        return linked(styled(token.tokens, style), token.href, token.title, style);
      case "escape":
        // A table has already taken its own `\|`. Elsewhere that is part of a pattern, as in `grep a\|b`.
        return [{ ...style, text: token.text === "|" ? token.raw : token.text }];
      case "br":
        return [{ text: "\n" }];
      case "checkbox":
        return [];
      default:
        return [{ ...style, text: token.raw }];
    }
  });
}

/**
 * Whether marks that Markdown reads as a style are really part of a name, a formula or a path. `before` is the
 * character in front of the opening mark, and `after` the two behind the closing one.
 */
function isAccidental(mark: string, inner: string, before: string, after: string): boolean {
  // ~5 or ~10, and __init__
  if (mark === "~" || (mark === "__" && /^\w+$/.test(inner) && !/^[A-Z][a-z]+$/.test(inner))) return true;
  // x**n + y**n, and (a+b)*(c+d)*e
  if (/[a-z\d)\]]/i.test(before) && /^[a-z\d(-]/i.test(inner)) return true;
  // 长*宽*高
  if (mark === "*" && /\p{L}/u.test(before) && /^\p{L}/u.test(after)) return true;
  // logs/*/old/*, **/build/**, and *.txt,*.md
  if (/^[/\\.]/.test(inner) && (/[/\\]/.test(before) || /^\/.*\/$|^\..*,$/.test(inner))) return true;
  // docs/_drafts_/, and _config_.yml. Double asterisks there do mean bold: **yes**/**no**.
  return mark !== "**" && (/[/\\]/.test(before) || /^([/\\]|\.[a-z\d])/i.test(after));
}

function linked(label: Span[], url: string, title: string | null | undefined, style: Style): Span[] {
  const words = textOf(label).trim();
  const address = { ...style, bare: LINKABLE.test(url), text: url };
  const aside = (span: Span): Span[] => (span.text ? [{ ...style, text: " (" }, span, { ...style, text: ")" }] : []);
  const note = aside({ ...style, text: title ?? "" });
  if (!words || words === url) return [address, ...note];
  // A label that looks like an address must not hide a link to a different one.
  if (!address.bare || words.includes("://") || label.some(({ link }) => link)) {
    return [...label, ...aside(address), ...note];
  }
  return [...label.map((span) => ({ ...span, link: url })), ...note];
}
