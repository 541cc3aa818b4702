// Undoes what nanobot has changed in skills, persona and memory: the latest change first, and then the one before.
import type { KeptChange, Store, UndoneItem } from "../assistant/operations.ts";
import { isWithin } from "../config/paths.ts";
import { ConflictError } from "../lib/errors.ts";
import type { Database } from "../store/database.ts";
import {
  findTrackedItem,
  skillsWithHistory,
  versionsNotFrom,
  versionsOf,
  type TrackedItem,
  type Version,
} from "../store/versions.ts";
import { labelOf, rollBack } from "../versions/restore.ts";
import { BY_BOT, EDITED, restoredBy, snapshot } from "../versions/snapshot.ts";
import { trackedFileNamed } from "../versions/tracked-items.ts";
import { undoInChat } from "../versions/undo-command.ts";
import { changesOf, findAndSnapshot, maskedDiff } from "./versions.ts";

/** How many of the latest versions are searched for changes. */
const MAX_SEARCHED = 500;

/** The changes that are still in effect, the latest first. Edits made outside nanobot are not among them. */
export function listChanges({ config, db }: Store, limit: number): KeptChange[] {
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
    const before = numberBefore(lineage.slice(index));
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
function numberBefore(lineage: Version[]): number | undefined {
  const [latest] = lineage;
  const earlier = lineage.find((version) => version !== latest && (!version.batch || version.batch !== latest?.batch));
  if (earlier) return earlier.number;
  const first = lineage.at(-1);
  // A first version by the bot has no batch when the skill was there before, and had not been kept yet.
  return first?.number === 1 && (first.batch || first.origin !== BY_BOT) ? 0 : undefined;
}

/** Throws, and changes nothing, if that would also take back a later edit. */
export function undoChange(store: Store, { items }: KeptChange): UndoneItem[] {
  const edited = items.filter(({ isLatest }) => !isLatest).map(({ item }) => item.name);
  if (edited.length > 0) {
    throw new ConflictError(`Nothing was undone, because ${edited.join(" and ")} has been changed again since.`);
  }
  return items.map(({ item, before }) => restore(store, item, String(before)));
}

/** Restores a version of a skill or file. By default it is the one from before the latest change, whoever made that. */
export async function undoItem(store: Store, name: string, version: string | undefined): Promise<UndoneItem> {
  const { config, db } = store;
  const isSkill = skillsWithHistory(db, config.paths.workspace).some((skill) => skill.name === name);
  const kind = !isSkill && trackedFileNamed(config, name) ? "file" : "skill";
  const item = await findAndSnapshot(store, { kind, name });
  if (version !== undefined) return restore(store, item, version);
  const lineage = lineageOf(db, item.path);
  const before = numberBefore(lineage);
  // The state in which an item was first seen is no change, and undoing it would remove the item.
  if (before === undefined || (before === 0 && lineage.at(-1)?.origin === EDITED)) {
    throw new ConflictError(`${item.name} has no earlier change to undo.`);
  }
  return restore(store, item, String(before));
}

function restore(store: Store, item: TrackedItem, version: string): UndoneItem {
  const { config, db } = store;
  const { from, to, changed, warnings } = rollBack(db, item, version);
  return {
    item,
    outcome: !changed ? "unchanged" : to.tree.length === 0 ? "removed" : "restored",
    label: labelOf(db, to),
    changes: changesOf(db, item, from, to),
    diff: maskedDiff(store, item, from, to),
    warnings,
    redo: undoInChat(config, db, item, from.number),
  };
}
