// Whether the bot will work: runs the checks of checks.ts and channels.ts, and checks the database itself.
import { existsSync } from "node:fs";
import type { Config } from "../../config/config.ts";
import { findSecrets } from "../../config/secrets.ts";
import { formatSize } from "../../lib/text/format.ts";
import { localTime } from "../../lib/text/time.ts";
import { IN_MEMORY, openDatabase, type Database } from "../../store/database.ts";
import { openStore } from "../../store/open.ts";
import { listSnapshots } from "../../store/snapshots.ts";
import { checkForDamage, sizeOf } from "../../store/whole-file.ts";
import { examineChannels, gatewayState } from "./channels.ts";
import { examine, type StatusFinding } from "./finding.ts";

/** One part of the bot, such as the model or a channel. Known secrets are masked in its texts. */
export interface PartStatus extends StatusFinding {
  /** The level of its worst problem. */
  status: "ok" | "warning" | "error";
}

export interface StatusOptions {
  /** Also try each key and token against its service. Otherwise no request leaves the machine. */
  live: boolean;
}

/** Whether each part of the bot will work, and how to fix what will not. */
export async function getStatus(config: Config, { live }: StatusOptions): Promise<PartStatus[]> {
  const { examineAll } = await import("./checks.ts");
  return rateAndMask(
    config,
    await examineWithDatabase(config, (db) => examineAll(config, db, live), { checkFile: true }),
  );
}

/** As `getStatus`, for the chat channels alone. */
export async function getChannelStatus(config: Config, { live }: StatusOptions): Promise<PartStatus[]> {
  const gateway = await gatewayState(config);
  const checks = (db: Database | undefined): Promise<StatusFinding[]> =>
    Promise.all(examineChannels(config, db, gateway, live));
  return rateAndMask(config, await examineWithDatabase(config, checks, { checkFile: false }));
}

function rateAndMask(config: Config, findings: StatusFinding[]): PartStatus[] {
  const { mask } = findSecrets(config);
  return findings.map(({ name, summary, problems }) => ({
    name,
    status: problems.some(({ level }) => level === "error") ? "error" : problems.length > 0 ? "warning" : "ok",
    summary: mask(summary),
    problems: problems.map(({ level, message }) => ({ level, message: mask(message) })),
  }));
}

/**
 * Runs checks that need the database. If it is missing they get an empty one in memory, so that `status` creates no
 * file. If it is unusable they get none, and report the rest. `checkFile` also reads the whole file for damage.
 */
async function examineWithDatabase(
  config: Config,
  checks: (db: Database | undefined) => Promise<StatusFinding[]>,
  { checkFile }: { checkFile: boolean },
): Promise<StatusFinding[]> {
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
    const others = await checks(works ? (store ?? openDatabase(IN_MEMORY)) : undefined);
    return checkFile || !works ? [...others, own] : others;
  } finally {
    store?.close();
  }
}
