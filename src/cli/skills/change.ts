import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Command } from "commander";
import type { Assistant } from "../../assistant/assistant.ts";
import type { SkillSet } from "../../domain/skill.ts";
import { describeError, UsageError } from "../../lib/errors.ts";
// What the commands that change the workspace's skills have in common: one at a time, asked for, and kept as versions.
import { listenForStop } from "../../lib/signals.ts";
import { lock } from "../../store/lock.ts";
import { EDITED, snapshotSkills } from "../../versions/snapshot.ts";
import { askYesOrNo, hasTerminal } from "../ask.ts";
import { warn } from "../io.ts";
import { sayIfSlow, withSkills } from "./open.ts";

/** What a command gets while it holds the lock on the workspace's skills. */
export interface Editor extends Assistant {
  /** The skills as they were before the change. */
  before: SkillSet;
  /** A folder out of the agent's reach, which is gone afterwards. */
  scratch: string;
  signal: AbortSignal;
  /** Keeps a version of the skills before the change and after it, so that it can be undone. */
  undoably(origin: string, change: () => Promise<void>): Promise<void>;
  /** Throws unless the owner agrees, at the terminal or with --yes. */
  confirm(question: string): Promise<void>;
  /** One skill's failure is reported, and does not stop the others. */
  forEach<T extends { name: string }>(items: T[], verb: string, work: (item: T) => void | Promise<void>): Promise<void>;
}

/** The owner said no. */
export class Declined extends Error {}

export function changeSkills(command: Command, use: (editor: Editor) => Promise<void>): Promise<void> {
  return withSkills(command, async (before, assistant) => {
    const { config, db } = assistant;
    const scratch = join(config.paths.state, "installing");
    const release = await sayIfSlow("Waiting for another skills command to end…", lock(config.paths.state, "skills"));
    const { signal, abort, release: stopListening } = listenForStop({ onRepeat: "ignore" });
    try {
      // A run that was killed may have left its scratch folder behind.
      rmSync(scratch, { recursive: true, force: true });
      mkdirSync(scratch, { recursive: true, mode: 0o700 });
      await use({
        ...assistant,
        before,
        scratch,
        signal,
        async undoably(origin, change) {
          snapshotSkills(config, db, EDITED);
          await change().finally(() => snapshotSkills(config, db, origin));
        },
        async confirm(message) {
          if (command.opts().yes) return;
          if (!hasTerminal()) {
            throw new UsageError("Nothing was changed: there is no terminal to ask on. To agree, add --yes.");
          }
          const answer = await askYesOrNo(message, signal);
          if (answer === "no") throw new Declined("Nothing was changed.");
          if (answer === "interrupted") abort();
          signal.throwIfAborted();
        },
        async forEach(items, verb, work) {
          for (const item of items) {
            await setImmediate();
            signal.throwIfAborted();
            try {
              await work(item);
            } catch (error) {
              signal.throwIfAborted();
              warn(`Cannot ${verb} ${item.name}. ${describeError(error)}`);
              process.exitCode = 1;
            }
          }
        },
      });
    } catch (error) {
      if (!signal.aborted && !(error instanceof Declined)) throw error;
      warn(signal.aborted ? "Interrupted." : describeError(error));
      process.exitCode = signal.aborted ? 130 : 1;
    } finally {
      rmSync(scratch, { recursive: true, force: true });
      release();
      stopListening();
    }
  });
}
