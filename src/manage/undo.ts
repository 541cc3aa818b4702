// Undoes what nanobot has changed in skills, persona and memory: the latest change first, and then the one before.
import { terminalOrigin } from "../assistant/access/terminal.ts";
import { recordAttempt, fileSizeOf } from "../assistant/memory/due.ts";
import { withoutTidying } from "../assistant/memory/edits.ts";
import type { KeptChange, ConfigAndDatabase, UndoneItem } from "../assistant/operations.ts";
import { isWithin } from "../config/paths.ts";
import { DEFAULT_SESSION } from "../domain/work.ts";
import { ConflictError } from "../lib/errors.ts";
import { counted } from "../lib/text/format.ts";
import { resolvePath } from "../sandbox/files.ts";
import { policyFor } from "../sandbox/policy.ts";
import type { Database } from "../store/database.ts";
import {
  findTrackedItem,
  latestVersion,
  skillsWithHistory,
  versionsNotFrom,
  versionsOf,
  type TrackedItem,
  type Version,
} from "../store/versions.ts";
import { changeFile } from "../tools/write-file.ts";
import { textOfFile } from "../versions/changes.ts";
import { chooseVersion, labelOf, rollBack, type Rollback } from "../versions/restore.ts";
import { BY_BOT, EDITED, restoredBy, snapshot, TIDIED } from "../versions/snapshot.ts";
import { diskPathOf, trackedFileNamed } from "../versions/tracked-items.ts";
import { undoInChat } from "../versions/undo-command.ts";
import { changesOf, findAndSnapshot, maskedDiff } from "./versions.ts";

/** How many of the latest versions are searched for changes. */
const MAX_SEARCHED = 500;

/** The changes that are still in effect, the latest first. Edits made outside nanobot are not among them. */
export function listChanges({ config, db }: ConfigAndDatabase, limit: number): KeptChange[] {
  const lineages = new Map<string, Version[]>();
  const changes = new Map<string, KeptChange>();
  for (const { id, path, batch, at, origin } of versionsNotFrom(db, EDITED, MAX_SEARCHED)) {
    const key = batch ?? String(id);
    const item = findTrackedItem(db, path);
    if (!item || !isWithin(path, config.paths.workspace) || (changes.size === limit && !changes.has(key))) continue;
    if (!lineages.has(path)) {
      snapshot(db, [item], EDITED);
      lineages.set(path, lineageOf(db, path));
    }
    const lineage = lineages.get(path) ?? [];
    const index = lineage.findIndex((version) => version.id === id);
    const change = changes.get(key) ?? { at, origin, items: [] };
    if (index === -1 || restoredBy({ origin }) === 0 || change.items.some((each) => each.item.path === path)) continue;
    const before = versionBeforeBatch(lineage.slice(index));
    if (before === undefined) continue;
    change.items.push({ item, before, isLatest: index === 0, command: undoInChat(config, db, item, before) });
    changes.set(key, change);
  }
  return [...changes.values()];
}

/** The versions that led to the present state, the latest first. A rollback takes out itself and all that it took back. */
function lineageOf(db: Database, path: string): Version[] {
  let highest = Infinity;
  return versionsOf(db, path).filter((version) => {
    if (version.number > highest) return false;
    const restored = restoredBy(version);
    highest = restored ?? highest;
    // A rollback to nothing stays, as the state from which a new skill of that name begins.
    return !restored;
  });
}

/** The version from before the batch that a lineage begins with. 0 if the batch created the item, undefined if unknown. */
function versionBeforeBatch(lineage: Version[]): number | undefined {
  const [latest] = lineage;
  const earlier = lineage.find((version) => version !== latest && (!version.batch || version.batch !== latest?.batch));
  if (earlier) return earlier.number;
  const first = lineage.at(-1);
  // A first version by the bot has no batch when the skill was there before, and had not been kept yet.
  return first?.number === 1 && (first.batch || first.origin !== BY_BOT) ? 0 : undefined;
}

