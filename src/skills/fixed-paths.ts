// Many skills name their own files by where their author had them, such as ~/.claude/skills/tides/scripts/tide.py.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Skill } from "../domain/skill.ts";
import { foldName } from "./names.ts";

/** A word that may be a path. It can begin with a stand-in for a folder: `<workspace>`, `$(pwd)` or `"$HOME"`. */
const WORD = /(?:<[\w -]{1,30}>|\$\(pwd\)|"\$\{?\w{1,30}\}?")?[^\s"'`()<>[\]=,;|&*\u3000-\u303f\uff00-\uffef]+/g;
const MAX_PATH = 300;
/** An address, a path with one of our own placeholders, or a path that climbs. */
const NOT_FIXED = /:|\{baseDir\}|CLAUDE_(SKILL_DIR|PLUGIN_ROOT)|(^|\/)\.\.(\/|$)/;
/** Lines that say how to install or remove the skill are about the place itself, and not about what is in it. */
const INSTALLS = /\b(mkdir|clone|rm|curl|wget|unzip)\s/;
const COPIES = /\b(cp|mv|ln|rsync|tar)\s/;
const SCRIPT = /\.(sh|py|[mc]?js|ts|rb)$/;

/** The text with each such path replaced by the real one. `onFound` is told of each. */
export function repointFixedPaths(skill: Skill, text: string, onFound?: (fixed: string, real: string) => void): string {
  return text.replace(/^.*$/gm, (line) => {
    if (!line.includes("skills/") || INSTALLS.test(line)) return line;
    const copies = COPIES.test(line);
    return line.replace(WORD, (word, at: number) => {
      if (word.length > MAX_PATH || (word.startsWith("/") && /[)>\]*]/.test(line[at - 1] ?? ""))) return word;
      const fixed = word.replace(/[.:]+$/, "");
      const real = realPlaceOf(skill, fixed);
      if (!real || real === fixed || (copies && join(real, ".").replace(/\/$/, "") === skill.folder)) return word;
      onFound?.(fixed, real);
      return real + word.slice(fixed.length);
    });
  });
}

/** "A is B" for each such path in a text that is shown as it is. */
export function describeFixedPaths(skill: Skill, text: string): string[] {
  const found = new Set<string>();
  repointFixedPaths(skill, text, (fixed, real) => found.add(`${fixed} is ${real}`));
  return [...found].slice(0, 20);
}

/**
 * Only a path to something that the skill really has is changed. Any other is where it keeps its settings or data, and
 * its scripts will look there too.
 */
function realPlaceOf(skill: Skill, fixed: string): string | undefined {
  const parts = fixed.split("/");
  const at = parts.lastIndexOf("skills");
  if (at < 0 || NOT_FIXED.test(fixed)) return undefined;
  const ownNames = new Set([skill.name, skill.folderName, skill.alias].flatMap((name) => (name ? foldName(name) : [])));
  // A category may lie between, as in /mnt/skills/public/docx.
  const nameAt = [at + 1, at + 2].find((index) => ownNames.has(foldName(parts[index] ?? ""))) ?? at + 1;
  const [name, rest] = [parts[nameAt], parts.slice(nameAt + 1).join("/")];
  if (!name) return undefined;
  const existingIn = (folder: string): string | undefined =>
    existsSync(join(folder, rest)) ? join(folder, rest) : undefined;
  const isAnchored = /^([~/$.{<"]|skills\/)/.test(fixed);
  // `owner/skills/tides` alone is a repository.
  if (ownNames.has(foldName(name))) return rest || isAnchored ? existingIn(skill.folder) : undefined;
  if (!rest || !isAnchored) return undefined;
  const sibling = join(dirname(skill.folder), name);
  if (existsSync(join(sibling, "SKILL.md"))) return skill.shared ? undefined : existingIn(sibling);
  // It was published or installed under another name than its author used.
  return SCRIPT.test(rest) ? existingIn(skill.folder) : undefined;
}
