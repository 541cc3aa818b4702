// Keeps the stored search index up to date with a list of skills.
import { existsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Skill } from "../domain/skill.ts";
import { mayPass } from "../lib/errors.ts";
import { hasUnspacedScript, terms } from "../lib/text/terms.ts";
import type { Database } from "../store/database.ts";
import * as index from "../store/skill-index.ts";
import { examplesStamp, writtenExamples } from "./examples.ts";
import { readBody } from "./read.ts";

/** A list of skills with their entries in the index. The maps give positions in the list. */
export interface IndexedSkills {
  db: Database;
  skills: Skill[];
  entries: (index.IndexEntry | null)[];
  byId: Map<number, number>;
  byName: Map<string, number>;
  /** How many of the skills are described in a script without spaces, such as Chinese. */
  unspaced: number;
  /** Batches of positions, which are checked for changes in rotation. Skills with examples come first. */
  recheckBatches: number[][];
}

/** How many skills are checked for changes with each message, twice over, and how many are indexed between other work. */
const RECHECK_BATCH = 64;
const INDEX_BATCH = 400;

/** An examples file can change while the list does not. Checks the first batch each time, and the others in turn. */
export function recheckIndex(indexed: IndexedSkills): void {
  indexed.recheckBatches.push(...indexed.recheckBatches.splice(1, 1));
  refresh(indexed, indexed.recheckBatches.slice(0, 2).flat());
}

/** Indexes the skills that are new or changed, and deletes the entries of files that are gone. */
export async function indexSkills(db: Database, skills: Skill[]): Promise<IndexedSkills> {
  const byName = new Map(skills.map(({ name }, at) => [name, at] as const).reverse());
  const indexed: IndexedSkills = {
    db,
    skills,
    entries: skills.map(() => null),
    byId: new Map(),
    byName,
    unspaced: skills.filter(({ description }) => hasUnspacedScript(description)).length,
    recheckBatches: [],
  };
  const positions = [...skills.keys()];
  await eachBatch(positions, (batch) => refresh(indexed, batch));
  await eachBatch(index.otherEntries(db, [...indexed.byId.keys()]), (others) => {
    const gone = others.filter(({ file }) => !existsSync(file)).map(({ id }) => id);
    if (gone.length > 0) index.deleteEntries(db, gone);
  });
  const hasExamples = (at: number): number => Math.sign(indexed.entries[at]?.sizes[2] ?? 0);
  indexed.recheckBatches = batches(
    positions.sort((a, b) => hasExamples(b) - hasExamples(a)),
    RECHECK_BATCH,
  );
  return indexed;
}

function batches<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

async function eachBatch<T>(items: T[], work: (batch: T[]) => void): Promise<void> {
  for (const [at, batch] of batches(items, INDEX_BATCH).entries()) {
    if (at > 0) await setImmediate();
    work(batch);
  }
}

/** Raise this when the way of making terms changes. Every skill is then indexed again. */
const INDEX_VERSION = 3;
const MAX_TEXT = 4000;
const OPENING = 600;

function refresh({ db, skills, entries, byId }: IndexedSkills, positions: number[]): void {
  const batch = positions.flatMap((at) => skills[at] ?? []);
  const found = index.findEntries(db, batch);
  const stale = batch.flatMap((skill, at) => {
    const ofExamples = examplesStamp(skill);
    const stamp = `${INDEX_VERSION} ${skill.stamp} ${ofExamples}`;
    if (found[at]?.stamp === stamp) return [];
    const body = termsOrNone(() => bodyTerms(readBody(skill)));
    const examples = ofExamples ? termsOrNone(() => writtenExamples(skill)) : [];
    const entry = { file: skill.file, name: skill.name, head: headTerms(skill) };
    // If a file could not be read for now, store an empty stamp, so that the skill is indexed again next time.
    return { ...entry, stamp: body && examples ? stamp : "", body: body ?? [], examples: examples ?? [] };
  });
  const saved = stale.length > 0 ? index.saveEntries(db, stale) : [];
  const current = saved.length === batch.length ? saved : saved.length > 0 ? index.findEntries(db, batch) : found;
  positions.forEach((position, at) => {
    const entry = current[at] ?? null;
    entries[position] = entry;
    if (entry && !byId.has(entry.id)) byId.set(entry.id, position);
  });
}

export function headTerms({ name, alias, description, tags = [] }: Skill): string[] {
  return [...new Set(terms(`${name} ${alias ?? ""}`)), ...terms(`${tags.join(" ")} ${description}`.slice(0, MAX_TEXT))];
}

/**
 * Only the opening and the headings are indexed. They say what the skill is for, and the rest would be most of the
 * cost.
 */
function bodyTerms(body: string): string[] {
  const opening = body.slice(0, OPENING);
  const headings = body.slice(opening.lastIndexOf("\n") + 1).match(/^##+ .*/gm) ?? [];
  return terms([opening, ...headings].join("\n").slice(0, MAX_TEXT));
}

/** Empty for a broken file, so that the skill is still found by its other fields. Undefined for a temporary error. */
function termsOrNone(read: () => string[]): string[] | undefined {
  try {
    return read();
  } catch (error) {
    return mayPass(error) ? undefined : [];
  }
}