/** Throws, and changes nothing, if that would also take back a later edit. */
export function undoChange(store: ConfigAndDatabase, { items }: KeptChange): UndoneItem[] {
  const edited = items.filter(({ isLatest }) => !isLatest).map(({ item }) => item.name);
  if (edited.length > 0) {
    throw new ConflictError(`Nothing was undone, because ${edited.join(" and ")} has been changed again since.`);
  }
  return items.map(({ item, before }) => restore(store, item, String(before)));
}

/** Restores a version of a skill or file. By default it is the one from before the latest change, whoever made that. */
export async function undoItem(
  store: ConfigAndDatabase,
  name: string,
  version: string | undefined,
): Promise<UndoneItem> {
  const { config, db } = store;
  const isSkill = skillsWithHistory(db, config.paths.workspace).some((skill) => skill.name === name);
  const kind = !isSkill && trackedFileNamed(config, name) ? "file" : "skill";
  const item = await findAndSnapshot(store, { kind, name });
  if (version !== undefined) {
    const { number } = chooseVersion(db, item, version);
    const [latest, ...earlier] = versionsOf(db, item.path);
    const tidied = earlier.find((each) => each.number === number + 1 && each.origin === TIDIED);
    return latest && tidied && fileSizeOf(latest) > 0
      ? undoTidying(store, item, tidied, latest)
      : restore(store, item, version);
  }
  const lineage = lineageOf(db, item.path);
  const before = versionBeforeBatch(lineage);
  // The state in which an item was first seen is no change, and undoing it would remove the item.
  if (before === undefined || (before === 0 && lineage.at(-1)?.origin === EDITED)) {
    throw new ConflictError(`${item.name} has no earlier change to undo.`);
  }
  return restore(store, item, String(before));
}

/** Memory is saved all the time, so the file has often changed again by the time that its owner reads of a tidying. */
async function undoTidying(
  store: ConfigAndDatabase,
  item: TrackedItem,
  tidied: Version,
  latest: Version,
): Promise<UndoneItem> {
  const { config, db } = store;
  const before = chooseVersion(db, item, String(tidied.number - 1));
  const policy = policyFor(config, "private");
  const path = resolvePath(policy, diskPathOf(item), "write");
  const work = { kind: "memory", origin: terminalOrigin(db, DEFAULT_SESSION), text: "" } as const;
  let from = latest;
  await changeFile(db, { policy, work }, path, {
    newText: (now) => withoutTidying(textOfFile(db, before), textOfFile(db, tidied), now),
    record() {},
    around(write) {
      snapshot(db, [item], EDITED);
      from = latestVersion(db, item.path) ?? latest;
      write();
      snapshot(db, [item], "undo of a tidying");
    },
  });
  const to = latestVersion(db, item.path) ?? from;
  // Without this, the undone tidying would be repeated after the next save.
  recordAttempt(db, to);
  const label = `${labelOf(db, before)}, with what was saved after the tidying`;
  return toUndoneItem(store, item, { from, to, changed: to.id !== from.id, warnings: [] }, label);
}

function restore(store: ConfigAndDatabase, item: TrackedItem, version: string): UndoneItem {
  const lineage = lineageOf(store.db, item.path);
  const rollback = rollBack(store.db, item, version);
  // The command in an old notice reaches back over all that came after it.
  const takenBack = lineage.filter(({ number }) => number > rollback.to.number);
  const later = new Set(takenBack.map(({ batch, id }) => batch ?? id)).size - 1;
  if (rollback.changed && later > 0) {
    const isOwnEdit = takenBack.slice(0, -1).some(({ origin }) => origin === EDITED);
    const whose = isOwnEdit ? ", including what was edited outside nanobot" : "";
    rollback.warnings.push(`This has also taken back ${counted(later, "later change")}${whose}.`);
  }
  return toUndoneItem(store, item, rollback, labelOf(store.db, rollback.to));
}

function toUndoneItem(
  store: ConfigAndDatabase,
  item: TrackedItem,
  { from, to, changed, warnings }: Rollback,
  label: string,
): UndoneItem {
  const { config, db } = store;
  return {
    item,
    outcome: !changed ? "unchanged" : to.tree.length === 0 ? "removed" : "restored",
    label,
    changes: changesOf(db, item, from, to),
    diff: maskedDiff(store, item, from, to),
    warnings,
    redo: undoInChat(config, db, item, from.number),
  };
}
