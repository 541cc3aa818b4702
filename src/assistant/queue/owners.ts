// Each entry in the inbox has an owner, and only the owner's queue runs it. The gateway's entries wait for its next
// start. A terminal's entries end with the terminal, since nobody would see their answers or approve their commands.
import type { Origin, Work } from "../../domain/work.ts";
import {
  addEntry,
  entriesOwnedBy,
  NOBODY,
  removeEntry,
  terminalOwners,
  transferEntries,
  type Owner,
} from "../../store/inbox.ts";
import { findRun, saveRun } from "../../store/jobs.ts";
import { tryLock, type Release } from "../../store/lock.ts";
import type { Assistant } from "../assistant.ts";
import { reportOnTask } from "../schedule/subagents.ts";

type Place = Pick<Assistant, "config" | "db">;

/** Gives a terminal its name in the inbox. It holds a lock of that name, which tells others that it is still alive. */
export function becomeOwner(place: Place): { owner: Owner; release: Release } {
  for (let number = 0; ; number++) {
    const owner: Owner = `terminal-${number}`;
    const release = tryLock(place.config.paths.state, owner);
    if (!release) continue;
    try {
      // Names are reused, so that lock files do not pile up. The last holder of this one may have left work.
      clearAway(place, owner);
      return { owner, release };
    } catch (error) {
      release();
      throw error;
    }
  }
}

/** Clears away the work of terminals that have ended, however they did. */
export function clearAbandonedWork(place: Place): void {
  for (const owner of terminalOwners(place.db)) {
    const release = tryLock(place.config.paths.state, owner);
    try {
      if (release) clearAway(place, owner);
    } finally {
      release?.();
    }
  }
}

/** Makes what ended terminals had yet to tell a conversation the work of `owner`, who is about to write in it. */
export function takeOverNotes(place: Place, owner: Owner, { conversation, audience }: Origin): void {
  clearAbandonedWork(place);
  transferEntries(place.db, { from: NOBODY, to: owner, lane: conversation, audience });
}

function clearAway({ db }: Place, owner: Owner): void {
  const entries = entriesOwnedBy(db, owner);
  if (entries.length === 0) return;
  db.transaction(() => {
    for (const { id, work } of entries) {
      removeEntry(db, id);
      const remainder = remainderOf(work);
      if (remainder) addEntry(db, remainder, NOBODY);
      const run = work.kind === "job" ? findRun(db, work.run) : undefined;
      if (run) saveRun(db, { ...run, status: "stopped", interrupted: true });
    }
  });
}

/** What is kept of abandoned work: a note for its conversation, or a memory save to be done later. */
function remainderOf(work: Work): Work | undefined {
  if (work.kind === "task") return reportOnTask(work, { kind: "lost" });
  if (work.kind === "memory") return work;
  return work.kind === "report" || work.kind === "note" ? { ...work, kind: "note" } : undefined;
}
