// Lists the assistant's proposals, and accepts or rejects one. Accepting is the only way in which one changes a skill.
import { join } from "node:path";
import type { Assistant } from "../../../assistant/assistant.ts";
import { realPath } from "../../../config/paths.ts";
import type { Proposal } from "../../../domain/proposal.ts";
import { ConflictError, NotFoundError } from "../../../lib/errors.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { inspect } from "../../../sandbox/disk.ts";
import { readResolved } from "../../../sandbox/files.ts";
import { MAX_COPY, writeInSkill } from "../../../skills/test-files.ts";
import type { Database } from "../../../store/database.ts";
import { allProposals, closeProposal, type ProposedFile, type StoredProposal } from "../../../store/proposals.ts";
import { trackedSkillAt } from "../../../versions/tracked-items.ts";
import { commandLine, rollbackCommand } from "../../../versions/undo-command.ts";
import { changeSkills } from "../changing.ts";
import { replaceFolder, workspaceSkillPath } from "../install/workspace.ts";
import type { OperationOptions } from "../operation.ts";
import { modeOfNew, readOwnFiles, withFiles } from "./files.ts";

export interface AcceptedProposal {
  proposal: Proposal;
  /** The skill's folder. */
  path: string;
  /** The shell command that takes it back. */
  undo: string;
}

const withoutFiles = ({ files: _files, folder: _folder, ...proposal }: StoredProposal): Proposal => proposal;

/** Those that wait for the owner, the newest first. `all` adds the decided and the dropped ones of the last 90 days. */
export function listProposals(db: Database, { all = false }: { all?: boolean } = {}): Proposal[] {
  return allProposals(db).flatMap((proposal) => (all || proposal.state === "open" ? withoutFiles(proposal) : []));
}

export function getProposal(db: Database, id: string | number): Proposal {
  return withoutFiles(findStored(db, id));
}

export function rejectProposal(db: Database, id: string | number): Proposal {
  return db.transaction(() => {
    closeProposal(db, findOpen(db, id).id, "rejected");
    return getProposal(db, id);
  });
}

/** Writes the change and its test case as one version. If the skill has changed since its test, the proposal is closed. */
export function acceptProposal(
  assistant: Assistant,
  typed: string | number,
  options: OperationOptions = {},
): Promise<AcceptedProposal> {
  const { config, db } = assistant;
  const { id } = findOpen(db, typed);
  return changeSkills(assistant, `proposal ${id}`, options, async (scratch) => {
    const library = await assistant.skills("private");
    const { kind, skill: name, folder, files } = findOpen(db, id);
    const inUse = library.find(name);
    const path = kind === "change" && folder ? folder : workspaceSkillPath(config, name);
    const isAsTested =
      inUse?.folder === folder &&
      (kind === "change" || !inspect(path)) &&
      files.every((file) => !folder || isUnchanged(folder, file));
    if (!isAsTested) {
      closeProposal(db, id, "outdated");
      throw new ConflictError(
        `The skill ${name} has changed since proposal ${id} was tested, so nothing was written. The proposal is closed.`,
      );
    }
    if (kind === "change" && inUse) {
      for (const file of files) {
        writeInSkill(config, inUse, join(path, file.path), file.text, file.before ? undefined : modeOfNew(file.text));
      }
    } else {
      replaceFolder(path, withFiles(inUse ? readOwnFiles(db, inUse) : new Map(), files), scratch);
    }
    closeProposal(db, id, "accepted");
    const undo =
      kind === "change"
        ? rollbackCommand(config, db, trackedSkillAt(path))
        : commandLine(config, ["skills", "remove", name]);
    return { proposal: getProposal(db, id), path, undo };
  });
}

function isUnchanged(folder: string, { path, before }: ProposedFile): boolean {
  const file = join(folder, path);
  const stats = inspect(file);
  if (realPath(file) !== file) return false;
  return stats ? stats.isFile() && fingerprint(readResolved(file, MAX_COPY.bytes)) === before : before === undefined;
}

function findStored(db: Database, id: string | number): StoredProposal {
  const all = allProposals(db);
  const found = all.find((proposal) => String(proposal.id) === String(id).trim().replace(/^#/, ""));
  if (found) return found;
  const open = all.flatMap((proposal) => (proposal.state === "open" ? `${proposal.id} (${proposal.skill})` : []));
  throw new NotFoundError(
    `There is no proposal ${id}. ${open.length > 0 ? `Waiting: ${open.join(", ")}.` : "None is waiting."}`,
  );
}

function findOpen(db: Database, id: string | number): StoredProposal {
  const proposal = findStored(db, id);
  if (proposal.state !== "open") {
    throw new ConflictError(`Proposal ${proposal.id} is no longer open: it is ${proposal.state}.`);
  }
  return proposal;
}
