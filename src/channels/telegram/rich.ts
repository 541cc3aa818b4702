/** The fields that hold the words of a rich message, whatever the kind of block, in reading order. */
const FIELDS = [
  "label",
  "summary",
  "text",
  "expression",
  "alternative_text",
  "blocks",
  "items",
  "cells",
  "caption",
  "credit",
];
const LINES = new Set(["blocks", "items", "cells"]);
/** Styles that carry meaning: without its marks, 10² would read as 102, and a crossed-out price as the price. */
const MARKS = new Map<unknown, [open: string, close: string]>([
  ["superscript", ["^(", ")"]],
  ["subscript", ["_(", ")"]],
  ["strikethrough", ["~~", "~~"]],
]);

/** A rich message has a tree of blocks in place of `text`. Telegram keeps adding kinds, so this reads by field. */
export function richText(node: unknown): string {
  if (typeof node === "string") return node;
  if (Array.isArray(node)) return node.map(richText).join("");
  if (!node || typeof node !== "object") return "";
  const fields = new Map<string, unknown>(Object.entries(node));
  const words = FIELDS.map((name) => {
    const value = fields.get(name);
    return LINES.has(name) && Array.isArray(value) ? value.map(lineOf).join("\n") : richText(value);
  });
  const box = fields.get("has_checkbox") ? (fields.get("is_checked") ? "☑ " : "☐ ") : "";
  const [open, close] = MARKS.get(fields.get("type")) ?? ["", ""];
  const text = box + open + words.filter(Boolean).join(" ") + close;
  const url = richText(fields.get("url"));
  return url && url !== text ? `[${text}](${url})` : text;
}

function lineOf(blockOrRow: unknown): string {
  return Array.isArray(blockOrRow) ? blockOrRow.map(richText).join(" | ") : richText(blockOrRow);
}
