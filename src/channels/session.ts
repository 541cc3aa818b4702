// Runs a channel's `listen` for as long as its connection lasts, when a library's event handlers do the work.
import { once } from "node:events";

/**
 * Calls `start`, and lasts until the controller that it was given aborts. Whatever goes wrong aborts it with the error
 * as the reason, and the session then rejects with that. `signal` aborts it too, and that is no error.
 */
export async function runSession(signal: AbortSignal, start: (stop: AbortController) => Promise<void>): Promise<void> {
  if (signal.aborted) return;
  const stop = new AbortController();
  const stopped = once(stop.signal, "abort");
  signal.addEventListener("abort", () => stop.abort(), { signal: stop.signal });
  start(stop).catch((error: unknown) => stop.abort(error));
  await stopped;
  if (!signal.aborted) throw stop.signal.reason;
}
