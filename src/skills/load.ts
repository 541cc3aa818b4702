import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { listResources, readBody, readResource } from "./read.ts";
import type { Skill } from "./skill.ts";

const MAX_RESOURCES = 60;
const MAX_TEMPLATE_BYTES = 4096;
const MAX_TEMPLATES = 4;

/** The body with its placeholders filled. `$1` is left alone, and so is ``!`command` ``: loading runs nothing. */
export function instructionsOf(skill: Skill, args = "(the user's request)"): string {
  const plugin = dirname(dirname(skill.folder));
  const pluginRoot = existsSync(join(plugin, ".claude-plugin")) ? plugin : skill.folder;
  const placeholder = /\{baseDir\}|\$\{CLAUDE_SKILL_DIR\}|\$\{CLAUDE_PLUGIN_ROOT\}(\/skills\/[\w.-]+)?|\$ARGUMENTS\b/g;
  return readBody(skill).replace(placeholder, (found, sibling: string | undefined) => {
    if (found === "$ARGUMENTS") return args;
    if (sibling) return dirname(skill.folder) + sibling.slice("/skills".length);
    return found.includes("PLUGIN") ? pluginRoot : skill.folder;
  });
}

export interface Form {
  /** What the user called it with. */
  args?: string;
  /** The file as it is written, to show in place of the filled-in body, for editing. */
  source?: string;
}

/** What the model reads when a skill is loaded, whichever way: the body, and how to reach the rest of the folder. */
export function presentSkill(skill: Skill, { args, source }: Form = {}): string {
  const credits = [skill.version && `version ${skill.version}`, skill.author && `by ${skill.author}`].filter(Boolean);
  const resources = listResources(skill, MAX_RESOURCES + 1);
  const more = resources.length > MAX_RESOURCES ? ", and more" : "";
  const head = [
    `Skill: ${skill.name}${credits.length > 0 ? ` (${credits.join(", ")})` : ""}`,
    `Folder: ${skill.folder} (relative paths below start here)`,
    source && "Below is its source. {baseDir} and ${CLAUDE_…} stand for that folder, and $ARGUMENTS for the request.",
    resources.length > 0 && `Files: ${resources.slice(0, MAX_RESOURCES).join(", ")}${more}`,
    skill.status === "unavailable" &&
      `Unavailable: it ${skill.reasons.join("; ")}. Tell the user if that is in the way.`,
  ];
  return [
    head.filter(Boolean).join("\n"),
    source ?? instructionsOf(skill, args),
    ...smallTemplates(skill, resources),
  ].join("\n\n");
}

function smallTemplates(skill: Skill, resources: string[]): string[] {
  const small = resources.filter((path) => {
    const stats = path.startsWith("templates/") ? lstatSync(join(skill.folder, path)) : undefined;
    return stats?.isFile() && stats.size <= MAX_TEMPLATE_BYTES;
  });
  return small.slice(0, MAX_TEMPLATES).flatMap((path) => {
    const text = readResource(skill, path);
    return text && !text.includes("\0") ? [`<file path="${path}">\n${text.trimEnd()}\n</file>`] : [];
  });
}
