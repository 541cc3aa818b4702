// `skills doctor`: prints the findings for one skill step by step, or an overview of all skills.
import { type Command } from "commander";
import { someOf, counted } from "../../lib/text/format.ts";
import {
  checkSkill,
  checkAllSkills,
  type SkillCheckup,
  type LibraryCheckup,
  type DoctorReport,
} from "../../manage/skills/doctor.ts";
import type { DoctorStep, DoctorFinding } from "../../skills/doctor.ts";
import { warn, printJson, print } from "../io.ts";
import { withAssistant, SHOW_STATUS } from "./shared.ts";

const MAX_SHOWN = 25;

const hasError = ({ findings }: DoctorReport): boolean => findings.some(({ level }) => level === "error");
const describe = ({ level, message, fix }: DoctorFinding): string => `   ${level}: ${message}\n   Fix: ${fix}`;

export function doctor(command: Command): Promise<void> {
  const [name] = command.args;
  const { message, json } = command.opts<{ message?: string; json?: true }>();
  const options = { ...SHOW_STATUS, message };
  return withAssistant(command, async (assistant) => {
    let reports: DoctorReport[];
    if (name) {
      const checkup = await checkSkill(assistant, name, options);
      reports = [checkup.report];
      if (!json) printSteps(checkup);
    } else {
      const checkup = await checkAllSkills(assistant, options);
      ({ reports } = checkup);
      checkup.warnings.forEach(warn);
      if (!json) printOverview(checkup);
    }
    if (json) printJson(reports);
    if (reports.some(hasError)) process.exitCode = 1;
  });
}

function printSteps({ report: { name, path, findings }, skippedSteps, rankNote }: SkillCheckup): void {
  if (!path) return print([name, "1. Path", ...findings.map(describe)].join("\n"));
  const unasked = 'none given. Add -m "a question" to see how it ranks.';
  const steps: [DoctorStep, title: string, whenFine: string][] = [
    ["path", "1. Path", "ok"],
    ["frontmatter", "2. Frontmatter", "ok"],
    ["environment", "3. Environment", "ok"],
    ["question", "4. Question", rankNote === undefined ? unasked : `ok. ${rankNote}`],
  ];
  const lines = steps.flatMap(([step, title, whenFine]) => {
    const own = findings.filter((finding) => finding.step === step);
    if (own.length > 0) return [title, ...own.map(describe)];
    return `${title}: ${skippedSteps.includes(step) ? "not checked, since the skill does not load" : whenFine}`;
  });
  print([`${name} (${path})`, ...lines].join("\n"));
}

function printOverview({ reports, bestMatches }: LibraryCheckup): void {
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
  if (!bestMatches) return;
  const places = bestMatches.map((name, at) => `${at + 1}. ${name}`).join("\n");
  print(`\nThe best matches for the question:\n${places || "None: no skill shares a word with it."}`);
}
