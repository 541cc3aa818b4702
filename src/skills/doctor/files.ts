// The files that a SKILL.md points to, and that are not there.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { unescape } from "node:querystring";
import type { Skill } from "../../domain/skill.ts";
import { describeError } from "../../lib/errors.ts";
import { readSkillText, unfenced } from "../read.ts";
import type { Finding } from "./finding.ts";

/** Under the skill's folder by its placeholder, or in one of the usual subfolders. */
const RESOURCE =
  /(?:(?:\{baseDir\}|\$\{CLAUDE_SKILL_DIR\})\/|(?<![\w./~}>$-])(?:\.\/)?(?=(?:scripts|references|assets|templates)\/))([\p{L}\p{N}_./-]{1,200}\.[a-z]\w{0,7})(?![\w/*{<$-])/giu;
/** A Markdown link to a file by a relative path. One that begins with a host's name is taken for a URL. */
const LINK =
  /\]\((?:\.\/)?(?![\w.-]{1,100}\.(?:com|org|net|io|dev|ai|cn)[/)]|path\/to\/|\/)([\p{L}\p{N}_./%-]{1,200}\.[a-z]\w{0,7})(?=[)# ])/giu;
/** `./run.sh` as a command. As an argument or an import, it is a file of the user's. */
const SCRIPT =
  /\.\/(?<=(?:^|[`$&;]|\b(?:run|execute|bash|sh|node|python3?))\s{0,20}\.\/)([\p{L}\p{N}_./-]{1,200}\.(?:sh|py|[mc]?js|ts|rb))(?!\.?\w)/giu;
/** Words after which a path is an illustration, or a file that is yet to be made. */
const ONLY_MENTIONED = /\b(e\.g\.|for example|such as|(create|save|write)s?( it| them)?( to| as| in)?)[\s:,`'"(]*$/i;
const MAX_ABSENT = 20;

type Reference = { line: number } & Pick<Finding, "level">;

/** By path. A `./` script only warns, since it may be one in the user's project. */
function referencesIn(text: string): Map<string, Reference> {
  const references = new Map<string, Reference>();
  let fence: string | undefined;
  for (const [index, line] of unfenced(text).split("\n").entries()) {
    const mark = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
    if (mark) fence = fence === undefined ? mark : mark.startsWith(fence) ? undefined : fence;
    // A link in code is a sample of what to write.
    const prose = fence ? "" : line.replace(/`[^`]*`/g, (code) => " ".repeat(code.length));
    const kinds = [
      [line, RESOURCE, "error"],
      [prose, LINK, "error"],
      [/\bcd /.test(line) ? "" : line, SCRIPT, "warning"],
    ] as const;
    for (const [words, pattern, level] of kinds) {
      for (const { 1: written = "", index: at } of words.matchAll(pattern)) {
        const path = unescape(written);
        if (references.has(path) || ONLY_MENTIONED.test(line.slice(Math.max(0, at - 30), at))) continue;
        references.set(path, { line: index + 1, level });
      }
    }
  }
  return references;
}

export function absentFiles(skill: Skill): Finding[] {
  const step = "environment";
  // A project's skill may well mean the project's own scripts.
  const bases = skill.source === "project" ? [skill.folder, dirname(dirname(skill.root))] : [skill.folder];
  try {
    return [...referencesIn(readSkillText(skill.file))]
      .filter(([path]) => !bases.some((base) => existsSync(join(base, path))))
      .slice(0, MAX_ABSENT)
      .map(([path, { line, level }]) => ({
        step,
        level,
        message: `Line ${line} refers to ${path}, which is not there.`,
        fix: `Put the file at ${join(skill.folder, path)}, or correct the path.`,
      }));
  } catch (error) {
    return [{ step, level: "error", message: describeError(error), fix: `Make ${skill.path} readable.` }];
  }
}
