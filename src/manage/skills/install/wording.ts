// The previews of an install and an update, as the command line and a chat show them.
import type { Skill } from "../../../domain/skill.ts";
import { clip, oneLine } from "../../../lib/text/clip.ts";
import { counted, formatSize, someOf } from "../../../lib/text/format.ts";
import type { RemovalPlan } from "../remove.ts";
import type { InstallPlan } from "./install.ts";
import type { Loss } from "./losses.ts";
import type { SkillPreview } from "./preview.ts";
import type { Risk } from "./risks.ts";
import type { PlannedUpdate, UpToDateSkill } from "./update.ts";

const MAX_RISKS = 50;
const MAX_LOSSES = 20;

const listPaths = (paths: string[]): string => oneLine(someOf(paths));

/** One preview for each skill. */
export function describeInstall({ from, skills }: InstallPlan): string[] {
  return skills.map((skill) => {
    const replaces = skill.replaces && [skill.path, ...describeLosses(skill.replaces.losses)].join("\n");
    return describePreview(skill, { From: from, Replaces: replaces, "Same name": skill.sameNameAt });
  });
}

/** What a rollback could not bring back. Empty when the removal can be undone in full. */
export function describeRemoval({ skills }: RemovalPlan): string {
  const lost = skills.flatMap(({ name, losses }) => describeLosses(losses).map((loss) => `${name}: ${loss}`));
  return lost.length > 0 ? ["This cannot be undone in full.", ...lost].join("\n") : "";
}

export function describeUpdate(skill: UpToDateSkill | PlannedUpdate): string {
  if (skill.status === "up to date") {
    const edited = listPaths(skill.localChanges);
    return `${skill.name} is up to date${edited && `, with local changes to ${edited}`}. ${skill.suspicion ?? ""}`.trim();
  }
  return describePreview(skill, {
    From: skill.from,
    Changes: listPaths(skill.changes),
    Keeps: skill.keeps.length > 0 && `your local changes to ${listPaths(skill.keeps)}`,
    Overwrites: skill.overwrites.length > 0 && `your local changes to ${listPaths(skill.overwrites)}`,
    "Lost for good": describeLosses(skill.losses).join("\n"),
  });
}

function describePreview(skill: SkillPreview, moreRows: Record<string, string | false | undefined>): string {
  const { name, version, scriptFaults, risks } = skill;
  const about = details({
    Description: clip(skill.description, 1024),
    Files: `${counted(skill.fileCount, "file")}, ${formatSize(skill.totalBytes)}`,
    Scripts: someOf(skill.scripts),
    Needs: describeNeeds(skill) || "nothing that it declares",
    "Not ready": skill.unmet.join("\n"),
    "Is given": skill.grantedVariables.join(", "),
    "Always on": skill.alwaysOn && "its instructions go into every prompt",
    Disabled: skill.disabled && `until you run: nanobot skills enable ${name}`,
    ...moreRows,
    Page: skill.listing?.page,
    Audits: skill.listing?.audit,
    Flagged: skill.listing?.suspicion,
  });
  const faults = scriptFaults.slice(0, MAX_RISKS).map(({ message, fix }) => `  Warning: ${message}\n    ${fix}`);
  return `${[version ? `${name} ${oneLine(version)}` : name, about, ...faults, ...describeRisks(risks)].join("\n")}\n`;
}

function describeRisks(risks: Risk[]): string[] {
  if (risks.length === 0) return [];
  return [
    "  Warning: it downloads or decodes something and runs it, as malware does. Read before you agree:",
    ...risks.slice(0, MAX_RISKS).map(({ path, line, text }) => `    ${oneLine(path)}:${line}: ${text}`),
    ...(risks.length > MAX_RISKS ? [`    and ${counted(risks.length - MAX_RISKS, "more line")}`] : []),
  ];
}

/** A line for each loss, up to a screenful. */
function describeLosses(losses: Loss[]): string[] {
  const more = losses.length - MAX_LOSSES;
  return [...losses.slice(0, MAX_LOSSES).map(({ sentence }) => sentence), ...(more > 0 ? [`And ${more} more.`] : [])];
}

/** Lines of `label  value`, without those that have no value. */
export function details(rows: Record<string, string | false | undefined>): string {
  const lines = Object.entries(rows).flatMap(([label, value]) =>
    value ? [`  ${label.padEnd(13)}${value.replaceAll("\n", `\n${" ".repeat(15)}`)}`] : [],
  );
  return lines.join("\n");
}

/** What a skill says that it needs, whether or not that is there. */
export function describeNeeds({ requires = {}, allowedTools }: Pick<Skill, "requires" | "allowedTools">): string {
  const { bins, anyBins, env, os, mcp } = requires;
  const kinds = {
    programs: bins,
    "one of": anyBins,
    variables: env,
    systems: os,
    "MCP servers": mcp,
    tools: allowedTools,
  };
  return Object.entries(kinds)
    .flatMap(([kind, names]) => (names ? [`${kind}: ${names.join(", ")}`] : []))
    .join("; ");
}
