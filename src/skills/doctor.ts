// Checks one skill for what would keep it from working: its place, frontmatter, requirements, files and scripts.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import type { Config } from "../config/config.ts";
import type { Secrets } from "../config/secrets.ts";
import { commandNamed } from "../domain/chat-commands.ts";
import type { Manifest, Problem, Skill } from "../domain/skill.ts";
import { estimateTokens } from "../domain/tokens.ts";
import { describeError } from "../lib/errors.ts";
import { someOf } from "../lib/text/format.ts";
import { readResolved, walkResolved } from "../sandbox/files.ts";
import { policyFor } from "../sandbox/policy.ts";
import { readSkillText } from "./read.ts";
import { linesOf, referencesIn } from "./references.ts";
import { requirementCheck } from "./requirements.ts";
import { readCases } from "./test-cases.ts";

export type DoctorStep = "path" | "frontmatter" | "environment" | "question";

export interface DoctorFinding {
  step: DoctorStep;
  /** An error keeps the skill, or a part of it, from working. */
  level: "error" | "warning";
  message: string;
  fix: string;
}

interface DoctorContext {
  config: Config;
  secrets: Secrets;
}

/** What is wrong with a skill's path, frontmatter and environment, in that order. */
export function diagnose(context: DoctorContext, skill: Skill): DoctorFinding[] {
  const problems = skill.problems ?? [];
  if (isMisplaced(skill)) return problems.map((problem) => fromProblem("path", problem, skill));
  const written = diagnoseText(skill);
  if (skill.status === "invalid") return written;
  const environment = [
    ...unmetNeeds(skill),
    ...ungrantedKey(context, skill),
    ...instructionProblems(skill),
    ...brokenScripts(skill),
    ...brokenCases(skill),
  ];
  return [...notInUse(skill), ...nameClash(skill), ...written, ...environment];
}

type WrittenSkill = Manifest & Pick<Skill, "name" | "path">;

/** The findings that need only the text of the SKILL.md. */
export function diagnoseText(skill: WrittenSkill): DoctorFinding[] {
  const { problems = [] } = skill;
  const written = problems.map((problem) => fromProblem("frontmatter", problem, skill));
  return problems.some(({ level }) => level === "error") ? written : [...written, ...triggerProblems(skill)];
}

/** Something that was meant as a skill and has no SKILL.md to read. */
export function isMisplaced(skill: Skill): boolean {
  return skill.file === skill.folder;
}

/**
 * Splits a message of the parser or the library, whose last sentence is the fix. `otherwise` is for one that has none.
 */
function causeAndFix(text: string, otherwise: string): Pick<DoctorFinding, "message" | "fix"> {
  const end = text.lastIndexOf(". ");
  return end < 0 ? { message: text, fix: otherwise } : { message: text.slice(0, end + 1), fix: text.slice(end + 2) };
}

function fromProblem(step: DoctorStep, { level, message, line }: Problem, skill: WrittenSkill): DoctorFinding {
  const otherwise = message.startsWith("Its name")
    ? `Write "name: ${skill.name}", or rename the folder.`
    : `Correct ${skill.path}.`;
  return { step, level, ...causeAndFix(line ? `Line ${line}: ${message}` : message, otherwise) };
}

function notInUse({ status, reasons }: Skill): DoctorFinding[] {
  const reason = reasons.join(" ");
  if (status === "disabled") return [{ step: "path", level: "error", message: "It is disabled.", fix: reason }];
  if (status !== "shadowed") return [];
  return [{ step: "path", level: "error", ...causeAndFix(`It is shadowed: ${reason}`, "Rename one.") }];
}

function nameClash({ name, modelOnly, always }: Skill): DoctorFinding[] {
  // A skill that is always on needs no command.
  const clash = !modelOnly && !always && commandClash(name);
  return clash ? [{ step: "path", level: "warning", ...clash }] : [];
}

/** Lengths in tokens. Under `least`, a description is too short. Under `ample`, it must say when to use the skill. */
const DESCRIPTION = { least: 8, ample: 20 };
const SAYS_WHEN =
  /\b(when(ever)?|use (it |this )?(for|to|if)|if|triggers?|asks?|asked)\b|[当當时時问問]|用于|用於|とき|場合/i;

