// What the operations that change the workspace's skills share: a lock, snapshots, and a check that a plan still holds.
// The lock is not held between a plan and its apply, since the owner may take any time to answer.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Assistant } from "../../assistant/assistant.ts";
import type { Config } from "../../config/config.ts";
import { describeError, changedMeanwhile } from "../../lib/errors.ts";
import { lock } from "../../store/lock.ts";
import { snapshotSkills, EDITED } from "../../versions/snapshot.ts";
import { signatureOf } from "../../versions/tree.ts";
import { reportIfSlow, type OperationOptions } from "./operation.ts";

/** Why one skill of several was left out. The others go ahead. */
export interface SkillFailure {
  name: string;
  message: string;
}

/** Runs `work` while no other process changes skills. `scratch` is out of the agent's reach, and is deleted afterwards. */
export async function withSkillsLock<T>(
  { paths }: Config,
  options: OperationOptions,
  work: (scratch: string) => Promise<T>,
): Promise<T> {
  const scratch = join(paths.state, "installing");
  const locking = lock(paths.state, "skills", options.signal);
  const release = await reportIfSlow(options, "Waiting for another skills command to end…", locking);
  try {
    // A run that was killed may have left its scratch folder behind.
    rmSync(scratch, { recursive: true, force: true });
    mkdirSync(scratch, { recursive: true, mode: 0o700 });
    return await work(scratch).finally(() => rmSync(scratch, { recursive: true, force: true }));
  } finally {
    release();
  }
}

/** As `withSkillsLock`, with a snapshot before and after the change so that it can be undone. `origin` labels the new versions. */
export function changeSkills<T>(
  { config, db }: Assistant,
  origin: string,
  options: OperationOptions,
  change: (scratch: string) => Promise<T>,
): Promise<T> {
  return withSkillsLock(config, options, (scratch) => {
    snapshotSkills(config, db, EDITED);
    return change(scratch).finally(() => snapshotSkills(config, db, origin));
  });
}

/** Works on one skill after another, and collects the failures. When `signal` aborts, returns what is done so far. */
export async function forEachSkill<Item extends { name: string }, Result>(
  items: Item[],
  { signal }: OperationOptions,
  work: (item: Item) => Result | Promise<Result>,
): Promise<{ skills: Result[]; failures: SkillFailure[] }> {
  const skills: Result[] = [];
  const failures: SkillFailure[] = [];
  for (const item of items) {
    await setImmediate();
    if (signal?.aborted) break;
    try {
      skills.push(await work(item));
    } catch (error) {
      if (!signal?.aborted) failures.push({ name: item.name, message: describeError(error) });
    }
  }
  return { skills, failures };
}

/** Throws unless everything at `path` is as it was when the plan took `signature` with `signatureOf`. */
export function requireUnchanged(path: string, signature: string): void {
  if (signatureOf(path) !== signature) throw changedMeanwhile(path);
}
