// A model's real limits: what its server lists and what its refusals have shown, cached in the store.
// Each request is then sized to fit them.
import type { Config } from "../config/config.ts";
import type { Preset } from "../config/schema.ts";
import { ModelError, type Limits, type Model, type ModelReply, type ModelRequest } from "../domain/model.ts";
import { tokensInRequest } from "../domain/tokens.ts";
import { withDeadline } from "../lib/deadline.ts";
import { DAY_MS, MINUTE_MS } from "../lib/durations.ts";
import { fingerprint } from "../lib/text/fingerprint.ts";
import type { Database } from "../store/database.ts";
import { findCached, saveCached } from "../store/model-cache.ts";
import { askForFacts, type ModelFacts } from "./facts.ts";
import { overflow } from "./faults.ts";
import { headersFor, rootOf } from "./http.ts";
import { resolveModel, withFacts, type ModelSpec } from "./resolve.ts";
import type { Send } from "./send.ts";

/** People restart a local server with another window, and it costs nothing to ask. */
const LOCAL_CACHE_MS = 5 * MINUTE_MS;
const LOOKUP_S = 10;
/** Long enough for LM Studio to load a model. */
const LOCAL_LOOKUP_S = 180;

/** Less room for output than this is not worth a request. */
const MIN_OUTPUT_TOKENS = 256;
/** The prompt's size is only estimated, and numbers and code take more tokens than words do. */
const ESTIMATE_MARGIN = 1.25;

/** Another address or another key may mean other limits. */
function cacheKey(kind: "facts" | "refusals", { endpoint, name }: ModelSpec): string {
  return `${kind}:${fingerprint(JSON.stringify([rootOf(endpoint), headersFor(endpoint), name]))}`;
}

/** The model with what has been learned about it so far. This sends no request. */
export function knownSpec(db: Database, spec: ModelSpec): ModelSpec {
  const refusals = findCached<Partial<Limits>>(db, cacheKey("refusals", spec));
  const facts = findCached<ModelFacts>(db, cacheKey("facts", spec))?.value ?? {};
  return withFacts(spec, facts, refusals?.fresh ? refusals.value : {});
}

/** The configured model of that name, or the default one, with what has been learned about it. */
export function knownModel(config: Config, db: Database, choice?: string | Preset): ModelSpec {
  return knownSpec(db, resolveModel(config, choice));
}

/**
 * As `knownSpec`, but first asks the server if the cached answer is old. If it does not answer, the old one is used.
 */
export async function currentSpec(db: Database, spec: ModelSpec, signal: AbortSignal): Promise<ModelSpec> {
  const key = cacheKey("facts", spec);
  const cached = findCached<ModelFacts>(db, key);
  if (cached?.fresh) return knownSpec(db, spec);
  const began = performance.now();
  try {
    const facts = await withDeadline(spec.local ? LOCAL_LOOKUP_S : LOOKUP_S, signal, (limited) =>
      askForFacts(spec, limited),
    );
    rememberFacts(db, spec, facts);
  } catch (error) {
    signal.throwIfAborted();
    const old = cached?.value ?? {};
    // After a refusal or a slow failure, keep the old facts for a while. After a quick outage, ask again next time.
    if (error instanceof ModelError && error.fault !== "transient") rememberFacts(db, spec, old);
    else if (performance.now() - began > 1000) saveCached(db, key, old, MINUTE_MS);
  }
  return knownSpec(db, spec);
}

export function rememberFacts(db: Database, spec: ModelSpec, facts: ModelFacts): void {
  const key = cacheKey("facts", spec);
  // A server that now lists another window has been set up anew, so its earlier refusals no longer hold.
  if (findCached<ModelFacts>(db, key)?.value.contextWindow !== facts.contextWindow) {
    saveCached(db, cacheKey("refusals", spec), {}, DAY_MS);
  }
  // Do not cache an empty answer from Ollama: the user may be about to download the model.
  const lifetimeMs = Object.keys(facts).length === 0 && spec.endpoint.api === "ollama" ? 0 : LOCAL_CACHE_MS;
  saveCached(db, key, facts, spec.local ? lifetimeMs : DAY_MS);
}

/** Sends requests that fit the model's limits. When a refusal states lower limits, they are kept and tried at once. */
export function sendWithinLimits(db: Database, configured: ModelSpec, send: Send): Model["complete"] {
  return async (request, emit) => {
    let spec = await currentSpec(db, configured, request.signal);
    let maxTokens = roomForOutput(spec, request);
    for (;;) {
      try {
        if (spec.facts.cutsSilently && tokensInRequest(request) > spec.contextWindow) throw overflow(spec);
        const reply = await send({ ...spec, maxTokens }, request, emit);
        if (spec.facts.cutsSilently) refuseCutPrompt(spec, request, reply);
        return { ...reply, maxTokens };
      } catch (error) {
        if (!(error instanceof ModelError) || error.fault !== "overflow") throw error;
        rememberRefusal(db, configured, spec, error.limits);
        spec = knownSpec(db, configured);
        const room = roomForOutput(spec, request);
        // Only asking for less output can help here. Making the prompt smaller is the caller's job.
        if (room >= maxTokens || tokensInRequest(request) > spec.contextWindow) {
          throw overflow(spec, { contextWindow: spec.contextWindow });
        }
        maxTokens = room;
      }
    }
  };
}

/** Some servers refuse a request unless the prompt and the longest possible reply fit the window together. */
function roomForOutput({ contextWindow, maxTokens }: Limits, request: ModelRequest): number {
  const left = Math.floor(contextWindow - tokensInRequest(request) * ESTIMATE_MARGIN);
  return Math.min(maxTokens, Math.max(left, MIN_OUTPUT_TOKENS));
}

function rememberRefusal(db: Database, configured: ModelSpec, sent: ModelSpec, stated: Partial<Limits> = {}): void {
  const lower = Object.entries(stated).filter(([name, value]) => value && value < sent[name as keyof Limits]);
  if (lower.length === 0) return;
  const key = cacheKey("refusals", configured);
  const earlier = findCached<Partial<Limits>>(db, key);
  saveCached(db, key, { ...(earlier?.fresh && earlier.value), ...Object.fromEntries(lower) }, DAY_MS);
}

/**
 * Throws an overflow if the server silently cut the prompt, which shows as a full window or far fewer tokens than sent.
 */
function refuseCutPrompt(spec: ModelSpec, request: ModelRequest, { usage }: ModelReply): void {
  const read = usage.input + usage.cacheRead;
  if (read > spec.contextWindow * 0.95) throw overflow(spec);
  if (read >= 1024 && read < tokensInRequest(request) / 2) throw overflow(spec, { contextWindow: read });
}
