// What `history` and `rollback` do and print, for a skill and for a file alike.
import type { Command } from "commander";
import type { Config } from "../../config/config.ts";
import { findSecrets } from "../../config/secrets.ts";
import { localTime } from "../../lib/text/time.ts";
import { openSkillLibrary } from "../../skills/library.ts";
import type { Database } from "../../store/database.ts";
import { latestVersion, learnedDataFiles, versionsOf, type TrackedItem, type Version } from "../../store/versions.ts";
import { changesBetween, describeChanges } from "../../versions/changes.ts";
import { diffTrees } from "../../versions/diff.ts";
import { chooseVersion, declaredVersion, labelOf, rollBack } from "../../versions/restore.ts";
import { withoutData } from "../../versions/skill-data.ts";
import { EDITED, snapshot, snapshotSkills } from "../../versions/snapshot.ts";
import { findTrackedFile, findTrackedSkill } from "../../versions/tracked-items.ts";
import { describeOmissions } from "../../versions/tree.ts";
import { rollbackCommand } from "../../versions/undo-command.ts";
import { print, printJson, warn } from "../io.ts";
import { columns, withStore } from "../listing.ts";

type Use = (config: Config, db: Database, subject: TrackedItem) => void;

/** Finds the skill or file that the first argument names, and keeps its present state before anything else. */
function withSubject(command: Command, kind: TrackedItem["kind"], use: Use): Promise<void> {
  const [name = ""] = command.args;
  return withStore(command, async (config, db) => {
    const subject = kind === "skill" ? await skillSubject(config, db, name) : findTrackedFile(config, name);
    snapshot(db, [subject], EDITED);
    use(config, db, subject);
  });
}

async function skillSubject(config: Config, db: Database, name: string): Promise<TrackedItem> {
  snapshotSkills(config, db, EDITED);
  const skills = await openSkillLibrary(config, findSecrets(config), db)("private");
  return findTrackedSkill(db, name, config, skills.find(name)?.name);
}

export function history(command: Command, kind: TrackedItem["kind"] = "skill"): Promise<void> {
  const [, first, second] = command.args;
  const options = command.opts<{ json?: true; diff?: true }>();
  return withSubject(command, kind, (config, db, subject) => {
    const { mask } = findSecrets(config);
    const learnt = learnedDataFiles(db, subject.path);
    const diff = (from: Version | undefined, to: Version): string =>
      mask(diffTrees(db, withoutData(from?.tree ?? [], learnt), withoutData(to.tree, learnt), subject.name));

    if (first !== undefined) {
      const to = chooseVersion(db, subject, second ?? first);
      const from =
        second === undefined ? latestVersion(db, subject.path, to.number) : chooseVersion(db, subject, first);
      if (options.json) return printJson({ from: from?.number ?? 0, to: to.number, diff: diff(from, to) });
      return print(diff(from, to) || "They are the same.");
    }

    const versions = versionsOf(db, subject.path);
    const rows = versions.map((version, at) => ({
      ...summarise(db, subject, version, versions[at + 1]),
      diff: options.diff && diff(versions[at + 1], version),
    }));
    if (options.json) return printJson(rows);
    if (rows.length === 0) return print(`There is no ${subject.name} yet.`);
    const cells = rows.map(({ number, version, time, origin, changes }) => {
      const declared = kind === "skill" ? [version ?? "-"] : [];
      return [number, ...declared, localTime(Date.parse(time)), origin, changes];
    });
    print(columns(["#", ...(kind === "skill" ? ["VERSION"] : []), "TIME", "ORIGIN", "CHANGES"], cells));
    for (const row of rows) if (row.diff) print(`\n=== Version ${row.number} ===\n${row.diff}`);
    rows[0]?.notKept.forEach(warn);
  });
}

interface Summary {
  number: number;
  /** From the frontmatter. */
  version: string | null;
  time: string;
  origin: string;
  removed: boolean;
  changes: string;
  notKept: string[];
}

function summarise(db: Database, { name, path }: TrackedItem, version: Version, earlier: Version | undefined): Summary {
  const { number, at, origin, tree } = version;
  const removed = tree.length === 0;
  const learnt = learnedDataFiles(db, path);
  const changes = changesBetween(withoutData(earlier?.tree ?? [], learnt), withoutData(tree, learnt));
  const described = earlier || number === 1 ? describeChanges(changes, name) : "";
  return {
    number,
    version: declaredVersion(db, version) ?? null,
    time: new Date(at).toISOString(),
    origin: number === 1 && origin === EDITED ? "first seen" : origin,
    removed,
    changes: removed ? "removed" : described,
    notKept: describeOmissions(tree, name),
  };
}

export function rollback(command: Command, kind: TrackedItem["kind"] = "skill"): Promise<void> {
  return withSubject(command, kind, (config, db, subject) => {
    const { from, to, changed, warnings } = rollBack(db, subject, command.args[1]);
    warnings.forEach(warn);
    if (!changed) return print(`${subject.name} is already as in ${labelOf(db, to)}.`);
    const done = to.tree.length > 0 ? `Restored ${subject.name} to ${labelOf(db, to)}` : `Removed ${subject.name}`;
    print(`${done}. Undo: ${rollbackCommand(config, db, subject, from.number)}`);
  });
}
