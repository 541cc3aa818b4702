// The record of each time that a skill was loaded into a turn, and the statistics that come from it.
import type { Skill, Via } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { clip } from "../lib/text/clip.ts";
import type { Database } from "./database.ts";
import { COST_COLUMNS, type Cost } from "./requests.ts";

const MAX_REQUEST = 500;
const RECENT_LOADS = 2000;
const FAVOURITES = 20;

export interface SkillLoad {
  conversation: string;
  audience: Audience;
  turn: number | undefined;
  skill: Skill;
  via: Via;
  /** What the user had asked. The ranker uses it as an example of what the skill is for. */
  request: string;
}

export function recordSkillLoad(db: Database, { conversation, audience, turn, skill, via, request }: SkillLoad): void {
  db.run(
    "INSERT INTO skill_loads (conversation, audience, turn, at, skill, path, via, request) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    conversation,
    audience,
    turn,
    Date.now(),
    skill.name,
    skill.path,
    via,
    JSON.stringify(clip(request, MAX_REQUEST)),
  );
}

/** Loads that were recorded under the name of a skill's folder come to count for its real name. */
export function moveSkillLoads(db: Database, skills: Skill[]): void {
  const renamed = new Map(skills.filter((skill) => skill.folderName).map((skill) => [skill.path, skill.name]));
  const sql = "SELECT DISTINCT skill, path FROM skill_loads WHERE skill IN (SELECT value FROM json_each(?))";
  const folderNames = JSON.stringify(skills.flatMap(({ folderName }) => folderName ?? []));
  for (const { skill, path } of db.all<{ skill: string; path: string }>(sql, folderNames)) {
    const name = renamed.get(path);
    if (!name) continue;
    db.eventually(() => db.run("UPDATE skill_loads SET skill = ? WHERE skill = ? AND path = ?", name, skill, path));
  }
}

/** The paths of the skills that a conversation has loaded since a message, the latest first. */
export function skillsLoadedSince(db: Database, conversation: string, messageId: number): string[] {
  const sql = "SELECT path FROM skill_loads WHERE conversation = ? AND turn >= ? GROUP BY path ORDER BY max(id) DESC";
  return db.all<{ path: string }>(sql, conversation, messageId).map((row) => row.path);
}

export function mostUsedSkills(db: Database, audience: Audience, limit: number): string[] {
  const sql = `SELECT skill FROM (SELECT skill FROM skill_loads NOT INDEXED WHERE audience = ? ORDER BY id DESC LIMIT ${RECENT_LOADS})
               GROUP BY skill ORDER BY count(*) DESC, skill LIMIT ?`;
  return db.all<{ skill: string }>(sql, audience, limit).map((row) => row.skill);
}

/** The skills that come first when the prompt has no room to describe them all. */
export function favouriteSkills(db: Database, audience: Audience): string[] {
  return mostUsedSkills(db, audience, FAVOURITES);
}

/** The costs and counts are those of the turns that loaded the skill. A turn that loaded two skills counts for both. */
export interface SkillUse extends Cost {
  name: string;
  loads: number;
  via: Partial<Record<Via, number>>;
  lastUsedAt: number;
  turns: number;
  /** The commands that ran in those turns after the skill was loaded. */
  commands: number;
  failedCommands: number;
  tokens: number;
}

/** The most loaded first. */
export function skillUses(db: Database): SkillUse[] {
  const rows = db.all<Omit<SkillUse, "via"> & { via: string }>(
    `WITH ways AS (SELECT skill, via, count(*) AS loads, max(at) AS at FROM skill_loads GROUP BY skill, via),
     turns AS MATERIALIZED (
       SELECT skill, conversation, turn, min(at) AS loaded, coalesce((
         SELECT id FROM messages m WHERE m.conversation = l.conversation AND m.id > l.turn AND m.turn IS NULL ORDER BY id LIMIT 1
       ), 1 << 62) AS next
       FROM skill_loads l GROUP BY skill, conversation, turn
     ),
     commands AS (
       SELECT skill, count(*) AS commands, sum(body ->> 'failed') AS failed
       FROM turns t CROSS JOIN messages m ON m.conversation = t.conversation AND m.id > t.turn AND m.id < t.next
       WHERE m.at >= t.loaded AND body ->> 'name' = 'exec' GROUP BY skill
     ),
     spend AS (
       SELECT skill, count(DISTINCT t.turn) AS turns, ${COST_COLUMNS},
         total(input + output + cache_read + cache_write) AS tokens
       FROM turns t LEFT JOIN requests r ON r.turn = t.turn GROUP BY skill
     )
     SELECT skill AS name, sum(loads) AS loads, json_group_object(via, loads ORDER BY loads DESC, via) AS via,
       max(at) AS lastUsedAt, turns, coalesce(commands, 0) AS commands, coalesce(failed, 0) AS failedCommands,
       requests, tokens, dollars, estimated, unpriced
     FROM ways JOIN spend USING (skill) LEFT JOIN commands USING (skill) GROUP BY skill ORDER BY 2 DESC, name`,
  );
  return rows.map((row) => ({ ...row, via: JSON.parse(row.via) as SkillUse["via"] }));
}
