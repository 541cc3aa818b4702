// The database's line in `status`.
import { existsSync } from "node:fs";
import type { Config } from "../../config/config.ts";
import { formatSize } from "../../lib/text/format.ts";
import { localTime } from "../../lib/text/time.ts";
import { IN_MEMORY, openDatabase, type Database } from "../../store/database.ts";
import { openStore } from "../../store/open.ts";
import { listSnapshots } from "../../store/snapshots.ts";
import { checkForDamage, sizeOf } from "../../store/whole-file.ts";
import { examine, type Finding } from "./finding.ts";

/**
 * Runs checks that need the database. If there is none, or it cannot be used, they get an empty one, so that looking
 * creates nothing and the rest of the report still appears. `checkFile` reads all of it for damage.
 */
export async function examineWithDatabase(
  config: Config,
  checks: (db: Database) => Promise<Finding[]>,
  { checkFile }: { checkFile: boolean },
): Promise<Finding[]> {
  let store: Database | undefined;
  const own = await examine("database", async () => {
    if (!existsSync(config.paths.database)) return "made on first use";
    store = openStore(config);
    if (checkFile) await checkForDamage(store);
    const [newest] = listSnapshots(config.paths.state);
    return `${formatSize(sizeOf(store))}, ${newest ? `last snapshot ${localTime(newest.takenAt)}` : "no snapshot yet"}`;
  });
  const works = own.problems.length === 0;
  try {
    const others = await checks(store && works ? store : openDatabase(IN_MEMORY));
    return checkFile || !works ? [...others, own] : others;
  } finally {
    store?.close();
  }
}
