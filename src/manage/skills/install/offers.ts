// The skills that a source has to choose from.
import { posix } from "node:path";
import type { Manifest } from "../../../domain/skill.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { parseSkillFile } from "../../../skills/parse.ts";
import { MAX_SKILL_BYTES } from "../../../skills/read.ts";
import { sourceName } from "./source.ts";
import { isUnder, meter, parentOf, resolveIn, sizeOf, SOURCE_LIMIT, type Fetched } from "./tree.ts";

export interface Offer {
  /** What its folder will be called. */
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

/** Repositories often keep a copy of a skill for each agent. Of identical ones, the shallowest visible one is offered. */
export async function offersIn({ tree, source, within }: Fetched): Promise<Offer[]> {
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
  const count = meter("The source", SOURCE_LIMIT);
  for (const file of readable) count(sizeOf(tree.entries.get(file)));
  const texts = new Map((await tree.read(readable)).map((bytes, at) => [readable[at], bytes]));

  const offers = new Map<string, Offer>();
  for (const [folder, file] of skills) {
    const bytes = texts.get(file);
    const own = posix.basename(folder) || sourceName(source);
    const manifest = bytes ? parseSkillFile(bytes, own) : TOO_LARGE;
    // When the whole repository or archive is one skill, its frontmatter has the better name.
    const alias = !folder && source.kind !== "folder" ? manifest.alias : undefined;
    const name = alias && isSkillName(alias) ? alias : asSkillName(own);
    const key = `${name} ${fingerprint(bytes ?? folder)}`;
    if (!offers.has(key)) offers.set(key, { name, folder, manifest });
  }
  return [...offers.values()];
}
