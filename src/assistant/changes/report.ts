import { basename, dirname } from "node:path";
import { PERSONA_FILES } from "../../config/workspace-files.ts";
// What the owner and the model are told when the bot has changed a skill or one of its own files.
import { previewPrompt } from "../../context/preview.ts";
import type { SkillSet } from "../../domain/skill.ts";
import type { Tree } from "../../domain/versions.ts";
import { codeSpan } from "../../lib/text/backticks.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { diagnose } from "../../skills/doctor/diagnose.ts";
import { findSubject, latestVersion, learntData, markDraft, type Subject, type Version } from "../../store/versions.ts";
import type { ToolContext } from "../../tools/define.ts";
import { changesBetween, describeChanges } from "../../versions/changes.ts";
import { withoutData } from "../../versions/data.ts";
import { omissions } from "../../versions/tree.ts";
import { rollbackCommand } from "../../versions/undo.ts";
import type { Assistant } from "../assistant.ts";

const MAX_REPORTED = 20;
/** A memory file is edited all the time. The owner is told only when one of this size or more loses half. */
const NOTABLE_MEMORY_BYTES = 500;

/** What a turn has done to one subject. */
interface Trail {
  before: Version | undefined;
  last: Version;
  told: boolean;
}

/** What one turn has changed so far, by path. */
export type TurnChanges = Map<string, Trail>;

interface Library {
  skills: SkillSet;
  /** Whether a skill was there before the call. */
  existed(path: string): boolean;
}

/** Tells the owner of what they have not yet heard in this turn, and returns the findings for the model. */
export function reportChanges(
  assistant: Assistant,
  scope: ToolContext,
  trails: TurnChanges,
  made: Version[],
  library: Library,
): string {
  const { db } = assistant;
  for (const version of made) {
    const trail = trails.get(version.path);
    if (trail) markDraft(db, trail.last.id);
    const start = trail ?? { before: latestVersion(db, version.path, version.number), told: false };
    trails.set(version.path, { ...start, last: version });
  }

  const changed = [...new Set(made.map(({ path }) => path))].flatMap((path) => {
    const [subject, trail] = [findSubject(db, path), trails.get(path)];
    return subject && trail ? { subject, trail } : [];
  });
  const news = changed.filter(({ subject, trail }) => !trail.told && !isRoutine(subject, trail));
  for (const { trail } of news) trail.told = true;
  const lines = news.slice(0, MAX_REPORTED).map(({ subject, trail }) => notice(assistant, subject, trail, library));
  const more = news.length - MAX_REPORTED;
  if (more > 0) lines.push(`And ${more} more skills. \`nanobot skills history NAME\` shows what changed in one.`);
  if (lines.length > 0) scope.post({ kind: "notice", text: lines.join("\n") });

  return changed
    .slice(0, MAX_REPORTED)
    .flatMap(({ subject, trail }) => findings(assistant, subject, trail.last.tree, library.skills))
    .join("\n");
}

function isRoutine({ kind, name }: Subject, { before, last }: Trail): boolean {
  if (kind === "skill" || PERSONA_FILES.includes(name)) return false;
  if (last.tree[0]?.kind === "unkept") return true;
  const size = (tree: Tree = []): number => (tree[0]?.kind === "file" ? tree[0].size : 0);
  return size(before?.tree) < NOTABLE_MEMORY_BYTES || size(last.tree) * 2 > size(before?.tree);
}

function notice({ config, db }: Assistant, subject: Subject, { before, last }: Trail, library: Library): string {
  const { kind, name, path } = subject;
  const what = kind === "skill" ? `the skill ${codeSpan(name)}` : codeSpan(name);
  if (!before && library.existed(path)) return `Changed ${what}. Its earlier state had not yet been kept.`;
  const undo = `Undo: ${codeSpan(rollbackCommand(config, db, subject, before?.number ?? 0))}`;
  if (last.tree.length === 0) return `Removed ${what}. ${undo}`;
  if (!before?.tree.length) return `Created ${what}. ${undo}`;
  const learnt = learntData(db, path);
  const changes = changesBetween(withoutData(before.tree, learnt), withoutData(last.tree, learnt));
  const lost = changes.some((change) => change.before?.kind === "unkept") ? " (not all of it had been kept)" : "";
  if (kind === "skill") return `Changed ${what}: ${describeChanges(changes, name, codeSpan)}${lost}. ${undo}`;
  return `${PERSONA_FILES.includes(name) ? "Changed" : "Removed most of"} ${what}${lost}. ${undo}`;
}

function findings({ config, db, secrets }: Assistant, subject: Subject, tree: Tree, skills: SkillSet): string[] {
  const { kind, name, path } = subject;
  const unkept = omissions(tree, name).slice(0, 3);
  if (kind === "file") {
    const { warnings } = previewPrompt({ config, db }, skills);
    const own = warnings.filter(
      (warning) => basename(warning.split(" ")[0] ?? "").toLowerCase() === name.toLowerCase(),
    );
    return [...own, ...unkept].map((warning) => `Doctor: ${warning}`);
  }
  const skill = skills.all.find((one) => one.folder === path || dirname(one.path) === path);
  if (!skill) return [];
  const found = diagnose({ config, secrets }, skill).map(({ level, message, fix }) => `- ${level}: ${message} ${fix}`);
  const lines = [...found, ...unkept.map((omission) => `- warning: ${omission}`)];
  return [`Doctor, on the skill ${oneLine(name)}:${lines.length > 0 ? "" : " no faults found."}`, ...lines];
}
