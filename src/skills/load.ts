// The text that the model gets when a skill is loaded: a header, the instructions, and small templates.
import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Skill } from "../domain/skill.ts";
import { estimateTokens } from "../domain/tokens.ts";
import { tryDecodeText } from "../lib/text/decode.ts";
import { readResolved } from "../sandbox/files.ts";
import { describeFixedPaths, repointFixedPaths } from "./fixed-paths.ts";
import { listResources, readBody } from "./read.ts";

const MAX_RESOURCES = 60;
const MAX_TEMPLATE_BYTES = 4096;
const MAX_TEMPLATES = 4;
/** The share of a result that the list of a skill's files may take. */
const RESOURCES_SHARE = 0.2;
const PLACEHOLDER = /\{baseDir\}|\$\{CLAUDE_SKILL_DIR\}|\$\{CLAUDE_PLUGIN_ROOT\}(\/skills\/[\w.-]+)?|\$ARGUMENTS\b/g;

/** The body with its placeholders filled. */
export function instructionsOf(skill: Skill, args?: string): string {
  return fillPlaceholders(skill, readBody(skill), args);
}

/** About how long a skill's instructions are. 0 when they cannot be read, as when the skill has just been removed. */
export function instructionTokens(skill: Skill): number {
  try {
    return estimateTokens(instructionsOf(skill));
  } catch {
    return 0;
  }
}

/** Leaves `$1` and ``!`command` `` as they are: loading a skill never runs anything. */
export function fillPlaceholders(skill: Skill, text: string, args = "(the user's request)"): string {
  const plugin = dirname(dirname(skill.folder));
  const pluginRoot = existsSync(join(plugin, ".claude-plugin")) ? plugin : skill.folder;
  return repointFixedPaths(skill, text).replace(PLACEHOLDER, (found, sibling: string | undefined) => {
    if (found === "$ARGUMENTS") return args;
    if (sibling) return dirname(skill.folder) + sibling.slice("/skills".length);
    return found.includes("PLUGIN") ? pluginRoot : skill.folder;
  });
}

/** A line that says what the placeholders and fixed paths in a part of a skill's source stand for. Empty when it has none. */
export function explainPlaceholders(skill: Skill, source: string): string {
  const found = [...new Set(source.match(PLACEHOLDER))];
  return explanation([
    ...found.map((placeholder) => `${placeholder} is ${fillPlaceholders(skill, placeholder)}`),
    ...describeFixedPaths(skill, source),
  ]);
}

/** The same for the fixed paths alone, in any text that may have come from one of these skills. */
export function explainFixedPaths(skills: Skill[], text: string): string {
  return explanation(skills.flatMap((skill) => describeFixedPaths(skill, text)));
}

function explanation(meanings: string[]): string {
  return meanings.length > 0 ? `\n[Here ${meanings.join(", and ")}.]` : "";
}

export interface LoadOptions {
  /** The arguments that the user gave when calling the skill. */
  args?: string;
  /** The file as it is written, or its first page, to show in place of the filled-in body, for editing. */
  source?: string;
}

/**
 * What the model reads when a skill is loaded: the body, and how to reach the rest of the folder. Small templates are
 * included while the total stays within `maxBytes`.
 */
export function presentSkill(skill: Skill, { args, source }: LoadOptions = {}, maxBytes = Infinity): string {
  const body = source === undefined ? instructionsOf(skill, args) : source + explainFixedPaths([skill], source);
  let shown = `${skillHeader(skill, source !== undefined, maxBytes)}\n\n${body}`;
  for (const template of smallTemplates(skill, listResources(skill, MAX_RESOURCES))) {
    if (Buffer.byteLength(`${shown}\n\n${template}`) <= maxBytes) shown += `\n\n${template}`;
  }
  return shown;
}

/** The lines above a skill's instructions, for a result of at most `maxBytes`. */
export function skillHeader(skill: Skill, isSource: boolean, maxBytes: number): string {
  const credits = [skill.version && `version ${skill.version}`, skill.author && `by ${skill.author}`].filter(Boolean);
  const resources = listResources(skill, MAX_RESOURCES + 1);
  let room = maxBytes * RESOURCES_SHARE;
  const listed = resources.slice(0, MAX_RESOURCES).filter((path) => (room -= Buffer.byteLength(path) + 2) >= 0);
  const lines = [
    `Skill: ${skill.name}${credits.length > 0 ? ` (${credits.join(", ")})` : ""}`,
    `Folder: ${skill.folder} (relative paths below start here)`,
    isSource && "Below is its source. {baseDir} and ${CLAUDE_…} stand for that folder, and $ARGUMENTS for the request.",
    listed.length > 0 && `Files: ${listed.join(", ")}${listed.length < resources.length ? ", and more" : ""}`,
    skill.status === "unavailable" &&
      `Unavailable: it ${skill.reasons.join("; ")}. Tell the user if that is in the way.`,
  ];
  return lines.filter(Boolean).join("\n");
}

function smallTemplates(skill: Skill, resources: string[]): string[] {
  const small = resources.filter((path) => {
    const stats = path.startsWith("templates/") ? lstatSync(join(skill.folder, path)) : undefined;
    return stats?.isFile() && stats.size <= MAX_TEMPLATE_BYTES;
  });
  return small.slice(0, MAX_TEMPLATES).flatMap((path) => {
    // One that is not text, or not UTF-8, is only listed. read_file says how to read it.
    const text = tryDecodeText(readResolved(join(skill.folder, path), MAX_TEMPLATE_BYTES));
    return text ? [`<file path="${path}">\n${text.trimEnd()}\n</file>`] : [];
  });
}
