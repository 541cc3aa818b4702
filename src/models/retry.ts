// Wrappers that make a model reliable: timeouts, retries, and falling back on another model.
import { setTimeout as sleep } from "node:timers/promises";
import { ModelError, type Model } from "../domain/model.ts";
import { backoffMs } from "../lib/backoff.ts";

/** A provider that asks for a longer wait than this is treated as down. */
const MAX_WAIT_MS = 120_000;
/** Most rate limits are per minute. With waits this many times longer, six attempts take more than a minute. */
const RATE_LIMIT_FACTOR = 6;

/**
 * Aborts a request that sends nothing for `idleS`, or takes over `totalS`. `key` is the provider's path in the config.
 */
export function withDeadlines(model: Model, idleS: number, totalS: number, key: string): Model {
  return {
    ...model,
    async complete(request, emit) {
      // AbortSignal.any would do, but Node 20 never frees what it makes from a long-lived signal.
      const attempt = new AbortController();
      const stop = (): void => attempt.abort(request.signal.reason);
      const expire = (what: string, setting: string) => (): void =>
        attempt.abort(new ModelError("transient", `${model.id} ${what}. For a slow model, raise ${key}.${setting}.`));
      const idle = setTimeout(expire(`sent nothing for ${idleS} s`, "idleTimeoutS"), idleS * 1000);
      const total = setTimeout(expire(`did not finish in ${totalS} s`, "timeoutS"), totalS * 1000);
      request.signal.addEventListener("abort", stop);
      try {
        request.signal.throwIfAborted();
        return await model.complete({ ...request, signal: attempt.signal }, (event) => {
          idle.refresh();
          if (event.type !== "ping") emit(event);
        });
      } catch (error) {
        throw attempt.signal.aborted ? attempt.signal.reason : error;
      } finally {
        // This hangs up on a server that has kept the connection open.
        attempt.abort();
        clearTimeout(idle);
        clearTimeout(total);
        request.signal.removeEventListener("abort", stop);
      }
    },
  };
}

/** Retries after a transient error, waiting twice as long each time, or as long as the provider asks. */
export function withRetries(model: Model, attempts: number, firstDelayMs: number): Model {
  return {
    ...model,
    async complete(request, emit) {
      for (let attempt = 1; ; attempt++) {
        try {
          return await model.complete(request, emit);
        } catch (error) {
          if (!(error instanceof ModelError) || error.fault !== "transient" || attempt >= attempts) throw error;
          const firstMs = firstDelayMs * (error.rateLimited ? RATE_LIMIT_FACTOR : 1);
          const waitMs = Math.max(error.retryAfterMs ?? 0, backoffMs({ firstMs, jitter: 0.25 }, attempt - 1));
          if (waitMs > MAX_WAIT_MS) throw error;
          emit({ type: "retry", reason: error.message, waitMs });
          await sleep(waitMs, undefined, { signal: request.signal });
        }
      }
    },
  };
}

/**
 * Switches to the fallback when the model is down or refuses our key, and stays with it for the life of this wrapper,
 * which is one turn. If both fail, the first error is thrown, unless the caller can act on the second.
 */
export function withFallback(model: Model, fallback: () => Model): Model {
  let activeFallback: Model | undefined;
  return {
    ...model,
    async complete(request, emit) {
      if (activeFallback) return activeFallback.complete(request, emit);
      try {
        return await model.complete(request, emit);
      } catch (error) {
        if (!(error instanceof ModelError) || (error.fault !== "transient" && error.fault !== "access")) throw error;
        emit({ type: "retry", reason: error.message, waitMs: 0 });
        try {
          return await (activeFallback = fallback()).complete(request, emit);
        } catch (second) {
          const callerCanHandle =
            second instanceof ModelError && ["overflow", "native", "image", "budget"].includes(second.fault);
          throw callerCanHandle || request.signal.aborted ? second : error;
        }
      }
    },
  };
}
