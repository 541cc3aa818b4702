// Compares a query with skills and messages by their embeddings. Nothing here throws: when the service fails, or the
// budget is spent, there is no answer, and the search goes by words alone.
import { setImmediate } from "node:timers/promises";
import type { Config } from "../../config/config.ts";
import type { Secrets } from "../../config/secrets.ts";
import type { Asker } from "../../domain/search.ts";
import type { Skill } from "../../domain/skill.ts";
import { withDeadline } from "../../lib/deadline.ts";
import { describeError } from "../../lib/errors.ts";
import type { Logger } from "../../lib/log.ts";
import { hasUnspacedScript } from "../../lib/text/terms.ts";
import type { Database } from "../../store/database.ts";
import { findCached, saveCached } from "../../store/model-cache.ts";
import type { SearchScope } from "../../store/said.ts";
import {
  embeddingsProblem,
  keepOnlyVectorsOf,
  messageVectors,
  saveEmbeddingsProblem,
  type Vector,
} from "../../store/vectors.ts";
import { embed, embeddingModel } from "./client.ts";
import { Indexer, MAX_TEXT } from "./indexer.ts";
import { cosine, nearest, scoresByScript, standardScores } from "./similarity.ts";

/** How long a search waits for its query's vector, and meanwhile for the newest skills or messages to be embedded. */
const QUERY_DEADLINE_S = 4;
const INDEX_WAIT_MS = 1000;
/** After a query that got no answer in time, searches do not ask for this long. Failed indexing is tried again then. */
const PAUSE_MS = 60_000;
const PAUSED = "embeddings:paused";
/** With fewer messages than this, the median is no measure of an unrelated one. */
const FEW_MESSAGES = 20;

/** The numbers are in standard deviations above the usual, since each model has a range of cosines of its own. */
export interface Meaning {
  /** For each phrasing, how near each skill is. 0 for one that is not embedded yet. */
  compareSkills(skills: Skill[], phrasings: string[], asker: Asker): Promise<number[][] | undefined>;
  /** How near the nearest messages are, by their ids. */
  nearestMessages(
    scope: SearchScope,
    query: string,
    asker: Asker,
    allows: (id: number) => boolean,
  ): Promise<Map<number, number> | undefined>;
  /** Embeds the new messages, and these skills. Resolves when that is done or has failed, but need not be awaited. */
  index(skills?: Skill[]): Promise<void>;
  /** Gives a request that is under way a moment to finish, since it is paid for. */
  close(): Promise<void>;
}

