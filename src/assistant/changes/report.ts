// What the owner and the model are told when the bot has changed a skill, a persona file or a memory file.
import { basename, dirname } from "node:path";
import { PERSONA_FILES } from "../../config/workspace-files.ts";
import { previewPrompt } from "../../context/preview.ts";
import { isApi } from "../../domain/callers.ts";
import { isTerminal } from "../../domain/channel.ts";
import { withChatCommands } from "../../domain/chat-commands.ts";
import type { SkillSet } from "../../domain/skill.ts";
import type { Tree } from "../../domain/versions.ts";
import { codeSpan } from "../../lib/text/backticks.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { diagnose } from "../../skills/doctor.ts";
import {
  findTrackedItem,
  latestVersion,
  learnedDataFiles,
  markDraft,
  type TrackedItem,
  type Version,
} from "../../store/versions.ts";
import type { ToolContext } from "../../tools/define.ts";
import { changesBetween, describeChanges } from "../../versions/changes.ts";
import { withoutData } from "../../versions/skill-data.ts";
import { describeOmissions } from "../../versions/tree.ts";
import { rollbackCommand, undoInChat } from "../../versions/undo-command.ts";
import type { Assistant } from "../assistant.ts";

const MAX_REPORTED = 20;
/** Memory files change all the time. The owner is told only when one of at least this size loses half its content. */
const NOTABLE_MEMORY_BYTES = 500;

/** What a turn has done to one skill or file. `told` is set once the owner has had a notice about it. */
interface ItemChange {
  before: Version | undefined;
  last: Version;
  told: boolean;
}

/** What one turn has changed so far, by path. */
export type TurnChanges = Map<string, ItemChange>;

interface SkillsAfterCall {
  skills: SkillSet;
  /** Whether a skill was there before the call. */
  existed(path: string): boolean;
}

/**
 * Sends the owner one notice per turn for each changed skill or file. `made` holds the versions that a tool call has
 * just caused. Returns the doctor's findings on them, for the model to read.
 */
export function reportChanges(
  assistant: Assistant,
  context: ToolContext,
  turnChanges: TurnChanges,
  made: Version[],
  library: SkillsAfterCall,
): string {
  const { db } = assistant;
  for (const version of made) {
    const change = turnChanges.get(version.path);
    if (change) markDraft(db, change.last.id);
    const start = change ?? { before: latestVersion(db, version.path, version.number), told: false };
    turnChanges.set(version.path, { ...start, last: version });
  }

  const changed = [...new Set(made.map(({ path }) => path))].flatMap((path) => {
    const [item, change] = [findTrackedItem(db, path), turnChanges.get(path)];
    return item && change ? { item, change } : [];
  });
  const news = changed.filter(({ item, change }) => !change.told && !isRoutine(item, change));
  for (const { change } of news) change.told = true;
  const { address } = context.work.origin;
  // The API has no chat commands.
  const offersShellCommands = isTerminal(address) || isApi(address);
  const lines = news
    .slice(0, MAX_REPORTED)
    .map(({ item, change }) => notice(assistant, item, change, library, offersShellCommands));
  const more = news.length - MAX_REPORTED;
  const undoAll = isApi(address) ? "" : " /undo takes back all that this turn has changed.";
  if (more > 0) lines.push(`And ${more} more skills.${undoAll}`);
  if (lines.length > 0) context.post({ kind: "notice", text: lines.join("\n") });

  const found = changed
    .slice(0, MAX_REPORTED)
    .flatMap(({ item, change }) => findings(assistant, item, change.last.tree, library.skills))
    .join("\n");
  // The model passes these fixes on to the user.
  return offersShellCommands ? found : withChatCommands(found);
}

function isRoutine({ kind, name }: TrackedItem, { before, last }: ItemChange): boolean {
  if (kind === "skill" || PERSONA_FILES.includes(name)) return false;
  if (last.tree[0]?.kind === "unkept") return true;
  const size = (tree: Tree = []): number => (tree[0]?.kind === "file" ? tree[0].size : 0);
  return size(before?.tree) < NOTABLE_MEMORY_BYTES || size(last.tree) * 2 > size(before?.tree);
}

function notice(
  { config, db }: Assistant,
  item: TrackedItem,
  { before, last }: ItemChange,
  library: SkillsAfterCall,
  offersShellCommands: boolean,
): string {
  const { kind, name, path } = item;
  const what = kind === "skill" ? `the skill ${codeSpan(name)}` : codeSpan(name);
  if (!before && library.existed(path)) return `Changed ${what}. Its earlier state had not yet been kept.`;
  const undo = `Undo: ${codeSpan((offersShellCommands ? rollbackCommand : undoInChat)(config, db, item, before?.number ?? 0))}`;
  if (last.tree.length === 0) return `Removed ${what}. ${undo}`;
  if (!before?.tree.length) return `Created ${what}. ${undo}`;
  const dataFiles = learnedDataFiles(db, path);
  const changes = changesBetween(withoutData(before.tree, dataFiles), withoutData(last.tree, dataFiles));
  const lost = changes.some((change) => change.before?.kind === "unkept") ? " (not all of it had been kept)" : "";
  if (kind === "skill") return `Changed ${what}: ${describeChanges(changes, name, codeSpan)}${lost}. ${undo}`;
  return `${PERSONA_FILES.includes(name) ? "Changed" : "Removed most of"} ${what}${lost}. ${undo}`;
}

function findings({ config, db, secrets }: Assistant, item: TrackedItem, tree: Tree, skills: SkillSet): string[] {
  const { kind, name, path } = item;
  const unkept = describeOmissions(tree, name).slice(0, 3);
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
