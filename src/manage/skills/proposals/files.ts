// A skill's files in memory, before and after a proposal.
import { join } from "node:path";
import type { Skill } from "../../../domain/skill.ts";
import { OperationError } from "../../../lib/errors.ts";
import { listFiles, readFolder, type FileCopies, type FileCopy } from "../../../skills/test-files.ts";
import type { Database } from "../../../store/database.ts";
import type { ProposedFile } from "../../../store/proposals.ts";
import { findInstallRecord } from "../../../store/versions.ts";
import { isInstructions } from "../../../versions/skill-data.ts";
import { hashesOf } from "../install/skill-files.ts";

/**
 * A skill's files without those in which it may keep its owner's keys or data, such as `.env` or `config.json`. A file
 * that came with nanobot or with an install, and has not changed since, cannot hold either, so it is included.
 */
export function readOwnFiles(db: Database, { folder, source }: Pick<Skill, "folder" | "source">): FileCopies {
  const dotfiles = [...listFiles(folder).keys()].filter((path) => /(^|\/)\./.test(path));
  const { files, warning } = readFolder(
    folder,
    dotfiles.map((path) => join(folder, path)),
  );
  if (warning) throw new OperationError(warning);
  if (source === "builtin") return files;
  const [installed, present] = [new Map(findInstallRecord(db, folder)?.hashes), hashesOf(files)];
  const isOwn = ([path, { bytes, mode }]: [string, FileCopy]): boolean =>
    path.startsWith("evals/") ||
    installed.get(path) === present.get(path) ||
    isInstructions({ kind: "file", path, mode, size: bytes.length, hash: "" });
  return new Map([...files].filter(isOwn));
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
