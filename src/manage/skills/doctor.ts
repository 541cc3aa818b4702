// Answers "why does this skill not fire?", for one skill or for all. It adds to the checks in skills/doctor.ts how a
// skill ranks for a message, and where a missing skill may be.
import { basename, dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Assistant } from "../../assistant/assistant.ts";
import { SUGGESTED } from "../../assistant/turn/message-skills.ts";
import type { Config } from "../../config/config.ts";
import { previewPrompt } from "../../context/preview.ts";
import type { Skill, SkillSet, Summary } from "../../domain/skill.ts";
import { closest } from "../../lib/text/suggest.ts";
import { entriesOf } from "../../sandbox/disk.ts";
import {
  isMisplaced,
  diagnose,
  diagnoseText,
  invocationOf,
  commandClash,
  type DoctorStep,
  type DoctorFinding,
} from "../../skills/doctor.ts";
import { EXAMPLES_FILE } from "../../skills/examples.ts";
import { invocationsIn, parseSlash } from "../../skills/invocation.ts";
import { foldName } from "../../skills/names.ts";
import { parseSkill } from "../../skills/parse.ts";
import { skillLine } from "../../skills/summary.ts";
import { reportIfSlow, rankForOwner, libraryWarnings, currentSkills, type OperationOptions } from "./operation.ts";

const BATCH = 250;

export interface DoctorOptions extends OperationOptions {
  /** A message that should lead to the skill. */
  message?: string;
}

export interface DoctorReport {
  name: string;
  /** Absent when no skill has the name. */
  path?: string;
  findings: DoctorFinding[];
  question?: QuestionRank;
}

/** Where a skill ranks for a message. */
export interface QuestionRank {
  /** From 1. Null when it shares no word with the message. */
  rank: number | null;
  of: number;
  /** The best of the skills that outrank it. */
  above: string[];
}

export interface SkillCheckup {
  report: DoctorReport;
  /** The steps that could not be checked, because the skill does not load. */
  skippedSteps: DoctorStep[];
  /** How it ranks, in words. Absent when it was not ranked, and empty when a finding says it. */
  rankNote?: string;
}

export interface LibraryCheckup {
  reports: DoctorReport[];
  warnings: string[];
  /** The names of the best matches for the message, if one was given. */
  bestMatches?: string[];
}

/** A name that no skill has is not an error here: the findings then say where the skill may be. */
export async function checkSkill(
  assistant: Assistant,
  name: string,
  options: DoctorOptions = {},
): Promise<SkillCheckup> {
  const skills = await currentSkills(assistant, options);
  const skill = skills.find(name);
  if (!skill) {
    const findings = diagnoseMissing(assistant.config, skills, name);
    return { report: { name, findings }, skippedSteps: ["frontmatter", "environment", "question"] };
  }
  const findings = [...diagnose(assistant, skill), ...diagnoseOtherCopies(assistant, skills, skill)];
  const report = { name: skill.name, path: skill.path, findings };
  if (isMisplaced(skill)) return { report, skippedSteps: ["frontmatter", "environment", "question"] };
  if (skill.status === "invalid") return { report, skippedSteps: ["environment", "question"] };
  if (!options.message) return { report, skippedSteps: [] };

  const { summary } = previewPrompt(assistant, skills);
  const ranking = diagnoseQuestion(assistant, skills, summary, skill, options.message, options);
  const { note, findings: more, ...question } = await ranking;
  return { report: { ...report, findings: [...findings, ...more], question }, skippedSteps: [], rankNote: note };
}

/** What is wrong with a SKILL.md that is not saved yet, as far as its text alone shows. */
export function checkDraft(name: string, text: string): DoctorFinding[] {
  return diagnoseText({ ...parseSkill(text, name), name, path: "SKILL.md" });
}

