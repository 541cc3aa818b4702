// Decides where a backup is restored to, and which of the paths in it change if that is not where it came from.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ConfigOptions } from "../../config/config.ts";
import { configPath, expandPath, isWithin, locate, type Paths } from "../../config/paths.ts";
import { PACKAGE_ROOT } from "../../lib/package-root.ts";
import type { Database } from "../../store/database.ts";
import { workspacesIn, type Moves } from "../../store/relocate.ts";
import { botIdOf, type Manifest } from "./contents.ts";

/**
 * Where to restore when there is no config to say so. The workspace goes back where it was, or to the same place within
 * the new home folder. A backup from elsewhere never takes over an existing folder: its workspace then goes beside the
 * config.
 */
export function pathsWithoutConfig(place: ConfigOptions, manifest: Manifest | undefined): Paths {
  const file = configPath(place.config);
  const usual = locate(file, place.workspace && expandPath(place.workspace), undefined);
  if (place.workspace || !manifest) return usual;
  const { home, config, workspace } = manifest.places;
  if (config === usual.config && manifest.botId === botIdOf(usual.state)) return locate(file, workspace, undefined);
  if (isWithin(workspace, dirname(config)) || !isWithin(workspace, home)) return usual;
  const moved = join(usual.home, workspace.slice(home.length));
  return isWithin(moved, usual.home) && !existsSync(moved) ? locate(file, moved, undefined) : usual;
}

export function movesOf({ places }: Manifest, paths: Paths): Moves {
  return {
    own: [
      [places.workspace, paths.workspace],
      [places.state, paths.state],
    ],
    others: [
      [places.home, paths.home],
      [places.program, PACKAGE_ROOT],
    ],
  };
}

export function movesOfSnapshot(db: Database, file: string, { state, workspace }: Paths): Moves {
  const known = workspacesIn(db);
  const [latest = workspace] = known;
  // This bot's own snapshot may be of a workspace that was chosen with --workspace, and is still there.
  const isInPlace = known.includes(workspace) || (isWithin(file, state) && existsSync(latest));
  return { own: isInPlace ? [] : [[latest, workspace]], others: [] };
}
