// Which skills and files a call of a tool may change, judged from its input.
import { resolve } from "node:path";
import { expandPath } from "../config/paths.ts";
import type { Subject } from "../store/versions.ts";
import type { Scope } from "../tools/define.ts";
import { resolveToolPath } from "../tools/paths.ts";
import { SMALL_LIBRARY, type Lookout } from "./lookout.ts";
import { placeOf } from "./subjects.ts";

const MAX_WORDS = 500;

/** What one call of a tool may change. */
export interface Reach {
  /** These are walked in full, before the call and after it. */
  subjects(): Subject[];
  /** Whether to search the library for skills that come, go or get another SKILL.md. */
  searches: boolean;
  /** Whether the call could be what changed a skill that it does not name. */
  mayChangeOthers: boolean;
}

export type Estimate = (lookout: Lookout, input: Record<string, unknown>, scope: Scope) => Reach | undefined;

/** The tools that can write, by name. */
export const WRITERS: Record<string, Estimate> = {
  write_file: reachOfEdit,
  edit_file: reachOfEdit,
  exec: reachOfCommand,
  mcp: (lookout, input, scope) => (input.action === "call" ? reachOfCommand(lookout, input, scope) : undefined),
};

function reachOfEdit(lookout: Lookout, input: Record<string, unknown>, scope: Scope): Reach | undefined {
  let path: string;
  try {
    path = resolveToolPath(scope, String(input.path), "write");
  } catch {
    // The tool will say what is wrong with it.
    return undefined;
  }
  const files = lookout.files.filter((file) => placeOf(file).toLowerCase() === path.toLowerCase());
  const searches = lookout.isAmongSkills(path) || lookout.skillContaining(path) !== undefined;
  if (files.length === 0 && !searches) return undefined;
  return { subjects: () => files.concat(lookout.skillWrittenAt(path) ?? []), searches, mayChangeOthers: false };
}

/** A command can do anything. In a large library, its words and the loaded skills say where to look. */
function reachOfCommand(lookout: Lookout, input: Record<string, unknown>, scope: Scope): Reach {
  const cwd = expandPath(typeof input.working_dir === "string" ? input.working_dir : ".", scope.policy.cwd);
  const said = typeof input.command === "string" ? input.command : JSON.stringify(input);
  // What is in quotes counts both whole and word by word.
  const pieces = [...said.split(/["']/), ...said.split(/[\s"'`;&|<>()=,]+/)].filter((piece) => piece.length < 500);
  const words = [...new Set([".", ...pieces])].slice(0, MAX_WORDS).map((word) => ({ word, path: resolve(cwd, word) }));
  const loaded = scope.loadedSkills();
  const meansUnknownSkills = ({ word, path }: (typeof words)[number]): boolean =>
    (/^\S*\bskills(\/\S*)?$/.test(word) || lookout.isAmongSkills(path)) && !lookout.skillContaining(path);
  const subjects = (): Subject[] => [
    ...new Set([
      ...lookout.alwaysChecked(),
      ...loaded.flatMap(({ folder }) => lookout.skillContaining(folder) ?? []),
      ...words.flatMap(
        ({ word, path }) => lookout.skillWrittenAt(path) ?? lookout.skillsNamed(word.split("/")[0] ?? ""),
      ),
    ]),
  ];
  return {
    subjects,
    searches: scope.skills.all.length <= 2 * SMALL_LIBRARY || words.some(meansUnknownSkills),
    mayChangeOthers: true,
  };
}
