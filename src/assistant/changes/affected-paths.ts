// Which skills and files a call of a tool may change, judged from its input.
import type { Subject } from "../../store/versions.ts";
import type { ToolContext } from "../../tools/define.ts";
import { resolveToolPath } from "../../tools/paths.ts";
import type { Lookout } from "../../versions/lookout.ts";
import { placeOf } from "../../versions/subjects.ts";

/** What one call of a tool may change. */
export type Reach =
  /** A command can change any skill, whether it names it or not. */
  | { kind: "command"; text: string }
  | {
      kind: "edit";
      /** These are walked in full, before the call and after it. */
      subjects(): Subject[];
      /** Whether to search the library for skills that come, go or get another SKILL.md. */
      searches: boolean;
    };

export type Estimate = (lookout: Lookout, input: Record<string, unknown>, scope: ToolContext) => Reach | undefined;

/** The tools that can write, by name. */
export const WRITERS: Record<string, Estimate> = {
  write_file: reachOfEdit,
  edit_file: reachOfEdit,
  exec: (_lookout, input) => reachOfCommand(input),
  mcp: (_lookout, input) => (input.action === "call" ? reachOfCommand(input) : undefined),
};

function reachOfEdit(lookout: Lookout, input: Record<string, unknown>, scope: ToolContext): Reach | undefined {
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
  return { kind: "edit", subjects: () => files.concat(lookout.skillWrittenAt(path) ?? []), searches };
}

function reachOfCommand(input: Record<string, unknown>): Reach {
  return { kind: "command", text: JSON.stringify(input) };
}
