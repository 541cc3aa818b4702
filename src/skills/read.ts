// Reads a skill's files: its SKILL.md, split into frontmatter and body, and the other files in its folder.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isWithin, realPath } from "../config/paths.ts";
import type { Skill } from "../domain/skill.ts";
import { isMissing } from "../lib/errors.ts";
import { decodeText } from "../lib/text/decode.ts";
import { listResolved, readResolved } from "../sandbox/files.ts";
import { isSharedPart } from "../sandbox/policy.ts";

/** Thirty times the 99th percentile of public skills. */
export const MAX_SKILL_BYTES: number = 2 ** 20;

const MAX_RESOURCE_DEPTH = 4;

export interface SkillSections {
  /** Absent when the file has no frontmatter, and null when it never closes. */
  yaml?: string | null;
  /** The line of the opening `---`. */
  line: number;
  body: string;
  /** A heading stands above the frontmatter. */
  titled?: boolean;
}

/**
 * The start of a frontmatter block. Below the top of a file, only `name:` or `description:` tells it from ordinary
 * text.
 */
export const KEYED_BLOCK: RegExp = /-{3,}[ \t]*\n(?:(?:[\w-]+:|[ \t]).*\n){0,50}?(?:name|description):/;
const TITLE = new RegExp(String.raw`^\s*(?:#{1,6} .*\n\s*){1,3}(?=${KEYED_BLOCK.source})`);

/** Removes the code fence around a file that was copied from a chat. Line numbers stay the same. */
export function unfenced(text: string): string {
  const [open, fence] = /^\s*(`{3,}|~{3,}) ?(?:(?:markdown|md) *(?=\n)|[a-z]*(?=\n---))/i.exec(text) ?? [];
  if (!open || !text.trimEnd().endsWith(`\n${fence}`)) return text;
  return open.replace(/.+/g, "") + text.slice(open.length, text.trimEnd().lastIndexOf("\n") + 1);
}

/**
 * Splits a SKILL.md at its `---` lines. Blank lines or a comment may come first, and an editor may have made `---` a
 * dash.
 */
export function splitSkill(source: string): SkillSections {
  const text = unfenced(source);
  const title = TITLE.exec(text)?.[0] ?? "";
  const below = text.slice(title.length);
  const open = /^\s*(?:<!--(?:(?!-->).)*-->\s*)?(?:-{3,}|[—–]-?)[ \t]*(?:[a-z]+[ \t]*)?\n/is.exec(below)?.[0];
  if (open === undefined) return { line: 1, body: text.trim() };
  const line = (title + open).split("\n").length - 1;
  const rest = below.slice(open.length);
  const close = /^(?:-{3,}|\.{3}|[—–]-?)[ \t]*$/m.exec(rest) ?? /^[ \t]+-{3,}[ \t]*$/m.exec(rest);
  if (!close) return title ? { line: 1, body: text.trim() } : { yaml: null, line, body: "" };
  const body = (title + rest.slice(close.index + close[0].length).trim()).trim();
  return { yaml: rest.slice(0, close.index), line, body, titled: title !== "" };
}

export function readSkillText(file: string): string {
  return decodeText(readResolved(file, MAX_SKILL_BYTES), file);
}

export function readBody(skill: Skill): string {
  return splitSkill(readSkillText(skill.file)).body;
}

/**
 * The text of a file in the skill's folder. Undefined when it is missing, or is a link that leads out of the folder.
 */
export function readResource(skill: Skill, relativePath: string): string | undefined {
  // Most skills lack most files, and finding that out by an exception takes ten times as long.
  if (!existsSync(join(skill.folder, relativePath))) return undefined;
  try {
    const path = realPath(join(skill.folder, relativePath));
    return isWithin(path, skill.folder) ? readSkillText(path) : undefined;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

/** The files that the model may want after the body, by relative path, the shallowest first. */
export function listResources(skill: Skill, limit: number): string[] {
  const files: string[] = [];
  const folders = [""];
  for (const folder of folders) {
    for (const entry of listResolved(join(skill.folder, folder))) {
      const path = join(folder, entry.name);
      if (/^(\.|node_modules$|__pycache__$)/.test(entry.name) || /^(skill\.md|evals)$/i.test(path)) continue;
      if (skill.shared && !isSharedPart(path)) continue;
      if (!entry.isDirectory()) files.push(path);
      else if (path.split("/").length < MAX_RESOURCE_DEPTH && folders.length < limit) folders.push(path);
    }
    if (files.length >= limit) break;
  }
  return files.slice(0, limit);
}
