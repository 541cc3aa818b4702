// Changes one value in a JSON text that has comments, and leaves every other character where it is. jsonc-parser's own
// `modify` is not used: it deletes the comments next to a removed key, and reformats the lines that it touches.
import { isDeepStrictEqual } from "node:util";
import { findNodeAtLocation, getNodeValue, parseTree, stripComments, type Node } from "jsonc-parser";
import { isRecord } from "./keys.ts";

const MAX_ONE_LINE = 80;

/** Sets the value at a path, and creates the objects on the way. `text` must be valid, with "\n" as its line end. */
export function setInJson(text: string, path: string[], value: unknown): string {
  const root = parseTree(text);
  // The text is empty, or has only comments.
  if (!root) return setInJson(`${text.trim() ? `${text.trimEnd()}\n` : ""}{}\n`, path, value);

  let node = root;
  for (const [depth, key] of path.entries()) {
    if (node.type !== "object") return replace(text, node, nested(path.slice(depth), value));
    const child = findNodeAtLocation(node, [key]);
    if (!child) return append(text, node, `${JSON.stringify(key)}: `, nested(path.slice(depth + 1), value));
    node = child;
  }
  // A list or an object that has comments in it is changed member by member, so that they stay.
  const source = text.slice(node.offset, endOf(node));
  if (withoutComments(source) !== source) {
    if (node.type === "array" && Array.isArray(value)) return setItems(text, path, value);
    if (node.type === "object" && isRecord(value)) return setMembers(text, path, value);
  }
  return replace(text, node, value);
}

/** Removes the key or list item at a path, if it is there. Only the comments inside its value go with it. */
export function removeFromJson(text: string, path: (string | number)[]): string {
  const value = nodeAt(text, path);
  const member = value?.parent?.type === "property" ? value.parent : value;
  if (!member?.parent) return text;
  const siblings = member.parent.children ?? [];
  const previous = siblings[siblings.indexOf(member) - 1];

  // The later piece is cut first, so that the position of the earlier one still holds.
  const ownComma = commaAfter(text, member);
  if (ownComma !== undefined) return cut(cut(text, ownComma, ownComma + 1), member.offset, endOf(member));
  const without = cut(text, member.offset, endOf(member));
  const previousComma = previous && commaAfter(text, previous);
  return previousComma === undefined ? without : cut(without, previousComma, previousComma + 1);
}

function setMembers(text: string, path: string[], members: Record<string, unknown>): string {
  const oldKeys = nodeAt(text, path)?.children?.map((property) => String(property.children?.[0]?.value)) ?? [];
  let result = text;
  for (const key of oldKeys) if (!Object.hasOwn(members, key)) result = removeFromJson(result, [...path, key]);
  for (const [key, value] of Object.entries(members)) result = setInJson(result, [...path, key], value);
  return result;
}

/** Keeps the old items that begin the new list, removes the others, and appends the rest of the new list. */
function setItems(text: string, path: string[], items: unknown[]): string {
  let [result, kept] = [text, 0];
  for (const old of nodeAt(text, path)?.children ?? []) {
    if (isDeepStrictEqual(getNodeValue(old), items[kept])) kept++;
    else result = removeFromJson(result, [...path, kept]);
  }
  for (const item of items.slice(kept)) {
    const list = nodeAt(result, path);
    if (list) result = append(result, list, "", item);
  }
  return result;
}

function replace(text: string, node: Node, value: unknown): string {
  return splice(text, node.offset, endOf(node), format(text, value, indentAt(text, node.offset)));
}

/** Adds a last member to an object or a list. `label` is the key with its colon, or empty for a list. */
function append(text: string, parent: Node, label: string, value: unknown): string {
  const last = parent.children?.at(-1);
  const close = endOf(parent) - 1;
  const inside = text.slice(parent.offset, close);
  if (last && !inside.includes("\n")) {
    return splice(text, endOf(last), endOf(last), `, ${label}${JSON.stringify(value)}`);
  }

  // The new line goes below any comment that follows the last member, since that comment is about the old member.
  const outerIndent = indentAt(text, parent.offset);
  const lastIsOnOwnLine = last && text.slice(parent.offset, last.offset).includes("\n");
  const indent = lastIsOnOwnLine ? indentAt(text, last.offset) : outerIndent + indentUnit(text);
  const hasTrailingComma = last !== undefined && commaAfter(text, last) !== undefined;
  const line = `\n${indent}${label}${format(text, value, indent)}${hasTrailingComma ? "," : ""}`;
  const at = parent.offset + inside.trimEnd().length;
  const closeIsOnOwnLine = text.slice(at, close).includes("\n");
  const added = closeIsOnOwnLine ? splice(text, at, at, line) : splice(text, at, close, `${line}\n${outerIndent}`);
  return last && !hasTrailingComma ? splice(added, endOf(last), endOf(last), ",") : added;
}

/** Removes a range, with the spaces that it would leave over, and with its line if nothing else is on it. */
function cut(text: string, start: number, end: number): string {
  const [before, after] = [text.slice(0, start), text.slice(end)];
  const startsLine = before.slice(before.lastIndexOf("\n") + 1).trim() === "";
  if (/^[ \t]*\n/.test(after)) {
    const head = startsLine ? before.slice(0, before.lastIndexOf("\n")) : before.trimEnd();
    return head + after.slice(after.indexOf("\n"));
  }
  return before + (/\s/.test(before.at(-1) ?? "") ? after.replace(/^[ \t]+/, "") : after);
}

function commaAfter(text: string, node: Node): number | undefined {
  const gap = /^\s*,/.exec(withoutComments(text.slice(endOf(node))))?.[0];
  return gap === undefined ? undefined : endOf(node) + gap.length - 1;
}

/** The same length as the text, with spaces in place of the comments. */
function withoutComments(text: string): string {
  return stripComments(text, " ");
}

/** A short list of plain values stays on one line. */
function format(text: string, value: unknown, indent: string): string {
  if (Array.isArray(value) && !value.some((item) => typeof item === "object")) {
    const line = `[${value.map((item) => JSON.stringify(item)).join(", ")}]`;
    if (line.length <= MAX_ONE_LINE) return line;
  }
  return JSON.stringify(value, null, indentUnit(text)).replaceAll("\n", `\n${indent}`);
}

/** One level of indentation, as the first indented key shows it. */
function indentUnit(text: string): string {
  return /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}

function nodeAt(text: string, path: (string | number)[]): Node | undefined {
  const root = parseTree(text);
  return root && findNodeAtLocation(root, path);
}

function nested(path: string[], value: unknown): unknown {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value);
}

function endOf({ offset, length }: Node): number {
  return offset + length;
}

function splice(text: string, start: number, end: number, content: string): string {
  return text.slice(0, start) + content + text.slice(end);
}
