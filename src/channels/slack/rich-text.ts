// Writes a reply as Slack's rich text. Unlike in its markup, the text there is always literal, so it can ping nobody.
import type { Button, Part, TextFormat } from "../../domain/channel.ts";
import { commandNamed } from "../../domain/chat-commands.ts";
import { clip } from "../../lib/text/clip.ts";
import { escapeMarkup } from "../../lib/text/escape.ts";
import { PLAIN_LISTS } from "../markdown/layout.ts";
import { type Line, linkAddresses, PLAIN, runs, type Span, textOf, writeLines } from "../markdown/line.ts";
import type { Dialect } from "../markdown/split.ts";

/** Slack advises at most 4,000. */
export const MAX_TEXT = 3900;
const MAX_JSON = 12_000;
/** An edit is refused if its `text` has more than 4,000 bytes. */
const MAX_SUMMARY_BYTES = 3900;

function elementOf({ text, bold, italic, strike, code, link }: Span): object {
  const style = bold || italic || strike || code ? { bold, italic, strike, code } : undefined;
  return link ? { type: "link", url: link, text, style } : { type: "text", text, style };
}

/** Lines of prose as one run of spans. Neighbours without a style are joined, which keeps the JSON small. */
function proseOf(lines: Line[]): object[] {
  const spans = lines.flatMap(({ spans: own, gap, heading }, index): Span[] => [
    { text: index === 0 ? "" : gap ? "\n\n" : "\n" },
    ...own.map((span) => (heading ? { ...span, bold: true } : span)),
  ]);
  const styleOf = (span: Span): unknown =>
    span.bold || span.italic || span.strike || span.code || span.link || span.bare ? span : "none";
  return runs(spans, styleOf)
    .flatMap((run) => linkAddresses({ ...run[0], text: textOf(run) }))
    .filter(({ text }) => text)
    .map(elementOf);
}

function sectionsOf(lines: Line[]): object[] {
  return runs(lines, ({ fence, quoted }) => fence ?? Boolean(quoted)).flatMap((run) => {
    const [{ fence, quoted }] = run;
    const code = run.map(({ spans }) => textOf(spans)).join("\n");
    const elements = fence ? (code ? [{ type: "text", text: code }] : []) : proseOf(run);
    const type = fence ? "rich_text_preformatted" : quoted ? "rich_text_quote" : "rich_text_section";
    return elements.length > 0 ? { type, elements } : [];
  });
}

/** `formatted` is one line of JSON: the elements of a rich text block. */
const RICH_TEXT: Dialect = {
  limit: MAX_TEXT,
  ...PLAIN_LISTS,
  write: (lines) => ({ formatted: JSON.stringify(sectionsOf(lines)), plain: writeLines(lines, PLAIN) }),
  accepts: (json) => json.length <= MAX_JSON,
};

/** Rich text in which `respell` has changed the words. It is told whether they are in a block of code. */
function respelled(respell: (text: string, isCode: boolean) => string): Dialect {
  const change = (line: Line): Line => ({
    ...line,
    spans: line.spans.map((span) => ({ ...span, text: respell(span.text, Boolean(line.fence)) })),
  });
  return { ...RICH_TEXT, write: (lines) => RICH_TEXT.write(lines.map(change)) };
}

/** This spelling leaves no message with the key in the chat. */
const SECRET = "/nanobot secret";

function slackCommand(written: string, name: string): string {
  const command = commandNamed(name);
  return command === "secret" ? SECRET : command ? `!${name}` : written;
}

/**
 * Slack would not let `/new` through, so nanobot's own notices say `!new`. In the model's words that may be a path, so
 * there only a request for a key is changed.
 */
export const DIALECTS: Record<TextFormat, Dialect> = {
  notice: respelled((text, isCode) =>
    isCode ? text : text.replace(/(?<!\S)\/([a-z]+)(?![\w/-]|\.\w)/g, slackCommand),
  ),
  markdown: respelled((text) => text.replace(/(?<!\S)\/secret(?= [\w.-]+ [A-Z][A-Z\d_]+\b)/g, SECRET)),
  plain: RICH_TEXT,
};

/** What notifications and the search show. It is markup, in which `<!channel>` would ping. */
function summaryOf(plain: string): string {
  let length = plain.length;
  while (Buffer.byteLength(escapeMarkup(clip(plain, length))) > MAX_SUMMARY_BYTES) length = Math.floor(length * 0.8);
  return escapeMarkup(clip(plain, length));
}

/** The fields of a message that shows this part. `blockId` comes back with the message in a chat's history. */
export function contentOf({ formatted, plain }: Part, buttons: Button[] = [], blockId?: string): object {
  // The gateway puts a line of plain text above a repeat.
  const above = formatted?.split("\n") ?? [plain];
  const sections = formatted === undefined ? [] : (JSON.parse(above.pop() ?? "") as object[]);
  const literal = above.map((text) => ({ type: "rich_text_section", elements: [{ type: "text", text }] }));
  const actions = buttons.map(({ label, data }, index) => ({
    type: "button",
    text: { type: "plain_text", text: clip(label, 75) },
    value: data,
    action_id: `answer-${index}`,
  }));
  return {
    text: summaryOf(plain),
    blocks: [
      { type: "rich_text", block_id: blockId, elements: [...literal, ...sections] },
      ...(actions.length > 0 ? [{ type: "actions", elements: actions }] : []),
    ],
    parse: "none",
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
  };
}
