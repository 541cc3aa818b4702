// The line-by-line diff between two versions.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { TreeEntry, Tree } from "../domain/versions.ts";
import { tryDecodeText } from "../lib/text/decode.ts";
import type { Database } from "../store/database.ts";
import { contentOf } from "../store/versions.ts";
import { changesBetween, type Change } from "./changes.ts";

/** The time that a diff takes grows with the square of this. */
const MAX_CHANGED_LINES = 4000;

/**
 * A unified diff of the text files, with one line for each other change, such as to a mode, a link or a binary file.
 */
export function diffTrees(db: Database, before: Tree, after: Tree, name: string): string {
  return changesBetween(before, after)
    .map((change) => diffItem(db, { ...change, path: change.path || name }))
    .join("\n");
}

function diffItem(db: Database, { path, before, after }: Change): string {
  const summary = `${path}: ${describeItem(before)} -> ${describeItem(after)}`;
  const [old, now] = [before, after].map((entry) =>
    entry?.kind === "file" ? tryDecodeText(contentOf(db, entry.hash)) : "",
  );
  const isUnknown = before?.kind === "unkept" || after?.kind === "unkept";
  if (old === undefined || now === undefined) return `${summary} (not UTF-8 text, so no lines are shown)`;
  if (old === now || isUnknown) return summary;
  const patch = diffText(path, before && old, after && now);
  if (!patch) return `${summary} (over ${MAX_CHANGED_LINES} lines differ)`;
  const isOnlyText =
    !before || !after || (before.kind === "file" && after.kind === "file" && before.mode === after.mode);
  return isOnlyText ? patch : `${summary}\n${patch}`;
}

/** A unified diff of one file, whose text is undefined on a side where it does not exist. Undefined if too much differs. */
export function diffText(path: string, old: string | undefined, now: string | undefined): string | undefined {
  const [from, to] = [old === undefined ? "/dev/null" : `a/${path}`, now === undefined ? "/dev/null" : `b/${path}`];
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY };
  return createTwoFilesPatch(from, to, old ?? "", now ?? "", undefined, undefined, options)?.replace(/\n$/, "");
}

function describeItem(entry: TreeEntry | undefined): string {
  if (!entry) return "nothing";
  if (entry.kind === "link") return `a link to ${entry.target}`;
  if (entry.kind === "unkept") return `not kept, as ${entry.reason}`;
  return `${entry.kind === "file" ? `${entry.size} bytes` : "a folder"}, mode ${entry.mode.toString(8)}`;
}
