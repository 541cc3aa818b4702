// The `list_dir` tool.
import { join } from "node:path";
import * as z from "zod";
import { isMissing } from "../lib/errors.ts";
import { listResolved } from "../sandbox/files.ts";
import { permits, type Policy } from "../sandbox/policy.ts";
import { defineTool, type ToolDefinition } from "./define.ts";
import { noSuchFile, resolveToolPath } from "./paths.ts";

const MAX_ENTRIES = 2000;
const NOT_ENTERED = new Set([".git", "node_modules", "__pycache__", ".venv", "venv"]);

export function listDirTool(): ToolDefinition {
  return defineTool({
    name: "list_dir",
    description: "List a folder.",
    parameters: { path: z.string(), recursive: z.boolean().optional() },
    readOnly: true,
    run({ path, recursive = false }, context) {
      const folder = resolveToolPath(context, path, "read");
      const lines: string[] = [];
      try {
        for (const line of walk(context.policy, folder, "", recursive)) {
          if (lines.length === MAX_ENTRIES) {
            return `${lines.join("\n")}\n[Only the first ${MAX_ENTRIES} entries are shown.]`;
          }
          lines.push(line);
        }
      } catch (error) {
        throw isMissing(error) ? noSuchFile(context.policy, path, folder, "folder") : error;
      }
      return lines.join("\n") || "(The folder is empty.)";
    },
  });
}

function* walk(policy: Policy, folder: string, prefix: string, recursive: boolean): Generator<string> {
  for (const entry of listResolved(folder)) {
    const path = join(folder, entry.name);
    if (!permits(policy, path, "read")) continue;
    const shown = `${prefix}${entry.name}${entry.isDirectory() ? "/" : ""}`;
    yield shown;
    if (recursive && entry.isDirectory() && !NOT_ENTERED.has(entry.name)) yield* walk(policy, path, shown, true);
  }
}
