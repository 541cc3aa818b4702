import type { Config } from "../../config/config.ts";
// Why a skill would not fire, as far as its own files and its status can tell.
import type { Secrets } from "../../config/secrets.ts";
import type { Problem, Skill } from "../../domain/skill.ts";
import { estimateTokens } from "../../domain/tokens.ts";
import { describeError } from "../../lib/errors.ts";
import { policyFor } from "../../sandbox/policy.ts";
import { requirementCheck } from "../requirements.ts";
import { readCases } from "../test-cases.ts";
import { absentFiles } from "./files.ts";
import type { Finding, Step } from "./finding.ts";
import { commandClash } from "./name.ts";
import { brokenScripts } from "./scripts.ts";

interface Setting {
  config: Config;
  secrets: Secrets;
}

/** What is wrong with a skill's path, frontmatter and environment, in that order. */
export function diagnose(setting: Setting, skill: Skill): Finding[] {
  const problems = skill.problems ?? [];
  if (isMisplaced(skill)) return problems.map((problem) => fromProblem("path", problem, skill));
  const written = problems.map((problem) => fromProblem("frontmatter", problem, skill));
  if (skill.status === "invalid") return written;
  const environment = [
    ...unmetNeeds(skill),
    ...ungrantedKey(setting, skill),
    ...absentFiles(skill),
    ...brokenScripts(skill),
    ...brokenCases(skill),
  ];
  return [...notInUse(skill), ...nameClash(skill), ...written, ...hardToStart(skill), ...environment];
}

/** Something that was meant as a skill and has no SKILL.md to read. */
export function isMisplaced(skill: Skill): boolean {
  return skill.file === skill.folder;
}

/** The parser's and the library's messages end with their fix. */
function causeAndFix(text: string, otherwise: string): Pick<Finding, "message" | "fix"> {
  const end = text.lastIndexOf(". ");
  return end < 0 ? { message: text, fix: otherwise } : { message: text.slice(0, end + 1), fix: text.slice(end + 2) };
}

function fromProblem(step: Step, { level, message, line }: Problem, skill: Skill): Finding {
  const otherwise = message.startsWith("Its name")
    ? `Write "name: ${skill.name}", or rename the folder.`
    : `Correct ${skill.path}.`;
  return { step, level, ...causeAndFix(line ? `Line ${line}: ${message}` : message, otherwise) };
}

function notInUse({ status, reasons }: Skill): Finding[] {
  const reason = reasons.join(" ");
  if (status === "disabled") return [{ step: "path", level: "error", message: "It is disabled.", fix: reason }];
  if (status !== "shadowed") return [];
  return [{ step: "path", level: "error", ...causeAndFix(`It is shadowed: ${reason}`, "Rename one.") }];
}

function nameClash({ name, modelOnly }: Skill): Finding[] {
  const clash = !modelOnly && commandClash(name);
  return clash ? [{ step: "path", level: "warning", ...clash }] : [];
}

/** In tokens. Under `least`, a description is too thin. Under `ample`, it must have a word that says when to use it. */
const DESCRIPTION = { least: 8, ample: 20 };
const SAYS_WHEN =
  /\b(when(ever)?|use (it |this )?(for|to|if)|if|triggers?|asks?|asked)\b|[当當时時问問]|用于|用於|とき|場合/i;

function hardToStart({ name, description, always, userOnly, modelOnly }: Skill): Finding[] {
  const found = (message: string, fix: string): Finding[] => [{ step: "frontmatter", level: "warning", message, fix }];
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

function unmetNeeds(skill: Skill): Finding[] {
  if (skill.status !== "unavailable") return [];
  return skill.reasons.map((reason) => ({
    step: "environment",
    level: "error",
    message: `It ${reason}.`,
    fix: remedy(reason, skill),
  }));
}

/** `primaryEnv` is no requirement: many skills do a part of their work without their key. */
function ungrantedKey({ config, secrets }: Setting, skill: Skill): Finding[] {
  const { primaryEnv, requires } = skill;
  if (!primaryEnv || requires?.env?.includes(primaryEnv)) return [];
  const unmet = requirementCheck(config, secrets, policyFor(config, "private"));
  return unmet({ ...skill, requires: { env: [primaryEnv] }, allowedTools: [] }).map((reason) => ({
    step: "environment",
    level: "warning",
    message: `Its commands would not get its key (primaryEnv): it ${reason}.`,
    fix: remedy(reason, skill),
  }));
}

function remedy(reason: string, { name, source }: Skill): string {
  const variable = /^needs (\S+) granted/.exec(reason)?.[1];
  if (variable) {
    const grant =
      source === "project"
        ? { tools: { exec: { allowedEnvKeys: [variable] } } }
        : { skills: { entries: { [name]: { env: { [variable]: `\${${variable}}` } } } } };
    return `Commands get only the variables that the config grants. Export it, and add ${JSON.stringify(grant).slice(1, -1)}`;
  }
  if (reason.endsWith("rename one")) return "Rename one of the two folders.";
  if (reason.startsWith("works only")) return "Run nanobot on that system, or correct os in the frontmatter.";
  if (reason.startsWith("needs the MCP")) return "Add the server to the config, or take it out of allowed-tools.";
  return "Install it, or add the folder that it is in to tools.exec.pathAppend in the config.";
}

function brokenCases(skill: Skill): Finding[] {
  try {
    readCases(skill);
    return [];
  } catch (error) {
    const fix = "Correct the file, or `nanobot skills test` cannot use it.";
    return [{ step: "environment", level: "error", ...causeAndFix(describeError(error), fix) }];
  }
}
