// The instructions that a project has for assistants: its AGENTS.md, or else its CLAUDE.md.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin, realPath } from "../config/paths.ts";
import { workspacePath } from "../config/workspace-files.ts";
import { describeError } from "../lib/errors.ts";
import { decodeText } from "../lib/text/decode.ts";
import { readResolved } from "../sandbox/files.ts";
import { permits, type Policy } from "../sandbox/policy.ts";
import { MAX_FILE_BYTES, type WorkspaceFile } from "./workspace.ts";

/** Of these, each folder gives the first that has any text. */
const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];

/** One file for each folder that has one, from the top of the repository down to the project's folder. */
export function readProjectInstructions(policy: Policy, home: string): WorkspaceFile[] {
  if (policy.cwd === policy.folder) return [];
  const folders = foldersFromTop(policy.cwd, home);
  // The workspace's AGENTS.md is the bot's own, and is in the prompt already.
  return folders
    .filter((folder) => folder !== policy.folder && permits(policy, folder, "read"))
    .flatMap((folder) => {
      const files = INSTRUCTION_FILES.map((name) => readInstructions(policy, folder, name));
      return files.find(({ text, warning }) => text || warning) ?? [];
    });
}

/** A repository of dotfiles in the home folder is not the project's. */
function foldersFromTop(project: string, home: string): string[] {
  const folders: string[] = [];
  for (let folder = project; !isWithin(home, folder); folder = dirname(folder)) {
    folders.unshift(folder);
    if (existsSync(join(folder, ".git"))) return folders;
  }
  return [project];
}

function readInstructions(policy: Policy, folder: string, name: string): WorkspaceFile {
  let path = join(folder, name);
  try {
    path = workspacePath(folder, name);
    if (!existsSync(path)) return { path, text: "" };
    const real = realPath(path);
    // A stranger's repository, or the agent, could link the name to a file that the turn may not read.
    if (!permits(policy, real, "read")) {
      throw new Error("It is a link to a file outside the project. Put the text itself there.");
    }
    return { path, text: decodeText(readResolved(real, MAX_FILE_BYTES), path).trim() };
  } catch (error) {
    return { path, text: "", warning: `${path} was left out of the prompt. ${describeError(error)}` };
  }
}
