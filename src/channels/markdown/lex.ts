// Parses a model's Markdown with marked, without the rules that would lose text in a chat.
import { getDefaults, Lexer, type MarkedToken, type Token, Tokenizer, type Tokens } from "marked";
import cjkFriendly from "marked-cjk-friendly";
import { hideLiterals, restoreLiterals } from "./literals.ts";

// marked recurses once per level of nesting, and searches ahead from each mark. These bounds keep it linear: what lies
// deeper stays as it was typed, and a longer paragraph is read in pieces.
const MAX_DEPTH = 10;
const MAX_MARKS = 200;
const MAX_INLINE = 5000;
const MAX_COLUMNS = 40;

/** Rules that let a style open and close next to Chinese, Japanese or Korean punctuation. False means "no opinion". */
const CJK = cjkFriendly().tokenizer;

/** Leaves out the rules that would make words vanish in a chat. */
class ChatTokenizer extends Tokenizer {
  override html(): undefined {}
  override tag(): undefined {}
  override def(): undefined {}
  override reflink(): undefined {}
  override lheading(): undefined {}

  override emStrong(source: string, masked: string, before?: string): Tokens.Em | Tokens.Strong | undefined {
    const token = CJK?.emStrong?.call(this, source, masked, before);
    return token === false ? super.emStrong(source, masked, before) : token;
  }

  override del(source: string, masked: string, before?: string): Tokens.Del | undefined {
    const token = CJK?.del?.call(this, source, masked, before);
    return token === false ? super.del(source, masked, before) : token;
  }

  /** `>5` and `>= 18` are comparisons. A quote has a space after its mark. */
  override blockquote(source: string): Tokens.Blockquote | undefined {
    return /^ {0,3}>(\s|$)/.test(source) ? super.blockquote(source) : undefined;
  }

  /** An underscore at the end of a URL is part of it, as in a video's id. */
  override url(source: string): Tokens.Link | undefined {
    const link = super.url(source);
    return link && { ...link, raw: link.raw + (/^_+/.exec(source.slice(link.raw.length))?.[0] ?? "") };
  }

  /** marked drops the cells that a row has too many of, so such a table stays text. */
  override table(source: string): Tokens.Table | undefined {
    const rows = this.rules.block.table.exec(source)?.[0].trim().split("\n") ?? [];
    const [columns = 0, ...others] = rows.map(
      (row) =>
        row
          .trim()
          .replace(/^\||\|$/g, "")
          .split(/(?<!\\)\|/).length,
    );
    return columns <= MAX_COLUMNS && others.every((cells) => cells <= columns) ? super.table(source) : undefined;
  }
}

class BoundedLexer extends Lexer {
  #depth = 0;

  override blockTokens<T extends Token[]>(source: string, tokens?: T, clipped?: boolean): T {
    const into = tokens ?? [];
    return this.#descend(source, into, () => super.blockTokens(source, into, clipped)) as T;
  }

  override inlineTokens(source: string, tokens: Token[] = []): Token[] {
    if (source.length <= MAX_INLINE && source.split(/[*_~`[(<\\]/, MAX_MARKS).length < MAX_MARKS) {
      return this.#descend(source, tokens, () => super.inlineTokens(source, tokens));
    }
    const seam = safeSplitPoint(source);
    if (!seam) return asText(source, tokens);
    this.inlineTokens(source.slice(0, seam), tokens);
    return this.inlineTokens(source.slice(seam), tokens);
  }

  #descend(source: string, tokens: Token[], read: () => Token[]): Token[] {
    if (this.#depth >= MAX_DEPTH) return asText(source, tokens);
    this.#depth++;
    const found = read();
    this.#depth--;
    return found;
  }
}

function asText(source: string, tokens: Token[]): Token[] {
  tokens.push({ type: "text", raw: source, text: source });
  return tokens;
}

/** The place near the middle that is least likely to be inside a style, or 0. */
function safeSplitPoint(source: string): number {
  for (const separator of ["\n", ". ", "。", ", ", " "]) {
    const at = source.lastIndexOf(separator, source.length * 0.75);
    if (at > source.length / 4) return at + separator.length;
  }
  return 0;
}

export function lex(markdown: string): MarkedToken[] {
  const tokens = new BoundedLexer({ ...getDefaults(), tokenizer: new ChatTokenizer() }).lex(hideLiterals(markdown));
  restoreLiterals(tokens);
  return known(tokens);
}

/** marked's types allow for the tokens of extensions, and we have none. */
export function known(tokens: Token[]): MarkedToken[] {
  return tokens as MarkedToken[];
}
