import type { Skill, Via } from "../domain/skill.ts";
import type { Audience } from "../domain/work.ts";
import { clip } from "../lib/text/clip.ts";
import type { Database } from "./database.ts";

const MAX_REQUEST = 500;
const RECENT_LOADS = 2000;
const FAVOURITES = 20;

export interface SkillLoad {
  conversation: string;
  audience: Audience;
  turn: number | undefined;
  skill: Skill;
  via: Via;
  /** What the user had asked, for the router to learn from. */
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