function triggerProblems({ name, description, always, userOnly, modelOnly }: WrittenSkill): DoctorFinding[] {
  const found = (message: string, fix: string): DoctorFinding[] => [
    { step: "frontmatter", level: "warning", message, fix },
  ];
  const rewrite = 'Say what the skill does, then "Use when …" with the words that people would ask in.';
  if (userOnly && modelOnly) {
    const message = "Neither the model nor the user may start it.";
    return [
      { step: "frontmatter", level: "error", message, fix: "Remove disable-model-invocation or user-invocable." },
    ];
  }
  if (always || userOnly) return [];
  if (/\bTODO:/.test(description)) return found("The description still has a TODO.", rewrite);
  const tokens = estimateTokens(description);
  const thin = tokens < DESCRIPTION.least || (tokens < DESCRIPTION.ample && !SAYS_WHEN.test(description));
  return thin ? found(`The description ("${description}") is too thin to say when to use ${name}.`, rewrite) : [];
}

function unmetNeeds(skill: Skill): DoctorFinding[] {
  if (skill.status !== "unavailable") return [];
  return skill.reasons.map((reason) => ({
    step: "environment",
    level: "error",
    message: `It ${reason}.`,
    fix: fixFor(reason, skill),
  }));
}

/** A missing `primaryEnv` only warns, because many skills do a part of their work without their key. */
function ungrantedKey({ config, secrets }: DoctorContext, skill: Skill): DoctorFinding[] {
  const { primaryEnv, requires } = skill;
  if (!primaryEnv || requires?.env?.includes(primaryEnv)) return [];
  const unmet = requirementCheck(config, secrets, policyFor(config, "private"));
  return unmet({ ...skill, requires: { env: [primaryEnv] }, allowedTools: [] }).map((reason) => ({
    step: "environment",
    level: "warning",
    message: `Its commands would not get its key (primaryEnv): it ${reason}.`,
    fix: fixFor(reason, skill),
  }));
}

function fixFor(reason: string, { name, source }: Skill): string {
  const variable = /^needs (\S+)(?: granted|, which the owner gives)/.exec(reason)?.[1];
  if (variable) {
    const grant =
      source === "project"
        ? { tools: { exec: { allowedEnvKeys: [variable] } } }
        : { skills: { entries: { [name]: { env: { [variable]: `\${${variable}}` } } } } };
    const command = source === "project" ? "Export" : `Run nanobot secrets set ${name} ${variable}. Or export`;
    return `Commands get only the variables that the config grants. ${command} it, and add ${JSON.stringify(grant).slice(1, -1)}`;
  }
  if (reason.startsWith("gets none")) return "Confirm only if you trust this skill with those secrets.";
  if (reason.endsWith("rename one")) return "Rename one of the two folders.";
  if (reason.startsWith("works only")) return "Run nanobot on that system, or correct os in the frontmatter.";
  if (reason.startsWith("needs the MCP")) return "Add the server to the config, or take it out of allowed-tools.";
  return "Install it, or add the folder that it is in to tools.exec.pathAppend in the config.";
}

function brokenCases(skill: Skill): DoctorFinding[] {
  try {
    readCases(skill);
    return [];
  } catch (error) {
    const fix = "Correct the file, or `nanobot skills test` cannot use it.";
    return [{ step: "environment", level: "error", ...causeAndFix(describeError(error), fix) }];
  }
}

/** A skill may have the name of a chat command, and `/name` then never reaches it. */
export function commandClash(name: string): Pick<DoctorFinding, "message" | "fix"> | undefined {
  const fix = `Use $${name.toLowerCase()} to call the skill, or rename it.`;
  return commandNamed(name) ? { message: `/${name} is nanobot's own.`, fix } : undefined;
}

/** What a user types to call a skill. */
export function invocationOf(name: string): string {
  return commandClash(name) ? `$${name.toLowerCase()}` : `/${name}`;
}