export function openMeaning(config: Config, db: Database, { mask }: Secrets, log: Logger): Meaning {
  const closed = new AbortController();
  let isStopping = false;
  let logged: string | undefined;
  let retry: NodeJS.Timeout | undefined;
  const indexer = new Indexer({
    config,
    db,
    mask,
    embed: embedAsStored,
    isStopping: () => isStopping,
    signal: closed.signal,
  });

  function useModel(dimensions?: number): void {
    if (keepOnlyVectorsOf(db, embeddingModel(config).id, dimensions)) indexer.forgetSkillVectors();
  }

  async function embedAsStored(texts: string[], byGuest: boolean, signal: AbortSignal): Promise<Vector[]> {
    const vectors = await embed({ config, db }, texts, byGuest, signal);
    useModel(vectors[0]?.length);
    if (embeddingsProblem(db)) saveEmbeddingsProblem(db, "");
    return vectors;
  }

  function report(error: unknown): void {
    if (isStopping) return;
    const problem = mask(describeError(error));
    try {
      if (problem === embeddingsProblem(db)) return;
      saveEmbeddingsProblem(db, problem);
    } catch {
      // The database is at fault, and whatever else uses it will say so.
    }
    if (problem !== logged) log.warn({}, `Embeddings are not at work, so searches go by words: ${problem}`);
    logged = problem;
  }

  /** Runs `work` in the background. Whoever asks while it runs shares one more run after it. */
  function inBackground(work: () => Promise<void>): () => Promise<void> {
    let latest = Promise.resolve();
    let isWaiting = false;
    async function run(): Promise<void> {
      isWaiting = false;
      if (isStopping) return;
      try {
        useModel();
        await work();
      } catch (error) {
        report(error);
        clearTimeout(retry);
        retry = setTimeout(() => void index(), PAUSE_MS).unref();
      }
    }
    return () => {
      if (!isWaiting) [isWaiting, latest] = [true, latest.then(run)];
      return latest;
    };
  }

  const queuedSkills = new Set<Skill[]>();
  const indexMessages = inBackground(() => indexer.embedMessages());
  const indexSkills = inBackground(async () => {
    for (const skills of queuedSkills) {
      await indexer.embedSkills(skills);
      queuedSkills.delete(skills);
    }
  });

  function queueSkills(skills: Skill[]): void {
    // During an outage, each edit of a skill would add a list. The owner's and the guests' latest are enough.
    if (queuedSkills.add(skills).size > 2) queuedSkills.delete([...queuedSkills][0] ?? skills);
  }

  async function index(skills?: Skill[]): Promise<void> {
    if (skills) queueSkills(skills);
    await Promise.all([indexSkills(), indexMessages()]);
  }

  /** Embeds the queries while `indexing` goes on, and then hands their vectors to `compare`. */
  async function search<T>(
    queries: string[],
    { byGuest, signal = closed.signal }: Asker,
    indexing: Promise<void>,
    compare: (vectors: Vector[]) => T | Promise<T>,
  ): Promise<T | undefined> {
    const started = performance.now();
    try {
      if (findCached(db, PAUSED)?.fresh) return undefined;
      const texts = queries.map((query) => bothEnds(mask(query)));
      const [vectors] = await Promise.all([
        withDeadline(QUERY_DEADLINE_S, signal, (limited) => embedAsStored(texts, byGuest, limited)),
        waitAtMost(INDEX_WAIT_MS, indexing),
      ]);
      return await compare(vectors);
    } catch (error) {
      if (signal.aborted) return undefined;
      report(error);
      if (performance.now() - started > (QUERY_DEADLINE_S * 1000) / 2) saveCached(db, PAUSED, {}, PAUSE_MS);
      return undefined;
    }
  }

  return {
    compareSkills(skills, phrasings, asker) {
      queueSkills(skills);
      return search(phrasings, asker, indexSkills(), (queries) => {
        const vectors = skills.map((skill) => indexer.vectorOf(skill));
        const isUnspaced = skills.map(({ description }) => hasUnspacedScript(description));
        return queries.map((query) =>
          scoresByScript(
            vectors.map((vector) => (vector?.length ? cosine(query, vector, 0) : NaN)),
            isUnspaced,
          ),
        );
      });
    },
    nearestMessages: (scope, text, asker, allows) =>
      search([text], asker, indexMessages(), async ([query = new Int8Array()]) => {
        const [ids, cosines]: [number[], number[]] = [[], []];
        for (const page of messageVectors(db, scope)) {
          for (const [at, id] of page.ids.entries()) {
            if (!allows(id)) continue;
            ids.push(id);
            cosines.push(cosine(query, page.vectors, at * query.length));
          }
          await setImmediate();
        }
        // Among a handful of messages, half may well be on the subject.
        return nearest(ids, standardScores(cosines, ids.length < FEW_MESSAGES ? 0.2 : 0.5));
      }),
    index,
    async close() {
      isStopping = true;
      const running = index();
      await waitAtMost(INDEX_WAIT_MS, running);
      closed.abort();
      await running;
      clearTimeout(retry);
    },
  };
}

/** Waits for `work`, but no longer than this. */
function waitAtMost(ms: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void work.finally(() => resolve(clearTimeout(timer)));
  });
}

/** The question about pasted text comes before it or after it. A Chinese character is a whole token, so little is kept. */
function bothEnds(text: string): string {
  const end = Buffer.byteLength(text) > 2 * text.length ? MAX_TEXT / 5 : MAX_TEXT / 2;
  return text.length > 2 * end ? `${text.slice(0, end)} ${text.slice(-end)}` : text;
}
