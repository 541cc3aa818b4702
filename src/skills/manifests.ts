// Gets the manifest of each skill that was found, from the cache where its SKILL.md is unchanged.
import { setImmediate } from "node:timers/promises";
import type { Manifest, Skill } from "../domain/skill.ts";
import { describeError, mayPass } from "../lib/errors.ts";
import { readResolved } from "../sandbox/files.ts";
import type { Database } from "../store/database.ts";
import { parsedUnder, saveParsed, type ParsedSkill } from "../store/parsed-skills.ts";
import type { FoundSkill } from "./discover.ts";
import { MAX_SKILL_BYTES } from "./read.ts";

/** Raise this when the parser reads a file differently, so that stored results are made again. */
const PARSER_VERSION = 4;
const BATCH = 250;

export interface DescribedSkill extends FoundSkill, Manifest, Pick<Skill, "folderEntry"> {
  /** Reading its file failed with a temporary error, so it must be read again even if it has not changed. */
  needsRetry?: true;
}

/** Adds to each skill found under one root what its file says. A file that has not changed is not opened. */
export async function describeAll(db: Database, root: string, found: FoundSkill[]): Promise<DescribedSkill[]> {
  const known = found.length > 0 ? parsedUnder(db, root) : new Map<string, ParsedSkill>();
  const stampOf = (skill: FoundSkill): string => `${PARSER_VERSION}:${skill.stamp}`;
  const stale = found.filter((skill) => !skill.fault && known.get(skill.path)?.stamp !== stampOf(skill));

  const toRetry = new Set<FoundSkill>();

  for (let start = 0; start < stale.length; start += BATCH) {
    const { parseSkillFile } = await import("./parse.ts");
    const batch = stale.slice(start, start + BATCH).map((skill): [string, ParsedSkill] => {
      try {
        const manifest = parseSkillFile(readResolved(skill.file, MAX_SKILL_BYTES), skill.name);
        return [skill.path, { stamp: stampOf(skill), manifest }];
      } catch (error) {
        if (mayPass(error)) toRetry.add(skill);
        return [skill.path, { stamp: "", manifest: unreadable(`Cannot be read: ${describeError(error)}`) }];
      }
    });
    saveParsed(db, batch, []);
    // Clone the entries, because V8 keeps a whole file's text in memory as long as a substring of it is in use.
    for (const [path, entry] of structuredClone(batch)) known.set(path, entry);
    await setImmediate();
  }

  const described = found.map((skill) => {
    const manifest = skill.fault ? unreadable(skill.fault) : known.get(skill.path)?.manifest;
    known.delete(skill.path);
    return Object.assign({ description: "" }, manifest, skill, toRetry.has(skill) && { needsRetry: true as const });
  });
  if (known.size > 0) saveParsed(db, [], [...known.keys()]);
  return described;
}

function unreadable(message: string): Manifest {
  return { description: "", problems: [{ level: "error", message }] };
}
