// Imports Python nanobot's people, jobs, conversations and memory notes. Running it again adds only what is new.
import { copyFileSync, existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { parseSettings, readConfigText, type Config } from "../../config/config.ts";
import { expandPath, isWithin, realPath } from "../../config/paths.ts";
import { findSecrets } from "../../config/secrets.ts";
import { describeError, UsageError } from "../../lib/errors.ts";
import { connect } from "../../store/database.ts";
import { copyDatabase, markImported } from "../../store/imports.ts";
import { openStore } from "../../store/open.ts";
import { StoreError } from "../../store/store-error.ts";
import { emptyReport, type ImportReport, type ImportContext } from "./context.ts";
import { importSession, importHistory } from "./conversations.ts";
import { importJobs } from "./jobs.ts";
import { importPeople } from "./people.ts";
import { filesOf, findSources, finishedKey } from "./sources.ts";

export interface ImportOptions extends Pick<ImportContext, "progress" | "signal"> {
  /** Python nanobot's home. By default the config's folder. */
  from?: string;
  /** Approved users become owners. */
  owner?: boolean;
}

/** Brings in what is new of Python nanobot's data, and only reads its files. */
export async function importFromPython(config: Config, options: ImportOptions): Promise<ImportReport> {
  const began = Date.now();
  const { home, workspace, mask } = openHome(config, options.from);
  const sources = findSources(home, workspace);
  const report = emptyReport(home);
  const leave = (what: string, why: string): void => void report.left.push({ what, why });
  for (const folder of sources.foreign) leave(folder, "it belongs to another workspace: name that with --workspace");
  for (const file of sources.databases) leave(file, "only sessions in JSONL files can be read");
  if (filesOf(sources).length + report.left.length === 0) {
    throw new UsageError(`${home} holds no data of Python nanobot's. Name its folder with --from.`);
  }

  const db = openStore(config);
  const context: ImportContext = { ...options, config, db, report, mask, usernames: new Map() };
  /** Imports each file. One that cannot be read is reported and skipped, but a database error ends the import. */
  async function each(files: string[], take: (file: string) => Promise<void> | void): Promise<void> {
    for (const file of files) {
      try {
        const real = realPath(file);
        if (isWithin(file, workspace) && !isWithin(real, workspace)) leave(file, "it is a link out of the workspace");
        else await take(real);
      } catch (error) {
        options.signal.throwIfAborted();
        if (error instanceof StoreError) throw error;
        leave(file, describeError(error));
      }
    }
  }
  try {
    // The order matters. People's roles decide the audience of their jobs and chats, and jobs reveal user names.
    await each(sources.pairing, (file) => importPeople(context, file, options.owner ? "owner" : "guest"));
    await each(sources.jobs, (file) => importJobs(context, file));
    await each(sources.sessions, (file) => importSession(context, file));
    await each(sources.history, (file) => importHistory(context, file));
    db.durably(() => markImported(db, finishedKey(home), began));
    return report;
  } finally {
    db.close();
  }
}

/** The plan of an import: exactly the report that `importFromPython` would give. */
export function previewImport(config: Config, options: ImportOptions): Promise<ImportReport> {
  // The config's folder is where Python nanobot's data is looked for, and that import does not write the config.
  return onCopies(config, ({ paths }) =>
    importFromPython({ ...config, paths: { ...paths, config: config.paths.config } }, options),
  );
}

/** Runs an import on copies of the database and of the config file, which are then thrown away. */
export async function onCopies<T>(config: Config, run: (config: Config) => Promise<T>): Promise<T> {
  const state = mkdtempSync(join(tmpdir(), "nanobot-import-"));
  const copies = { state, database: join(state, "copy.db"), config: join(state, "config.json") };
  try {
    if (existsSync(config.paths.config)) copyFileSync(config.paths.config, copies.config);
    if (existsSync(config.paths.database)) {
      const db = connect(config.paths.database);
      copyDatabase(db, copies.database);
      db.close();
    }
    return await run({ ...config, paths: { ...config.paths, ...copies } });
  } finally {
    rmSync(state, { recursive: true, force: true });
  }
}

/**
 * Finds Python nanobot's folder and workspace. A folder other than ours has its own config, whose keys must be masked
 * too, since its conversations may quote them.
 */
function openHome(
  config: Config,
  from: string | undefined,
): { home: string; workspace: string; mask: ImportContext["mask"] } {
  const beside = realPath(dirname(config.paths.config));
  const home = from === undefined ? beside : realPath(expandPath(from));
  const ours = findSecrets(config);
  if (home === beside) return { home, workspace: config.paths.workspace, mask: ours.mask };
  if (!statSync(home, { throwIfNoEntry: false })?.isDirectory()) throw new UsageError(`There is no folder ${home}.`);

  const file = join(home, "config.json");
  const [settings] = parseSettings(readConfigText(file) ?? "", file, config.env);
  const theirs = findSecrets({ ...config, ...settings });
  // In a copy of a home, the config still names the place where the original was.
  const named = settings.agents.defaults.workspace?.replace(/^.*\/\.nanobot\//, "") ?? "workspace";
  return { home, workspace: realPath(expandPath(named, home)), mask: (text) => theirs.mask(ours.mask(text)) };
}
