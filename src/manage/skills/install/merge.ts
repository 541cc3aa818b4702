import { differences, hashesOf, type SkillFiles } from "./skill-files.ts";

export interface Merge {
  /** The new version, with the local changes that it does not touch. */
  contents: SkillFiles;
  kept: string[];
  /** Local changes that `contents` does not have. */
  lost: string[];
}

/** Brings a new version and the local changes together, file by file. `base` is what was installed. */
export function mergeUpdate(base: Map<string, string>, local: SkillFiles, upstream: SkillFiles): Merge {
  const [mine, theirs] = [hashesOf(local), hashesOf(upstream)];
  const merge: Merge = { contents: new Map(upstream), kept: [], lost: [] };
  for (const path of differences(base, mine)) {
    if (mine.get(path) === theirs.get(path)) continue;
    const item = local.get(path);
    // A local link is not made again: the agent may have made it, and the copy would be trusted as the owner's.
    if (base.get(path) !== theirs.get(path) || (item && "link" in item)) {
      merge.lost.push(path);
      continue;
    }
    merge.kept.push(path);
    if (item) merge.contents.set(path, item);
    else merge.contents.delete(path);
  }
  return merge;
}