export async function checkAllSkills(assistant: Assistant, options: DoctorOptions = {}): Promise<LibraryCheckup> {
  const skills = await currentSkills(assistant, options);
  const reports = await reportIfSlow(
    options,
    `Checking ${skills.all.length} skills…`,
    diagnoseAll(assistant, skills.all),
  );
  const warnings = libraryWarnings(assistant, skills);
  if (!options.message) return { reports, warnings };

  const matches = await rankForOwner(assistant, skills.offered, options.message, {
    ...options,
    limit: SUGGESTED,
    likelyOnly: true,
  });
  const bestMatches = matches.map(({ skill }) => skill.name);
  for (const [at, { skill }] of matches.entries()) {
    const report = reports.find(({ path }) => path === skill.path);
    if (report) report.question = { rank: at + 1, of: skills.offered.length, above: bestMatches.slice(0, at) };
  }
  return { reports, warnings, bestMatches };
}

async function diagnoseAll(assistant: Assistant, skills: Skill[]): Promise<DoctorReport[]> {
  const reports: DoctorReport[] = [];
  for (const skill of skills) {
    // A skill that was turned off or overridden, or a built-in one that was never set up, must not fail the whole check.
    const onlyWarns = skill.status === "disabled" || skill.status === "shadowed" || skill.source === "builtin";
    const findings = diagnose(assistant, skill).map((finding): DoctorFinding =>
      onlyWarns ? { ...finding, level: "warning" } : finding,
    );
    reports.push({ name: skill.name, path: skill.path, findings });
    if (reports.length % BATCH === 0) await setImmediate();
  }
  return reports;
}

/** The copy that the user is editing may not be the one that is used. */
function diagnoseOtherCopies(assistant: Assistant, skills: SkillSet, skill: Skill): DoctorFinding[] {
  const others = skills.all.filter(
    (other) => other !== skill && other.source !== "builtin" && foldName(other.name) === foldName(skill.name),
  );
  return others.flatMap((other) =>
    diagnose(assistant, other)
      .filter(({ step, level }) => level === "error" && (other.status === "invalid" || step === "path"))
      .map((finding) => ({
        ...finding,
        level: other.status === "invalid" ? "error" : "warning",
        message: `The copy at ${other.path} is not used. ${finding.message}`,
      })),
  );
}

interface QuestionDiagnosis extends QuestionRank {
  note: string;
  findings: DoctorFinding[];
}

/** The last step: whether the model can see a skill, and how the skill ranks for one message. */
export async function diagnoseQuestion(
  assistant: Assistant,
  skills: SkillSet,
  summary: Summary,
  skill: Skill,
  question: string,
  options: OperationOptions = {},
): Promise<QuestionDiagnosis> {
  // A disabled or shadowed skill is ranked as it would be once that is fixed.
  const candidates = skills.offered.includes(skill) ? skills.offered : [skill, ...skills.offered];
  const ranked = await rankForOwner(assistant, candidates, question, { ...options, limit: candidates.length });
  const at = ranked.findIndex((match) => match.skill === skill);
  const above = ranked.slice(0, at < 0 ? SUGGESTED : Math.min(at, SUGGESTED)).map((match) => match.skill.name);
  const place = { rank: at < 0 ? null : at + 1, of: candidates.length, above };
  const fine = (note: string): QuestionDiagnosis => ({ ...place, note, findings: [] });
  const faulty = (level: DoctorFinding["level"], message: string, fix: string): QuestionDiagnosis => ({
    ...place,
    note: "",
    findings: [{ step: "question", level, message, fix }],
  });

  const clash = commandClash(parseSlash(question)?.name ?? "");
  if (clash) return faulty("error", `${clash.message} No skill sees that message.`, `Use ${invocationOf(skill.name)}.`);
  if (invocationsIn(question, skills).some((call) => call.skill === skill)) {
    return fine("The message calls it by name.");
  }
  if (skill.userOnly) {
    return faulty(
      "error",
      "The model is never told of it.",
      `Type ${invocationOf(skill.name)}, or remove disable-model-invocation.`,
    );
  }
  if (skill.always) return fine("It is always on, whatever the question.");

  const isCut =
    summary.shortfall !== undefined && candidates === skills.offered && !summary.text.includes(skillLine(skill));
  const suggested = ranked.filter(({ isLikely }) => isLikely).slice(0, SUGGESTED);
  const isSuggested = suggested.some((match) => match.skill === skill);
  const among = `${isSuggested ? "but it is" : "and it is not"} among the matches that are added to this message`;
  const cutNote = isCut ? ` The prompt has no room for its whole description, ${among}.` : "";
  if (at === 0 && (isSuggested || !isCut)) return fine(`It ranks 1 of ${candidates.length}.${cutNote}`);
  const rivals = above.length > 0 ? ` Above it: ${above.join(", ")}${at > SUGGESTED ? " and more" : ""}.` : "";
  const rank =
    at < 0 ? "It does not rank: it shares no word with the question." : `It ranks ${at + 1} of ${candidates.length}.`;
  return faulty(
    isCut && !isSuggested ? "error" : "warning",
    rank + rivals + cutNote,
    `Put the question's words into its description, and the question into its ${EXAMPLES_FILE}.`,
  );
}

