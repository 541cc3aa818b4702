// Masks a secret in what was stored before it was known to be one, such as a key that the owner pasted into a chat.
import { fingerprint } from "../lib/text/fingerprint.ts";
import type { Database } from "./database.ts";
import { indexAgain } from "./said.ts";
import { scrub } from "./sessions.ts";

/** The columns that hold JSON with what people, the model or commands wrote. */
const COLUMNS = [
  ["conversations", "state"],
  ["inbox", "work"],
  ["outbox", "letter"],
  ["skill_loads", "request"],
  ["job_runs", "run"],
  ["contacts", "command"],
  ["processes", "command"],
  ["web_items", "body"],
  ["skill_proposals", "body"],
];
/** A password can be any word, and these fields must stay as they are even if it is theirs. */
const STRUCTURE = /^(role|type|kind|name|id|callId|mediaType|status|format|channel|chat|thread|audience|conversation)$/;

/** `mask` must replace each of `values`. Those that have been dealt with before cost one query. */
export async function maskStored(db: Database, values: string[], mask: (text: string) => string): Promise<void> {
  const known = new Set(db.all<{ fingerprint: string }>("SELECT * FROM masked_secrets").map((row) => row.fingerprint));
  const fresh = values.filter((value) => !known.has(fingerprint(value)));
  if (fresh.length === 0) return;
  const changes = await db.whenWritable(() =>
    db.transaction(() => {
      for (const value of fresh) db.run("INSERT OR IGNORE INTO masked_secrets VALUES (?)", fingerprint(value));
      return maskEverywhere(db, fresh, mask);
    }),
  );
  if (changes > 0) await db.whenWritable(() => scrub(db));
}

function maskEverywhere(db: Database, values: string[], mask: (text: string) => string): number {
  const forms = JSON.stringify(
    values.flatMap((value) => [JSON.stringify(value).slice(1, -1), encodeURIComponent(value)]),
  );
  const holds = (column: string): string => `EXISTS (SELECT 1 FROM json_each(?1) WHERE instr(${column}, value))`;
  // A chat with no title gives NULL.
  db.defineFunction("masked", (text) => text && mask(text));
  db.defineFunction("masked_json", (json) =>
    JSON.stringify(JSON.parse(json), (key, value: unknown) =>
      typeof value === "string" && !STRUCTURE.test(key) ? mask(value) : value,
    ),
  );
  const update = (table: string, column: string, how = "masked_json"): string =>
    `UPDATE ${table} SET ${column} = ${how}(${column}) WHERE ${holds(column)} AND ${column} != ${how}(${column})`;

  const rows = db.all<{ conversation: string }>(`${update("messages", "body")} RETURNING conversation`, forms);
  for (const id of new Set(rows.map(({ conversation }) => conversation))) {
    // A model's earlier thinking is valid only beside the very messages that it had seen.
    db.run(
      `UPDATE conversations SET state = json_set(state, '$.nativeFrom', (SELECT max(id) + 1 FROM messages)) WHERE id = ?`,
      id,
    );
    indexAgain(db, id);
  }
  const others = [
    ...COLUMNS.map(([table = "", column = ""]) => update(table, column)),
    update("web_chats", "title", "masked"),
  ];
  return others.reduce((count, sql) => count + db.run(sql, forms).changes, rows.length);
}
