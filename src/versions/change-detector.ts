// Notices changes to the workspace's skills, while walking as few of their folders as it can.
import { basename, dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Config } from "../config/config.ts";
import { isWithin } from "../config/paths.ts";
import type { SkillSet } from "../domain/skill.ts";
import type { Database } from "../store/database.ts";
import { skillStamps, type TrackedItem } from "../store/versions.ts";
import { EDITED, snapshot, snapshotBatch, removedSkills } from "./snapshot.ts";
import { trackedFiles, trackedSkillAt, trackedSkills, workspaceRoots } from "./tracked-items.ts";
import { isSkillFile } from "./tree.ts";

/** Up to this many skills, every folder is walked at the start of each turn. */
const SMALL_LIBRARY = 50;
/** In a larger library, each turn walks the next few folders, up to this count and this time. */
const PER_TURN = { folders: 25, ms: 2 };
const SWEEP_BATCH = 200;
/** The longest that `catchUp` runs when many skills are new at once. The rest wait for its next call. */
const CATCH_UP_MS = 500;

export class ChangeDetector {
  /** The skills of the latest set, by path. The map is replaced and never changed, so a caller can hold on to it. */
  listed: Map<string, TrackedItem> = new Map();
  readonly files: TrackedItem[];
  readonly #config: Config;
  readonly #db: Database;
  readonly #roots: string[];
  readonly #sets = new WeakSet<SkillSet>();
  /** The skills that still need a snapshot, the most urgent last. Undefined until the first set has been seen. */
  #backlog: TrackedItem[] | undefined;
  /** The next position in `#rotation`. It starts at random, or every one-shot run would check the same skills. */
  #cursor = Math.floor(Math.random() * 2 ** 30);
  #rotation: TrackedItem[] = [];

  constructor(config: Config, db: Database) {
    this.#config = config;
    this.#db = db;
    this.#roots = workspaceRoots(config);
    this.files = trackedFiles(config);
  }

  /** Snapshots the skills that are new or gone, or whose SKILL.md has changed. */
  async catchUp(set: SkillSet): Promise<void> {
    if (!this.#sets.has(set)) this.#list(set);
    const end = performance.now() + CATCH_UP_MS;
    while (this.#backlog?.length && performance.now() < end) {
      snapshotBatch(this.#db, this.#backlog, EDITED);
      if (this.#backlog.length > 0) await setImmediate();
    }
  }

  /** Takes in a new set of skills, and adds those that differ from the last to the backlog. */
  #list(set: SkillSet): void {
    const stamps = this.#backlog
      ? new Map(this.#rotation.map(({ path, stamp }) => [path, stamp]))
      : skillStamps(this.#db, this.#config.paths.workspace);
    const listed = trackedSkills(this.#config, set.all);
    const rotation = [...listed.values()];
    const changed = rotation.filter(({ path, stamp }) => stamps.get(path) !== stamp);
    const waiting = this.#backlog?.filter(({ path, stamp }) => (listed.get(path)?.stamp ?? "") === stamp) ?? [];
    this.#backlog = [
      ...waiting,
      ...changed.filter(({ path }) => !stamps.has(path)).toReversed(),
      ...changed.filter(({ path }) => stamps.has(path)),
      ...removedSkills(stamps.keys(), listed),
    ];
    [this.listed, this.#rotation] = [listed, rotation];
    this.#sets.add(set);
  }

  /** Snapshots the persona and memory files, and the next skills in rotation. This finds changes beside a SKILL.md. */
  checkNextFolders(): void {
    snapshot(this.#db, this.files, EDITED);
    if (!this.isLarge()) return snapshot(this.#db, this.#rotation, EDITED);
    const end = performance.now() + PER_TURN.ms;
    for (let walked = 0; walked < PER_TURN.folders && performance.now() < end; walked++) {
      const at = this.#cursor++ % this.#rotation.length;
      snapshot(this.#db, this.#rotation.slice(at, at + 1), EDITED);
    }
  }

  isLarge(): boolean {
    return this.#rotation.length > SMALL_LIBRARY;
  }

  /** Snapshots every skill and file, in batches, so that other chats go on meanwhile. */
  async checkAll(command?: string): Promise<void> {
    const items = [...this.files, ...this.#rotation];
    for (let start = 0; start < items.length; start += SWEEP_BATCH) {
      if (start > 0) await setImmediate();
      snapshot(this.#db, items.slice(start, start + SWEEP_BATCH), EDITED, command);
    }
  }

  /** The skill that a path lies in. */
  skillContaining(path: string): TrackedItem | undefined {
    if (!isWithin(dirname(path), this.#config.paths.workspace)) return undefined;
    return this.listed.get(path) ?? this.skillContaining(dirname(path));
  }

  /** As `skillContaining`, or else the folder that writing this path would make a skill. */
  skillWrittenAt(path: string): TrackedItem | undefined {
    const folder = dirname(path);
    const isNew = isSkillFile(basename(path)) && this.isAmongSkills(dirname(folder));
    return this.skillContaining(path) ?? (isNew ? trackedSkillAt(folder) : undefined);
  }

  isAmongSkills(path: string): boolean {
    return this.#roots.some((root) => isWithin(path, root));
  }
}
