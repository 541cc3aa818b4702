// The search index of the skills' own files. Users' requests are not copied here, so deleting a conversation deletes
// them.
import type { Audience } from "../domain/work.ts";
import type { Database } from "./database.ts";

/** A value for each field: the name with the description and tags; the body; the examples. */
export type ByField<T> = [head: T, body: T, examples: T];
export type Field = 0 | 1 | 2;

interface Identity {
  file: string;
  name: string;
}

export interface IndexEntry {
  /** Stays the same when the skill changes, so that another process's copy of the entry still finds it. */
  id: number;
  stamp: string;
  sizes: ByField<number>;
}

export interface SkillTerms extends Identity {
  stamp: string;
  head: string[];
  body: string[];
  /** Each is the terms of one query, joined by spaces. */
  examples: string[];
}

/** The ids of the skills in which `term` occurs `count` times in `field`. */
export interface Posting {
  term: string;
  field: Field;
  count: number;
  ids: number[];
}

/** In the order given, with null for a skill that is not indexed. */
export function findEntries(db: Database, skills: Identity[]): (IndexEntry | null)[] {
  // One JSON text crosses from the driver several times faster than rows do.
  const found = db.get<{ entries: string }>(
    `SELECT json_group_array(iif(s.id, json_object('id', s.id, 'stamp', stamp, 'sizes', json(sizes)), NULL) ORDER BY key) AS entries
     FROM json_each(?) LEFT JOIN indexed_skills s ON file = value ->> 0 AND name = value ->> 1`,
    JSON.stringify(skills.map(({ file, name }) => [file, name])),
  );
  return JSON.parse(found?.entries ?? "[]") as (IndexEntry | null)[];
}

/** Returns their entries, in the order given. */
export function saveEntries(db: Database, skills: SkillTerms[]): (IndexEntry | null)[] {
  const fields = skills.map(({ head, body, examples }) => [head, body, examples.flatMap((each) => each.split(" "))]);
  const rows = skills.map(({ file, name, stamp, examples }, at) => {
    return [file, name, stamp, fields[at]?.map((terms) => terms.length), examples];
  });
  return db.transaction(() => {
    db.run(
      `INSERT INTO indexed_skills (file, name, stamp, sizes, examples)
       SELECT value ->> 0, value ->> 1, value ->> 2, value -> 3, value -> 4 FROM json_each(?) WHERE true
       ON CONFLICT DO UPDATE SET stamp = excluded.stamp, sizes = excluded.sizes, examples = excluded.examples`,
      JSON.stringify(rows),
    );
    const entries = findEntries(db, skills);
    for (const [at, entry] of entries.entries()) {
      db.run("REPLACE INTO skill_terms (rowid, tokens) VALUES (?, ?)", entry?.id, fields[at]?.map(tokensOf).join(""));
    }
    return entries;
  });
}

function tokensOf(terms: string[], field: number): string {
  const counts = new Map<string, number>();
  for (const term of terms) counts.set(term, (counts.get(term) ?? 0) + 1);
  let tokens = "";
  counts.forEach((count, term) => (tokens += `${term}_${field}_${count} `));
  return tokens;
}

/** The indexed skills other than these. */
export function otherEntries(db: Database, ids: number[]): { id: number; file: string }[] {
  return db.all(
    "SELECT id, file FROM indexed_skills WHERE id NOT IN (SELECT value FROM json_each(?))",
    JSON.stringify(ids),
  );
}

export function deleteEntries(db: Database, ids: number[]): void {
  db.run("DELETE FROM indexed_skills WHERE id IN (SELECT value FROM json_each(?))", JSON.stringify(ids));
}

/** The postings of one term, or of all the terms that begin with it. */
export function findPostings(db: Database, term: string, match: "whole" | "beginning"): Posting[] {
  const start = match === "whole" ? `${term}_` : term;
  const rows = db.all<{ token: string; ids: string }>(
    "SELECT term AS token, json_group_array(doc) AS ids FROM skill_postings WHERE term BETWEEN ? AND ? GROUP BY term",
    start,
    `${start}\u{10ffff}`,
  );
  return rows.map(({ token, ids }) => {
    const [found = "", field, count] = token.split("_");
    return { term: found, field: Number(field) as Field, count: Number(count), ids: JSON.parse(ids) as number[] };
  });
}

export function examplesOf(db: Database, id: number): string[] {
  const row = db.get<{ examples: string }>("SELECT examples FROM indexed_skills WHERE id = ?", id);
  return JSON.parse(row?.examples ?? "[]") as string[];
}

export function idsWithExample(db: Database, example: string): number[] {
  const sql = "SELECT id FROM indexed_skills WHERE instr(examples, ?)";
  return db.all<{ id: number }>(sql, JSON.stringify(example)).map(({ id }) => id);
}

/** Changes whenever a skill load by this audience is added or deleted. */
export function loadsStamp(db: Database, audience: Audience): string | undefined {
  const sql = "SELECT count(*) || ' ' || max(id) AS stamp FROM skill_loads WHERE audience = ?";
  return db.get<{ stamp: string | null }>(sql, audience)?.stamp ?? undefined;
}

/** The openings of an audience's latest requests for each skill, the newest first. */
export function recentRequests(
  db: Database,
  audience: Audience,
  most: { perSkill: number; inAll: number; characters: number },
): { skill: string; request: string }[] {
  return db.all(
    `SELECT skill, substr(request ->> '$', 1, ?4) AS request FROM skill_loads WHERE id IN (
       SELECT recent.id FROM (SELECT DISTINCT skill FROM skill_loads WHERE audience = ?1) used, skill_loads recent
       WHERE recent.id IN (
         SELECT id FROM skill_loads WHERE audience = ?1 AND skill = used.skill AND request NOT IN ('', '""')
         ORDER BY id DESC LIMIT ?2
       ) ORDER BY recent.id DESC LIMIT ?3
     ) ORDER BY id DESC`,
    audience,
    most.perSkill,
    most.inAll,
    most.characters,
  );
}
