// The usual form of malware in a skill is a "prerequisite" that downloads or decodes something into a shell.
// This finds such lines to show to the owner. It is no guarantee: the sandbox is what confines a skill.
import { clipMiddle, oneLine } from "../../../lib/text/clip.ts";
import { decodeLossy } from "../../../lib/text/decode.ts";
import type { SkillFiles } from "./skill-files.ts";

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const OBTAINS = anyOf(
  /\b(curl|wget|iwr|irm|Invoke-(WebRequest|RestMethod)|DownloadString|urlopen|ncat|nc)\b/,
  /\bbase(64|32)\s+(-\w+\s+)?(-\w?d|--decode)|\bxxd\s+(-\w+\s+)?-\w?r|\bopenssl\s+(enc|base64)/,
  /\b(atob|b64decode|FromBase64String|gunzip|zcat)\b|["']base64["']|(\\x[\da-f]{2}){4}/,
);
const RUNS = anyOf(
  /(\||&&|;)\s{0,9}((sudo|env|xargs)(\s+[\w=-]+){0,3}\s+)?([\w/]{0,20}\/(env )?)?((ba|z|da|k|fi)?sh|\$SHELL|iex|pwsh|powershell)(?![\w-]|\.\w)/,
  /\|\s{0,9}(sudo\s+)?(python[\d.]*|node|perl|ruby|php|osascript)(?![\w-]|\.\w)(?!\s+(-[cemp]|\S+\.\w))/,
  /\b((ba|z|da|k)?sh|source|python[\d.]*)\s+(-\w+\s+)?["']?(\$\(|<\(|`|<<<)|(^|\s)\.\s+<\(/,
  /\b(eval|exec|execSync|system|iex|Invoke-Expression)\s{0,9}[("'$`]|\bchmod\s+(\w?\+x|[57]\d\d)|(&&|;)\s{0,9}\.\//,
);
const RISKY_ALONE = /\b(powershell|pwsh)\b[^\n]{0,80}\s-e(nc\w*)?\s|\/dev\/tcp\//i;
const SAVES = /\bwget\b|\s(-\w{0,6}o|--output)\b|\s>/i;
const STARTS = /^\s*(sudo\s+)?((ba|z)?sh\s|source\s|\.\/|chmod\s+(\w?\+x|[57]\d\d))/;
/** How many lines after saving a download it may be run, and still be noticed. */
const NEARBY = 3;

export interface Risk {
  path: string;
  line: number;
  text: string;
}

export function risksIn(contents: SkillFiles): Risk[] {
  return [...contents].flatMap(([path, item]) => {
    // A script runs in whatever encoding it has, so one that is not UTF-8 is searched too.
    const text = "bytes" in item ? decodeLossy(item.bytes) : "";
    if (!OBTAINS.test(text) && !RISKY_ALONE.test(text)) return [];
    const commands = commandsOf(text);
    return commands.flatMap(({ line, command }, at) => {
      const obtains = OBTAINS.test(command);
      const following = obtains && SAVES.test(command) ? commands.slice(at + 1, at + 1 + NEARBY) : [];
      const start = following.find((next) => STARTS.test(next.command))?.command;
      if (!start && !(obtains && RUNS.test(command)) && !RISKY_ALONE.test(command)) return [];
      return [{ path, line, text: oneLine(clipMiddle(oneLine(start ? `${command} … ${start}` : command), 400)) }];
    });
  });
}

/** Joins each line to the next where the shell would. The bar that ends a Markdown table's row is not a pipe. */
function commandsOf(text: string): { line: number; command: string }[] {
  const commands: { line: number; command: string }[] = [];
  let goesOn = false;
  for (const [index, line] of text.split("\n").entries()) {
    const last = commands.at(-1);
    const words = line.trimEnd().replace(/\\$/, "");
    if (goesOn && last) last.command += ` ${words}`;
    else commands.push({ line: index + 1, command: words });
    goesOn = /(\\|\||&&)$/.test(line.trimEnd()) && !/^\s*\|.*\|$/.test(words);
  }
  return commands;
}
