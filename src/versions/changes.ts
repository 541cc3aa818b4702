// Which files differ between two versions, and a one-line description of that.
import type { TreeEntry, Tree } from "../domain/versions.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { tryDecodeText } from "../lib/text/decode.ts";
import type { Database } from "../store/database.ts";
import { contentOf, type Version } from "../store/versions.ts";

const MAX_NAMED = 4;

export interface Change {
  path: string;
  before: TreeEntry | undefined;
  after: TreeEntry | undefined;
}

/** What differs between two trees. Folders are listed only when nothing else differs. */
export function changesBetween(before: Tree, after: Tree): Change[] {
  const [old, now] = [before, after].map((tree) => new Map(tree.map((entry) => [entry.path, entry])));
  const all = [...new Set([...after, ...before].map(({ path }) => path))]
    .map((path) => ({ path, before: old?.get(path), after: now?.get(path) }))
    .filter((change) => JSON.stringify(change.before) !== JSON.stringify(change.after));
  const nonFolders = all.filter((change) =>
    [change.before, change.after].some((entry) => entry && entry.kind !== "folder"),
  );
  return nonFolders.length > 0 ? nonFolders : all;
}

/** Such as "changed SKILL.md, added scripts/run.py". `name` is used when the tracked item is a single file. */
export function describeChanges(changes: Change[], name: string, quote = (path: string): string => path): string {
  const named = changes.slice(0, MAX_NAMED).map(({ path, before, after }) => {
    const verb = !before ? "added" : after ? "changed" : "removed";
    return `${verb} ${quote(clip(oneLine(path || name), 60))}`;
  });
  return named.join(", ") + (changes.length > MAX_NAMED ? ` and ${changes.length - MAX_NAMED} more` : "");
}

/** The text of a persona or memory file in one version. Empty if the version does not hold it as text. */
export function textOfFile(db: Database, version: Version | undefined): string {
  const [entry] = version?.tree ?? [];
  return (entry?.kind === "file" && tryDecodeText(contentOf(db, entry.hash))) || "";
}