/**
 * Folders that are not searched, but where people put skills. Each is tried under the workspace, the config's folder,
 * the project and home.
 */
const WRONG_FOLDERS = [
  "",
  "skill",
  "skills",
  "Skills",
  ".skills",
  ".agent/skills",
  ".codex/skills",
  ".cursor/skills",
  ".openclaw/skills",
  ".openclaw/workspace/skills",
  "Downloads",
];

/** For a name that no skill has: where such a skill may have been put by mistake, or which name was meant. */
export function diagnoseMissing(config: Config, skills: SkillSet, name: string): DoctorFinding[] {
  const { workspace, home, project } = config.paths;
  const right = join(workspace, "skills", name, "SKILL.md");
  const error = (message: string, fix: string): DoctorFinding => ({ step: "path", level: "error", message, fix });
  const isNamed = (path: string): boolean =>
    foldName(basename(path).replace(/^\.|\.(md|zip|skill)$/gi, "")) === foldName(name);
  const isSkill = (path: string): boolean =>
    /\.(md|zip|skill)$/i.test(path) || entriesOf(path).some(([, entry]) => /^skill\.md$/i.test(entry.name));
  const straysIn = (folder: string): string[] =>
    entriesOf(folder).flatMap(([path]) => (isNamed(path) && isSkill(path) ? [path] : []));

  const bases = [workspace, dirname(config.paths.config), ...(project ? [project] : []), home];
  const strays = new Set(bases.flatMap((base) => WRONG_FOLDERS.flatMap((folder) => straysIn(join(base, folder)))));
  const misplaced = [...strays].map((path) =>
    error(
      `${path} is not where skills are looked for.`,
      /\.md$/i.test(path) ? `Move it to ${right}.` : `Run: nanobot skills install ${JSON.stringify(path)}`,
    ),
  );
  const nested = skills.all.flatMap((outer) =>
    [...straysIn(outer.folder), ...straysIn(join(outer.folder, "skills"))].map((path) =>
      error(`${path} is inside the skill ${outer.name}, and counts as part of it.`, `Move it so that it is ${right}.`),
    ),
  );
  const loose = skills.all
    .filter(({ path, root }) => dirname(path) === root && /^skill\.md$/i.test(basename(path)))
    .map(({ path }) => error(`${path} has no folder of its own.`, `If it is ${name}, move it to ${right}.`));
  const unsearched = skills.warnings.map((warning) => error(warning, "If the skill is there, mend that first."));

  const names = skills.all.map((skill) => skill.name);
  const near = closest(name, names) ?? names.find((known) => foldName(known).includes(foldName(name)));
  const fix = near
    ? `Did you mean ${near}?`
    : `Its file belongs at ${right}. \`nanobot skills list\` shows what was found.`;
  return [error(`There is no skill ${name}.`, fix), ...misplaced, ...nested, ...loose, ...unsearched];
}
