// Reads the YAML at the top of a SKILL.md, and tolerates the mistakes that people make in it.
import { stripVTControlCharacters } from "node:util";
import matter from "gray-matter";
import type { Problem } from "../domain/skill.ts";
import { describeError } from "../lib/errors.ts";
import { foldKey, isRecord } from "../lib/text/keys.ts";

export interface Frontmatter {
  /** By key, whatever its letter case, `-` or `_`. */
  get(key: string): unknown;
  /** A key's value as the words that were typed: YAML would cut `Fix #12` at the `#`, and read 1.10 as 1.1. */
  text(key: string): string | undefined;
  /** As `text`, for a short value such as a name, in which a `#` after a space does begin a comment. */
  label(key: string): string | undefined;
  problems: Problem[];
}

/** The most keys that are parsed one by one, since each broken key costs an exception and a warning. */
const MAX_KEYS = 200;

interface RawKey {
  key: string;
  raw: string;
  line: number;
}

/** Reads YAML as people write it: when the whole will not parse, each key is tried alone. */
export function readFrontmatter(source: string, firstLine: number): Frontmatter {
  // YAML allows only spaces for indents. Pasted text may have tabs, no-break spaces or a terminal's colour codes.
  const yaml = stripVTControlCharacters(source).replace(/^[ \t\u00a0]+/gm, (indent) =>
    indent.replaceAll("\t", "  ").replaceAll("\u00a0", " "),
  );
  const entries = splitEntries(yaml, firstLine);
  const problems: Problem[] = [];
  let data: Record<string, unknown>;
  try {
    data = parseYaml(yaml);
  } catch {
    data = Object.fromEntries(entries.slice(0, MAX_KEYS).map((entry) => [entry.key, parseAlone(entry, problems)]));
  }
  const values = new Map(Object.entries(data).map(([key, value]) => [foldKey(key), value]));
  const typed = new Map(entries.map(({ key, raw }) => [foldKey(key), raw]));
  function asTyped(key: string, comment: RegExp): string | undefined {
    const value = values.get(foldKey(key));
    const raw = typed.get(foldKey(key))?.replace(comment, "").trim();
    if (value == null) return undefined;
    return (typeof value === "string" && (!raw || /^["'“|>&*!#]/.test(raw)) ? value : raw) || undefined;
  }
  return {
    problems,
    get: (key) => values.get(foldKey(key)),
    text: (key) => asTyped(key, /\n *#.*/g),
    label: (key) => asTyped(key, /\s#.*/g),
  };
}

function splitEntries(yaml: string, firstLine: number): RawKey[] {
  const entries: RawKey[] = [];
  for (const [index, line] of yaml.split("\n").entries()) {
    const [, key, raw = ""] = /^([A-Za-z_][\w.-]*) ?[:：](?!\/\/)(.*)$/.exec(line) ?? [];
    const last = entries.at(-1);
    if (key) entries.push({ key, raw, line: firstLine + index });
    else if (last) last.raw += `\n${line}`;
  }
  return entries;
}

function parseAlone({ key, raw, line }: RawKey, problems: Problem[]): unknown {
  // Indent the following lines, since people continue a value at the left margin.
  const indented = raw.replaceAll("\n", "\n  ");
  try {
    return parseYaml(`value: ${indented.replace(/^ +/, "")}`).value;
  } catch (error) {
    const cause = describeError(error).replace(/(;| at line).*/s, "");
    const message = `${key} is not valid YAML (${cause}) and was read as plain text. Put its value in quotes.`;
    problems.push({ level: "warning", line, message });
    return raw.trim().replace(/^[|>][+-]?\s+|^["“'](.*)["”']$/s, "$1");
  }
}

/**
 * Only gray-matter's YAML parser is used, which its types leave out. Its main function runs `---js` as code, and takes
 * quadratic time on blank lines.
 */
// oxlint-disable-next-line typescript/no-unsafe-type-assertion
const { engines } = matter as unknown as { engines: { yaml: { parse(text: string): unknown } } };

function parseYaml(yaml: string): Record<string, unknown> {
  const data = engines.yaml.parse(yaml) ?? {};
  if (!isRecord(data)) throw new Error("it holds no keys");
  return data;
}
