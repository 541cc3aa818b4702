// `history` and `rollback`, for a skill and for a file alike.
import { type Command } from "commander";
import { localTime } from "../../lib/text/time.ts";
import {
  planRollback,
  listVersions,
  diffVersions,
  applyRollback,
  type VersionTarget,
  type VersionSummary,
} from "../../manage/versions.ts";
import { warn, printJson, print } from "../io.ts";
import { withStore, columns } from "../listing.ts";

export function history(command: Command, kind: VersionTarget["kind"] = "skill"): Promise<void> {
  const [name = "", first, second] = command.args;
  const options = command.opts<{ json?: true; diff?: true }>();
  return withStore(command, async (config, db) => {
    if (first === undefined) {
      const listed = await listVersions({ config, db }, { kind, name }, { withDiffs: options.diff });
      if (options.json) return printJson(listed.versions);
      return listed.versions.length > 0
        ? printVersions(listed.versions, kind)
        : print(`There is no ${listed.name} yet.`);
    }
    const wanted = second === undefined ? { to: first } : { from: first, to: second };
    const compared = await diffVersions({ config, db }, { kind, name }, wanted);
    return options.json ? printJson(compared) : print(compared.diff || "They are the same.");
  });
}

function printVersions(versions: VersionSummary[], kind: VersionTarget["kind"]): void {
  const rows = versions.map(({ number, version, time, origin, changes }) => {
    const declared = kind === "skill" ? [version ?? "-"] : [];
    return [number, ...declared, localTime(Date.parse(time)), origin, changes];
  });
  print(columns(["#", ...(kind === "skill" ? ["VERSION"] : []), "TIME", "ORIGIN", "CHANGES"], rows));
  for (const { number, diff } of versions) if (diff) print(`\n=== Version ${number} ===\n${diff}`);
  versions[0]?.notKept.forEach(warn);
}

/** It does not ask first, since a rollback can itself be rolled back. */
export function rollback(command: Command, kind: VersionTarget["kind"] = "skill"): Promise<void> {
  const [name = "", version] = command.args;
  return withStore(command, async (config, db) => {
    const plan = await planRollback({ config, db }, { kind, name }, version);
    const { changed, warnings, undo } = applyRollback({ config, db }, plan);
    const { item, label, removes } = plan;
    warnings.forEach(warn);
    if (!changed) return print(`${item.name} is already as in ${label}.`);
    print(`${removes ? `Removed ${item.name}` : `Restored ${item.name} to ${label}`}. Undo: ${undo}`);
  });
}
