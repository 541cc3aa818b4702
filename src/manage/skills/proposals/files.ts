// A skill's files in memory, before and after a proposal.
import { join } from "node:path";
import { OperationError } from "../../../lib/errors.ts";
import { listFiles, readFolder, type FileCopies } from "../../../skills/test-files.ts";
import type { ProposedFile } from "../../../store/proposals.ts";

/** A skill's files without its dotfiles, in which it may keep the owner's keys. */
export function readOwnFiles(folder: string): FileCopies {
  const dotfiles = [...listFiles(folder).keys()].filter((path) => /(^|\/)\./.test(path));
  const { files, warning } = readFolder(
    folder,
    dotfiles.map((path) => join(folder, path)),
  );
  if (warning) throw new OperationError(warning);
  return files;
}

/** A skill's files as they would be after accepting. */
export function withFiles(before: FileCopies, files: ProposedFile[]): FileCopies {
  const after = new Map(before);
  for (const { path, text } of files) {
    after.set(path, { bytes: Buffer.from(text), mode: before.get(path)?.mode ?? modeOfNew(text) });
  }
  return after;
}

export const modeOfNew = (text: string): number => (text.startsWith("#!") ? 0o755 : 0o644);
