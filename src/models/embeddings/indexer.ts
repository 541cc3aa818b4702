// Embeds the skills and messages that have no vector yet, in the background.
import { setImmediate } from "node:timers/promises";
import type { Config } from "../../config/config.ts";
import type { Skill } from "../../domain/skill.ts";
import { withDeadline } from "../../lib/deadline.ts";
import { OperationError } from "../../lib/errors.ts";
import { oneLine } from "../../lib/text/clip.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import type { Database } from "../../store/database.ts";
import { tryLock } from "../../store/lock.ts";
import { spentToday } from "../../store/requests.ts";
import { readSaid } from "../../store/said.ts";
import * as stored from "../../store/vectors.ts";
import type { Vector } from "../../store/vectors.ts";
import { TextsRefused } from "./client.ts";

const BATCH = 16;
const DEADLINE_S = 120;
/** Small models read about 256 tokens. A longer message is embedded in parts, and a longer description is cut. */
export const MAX_TEXT = 1000;
const MAX_PARTS = 8;
/** A text that is still refused when it is this short is given up. */
const MIN_TEXT = 60;
/** Indexing waits for the next day once this share of the budget is spent, so that a backlog cannot silence the bot. */
const BUDGET_SHARE = 0.5;

export interface IndexerParts {
  config: Config;
  db: Database;
  mask(text: string): string;
  embed(texts: string[], byGuest: boolean, signal: AbortSignal): Promise<Vector[]>;
  /** Whether to send no further request. */
  isStopping(): boolean;
  /** Ends the request that is under way. */
  signal: AbortSignal;
}

interface SkillText {
  text: string;
  fingerprint: string;
  vector?: Vector;
}

export class Indexer {
  readonly #parts: IndexerParts;
  #skills = new WeakMap<Skill, SkillText>();

  constructor(parts: IndexerParts) {
    this.#parts = parts;
  }

  /** Undefined until the skill has been embedded. Another process may do that at any time. */
  vectorOf(skill: Skill): Vector | undefined {
    const known = this.#textOf(skill);
    return (known.vector ??= stored.findSkillVector(this.#parts.db, skill.file, known.fingerprint));
  }

  forgetSkillVectors(): void {
    this.#skills = new WeakMap();
  }

  #textOf(skill: Skill): SkillText {
    const known = this.#skills.get(skill);
    if (known) return known;
    const name = skill.name.replace(/(?<=[a-z])(?=[A-Z])|[-_]/g, " ");
    const text = this.#parts.mask(`${name}: ${skill.description}`).slice(0, MAX_TEXT);
    const made = { text, fingerprint: fingerprint(text) };
    this.#skills.set(skill, made);
    return made;
  }

  async embedSkills(skills: Skill[]): Promise<void> {
    const { db, isStopping } = this.#parts;
    let batch: Skill[] = [];
    for (const [at, skill] of skills.entries()) {
      if (at % 500 === 499) await setImmediate();
      if (isStopping()) return;
      if (!this.vectorOf(skill)) batch.push(skill);
      if (batch.length === 0 || (batch.length < BATCH && at < skills.length - 1)) continue;
      const texts = batch.map((each) => ({ file: each.file, ...this.#textOf(each) }));
      const vectors = await this.#embedAll(
        texts.map(({ text }) => text),
        false,
      );
      db.transaction(() =>
        texts.forEach((each, place) => stored.saveSkillVector(db, each.file, each.fingerprint, vectors[place] ?? NONE)),
      );
      batch = [];
    }
  }

  /** The owner's first. Does nothing while another process is at it. */
  async embedMessages(): Promise<void> {
    const { config, db, isStopping } = this.#parts;
    const nextBatch = (): { ids: number[]; byGuest: boolean } => {
      const owners = stored.messagesToEmbed(db, true, BATCH);
      return owners.length > 0
        ? { ids: owners, byGuest: false }
        : { ids: stored.messagesToEmbed(db, false, BATCH), byGuest: true };
    };
    const release = nextBatch().ids.length > 0 && tryLock(config.paths.state, "embeddings");
    if (!release) return;
    try {
      for (let batch = nextBatch(); batch.ids.length > 0 && !isStopping(); batch = nextBatch()) {
        await this.#embedMessageBatch(batch.ids, batch.byGuest);
      }
    } finally {
      release();
    }
  }

  async #embedMessageBatch(ids: number[], byGuest: boolean): Promise<void> {
    const { db, mask } = this.#parts;
    const messages: { id: number; count: number }[] = [];
    const texts: string[] = [];
    for (const id of ids) {
      if (texts.length >= BATCH) break;
      const parts = partsOf(mask(readSaid(db, id)?.text ?? ""));
      messages.push({ id, count: parts.length });
      texts.push(...parts);
    }
    const vectors = texts.length > 0 ? await this.#embedAll(texts, byGuest) : [];
    db.transaction(() => {
      for (const { id, count } of messages) {
        stored.saveMessageVectors(
          db,
          id,
          vectors.splice(0, count).filter(({ length }) => length > 0),
        );
      }
    });
  }

  /** One text that the service refuses must not hold up the others for ever. It gets an empty vector. */
  async #embedAll(texts: string[], byGuest: boolean): Promise<Vector[]> {
    const { config, db, embed, signal } = this.#parts;
    const { dailyBudgetUsd } = config.agents.defaults;
    if (spentToday(db).dollars > dailyBudgetUsd * BUDGET_SHARE) {
      throw new OperationError("Indexing waits until midnight, since half of today's budget is spent.");
    }
    const send = (some: string[]): Promise<Vector[]> =>
      withDeadline(DEADLINE_S, signal, (limited) => embed(some, byGuest, limited));
    try {
      return await send(texts);
    } catch (error) {
      if (!(error instanceof TextsRefused)) throw error;
    }
    // If this fails too, the fault is not in the texts.
    await send(["hello"]);
    const [text = "", half] = [texts[0], Math.ceil(texts.length / 2)];
    if (texts.length > 1) {
      const first = await this.#embedAll(texts.slice(0, half), byGuest);
      return [...first, ...(await this.#embedAll(texts.slice(half), byGuest))];
    }
    return text.length > MIN_TEXT ? this.#embedAll([text.slice(0, text.length / 2)], byGuest) : [NONE];
  }
}

const NONE: Vector = new Int8Array();

/** Parts end at a space where there is one. */
function partsOf(text: string): string[] {
  const parts = oneLine(text).match(new RegExp(`.{1,${MAX_TEXT}}(?: |$)|.{${MAX_TEXT}}`, "g")) ?? [];
  return parts.slice(0, MAX_PARTS).map((part) => part.trim());
}
