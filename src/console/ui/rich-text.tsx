// Shows a model's Markdown and nanobot's notices. They are parsed by the same code as for the chat apps, and the tokens
// become elements. No HTML is ever parsed, and an image is only linked, since loading it could carry data out.
import type { Token, Tokens } from "marked";
import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { spansOf } from "../../channels/markdown/inline.ts";
import { known, lex } from "../../channels/markdown/lex.ts";
import { runs, textOf, type Span } from "../../channels/markdown/line.ts";
import { noticeLines } from "../../channels/markdown/notice.ts";
import type { TextFormat } from "../../domain/channel.ts";
import { Code } from "./code.tsx";

export function RichText({ text, format = "markdown" }: { text: string; format?: TextFormat }): VNode {
  return useMemo(() => {
    if (format === "plain") return <p class="prose">{text}</p>;
    return <div class="prose">{format === "notice" ? notice(text) : blocks(lex(text))}</div>;
  }, [text, format]);
}

function blocks(tokens: Token[]): ComponentChild[] {
  const isPlusList = (token?: Token): boolean => token?.type === "list" && token.raw.trimStart().startsWith("+");
  return known(tokens).map((token, at) => {
    switch (token.type) {
      case "space":
      case "checkbox":
        return null;
      case "heading":
        // A reply's headings are no part of the page's outline.
        return (
          <p class={`heading level-${Math.min(token.depth, 3)}`}>{token.text ? inline(token.tokens) : token.raw}</p>
        );
      case "paragraph":
      case "text":
        return <p>{token.tokens ? inline(token.tokens) : token.text}</p>;
      case "code":
        return <Code text={token.text} caption={token.lang} />;
      case "blockquote":
        return <blockquote>{blocks(token.tokens)}</blockquote>;
      case "list":
        // Beside a "+", a "-" may be a minus, so both are shown as they were written.
        return list(token, isPlusList(token) || isPlusList(tokens[at - 1]) || isPlusList(tokens[at + 1]));
      case "table":
        return table(token);
      case "hr":
        return <hr />;
      default:
        return <p>{token.raw}</p>;
    }
  });
}

function list({ items, ordered }: Tokens.List, isSigned: boolean): VNode {
  const rows = items.map((item) => {
    const written = /\d+|[*+-]/.exec(item.raw)?.[0];
    const mark = item.task ? (item.checked ? "☑" : "☐") : isSigned && !ordered ? written : undefined;
    return (
      <li value={ordered ? Number(written) : undefined} style={mark && { listStyleType: `"${mark} "` }}>
        {blocks(item.tokens)}
      </li>
    );
  });
  return ordered ? <ol>{rows}</ol> : <ul>{rows}</ul>;
}

function table({ header, rows }: Tokens.Table): VNode {
  const aligned = ({ align }: Tokens.TableCell): Record<string, string> => ({ textAlign: align ?? "start" });
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>{header.map((cell) => (cell.text ? <th style={aligned(cell)}>{inline(cell.tokens)}</th> : <td />))}</tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td style={aligned(cell)}>{inline(cell.tokens)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function inline(tokens: Token[]): ComponentChild[] {
  return spansOf(tokens).map(span);
}

function span({ text, bold, italic, strike, code, link, bare }: Span): ComponentChild {
  let shown: ComponentChild = code ? <code>{text}</code> : text;
  if (bold) shown = <strong>{shown}</strong>;
  if (italic) shown = <em>{shown}</em>;
  if (strike) shown = <del>{shown}</del>;
  const address = link ?? (bare ? text.replace(/^www\./i, "https://$&") : "");
  if (!/^https?:\/\//i.test(address)) return shown;
  return (
    <a href={address} title={link} target="_blank" rel="noopener noreferrer">
      {shown}
    </a>
  );
}

function notice(text: string): ComponentChild[] {
  return runs(noticeLines(text, "•"), (line) => line.fence ?? line).map((run) =>
    run[0].fence ? (
      <Code text={run.map(({ spans }) => textOf(spans)).join("\n")} />
    ) : (
      <div class={run[0].gap ? "gap" : undefined}>{run[0].spans.map(span)}</div>
    ),
  );
}
