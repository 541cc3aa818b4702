// Of the SDK, only the stream reader and the types are used. Its client loads every API that OpenAI has, keeps only
// errors of OpenAI's own shape, and sends OPENAI_CUSTOM_HEADERS to whichever server it is pointed at.
import { _iterSSEMessages as serverEvents } from "openai/core/streaming";
import { ModelError } from "../../agent/model.ts";
import { createFetch } from "../../net/fetch.ts";
import { isRecord } from "../../text/keys.ts";
import { eventsOf } from "../events.ts";
import { brokenConnection, toModelError, type Failure } from "../faults.ts";
import { credentials, failureOf, readFailure, rootOf } from "../http.ts";
import type { ModelSpec } from "../resolve.ts";

/** A refusal is returned and not thrown, since the adapter may know another way to ask. */
export type Answer<Event> = { events: AsyncIterable<Event>; failure?: undefined } | { failure: Failure };

export function openStream<Event>(
  spec: ModelSpec,
  path: string,
  completes: (event: Event) => boolean,
): (params: object, signal: AbortSignal) => Promise<Answer<Event>> {
  const { endpoint } = spec;
  const fetch = createFetch({ proxy: endpoint.proxy, nodeBody: true });
  const headers = { "content-type": "application/json", "user-agent": "nanobot", ...credentials(endpoint) };

  async function* read(response: Response): AsyncIterable<Event> {
    try {
      for await (const { event, data } of serverEvents(response, new AbortController())) {
        if (event === "ping" || !data.trim() || data.startsWith("[DONE]")) continue;
        const parsed: unknown = JSON.parse(data);
        if (isRecord(parsed) && parsed.error) throw toModelError(spec, readFailure(parsed.error));
        yield parsed as Event;
      }
    } catch (error) {
      throw error instanceof ModelError ? error : brokenConnection(spec, error);
    }
  }

  return async (params, signal) => {
    try {
      const body = JSON.stringify({ ...params, ...endpoint.extraBody });
      const response = await fetch(rootOf(endpoint) + path, { method: "POST", headers, body, signal });
      if (!response.ok) return { failure: await failureOf(response) };
      return { events: eventsOf(spec, response, read(response), completes) };
    } catch (error) {
      throw brokenConnection(spec, error);
    }
  };
}
