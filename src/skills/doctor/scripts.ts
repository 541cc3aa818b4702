// Scripts that cannot run as they were saved, which is usually on Windows.
import { join } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import type { Skill } from "../../domain/skill.ts";
import { readResolved, walkResolved } from "../../sandbox/files.ts";
import type { Finding } from "./finding.ts";

const MAX_SCRIPT_BYTES = 2 ** 20;
const MAX_ENTRIES = 2000;
const NOT_THE_AUTHORS = /(^|\/)(\.[^/]*|node_modules|__pycache__|venv)$/;
const SHELL_NAME = /\.(ba|z|k)?sh$/i;
const SHELL_SHEBANG = /^#!.{0,100}\b(ba|z|k|da)?sh\b/;

/** What keeps one file from running. `path` is within the skill, and `folder` is where the fix is to be applied. */
export function scriptFault(folder: string, path: string, bytes: Uint8Array, mode: number): Finding | undefined {
  const bom = getBOMEncoding(bytes);
  const text = Buffer.from(bytes.subarray(bom === "utf-8" ? 3 : 0, MAX_SCRIPT_BYTES)).toString("latin1");
  const isShell = SHELL_NAME.test(path) || SHELL_SHEBANG.test(text);
  // Other interpreters take these files, but the system cannot start one by its #! line.
  const isStartedByName = text.startsWith("#!") && (mode & 0o100) !== 0;
  if (!isShell && !isStartedByName) return undefined;

  const hasCrlf = isShell ? text.includes("\r\n") : /^.*\r/.test(text);
  if (!bom && !hasCrlf) return undefined;
  const cause = hasCrlf ? "has Windows line ends (CRLF)" : "begins with a byte order mark";
  const file = `'${join(folder, path).replaceAll("'", String.raw`'\''`)}'`;
  const command = String.raw`, or run: perl -pi -e 's/^\xEF\xBB\xBF//; s/\r$//' ${file}`;
  return {
    step: "environment",
    level: isShell ? "error" : "warning",
    message: `${path} ${cause}, so ${isShell ? "a shell cannot run it" : "it cannot be started by its name"}.`,
    fix: `Save it as plain UTF-8 with LF line ends${bom?.startsWith("utf-16") ? "." : command}`,
  };
}

export function brokenScripts({ folder }: Skill): Finding[] {
  const findings: Finding[] = [];
  let entries = 0;
  for (const [path, stats] of walkResolved(folder, (each) => NOT_THE_AUTHORS.test(each), "skip")) {
    if (++entries > MAX_ENTRIES) break;
    const mayBeScript = SHELL_NAME.test(path) || path.startsWith("scripts/") || (stats.mode & 0o100) !== 0;
    if (!stats.isFile() || !mayBeScript || stats.size > MAX_SCRIPT_BYTES) continue;
    try {
      const fault = scriptFault(folder, path, readResolved(join(folder, path), MAX_SCRIPT_BYTES), stats.mode);
      if (fault) findings.push(fault);
    } catch {
      const fix = `Make ${join(folder, path)} readable.`;
      findings.push({ step: "environment", level: "error", message: `${path} cannot be read.`, fix });
    }
  }
  return findings;
}
