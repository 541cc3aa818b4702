// Tells whether anything has changed in a large folder of skills, so that the gateway need not walk it for each message.
// Linux queues a notice of a change before the call that made the change returns, so an edit still counts from the
// next message. Wherever that does not hold, nothing is watched, and the folder is walked.
import { lstatSync, readFileSync, statfsSync, watch, type FSWatcher } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { isMissing } from "../lib/errors.ts";
import type { Discovery } from "./discover.ts";

/** Fewer skills than this are walked in about two milliseconds. */
const MANY_SKILLS = 300;
/** The watches of all the user's programs have one limit. An editor needs its share too. */
const SHARE_OF_WATCHES = 0.25;
const WATCH_LIMIT_FILE = "/proc/sys/fs/inotify/max_user_watches";

/** File systems that only this machine can change, by the number that `statfs` gives. */
const LOCAL_DISKS = new Set(
  Object.values({
    ext4: 0xef53,
    xfs: 0x58465342,
    btrfs: 0x9123683e,
    zfs: 0x2fc12fc1,
    f2fs: 0xf2f52010,
    tmpfs: 0x01021994,
    overlay: 0x794c7630,
  }),
);

interface WatchedRoot {
  changes: number;
  /** By path and stamp, because a watch stays with its file when another takes that path. */
  watches: Map<string, FSWatcher>;
}

export class SkillWatcher {
  readonly #roots = new Map<string, WatchedRoot>();
  /** The roots that the system would not watch. They are not tried again. */
  readonly #refused = new Set<string>();
  #changes = 0;

  /** A value that stays the same until something changes under the root. Undefined if the root is not watched. */
  async stateOf(root: string): Promise<string | undefined> {
    if (!this.#roots.has(root)) return undefined;
    // Between these two, the event loop reads the notices that are waiting.
    await setImmediate();
    await setImmediate();
    const watched = this.#roots.get(root);
    try {
      // No notice comes when a folder above the root is moved.
      return watched && `${watched.changes} ${stampOf(root)}`;
    } catch {
      return undefined;
    }
  }

  /** Watches what a walk of the root has just found. */
  follow(root: string, { found, folders }: Discovery): void {
    if (process.platform !== "linux" || found.length < MANY_SKILLS || !folders || this.#refused.has(root)) {
      return this.#forget(root);
    }
    try {
      const skills = found.filter(({ fault }) => !fault).map(({ file, stamp }) => [`${file} ${stamp}`, file] as const);
      this.#watchOnly(
        root,
        new Map([...folders.map((path) => [`${path} ${stampOf(path)}`, path] as const), ...skills]),
      );
    } catch (error) {
      if (!isMissing(error)) this.#refused.add(root);
      this.#forget(root);
    }
  }

  close(): void {
    for (const root of this.#roots.keys()) this.#forget(root);
  }

  #watchOnly(root: string, wanted: Map<string, string>): void {
    const watched = this.#roots.get(root) ?? { changes: 0, watches: new Map<string, FSWatcher>() };
    this.#roots.set(root, watched);
    const noteChange = (): unknown => (watched.changes = ++this.#changes);

    for (const [key, old] of watched.watches) {
      if (wanted.has(key)) continue;
      old.close();
      watched.watches.delete(key);
    }
    const added = [...wanted].filter(([key]) => !watched.watches.has(key));
    const inUse = [...this.#roots.values()].reduce((sum, { watches }) => sum + watches.size, 0);
    if (inUse + added.length > Number(readFileSync(WATCH_LIMIT_FILE, "utf8")) * SHARE_OF_WATCHES) {
      throw new Error("too many files to watch");
    }
    for (const [key, path] of added) {
      if (!LOCAL_DISKS.has(statfsSync(path).type)) throw new Error("not on a local disk");
      watched.watches.set(key, watch(path, { persistent: false }, noteChange).on("error", noteChange));
    }
    // These may have changed between the walk and now, so one more walk is due.
    if (added.length > 0) noteChange();
  }

  #forget(root: string): void {
    for (const each of this.#roots.get(root)?.watches.values() ?? []) each.close();
    this.#roots.delete(root);
  }
}

function stampOf(folder: string): string {
  const { ino, ctimeMs } = lstatSync(folder);
  return `${ino}:${ctimeMs}`;
}
