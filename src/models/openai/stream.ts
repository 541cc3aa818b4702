// Of the SDK, only the stream reader and the types are used. Its client loads every API that OpenAI has, keeps only
// errors of OpenAI's own shape, and sends OPENAI_CUSTOM_HEADERS to whichever server it is pointed at.
import type { OpenAI } from "openai/client";
import { APIError } from "openai/core/error";
import { Stream } from "openai/core/streaming";
import type { Image } from "../../agent/messages.ts";
import type { ModelError, Usage } from "../../agent/model.ts";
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

export function dataUrl({ mediaType, base64 }: Image): string {
  return `data:${mediaType};base64,${base64}`;
}

/** Arguments that were not JSON would have every later request rejected. */
export function argumentsText(input: unknown): string {
  return typeof input === "string" ? "{}" : JSON.stringify(input);
}

/** These APIs count cached tokens as part of the prompt. */
export function toUsage(
  prompt: number | undefined,
  output: number | undefined,
  cache: { cached_tokens?: number; cache_write_tokens?: number } | undefined,
): Usage {
  const [cacheRead, cacheWrite] = [cache?.cached_tokens ?? 0, cache?.cache_write_tokens ?? 0];
  return { input: Math.max(0, (prompt ?? 0) - cacheRead - cacheWrite), output: output ?? 0, cacheRead, cacheWrite };
}
