// The Bot API's HTML parser, as strict as its documentation.
import { demand } from "./server.ts";

export interface Entity {
  type: string;
  /** In UTF-16 units. */
  offset: number;
  length: number;
  url?: string;
  language?: string;
}

const TAGS = new Map(
  Object.entries({
    bold: ["b", "strong"],
    italic: ["i", "em"],
    underline: ["u", "ins"],
    strikethrough: ["s", "strike", "del"],
    spoiler: ["tg-spoiler", "span"],
    text_link: ["a"],
    code: ["code"],
    pre: ["pre"],
    blockquote: ["blockquote"],
    custom_emoji: ["tg-emoji"],
    date_time: ["tg-time"],
  }).flatMap(([type, tags]) => tags.map((tag) => [tag, type] as const)),
);
const NAMED: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"' };
const TOKEN = /<(\/?)([\w-]+)((?:\s+[\w-]+(?:=(?:"[^"]*"|'[^']*'|[\w.-]+))?)*)\s*>|[^<>]+|[<>]/g;

function check(ok: unknown, problem: string): asserts ok {
  demand(ok, `Bad Request: can't parse entities: ${problem}`);
}

function unescape(html: string): string {
  return html.replace(/&(?:(lt|gt|amp|quot);|#(\d+|x[\da-fA-F]+);)?/g, (_, name?: string, number?: string) => {
    if (name) return NAMED[name]!;
    const code = Number(`0${number}`);
    check(code > 0 && code <= 0x10ffff, 'Unescaped "&" or unsupported entity');
    return String.fromCodePoint(code);
  });
}

export function parseHtml(html: string): { text: string; entities: Entity[] } {
  const entities: Entity[] = [];
  const open: { tag: string; entity: Entity }[] = [];
  let text = "";
  for (const { 0: token, 1: closing, 2: name, 3: attributes = "", index } of html.matchAll(TOKEN)) {
    if (!name) {
      check(token !== "<" && token !== ">", `Unescaped "${token}" at offset ${index}`);
      text += unescape(token);
      continue;
    }
    const tag = name.toLowerCase();
    if (closing) {
      const last = open.pop();
      check(last?.tag === tag, `Unmatched end tag "</${tag}>" at offset ${index}`);
      last.entity.length = text.length - last.entity.offset;
      continue;
    }
    const attribute = (key: string) => new RegExp(`\\s${key}=(["'])(.*?)\\1`, "s").exec(attributes)?.[2];
    const type = TAGS.get(tag);
    check(type, `Unsupported start tag "${tag}" at offset ${index}`);
    check(tag !== "span" || attribute("class") === "tg-spoiler", 'Tag "span" must have class "tg-spoiler"');
    const entity: Entity = { type, offset: text.length, length: 0 };
    const parent = open.at(-1)?.entity;
    if (type === "code" && parent?.type === "pre") {
      parent.language = attribute("class")?.replace(/^language-/, "");
    } else {
      for (const outer of open) {
        const inCode = /^(code|pre)$/.test(outer.tag);
        const styledCode = /^(code|pre)$/.test(tag) && outer.tag !== "blockquote";
        const doubled = /^(a|blockquote)$/.test(tag) && outer.tag === tag;
        check(!inCode && !styledCode && !doubled, `Tag "${tag}" cannot be nested in "${outer.tag}" at offset ${index}`);
      }
      if (tag === "a") entity.url = unescape(attribute("href") ?? "");
      entities.push(entity);
    }
    open.push({ tag, entity });
  }
  check(!open.length, `Can't find end tag corresponding to start tag "${open.at(-1)?.tag}"`);
  return { text, entities: entities.filter(({ length }) => length > 0) };
}
