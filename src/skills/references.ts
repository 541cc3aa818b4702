// Finds the files that the text of a SKILL.md refers to, telling its prose from its code samples.
import { unescape } from "node:querystring";
import { unfenced } from "./read.ts";

/** A path after a placeholder for the skill's folder, or one that starts with a usual subfolder such as `scripts/`. */
const RESOURCE =
  /(?:(?:\{baseDir\}|\$\{CLAUDE_SKILL_DIR\})\/|(?<![\w./~}>$-])(?:\.\/)?(?=(?:scripts|references|assets|templates)\/))([\p{L}\p{N}_./-]{1,200}\.[a-z]\w{0,7})(?![\w/*{<$-])/giu;
/** A Markdown link to a file by a relative path. One that begins with a host's name is taken for a URL. */
const LINK =
  /\]\((?:\.\/)?(?![\w.-]{1,100}\.(?:com|org|net|io|dev|ai|cn)[/)]|path\/to\/|\/)([\p{L}\p{N}_./%-]{1,200}\.[a-z]\w{0,7})(?=[)# ])/giu;
/** `./run.sh` used as a command. As an argument or an import, such a path more likely means a file of the user's. */
const SCRIPT =
  /\.\/(?<=(?:^|[`$&;]|\b(?:run|execute|bash|sh|node|python3?))\s{0,20}\.\/)([\p{L}\p{N}_./-]{1,200}\.(?:sh|py|[mc]?js|ts|rb))(?!\.?\w)/giu;
/** Words after which a path is an illustration, or a file that is yet to be made. */
const ONLY_MENTIONED = /\b(e\.g\.|for example|such as|(create|save|write)s?( it| them)?( to| as| in)?)[\s:,`'"(]*$/i;

/** The lines of a SKILL.md, numbered from 1. `isCode` is set inside a fenced block. */
export function linesOf(text: string): { number: number; line: string; isCode: boolean }[] {
  let fence: string | undefined;
  return unfenced(text)
    .split("\n")
    .map((line, index) => {
      const mark = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1];
      if (mark) fence = fence === undefined ? mark : mark.startsWith(fence) ? undefined : fence;
      return { number: index + 1, line, isCode: fence !== undefined };
    });
}

interface Reference {
  line: number;
  level: "error" | "warning";
}

/**
 * The files that a SKILL.md refers to, by path. A missing `./` script only warns, since it may be in the user's
 * project.
 */
export function referencesIn(text: string): Map<string, Reference> {
  const references = new Map<string, Reference>();
  for (const { number, line, isCode } of linesOf(text)) {
    // Most lines name no file with an extension, and that is far quicker to find out.
    if (!/\.[a-z]/i.test(line)) continue;
    // Skip links inside code: they are samples, not references.
    const prose = isCode ? "" : line.replace(/`[^`]*`/g, (code) => " ".repeat(code.length));
    const kinds = [
      [line, RESOURCE, "error"],
      [prose, LINK, "error"],
      [/\bcd /.test(line) ? "" : line, SCRIPT, "warning"],
    ] as const;
    for (const [words, pattern, level] of kinds) {
      for (const { 1: written = "", index: at } of words.matchAll(pattern)) {
        const path = unescape(written);
        if (references.has(path) || ONLY_MENTIONED.test(line.slice(Math.max(0, at - 30), at))) continue;
        references.set(path, { line: number, level });
      }
    }
  }
  return references;
}
