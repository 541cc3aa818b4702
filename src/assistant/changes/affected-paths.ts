// Which skills and files a call of a tool may change, judged from its input.
import type { TrackedItem } from "../../store/versions.ts";
import type { ToolContext } from "../../tools/define.ts";
import { resolveToolPath } from "../../tools/paths.ts";
import type { ChangeDetector } from "../../versions/change-detector.ts";
import { diskPathOf } from "../../versions/tracked-items.ts";

/** What one call of a tool may change. */
export type AffectedPaths =
  /** A command can change any skill, whether it names it or not. */
  | { kind: "command"; text: string }
  | {
      kind: "edit";
      /** The skills and files to snapshot in full, before the call and after it. */
      items(): TrackedItem[];
      /** Whether the edit may add or remove a skill, so that the library must be searched again. */
      searches: boolean;
    };

export type PathEstimator = (
  detector: ChangeDetector,
  input: Record<string, unknown>,
  context: ToolContext,
) => AffectedPaths | undefined;

/** The tools that can write, by name. */
export const WRITING_TOOLS: Record<string, PathEstimator> = {
  write_file: affectedByEdit,
  edit_file: affectedByEdit,
  exec: (_detector, input) => affectedByCommand(input),
  process: (_detector, input) => (input.action === "list" ? undefined : affectedByCommand(input)),
  request_access: (_detector, input) => (input.command ? affectedByCommand(input) : undefined),
  mcp: (_detector, input) => (input.action === "call" ? affectedByCommand(input) : undefined),
};

function affectedByEdit(
  detector: ChangeDetector,
  input: Record<string, unknown>,
  context: ToolContext,
): AffectedPaths | undefined {
  let path: string;
  try {
    path = resolveToolPath(context, String(input.path), "write");
  } catch {
    // The tool will say what is wrong with it.
    return undefined;
  }
  const files = detector.files.filter((file) => diskPathOf(file).toLowerCase() === path.toLowerCase());
  const searches = detector.isAmongSkills(path) || detector.skillContaining(path) !== undefined;
  if (files.length === 0 && !searches) return undefined;
  return { kind: "edit", items: () => files.concat(detector.skillWrittenAt(path) ?? []), searches };
}

function affectedByCommand(input: Record<string, unknown>): AffectedPaths {
  return { kind: "command", text: JSON.stringify(input) };
}
