// A grant belongs to a skill and its source. Another skill that takes the name does not get the secrets.
import { dirname, relative } from "node:path";
import type { Config } from "../config/config.ts";
import type { Skill } from "../domain/skill.ts";
import type { Database } from "../store/database.ts";
import { grantOwner, setGrantOwner } from "../store/grant-owners.ts";
import { findInstallRecord } from "../store/versions.ts";

type Located = Pick<Skill, "name" | "folderEntry" | "path" | "root" | "source" | "description">;

const BUILT_IN = "built-in";

/** Where a skill came from, in words that stay the same when it is edited or updated, or the workspace moves. */
export function sourceOf(db: Database, { path, root, source }: Located): string {
  if (source === "builtin") return BUILT_IN;
  const record = findInstallRecord(db, dirname(path));
  return record ? `${record.source.location}#${record.folder}` : `${source}:${relative(root, dirname(path))}`;
}

/** Makes the secrets under the skill's name its own. */
export function confirmGrant(db: Database, skill: Located): void {
  for (const key of new Set([skill.name, skill.folderEntry ?? skill.name])) setGrantOwner(db, key, sourceOf(db, skill));
}

/**
 * The skills that have taken the name of one with a grant. `skills` has the one that wins a name first. A grant that is
 * new belongs to the built-in skill of that name, or else to the winner.
 */
export function withSuspendedGrants<S extends Located>(config: Config, db: Database, skills: () => S[]): Set<S> {
  const keys = Object.entries(config.skills.entries).flatMap(([key, { env }]) =>
    Object.keys(env).length > 0 ? key : [],
  );
  const all = keys.length > 0 ? skills() : [];
  return new Set(
    keys.flatMap((key) => {
      const named = all.filter((skill) => (skill.name === key || skill.folderEntry === key) && skill.description);
      const winner = named.find(({ source }) => source !== "project");
      if (!winner) return [];
      const known = grantOwner(db, key);
      const owner = known ?? (named.some(({ source }) => source === "builtin") ? BUILT_IN : sourceOf(db, winner));
      if (!known) db.eventually(() => setGrantOwner(db, key, owner));
      return owner === sourceOf(db, winner) ? [] : [winner];
    }),
  );
}
