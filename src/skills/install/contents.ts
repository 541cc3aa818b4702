// The skills in a tree, and the files of each.
import { posix } from "node:path";
import { decodeText } from "../../text/decode.ts";
import { fingerprint } from "../../text/fingerprint.ts";
import { parseSkill } from "../parse.ts";
import { MAX_SKILL_BYTES } from "../read.ts";
import type { Manifest } from "../skill.ts";
import type { Fetched } from "./git.ts";
import { sourceName } from "./source.ts";
import { meter, resolveIn, SKILL_LIMIT, SOURCE_LIMIT, type Entry } from "./tree.ts";

export type Item = { mode: number; bytes: Uint8Array } | { link: string };
/** A skill's files and links, by their path in its folder. */
export type Contents = Map<string, Item>;

export interface Offer {
  /** What its folder will be called. */
  name: string;
  /** Its folder in the source. */
  folder: string;
  manifest: Manifest;
}

const parentOf = (path: string): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));
const isUnder = (path: string, folder: string): boolean => !folder || `${path}/`.startsWith(`${folder}/`);
const sizeOf = (entry: Entry | undefined): number => (entry && "size" in entry ? entry.size : 0);

export function isSkillName(name: string): boolean {
  return /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u.test(name);
}

function asSkillName(text: string): string {
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? ["skill"];
  return isSkillName(text) ? text : words.join("-").toLowerCase().slice(0, 64);
}

/** The skills in a source. Of identical copies, which repositories keep for each agent, only the plainest counts. */
export async function offersIn({ tree, source, within }: Fetched): Promise<Offer[]> {
  const files = new Map<string, string>();
  for (const path of tree.entries.keys()) {
    if (!/(^|\/)skill\.md$/i.test(path) || !isUnder(path, within) || /(^|\/)node_modules\//.test(path)) continue;
    const real = resolveIn(tree, path) ?? "";
    if ("size" in (tree.entries.get(real) ?? {})) files.set(parentOf(path), real);
  }
  const isNested = (folder: string): boolean =>
    folder !== "" && (files.has(parentOf(folder)) || isNested(parentOf(folder)));
  const obscurity = (folder: string): number => folder.split("/").length + (/(^|\/)\./.test(folder) ? 100 : 0);
  const skills = [...files].filter(([folder]) => !isNested(folder)).sort(([a], [b]) => obscurity(a) - obscurity(b));

  const readable = skills.map(([, file]) => file).filter((file) => sizeOf(tree.entries.get(file)) <= MAX_SKILL_BYTES);
  const count = meter("The source", SOURCE_LIMIT);
  for (const file of readable) count(sizeOf(tree.entries.get(file)));
  const texts = new Map((await tree.read(readable)).map((bytes, at) => [readable[at], bytes]));

  const offers = new Map<string, Offer>();
  for (const [folder, file] of skills) {
    const bytes = texts.get(file);
    const own = posix.basename(folder) || sourceName(source);
    const manifest = bytes ? parseSkill(decodeText(bytes), own) : TOO_LARGE;
    // A repository or an archive is often called something else than the one skill that it is.
    const alias = !folder && source.kind !== "folder" ? manifest.alias : undefined;
    const name = alias && isSkillName(alias) ? alias : asSkillName(own);
    const key = `${name} ${fingerprint(bytes ?? folder)}`;
    if (!offers.has(key)) offers.set(key, { name, folder, manifest });
  }
  return [...offers.values()];
}

const TOO_LARGE: Manifest = {
  description: "",
  problems: [{ level: "error", message: "Its SKILL.md is over 1 MB. Move the detail into references/." }],
};

/**
 * A skill's files. A link within the skill stays one. A link to elsewhere in a repository or an archive, such as to
 * scripts that several skills share, becomes a copy. Any other is refused: around a folder lie the owner's own files.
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
      if ("submodule" in entry)
        throw new Error(`${own} is a git submodule. Clone it yourself, and install the folder.`);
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
