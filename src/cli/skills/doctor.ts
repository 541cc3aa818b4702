import { setImmediate } from "node:timers/promises";
import type { Command } from "commander";
import type { Assistant } from "../../assistant/assistant.ts";
import { SUGGESTED } from "../../assistant/turn/user-message.ts";
import type { Skill, SkillSet } from "../../domain/skill.ts";
import { counted } from "../../lib/text/format.ts";
import { diagnoseMissing } from "../../manage/skills/doctor/missing.ts";
import { standingFor, type Standing } from "../../manage/skills/doctor/question.ts";
import { diagnose, isMisplaced, type DoctorFinding, type DoctorStep } from "../../skills/doctor.ts";
import { foldName } from "../../skills/library.ts";
import { print, printJson, warn } from "../io.ts";
import { someOf } from "./describe.ts";
import { sayIfSlow, INDEXING, promptView, withSkills } from "./open.ts";

interface Options {
  message?: string;
  json?: true;
}

interface Report {
  name: string;
  path?: string;
  findings: DoctorFinding[];
  question?: Pick<Standing, "rank" | "of" | "above">;
}

const MAX_SHOWN = 25;
const BATCH = 250;

const hasError = ({ findings }: Report): boolean => findings.some(({ level }) => level === "error");
const describe = ({ level, message, fix }: DoctorFinding): string => `   ${level}: ${message}\n   Fix: ${fix}`;

export function doctor(command: Command): Promise<void> {
  const [name] = command.args;
  const options = command.opts<Options>();
  return withSkills(command, async (skills, assistant) => {
    const reports = name
      ? [await checkOne(assistant, skills, name, options)]
      : await checkAll(assistant, skills, options);
    if (options.json) printJson(reports);
    if (reports.some(hasError)) process.exitCode = 1;
  });
}

async function checkOne(
  assistant: Assistant,
  skills: SkillSet,
  name: string,
  { message, json }: Options,
): Promise<Report> {
  const skill = skills.find(name);
  if (!skill) {
    const findings = diagnoseMissing(assistant.config, skills, name);
    if (!json) print([name, "1. Path", ...findings.map(describe)].join("\n"));
    return { name, findings };
  }
  const loads = skill.status !== "invalid";
  const { summary } = promptView(assistant, skills);
  const standing =
    loads && message
      ? await sayIfSlow(INDEXING, standingFor(assistant.ranker, skills, summary, skill, message))
      : undefined;
  const findings = [
    ...diagnose(assistant, skill),
    ...namesakes(assistant, skills, skill),
    ...(standing?.findings ?? []),
  ];

  const unchecked = "not checked, since the skill does not load";
  const unasked = loads ? 'none given. Add -m "a question" to see how it ranks.' : unchecked;
  const steps: [DoctorStep, string, string][] = [
    ["path", "1. Path", "ok"],
    ["frontmatter", "2. Frontmatter", isMisplaced(skill) ? unchecked : "ok"],
    ["environment", "3. Environment", loads ? "ok" : unchecked],
    ["question", "4. Question", standing ? `ok. ${standing.note}` : unasked],
  ];
  const lines = steps.flatMap(([step, title, otherwise]) => {
    const own = findings.filter((finding) => finding.step === step);
    return own.length > 0 ? [title, ...own.map(describe)] : [`${title}: ${otherwise}`];
  });
  if (!json) print([`${skill.name} (${skill.path})`, ...lines].join("\n"));
  const question = standing && { rank: standing.rank, of: standing.of, above: standing.above };
  return { name: skill.name, path: skill.path, findings, question };
}

/** The copy that the user is editing may not be the one that is used. */
function namesakes(assistant: Assistant, skills: SkillSet, skill: Skill): DoctorFinding[] {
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

async function checkAll(assistant: Assistant, skills: SkillSet, { message, json }: Options): Promise<Report[]> {
  const reports = await sayIfSlow(`Checking ${skills.all.length} skills…`, diagnoseAll(assistant, skills.all));
  promptView(assistant, skills).warnings.forEach(warn);
  const best = message ? await bestMatches(assistant, skills, message) : [];
  for (const [at, { path }] of best.entries()) {
    const report = reports.find((each) => each.path === path);
    const above = best.slice(0, at).map(({ name }) => name);
    if (report) report.question = { rank: at + 1, of: skills.offered.length, above };
  }
  if (!json) printOverview(reports);
  if (!json && message) {
    const places = best.map(({ name }, at) => `${at + 1}. ${name}`).join("\n");
    print(`\nThe best matches for the question:\n${places || "None: no skill shares a word with it."}`);
  }
  return reports;
}

function printOverview(reports: Report[]): void {
  const broken = reports.filter(hasError);
  const doubtful = reports.filter((report) => report.findings.length > 0 && !hasError(report));
  const faulty = [...broken, ...doubtful];
  for (const { name, path, findings } of faulty.slice(0, MAX_SHOWN)) {
    print(`${name} (${path})\n${findings.map(describe).join("\n")}\n`);
  }
  if (faulty.length > MAX_SHOWN) {
    print(`Not shown: ${someOf(faulty.slice(MAX_SHOWN).map(({ name }) => name))}. Name one, or use --json for all.\n`);
  }
  print(
    `${counted(reports.length, "skill")}: ${reports.length - faulty.length} fine, ${doubtful.length} with warnings, ${broken.length} with errors.`,
  );
}

async function bestMatches({ ranker }: Assistant, skills: SkillSet, message: string): Promise<Skill[]> {
  const ranking = ranker.rank(skills.offered, message, { audience: "private", limit: SUGGESTED });
  return (await sayIfSlow(INDEXING, ranking)).map(({ skill }) => skill);
}

async function diagnoseAll(assistant: Assistant, skills: Skill[]): Promise<Report[]> {
  const reports: Report[] = [];
  for (const skill of skills) {
    // A skill that was turned off or overridden, or a built-in one that was never set up, is no failure of the whole.
    const isIdle = skill.status === "disabled" || skill.status === "shadowed" || skill.source === "builtin";
    const findings = diagnose(assistant, skill).map((finding): DoctorFinding =>
      isIdle ? { ...finding, level: "warning" } : finding,
    );
    reports.push({ name: skill.name, path: skill.path, findings });
    if (reports.length % BATCH === 0) await setImmediate();
  }
  return reports;
}
