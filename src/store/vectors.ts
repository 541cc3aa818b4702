// The embeddings of messages and skills. Each is stored with one byte for a dimension.
import { cursorsOf, findCursor, saveCursor } from "./cursors.ts";
import type { Database } from "./database.ts";
import { inScope, type SearchScope } from "./said.ts";

export type Vector = Int8Array;

const toBlob = (vector: Vector): Uint8Array => new Uint8Array(vector.buffer, vector.byteOffset, vector.length);
const fromBlob = (blob: Uint8Array): Vector => new Int8Array(blob.buffer, blob.byteOffset, blob.length);

/**
 * Deletes all vectors if they come from another model, since those cannot be compared with this one's. A server may
 * also run another model under the same name, which shows in the `dimensions` of its answers. Returns whether it did.
 */
export function keepOnlyVectorsOf(db: Database, model: string, dimensions?: number): boolean {
  const stored = cursorsOf(db, "embeddings");
  const size = dimensions === undefined ? stored.dimensions : String(dimensions);
  if (stored.model === model && stored.dimensions === size) return false;
  const isOther = stored.model !== model || Boolean(stored.dimensions);
  db.transaction(() => {
    if (isOther) {
      db.exec(
        "DELETE FROM skill_vectors; DELETE FROM message_vectors; UPDATE said SET is_embedded = 0 WHERE is_embedded",
      );
    }
    saveCursor(db, "embeddings", "model", model);
    saveCursor(db, "embeddings", "dimensions", String(dimensions ?? ""));
  });
  return isOther;
}

/** Why the latest indexing or query failed, unless a request has succeeded since. */
export function embeddingsProblem(db: Database): string | undefined {
  return findCursor(db, "embeddings", "problem");
}

export function saveEmbeddingsProblem(db: Database, problem: string): void {
  db.eventually(() => saveCursor(db, "embeddings", "problem", problem));
}

/** The newest first: of the owner's direct chats, or else of guests and groups. */
export function messagesToEmbed(db: Database, areOwners: boolean, limit: number): number[] {
  const sql = `SELECT message FROM said WHERE NOT is_embedded AND (audience = 'private') = ? ORDER BY message DESC LIMIT ?`;
  return db.all<{ message: number }>(sql, Number(areOwners), limit).map(({ message }) => message);
}

export function countMessagesToEmbed(db: Database): number {
  return db.get<{ count: number }>("SELECT count(*) AS count FROM said WHERE NOT is_embedded")?.count ?? 0;
}

/** Does nothing for a message that has been deleted meanwhile. */
export function saveMessageVectors(db: Database, message: number, vectors: Vector[]): void {
  if (db.run("UPDATE said SET is_embedded = 1 WHERE message = ? AND NOT is_embedded", message).changes === 0) return;
  for (const vector of vectors) db.run("INSERT INTO message_vectors VALUES (?, ?)", message, toBlob(vector));
}

const PAGE = 2000;

/** A page at a time. The vectors of a page lie one after another in `vectors`, in the order of `ids`. */
export function* messageVectors(db: Database, scope: SearchScope): Generator<{ ids: number[]; vectors: Vector }> {
  // The driver hands over one large value several times faster than many rows.
  const sql = `SELECT max(place) AS last, json_group_array(message) AS ids, CAST(group_concat(vector, '') AS BLOB) AS vectors
    FROM (SELECT v.rowid AS place, message, vector FROM message_vectors v CROSS JOIN said USING (message)
          WHERE ${inScope(scope)} AND v.rowid > ?2 ORDER BY v.rowid LIMIT ${PAGE})`;
  for (let last = 0; ;) {
    const page = db.get<{ last: number | null; ids: string; vectors: Uint8Array }>(sql, scope, last);
    if (!page?.last) return;
    last = page.last;
    yield { ids: JSON.parse(page.ids) as number[], vectors: fromBlob(page.vectors) };
  }
}

/** Undefined unless it was made from the text with this fingerprint. Empty for a text that the server refused. */
export function findSkillVector(db: Database, file: string, fingerprint: string): Vector | undefined {
  const sql = "SELECT vector FROM skill_vectors WHERE file = ? AND fingerprint = ?";
  const row = db.get<{ vector: Uint8Array }>(sql, file, fingerprint);
  return row && fromBlob(row.vector);
}

export function saveSkillVector(db: Database, file: string, fingerprint: string, vector: Vector): void {
  db.run("REPLACE INTO skill_vectors VALUES (?, ?, ?)", file, fingerprint, toBlob(vector));
}
