// llama.cpp answers several requests at once, from one context that they share. When they do not fit in it together, it
// fails them all, and their retries would meet again. So a server that has done this gets one request at a time.
import pLimit, { type LimitFunction } from "p-limit";
import { ModelError, type Model, type ModelReply } from "../domain/model.ts";
import { HOUR_MS } from "../lib/durations.ts";

/** What the requests to one server share. */
interface ServerLine {
  crowdedUntil: number;
  oneAtATime: LimitFunction;
}

/** By the server's address. The whole process shares them, since each terminal and each config opens its own models. */
const lines = new Map<string, ServerLine>();

export function withLineWhenCrowded(model: Model, server: string): Model {
  const line = lines.get(server) ?? { crowdedUntil: 0, oneAtATime: pLimit(1) };
  lines.set(server, line);
  return {
    ...model,
    async complete(request, emit) {
      const send = (): Promise<ModelReply> => model.complete(request, emit);
      try {
        return await (Date.now() < line.crowdedUntil ? inTurn(line, request.signal, send) : send());
      } catch (error) {
        if (error instanceof ModelError && error.crowded) line.crowdedUntil = Date.now() + HOUR_MS;
        throw error;
      }
    },
  };
}

/** A request that is stopped while it waits ends at once, and is never sent. */
function inTurn(line: ServerLine, signal: AbortSignal, send: () => Promise<ModelReply>): Promise<ModelReply> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    signal.addEventListener("abort", giveUp, { once: true });
    void line.oneAtATime(async () => {
      signal.removeEventListener("abort", giveUp);
      if (!signal.aborted) await send().then(resolve, reject);
    });
  });
}
