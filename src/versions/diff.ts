import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { Item, Tree } from "../domain/versions.ts";
import { tryDecodeText } from "../lib/text/decode.ts";
import type { Database } from "../store/database.ts";
import { contentOf } from "../store/versions.ts";
import { changesBetween, type Change } from "./changes.ts";

/** The time that a diff takes grows with the square of this. */
const MAX_CHANGED_LINES = 4000;

/** A unified diff of the text files, with a line for each change that is not in a text. */
export function diffTrees(db: Database, before: Tree, after: Tree, name: string): string {
  return changesBetween(before, after)
    .map((change) => diffItem(db, { ...change, path: change.path || name }))
    .join("\n");
}

function diffItem(db: Database, { path, before, after }: Change): string {
  const summary = `${path}: ${describeItem(before)} -> ${describeItem(after)}`;
  const [old, now] = [before, after].map((item) =>
    item?.kind === "file" ? tryDecodeText(contentOf(db, item.hash)) : "",
  );
  const isUnknown = before?.kind === "unkept" || after?.kind === "unkept";
  if (old === undefined || now === undefined) return `${summary} (not UTF-8 text, so no lines are shown)`;
  if (old === now || isUnknown) return summary;
  const [from, to] = [before ? `a/${path}` : "/dev/null", after ? `b/${path}` : "/dev/null"];
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(from, to, old, now, undefined, undefined, options)?.replace(/\n$/, "");
  if (!patch) return `${summary} (over ${MAX_CHANGED_LINES} lines differ)`;
  const isOnlyText =
    !before || !after || (before.kind === "file" && after.kind === "file" && before.mode === after.mode);
  return isOnlyText ? patch : `${summary}\n${patch}`;
}

function describeItem(item: Item | undefined): string {
  if (!item) return "nothing";
  if (item.kind === "link") return `a link to ${item.target}`;
  if (item.kind === "unkept") return `not kept, as ${item.reason}`;
  return `${item.kind === "file" ? `${item.size} bytes` : "a folder"}, mode ${item.mode.toString(8)}`;
}
