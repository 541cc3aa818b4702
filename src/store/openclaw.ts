// Reads OpenClaw's SQLite files, for the import.
import { constants, copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "./database.ts";

/** What the import takes from one of them. Which tables a file has depends on its kind and on OpenClaw's version. */
export interface OpenClawRows {
  /** `job` and `state` are JSON. `scratch` is the checklist of a heartbeat. */
  jobs: { id: string; job: string; state: string }[];
  scratch: { id: string; content: string }[];
  paired: { channel: string; account: string; entry: string }[];
  secrets: { name: string; value: string }[];
  /** Each is the JSON of a store of auth profiles. */
  auth: { json: string }[];
}

/** Reads a copy: merely opening the file would make SQLite write beside it, and closing it would change it. */
export function readOpenClawDatabase(file: string): OpenClawRows {
  const folder = mkdtempSync(join(tmpdir(), "nanobot-import-"));
  try {
    const copy = join(folder, "copy.db");
    for (const suffix of ["", "-wal"].filter((each) => existsSync(file + each))) {
      copyFileSync(file + suffix, copy + suffix, constants.COPYFILE_FICLONE);
    }
    return rowsOf(copy);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function rowsOf(file: string): OpenClawRows {
  const db = connect(file);
  const select = <Row>(columns: string, table: string, rest = ""): Row[] =>
    db.get("SELECT 1 FROM sqlite_schema WHERE name = ?", table)
      ? db.all<Row>(`SELECT ${columns} FROM ${table} ${rest}`)
      : [];
  try {
    return {
      jobs: select("job_id AS id, job_json AS job, state_json AS state", "cron_jobs", "ORDER BY sort_order"),
      scratch: select("job_id AS id, content", "cron_job_scratch", "WHERE content IS NOT NULL"),
      paired: select("channel_key AS channel, account_id AS account, entry", "channel_pairing_allow_entries"),
      secrets: select("name, value", "secret_store_entries", "WHERE scope_kind = 'team' AND deleted_at_ms IS NULL"),
      auth: [
        ...select<{ json: string }>("store_json AS json", "auth_profile_store"),
        ...select<{ json: string }>(
          "value_json AS json",
          "config_machine_state",
          "WHERE state_key = 'authProfiles.store'",
        ),
      ],
    };
  } finally {
    db.close();
  }
}
