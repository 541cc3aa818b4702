// Lists the skills that a fetched source offers, and reads the files of a chosen one into memory.
import { posix } from "node:path";
import type { Manifest } from "../../../domain/skill.ts";
import { OperationError } from "../../../lib/errors.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { realNameOf } from "../../../skills/names.ts";
import { parseSkillFile } from "../../../skills/parse.ts";
import { MAX_SKILL_BYTES } from "../../../skills/read.ts";
import {
  isUnder,
  sizeLimiter,
  parentOf,
  resolveIn,
  sizeOf,
  SOURCE_LIMIT,
  SKILL_LIMIT,
  type FetchedSource,
} from "./source-tree.ts";
import { sourceName } from "./source.ts";

export interface OfferedSkill {
  /** The name of the folder that it will be installed as. */
  name: string;
  /** Its folder in the source. */
  folder: string;
  manifest: Manifest;
}

const TOO_LARGE: Manifest = {
  description: "",
  problems: [{ level: "error", message: "Its SKILL.md is over 1 MB. Move the detail into references/." }],
};

export function isSkillName(name: string): boolean {
  return /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u.test(name);
}

function asSkillName(text: string): string {
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? ["skill"];
  return isSkillName(text) ? text : words.join("-").toLowerCase().slice(0, 64);
}

/**
 * Repositories often have a copy of a skill for each agent. Of identical copies only one is offered: outside dot
 * folders if possible, and then the shallowest.
 */
export async function listOfferedSkills({ tree, source, within, listing }: FetchedSource): Promise<OfferedSkill[]> {
  const files = new Map<string, string>();
  for (const path of tree.entries.keys()) {
    if (!/(^|\/)skill\.md$/i.test(path) || !isUnder(path, within) || /(^|\/)node_modules\//.test(path)) continue;
    const real = resolveIn(tree, path) ?? "";
    if ("size" in (tree.entries.get(real) ?? {})) files.set(parentOf(path), real);
  }
  const isNested = (folder: string): boolean =>
    folder !== "" && (files.has(parentOf(folder)) || isNested(parentOf(folder)));
  const isHidden = (folder: string): number => Number(/(^|\/)\./.test(folder));
  const depth = (folder: string): number => folder.split("/").length;
  const skills = [...files]
    .filter(([folder]) => !isNested(folder))
    .sort(([a], [b]) => isHidden(a) - isHidden(b) || depth(a) - depth(b));

  const readable = skills.map(([, file]) => file).filter((file) => sizeOf(tree.entries.get(file)) <= MAX_SKILL_BYTES);
  const count = sizeLimiter("The source", SOURCE_LIMIT);
  for (const file of readable) count(sizeOf(tree.entries.get(file)));
  const texts = new Map((await tree.read(readable)).map((bytes, at) => [readable[at], bytes]));

  const offers = new Map<string, OfferedSkill>();
  for (const [folder, file] of skills) {
    const bytes = texts.get(file);
    const listedAs = folder === within ? listing?.name : undefined;
    const own = listedAs ?? (posix.basename(folder) || sourceName(source));
    const manifest = bytes ? parseSkillFile(bytes, own) : TOO_LARGE;
    // When the whole repository or archive is one skill, its frontmatter has the better name.
    const alias = !folder && !listedAs && source.kind !== "folder" ? manifest.alias : undefined;
    const name = alias && isSkillName(alias) ? alias : (realNameOf(own, manifest.alias) ?? asSkillName(own));
    const key = `${name} ${fingerprint(bytes ?? folder)}`;
    if (!offers.has(key)) offers.set(key, { name, folder, manifest });
  }
  return [...offers.values()];
}

export type FileOrLink = { mode: number; bytes: Uint8Array } | { link: string };
/** A skill's files and links, by their path in its folder. */
export type SkillFiles = Map<string, FileOrLink>;

/**
 * Reads a skill's files. A link within the skill stays a link. A link to elsewhere in a repository or an archive, such
 * as to scripts that several skills share, becomes a copy. Any other link is refused, since it could lead to the
 * owner's own files.
 */
export async function readOfferedSkill(
  { tree, source }: FetchedSource,
  { folder, manifest }: OfferedSkill,
): Promise<SkillFiles> {
  const fault = manifest.problems?.find(({ level }) => level === "error");
  if (fault) throw new OperationError(fault.message);
  const origins = new Map<string, [origin: string, mode: number]>();
  const contents: SkillFiles = new Map();
  const count = sizeLimiter("It", SKILL_LIMIT);

  function gather(from: string, to: string, isCopy: boolean): void {
    for (const [path, entry] of tree.entries) {
      if (!isUnder(path, from)) continue;
      const own = posix.join(to, path.slice(from ? from.length + 1 : 0));
      count(sizeOf(entry));
      if ("submodule" in entry) {
        throw new OperationError(`${own} is a git submodule. Clone it yourself, and install the folder.`);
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
      else throw new OperationError(`${own} is a link to ${entry.link}, outside the skill. Put the file itself there.`);
    }
  }
  gather(folder, "", false);

  const wanted = [...origins];
  const read = await tree.read(wanted.map(([, [origin]]) => origin));
  wanted.forEach(([path, [, mode]], at) => contents.set(path, withRunnableScript(read[at] ?? new Uint8Array(), mode)));
  return contents;
}

/**
 * Makes a script that has a `#!` line start by its name, as its skill will call it. Many are published without the mode
 * for that, or with the byte order mark and line ends of Windows.
 */
function withRunnableScript(bytes: Uint8Array, mode: number): FileOrLink {
  const start = /^(\xef\xbb\xbf)?#! ?\/[^\r\n]*(\r\n)?/.exec(Buffer.from(bytes.subarray(0, 256)).toString("latin1"));
  if (!start) return { mode, bytes };
  const [, bom = "", hasCrlf] = start;
  const script = Buffer.from(bytes.subarray(bom.length));
  return {
    mode: mode | ((mode & 0o444) >> 2),
    bytes: hasCrlf ? Buffer.from(script.toString("latin1").replaceAll("\r\n", "\n"), "latin1") : script,
  };
}

/** A hash for each path, of its content and of whether it can be run. */
export function hashesOf(contents: SkillFiles): Map<string, string> {
  const hash = (item: FileOrLink): string =>
    "link" in item ? `link ${item.link}` : fingerprint(item.bytes) + (item.mode & 0o100 ? " x" : "");
  return new Map([...contents].map(([path, item]) => [path, hash(item)]));
}

/** The paths that were added, changed or removed. */
export function differences(a: Map<string, string>, b: Map<string, string>): string[] {
  return [...new Set([...a.keys(), ...b.keys()])].filter((path) => a.get(path) !== b.get(path)).sort();
}
