// The doctor's findings in words: step by step for one skill, or as an overview of all.
import { counted, someOf } from "../../lib/text/format.ts";
import type { DoctorFinding, DoctorStep } from "../../skills/doctor.ts";
import type { DoctorReport, LibraryCheckup, SkillCheckup } from "./doctor.ts";

const MAX_SHOWN = 25;

export const hasError = ({ findings }: DoctorReport): boolean => findings.some(({ level }) => level === "error");
const describe = ({ level, message, fix }: DoctorFinding): string => `   ${level}: ${message}\n   Fix: ${fix}`;

export function describeCheckup({ report: { name, path, findings }, skippedSteps, rankNote }: SkillCheckup): string {
  if (!path) return [name, "1. Path", ...findings.map(describe)].join("\n");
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
  return [`${name} (${path})`, ...lines].join("\n");
}

export function describeOverview({ reports, bestMatches }: LibraryCheckup): string {
  const broken = reports.filter(hasError);
  const doubtful = reports.filter((report) => report.findings.length > 0 && !hasError(report));
  const faulty = [...broken, ...doubtful];
  const notShown = faulty.slice(MAX_SHOWN).map(({ name }) => name);
  const places = bestMatches?.map((name, at) => `${at + 1}. ${name}`).join("\n");
  const paragraphs = [
    ...faulty
      .slice(0, MAX_SHOWN)
      .map(({ name, path, findings }) => `${name} (${path})\n${findings.map(describe).join("\n")}`),
    notShown.length > 0 && `Not shown: ${someOf(notShown)}. Name one, or use --json for all.`,
    `${counted(reports.length, "skill")}: ${reports.length - faulty.length} fine, ${doubtful.length} with warnings, ${broken.length} with errors.`,
    bestMatches && `The best matches for the question:\n${places || "None: no skill shares a word with it."}`,
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}