function instructionProblems(skill: Skill): DoctorFinding[] {
  try {
    const text = readSkillText(skill.file);
    return [...unfilledScaffold(text), ...absentFiles(skill, text)];
  } catch (error) {
    return [
      { step: "environment", level: "error", message: describeError(error), fix: `Make ${skill.path} readable.` },
    ];
  }
}

/** What `skills new`, and other tools like it, leave for the author to replace. */
const PLACEHOLDER = /^ {0,8}((\d+\.|[-*]|#+) +)?\[?TODO:|^Delete this comment when you are done/;

function unfilledScaffold(text: string): DoctorFinding[] {
  const numbers = linesOf(text).flatMap(({ number, line, isCode }) =>
    !isCode && PLACEHOLDER.test(line) ? String(number) : [],
  );
  if (numbers.length === 0) return [];
  const message = `The scaffold is not filled in: the model would follow its placeholders, at line ${someOf(numbers)}.`;
  return [
    {
      step: "environment",
      level: "warning",
      message,
      fix: "Replace each TODO with a real step, and delete the scaffold's comment.",
    },
  ];
}

const MAX_ABSENT = 20;

function absentFiles(skill: Skill, text: string): DoctorFinding[] {
  // A project's skill may well mean the project's own scripts.
  const bases = skill.source === "project" ? [skill.folder, dirname(dirname(skill.root))] : [skill.folder];
  return [...referencesIn(text)]
    .filter(([path]) => !bases.some((base) => existsSync(join(base, path))))
    .slice(0, MAX_ABSENT)
    .map(([path, { line, level }]) => ({
      step: "environment",
      level,
      message: `Line ${line} refers to ${path}, which is not there.`,
      fix: `Put the file at ${join(skill.folder, path)}, or correct the path.`,
    }));
}

const MAX_SCRIPT_BYTES = 2 ** 20;
const MAX_SCANNED_ENTRIES = 2000;
const NOT_THE_AUTHORS = /(^|\/)(\.[^/]*|node_modules|__pycache__|venv)$/;
const SHELL_NAME = /\.(ba|z|k)?sh$/i;
const SHELL_SHEBANG = /^#!.{0,100}\b(ba|z|k|da)?sh\b/;

/**
 * Finds CRLF line ends or a byte order mark that would keep a script from running. `path` is relative to `folder`,
 * which is named in the fix.
 */
export function scriptFault(folder: string, path: string, bytes: Uint8Array, mode: number): DoctorFinding | undefined {
  const bom = getBOMEncoding(bytes);
  const text = Buffer.from(bytes.subarray(bom === "utf-8" ? 3 : 0, MAX_SCRIPT_BYTES)).toString("latin1");
  const isShell = SHELL_NAME.test(path) || SHELL_SHEBANG.test(text);
  // Interpreters other than shells accept such files, so those fail only when started through their #! line.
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

/** The files of a skill that may be scripts, by their paths within its folder. */
export function* scriptsOf({ folder }: Skill): Generator<{ path: string; mode: number; read: () => Buffer }> {
  let entries = 0;
  for (const [path, stats] of walkResolved(folder, (each) => NOT_THE_AUTHORS.test(each), "skip")) {
    if (++entries > MAX_SCANNED_ENTRIES) break;
    const mayBeScript = SHELL_NAME.test(path) || path.startsWith("scripts/") || (stats.mode & 0o100) !== 0;
    if (!stats.isFile() || !mayBeScript || stats.size > MAX_SCRIPT_BYTES) continue;
    yield { path, mode: stats.mode, read: () => readResolved(join(folder, path), MAX_SCRIPT_BYTES) };
  }
}

function brokenScripts(skill: Skill): DoctorFinding[] {
  const { folder } = skill;
  const findings: DoctorFinding[] = [];
  for (const { path, mode, read } of scriptsOf(skill)) {
    try {
      const fault = scriptFault(folder, path, read(), mode);
      if (fault) findings.push(fault);
    } catch {
      const fix = `Make ${join(folder, path)} readable.`;
      findings.push({ step: "environment", level: "error", message: `${path} cannot be read.`, fix });
    }
  }
  return findings;
}
