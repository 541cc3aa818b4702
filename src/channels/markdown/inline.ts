import type { MarkedToken, Token } from "marked";
import { known } from "./lex.ts";
import { runs, type Span, textOf } from "./line.ts";

type Style = Omit<Span, "text">;

const STYLE_OF = { strong: "bold", em: "italic", del: "strike" } as const;

/** An address that both platforms will link, and that leaves room for its words in a message. */
const LINKABLE = /^(?=.{1,500}$)https?:\/\/[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S*)?$/i;

/** Neighbours in one style are joined, so that escaping sees what a reader will. */
export function spansOf(tokens: Token[]): Span[] {
  const styleOf = ({ bold, italic, strike, code, bare, link }: Span): string =>
    [bold, italic, strike, code, bare, link].join();
  return runs(styled(tokens, {}), styleOf).map((run) => ({ ...run[0], text: textOf(run) }));
}

function styled(tokens: Token[], style: Style): Span[] {
  return known(tokens).flatMap((token, index): Span[] => {
    switch (token.type) {
      case "strong":
      case "em":
      case "del":
        if (isAccidental(token, tokens[index - 1], tokens[index + 1])) return [{ ...style, text: token.raw }];
        return styled(token.tokens, { ...style, [STYLE_OF[token.type]]: true });
      case "codespan":
        return [{ ...style, code: true, text: token.text }];
      case "link":
      case "image":
        if (/^<?(https?:|www\.)/i.test(token.raw)) {
          return [{ ...style, bare: true, text: token.raw.replace(/^<(.*)>$/, "$1") }];
        }
        if (!/^!?\[/.test(token.raw)) return [{ ...style, text: token.raw }];
        return linked(styled(token.tokens, style), token.href, token.title, style);
      case "escape":
        return [{ ...style, text: token.text }];
      case "br":
        return [{ text: "\n" }];
      case "checkbox":
        return [];
      default:
        return [{ ...style, text: token.raw }];
    }
  });
}

/** Markdown reads `__init__`, `2*3*4` and `~a~` as styles, but whoever wrote them rarely meant one. */
function isAccidental({ type, raw }: MarkedToken, before?: Token, after?: Token): boolean {
  if (type === "strong") return /^__[a-z_]+__$/.test(raw);
  if (type === "del") return !raw.startsWith("~~");
  return /^\w\w$/.test(`${before?.raw.at(-1)}${after?.raw[0]}`);
}

function linked(label: Span[], url: string, title: string | null | undefined, style: Style): Span[] {
  const words = textOf(label).trim();
  const address = { ...style, bare: LINKABLE.test(url), text: url };
  const aside = (span: Span): Span[] => (span.text ? [{ ...style, text: " (" }, span, { ...style, text: ")" }] : []);
  const note = aside({ ...style, text: title ?? "" });
  if (!words || words === url) return [address, ...note];
  // Words that look like an address must not hide another.
  if (!address.bare || words.includes("://") || label.some(({ link }) => link)) {
    return [...label, ...aside(address), ...note];
  }
  return [...label.map((span) => ({ ...span, link: url })), ...note];
}
