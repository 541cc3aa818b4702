// Tells a skill's data files from its instructions. Data is what the skill writes as it is used, such as
// `last-seen.txt`. A change to data makes no new version and no notice, and a rollback leaves data as it is.
import { basename, dirname, extname } from "node:path";
import type { TreeEntry, Tree } from "../domain/versions.ts";
import type { Change } from "./changes.ts";
import { isSkillFile } from "./tree.ts";

const CODE = /^\.([cm]?[jt]sx?|py|(ba|z)?sh|ps1|bat|rb|pl|php|lua|r|go|rs|swift|java|c|h|cpp|awk|jq|sql|applescript)$/;
const DOCUMENT = /^\.(mdx?|markdown|rst)$/;
const INSTRUCTION_FOLDER = /^(references?|assets|templates?|examples?|evals|docs|rules|prompts|agents)\//;
const INSTRUCTION_NAME =
  /prompt|template|schema|instruction|^(rules|requirements.*|package|pyproject|makefile|dockerfile|readme|licen[cs]e)$/;
const DATA_FOLDER = /^\.?(data|state|cache|logs?|out(put)?s?|memory|notes|journal|tmp)\//;
const STATE_EXTENSION = /^\.(log|db|sqlite3?|pid|tmp|cache|state)(-wal|-shm|-journal)?$/;
const STATE_NAME =
  /^\.?(last|seen)([-_.]|$)|(^|[-_.])(state|cache|logs?|history|seen|cursor|counter|journal|diary|progress)$|^\d{4}-\d\d-\d\d/;
/** A Markdown file counts as instructions, unless its name suggests that the skill writes to it. */
const NOTEBOOK_NAME = /(^|[-_.])(notes|memory|todos?|list|entries)$/;

/** Judges a file by its name and folder. For an `unclear` one, `detectDataFiles` decides from how it changes. */
function roleOf({ path, ...entry }: TreeEntry): "instructions" | "data" | "unclear" {
  const lower = path.toLowerCase();
  const extension = extname(lower);
  const name = basename(lower, extension);
  if (!path || isSkillFile(basename(lower)) || entry.kind === "link" || CODE.test(extension)) return "instructions";
  if (entry.kind === "file" && entry.mode & 0o100 && !extension) return "instructions";
  if (STATE_EXTENSION.test(extension)) return "data";
  const isShipped = INSTRUCTION_FOLDER.test(lower);
  if (DOCUMENT.test(extension) && isShipped) return "instructions";
  if (STATE_NAME.test(name)) return isShipped || DOCUMENT.test(extension) ? "unclear" : "data";
  if (isShipped || INSTRUCTION_NAME.test(name)) return "instructions";
  return DOCUMENT.test(extension) && !DATA_FOLDER.test(lower) && !NOTEBOOK_NAME.test(name) ? "instructions" : "unclear";
}

/** Whether its name alone shows a file to be instructions, and neither data nor the owner's settings. */
export function isInstructions(entry: TreeEntry): boolean {
  return roleOf(entry) === "instructions";
}

/** `dataFiles` holds the paths that `detectDataFiles` has found for this skill. */
export function isData(entry: TreeEntry, dataFiles: ReadonlySet<string>): boolean {
  const role = entry.kind === "folder" ? undefined : roleOf(entry);
  return role === "data" || (role === "unclear" && dataFiles.has(entry.path));
}

export function touchesInstructions(changes: Change[]): boolean {
  const entries = changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat());
  return entries.some((entry) => (entry.kind !== "folder" || !entry.path) && roleOf(entry) === "instructions");
}

export interface DataEvidence {
  /** Whether the file has only been appended to. */
  hasGrown(change: Change): boolean;
  /**
   * Whether a script has just written the file, and the previous version also changed it without changing instructions.
   */
  isRewrittenAgain(change: Change): boolean;
}

/**
 * The files that have just behaved like data: they appeared, grew or were rewritten again, and no instructions changed.
 */
export function detectDataFiles(changes: Change[], evidence: DataEvidence): string[] {
  if (touchesInstructions(changes)) return [];
  return changes
    .filter(({ after }) => after && after.kind !== "folder")
    .filter((change) => !change.before || evidence.hasGrown(change) || evidence.isRewrittenAgain(change))
    .map(({ path }) => path);
}

/** A tree without its data files, and without the folders that hold nothing else. */
export function withoutData(tree: Tree, dataFiles: ReadonlySet<string>): Tree {
  const [holdsData, holdsMore] = [new Set<string>(), new Set<string>()];
  const kept = tree.toReversed().filter((entry) => {
    const { path } = entry;
    const goes = isData(entry, dataFiles) || (holdsData.has(path) && !holdsMore.has(path));
    (goes ? holdsData : holdsMore).add(dirname(path));
    return !goes;
  });
  return kept.toReversed();
}

/** A tree with the data files of a newer tree in place of its own. Data files that the newer tree lacks are kept. */
export function withDataOf(state: Tree, newer: Tree, dataFiles: ReadonlySet<string>): Tree {
  const merged = new Map(state.map((entry) => [entry.path, entry]));
  const needed = new Set<string>();
  for (const entry of newer.toReversed()) {
    if (isData(entry, dataFiles) || needed.has(entry.path)) needed.add(entry.path).add(dirname(entry.path));
  }
  for (const entry of newer.filter(({ path }) => needed.has(path))) {
    const [own, parent] = [merged.get(entry.path), dirname(entry.path)];
    const hasPlace = merged.get(parent === "." ? "" : parent)?.kind === "folder" && (!own || isData(own, dataFiles));
    if (hasPlace) merged.set(entry.path, entry);
  }
  return [...merged.values()];
}
