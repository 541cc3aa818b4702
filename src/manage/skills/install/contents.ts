// The files of one skill, held in memory.
import { posix } from "node:path";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import type { Offer } from "./offers.ts";
import { isUnder, meter, parentOf, resolveIn, sizeOf, SKILL_LIMIT, type Fetched } from "./tree.ts";

export type Item = { mode: number; bytes: Uint8Array } | { link: string };
/** A skill's files and links, by their path in its folder. */
export type Contents = Map<string, Item>;

/**
 * A skill's files. A link within the skill stays one. A link to elsewhere in a repository or an archive, such as to
 * scripts that several skills share, becomes a copy. Any other is refused: from a folder on the disk, it could
 * lead to the owner's own files.
 */
export async function contentsOf({ tree, source }: Fetched, { folder, manifest }: Offer): Promise<Contents> {
  const fault = manifest.problems?.find(({ level }) => level === "error");
  if (fault) throw new Error(fault.message);
  const origins = new Map<string, [origin: string, mode: number]>();
  const contents: Contents = new Map();
  const count = meter("It", SKILL_LIMIT);

  function gather(from: string, to: string, isCopy: boolean): void {
    for (const [path, entry] of tree.entries) {
      if (!isUnder(path, from)) continue;
      const own = posix.join(to, path.slice(from ? from.length + 1 : 0));
      count(sizeOf(entry));
      if ("submodule" in entry) {
        throw new Error(`${own} is a git submodule. Clone it yourself, and install the folder.`);
      }
      if ("size" in entry) {
        origins.set(own, [path, entry.mode]);
        continue;
      }
      const target = resolveIn(tree, path);
      if (target !== undefined && isUnder(target, folder)) {
        const inner = `/${target.slice(folder.length)}`;
        contents.set(own, { link: posix.relative(`/${parentOf(own)}`, inner) || "." });
      } else if (target && source.kind !== "folder" && !isCopy) gather(target, own, true);
      else throw new Error(`${own} is a link to ${entry.link}, outside the skill. Put the file itself there.`);
    }
  }
  gather(folder, "", false);

  const wanted = [...origins];
  const read = await tree.read(wanted.map(([, [origin]]) => origin));
  wanted.forEach(([path, [, mode]], at) => contents.set(path, { mode, bytes: read[at] ?? new Uint8Array() }));
  return contents;
}

/** A hash for each path, of its content and of whether it can be run. */
export function hashesOf(contents: Contents): Map<string, string> {
  const hash = (item: Item): string =>
    "link" in item ? `link ${item.link}` : fingerprint(item.bytes) + (item.mode & 0o100 ? " x" : "");
  return new Map([...contents].map(([path, item]) => [path, hash(item)]));
}

/** The paths that were added, changed or removed. */
export function differences(a: Map<string, string>, b: Map<string, string>): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path)).sort();
}
