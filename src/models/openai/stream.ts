// Of the SDK, only the stream reader and the types are used. Its client loads every API that OpenAI has, keeps only
// errors of OpenAI's own shape, and sends OPENAI_CUSTOM_HEADERS to whichever server it is pointed at.
import type { OpenAI } from "openai/client";
import { APIError } from "openai/core/error";
import { Stream } from "openai/core/streaming";
import type { ModelError } from "../../agent/model.ts";
import { createFetch } from "../../net/fetch.ts";
import { brokenConnection, toModelError, type Failure } from "../faults.ts";
import { credentials, failureOf, readFailure, rootOf } from "../http.ts";
import type { ModelSpec } from "../resolve.ts";

/** A client with no logger, so that a garbled chunk is not printed. */
const SILENT = {} as OpenAI;

/** A refusal is returned and not thrown, since the adapter may know another way to ask. */
export type Answer<Event> = { events: AsyncIterable<Event>; failure?: undefined } | { failure: Failure };

export function openStream<Event>(
  spec: ModelSpec,
  path: string,
): (params: object, signal: AbortSignal) => Promise<Answer<Event>> {
  const { endpoint } = spec;
  const fetch = createFetch({ proxy: endpoint.proxy });
  const headers = { "content-type": "application/json", "user-agent": "nanobot", ...credentials(endpoint) };
  const explain = (error: unknown): ModelError =>
    error instanceof APIError ? toModelError(spec, readFailure(error.error)) : brokenConnection(spec, error);

  async function* read(response: Response): AsyncIterable<Event> {
    try {
      yield* Stream.fromSSEResponse<Event>(response, new AbortController(), SILENT);
    } catch (error) {
      throw explain(error);
    }
  }

  return async (params, signal) => {
    try {
      const body = JSON.stringify({ ...params, ...endpoint.extraBody });
      const response = await fetch(rootOf(endpoint) + path, { method: "POST", headers, body, signal });
      return response.ok ? { events: read(response) } : { failure: await failureOf(response) };
    } catch (error) {
      throw explain(error);
    }
  };
}
