// What every request to a provider shares: its address, its credentials, and the reading of a failure.
import type { IncomingMessage } from "node:http";
import { PROVIDERS } from "../config/providers.ts";
import { readBody } from "../lib/http/fetch.ts";
import { sendRequest } from "../lib/http/request.ts";
import { parseIfJson, isRecord } from "../lib/text/keys.ts";
import { brokenConnection, toModelError, type ProviderFailure } from "./faults.ts";
import type { Endpoint } from "./resolve.ts";

const ANTHROPIC_VERSION = "2026-10-21";
/** Far above the largest list of models. */
export const MAX_BODY_BYTES: number = 32 * 2 ** 20;

/** People copy the address from an example in the server's documents, so it may end in the path of one request. */
const REQUEST_PATH = /(\/(chat\/completions|responses|messages|models|embeddings|audio\/transcriptions))?\/*$/;

/** The address that paths such as `/chat/completions` and `/messages` are added to. */
export function rootOf(endpoint: Endpoint): string {
  const root = (endpoint.apiBase ?? "").replace(REQUEST_PATH, "");
  return endpoint.api === "anthropic" ? `${root.replace(/\/v1$/, "")}/v1` : root;
}

/** The address of the server itself, under which Ollama, llama.cpp and LM Studio have paths of their own. */
export function serverOf(endpoint: Endpoint): string {
  return rootOf(endpoint).replace(/\/(v1|api(\/(chat|generate|tags|v[01]))?)$/, "");
}

/** Whether requests go somewhere other than to the provider's own cloud service. */
export function isOwnServer(endpoint: Endpoint): boolean {
  const { apiBase, local } = PROVIDERS[endpoint.key] ?? {};
  return local === true || !apiBase || rootOf(endpoint) !== rootOf({ ...endpoint, apiBase });
}

/** The headers that the config gives this provider, and no others. */
export function headersFor(endpoint: Endpoint): Record<string, string> {
  const { api, apiKey, workspaceId, extraHeaders = {} } = endpoint;
  return {
    "user-agent": "nanobot",
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...(api === "anthropic" && { "anthropic-version": ANTHROPIC_VERSION }),
    // Servers that imitate Anthropic may know only the older header.
    ...(api === "anthropic" && isOwnServer(endpoint) && { "x-api-key": apiKey ?? "none" }),
    ...(workspaceId && { "anthropic-workspace-id": workspaceId }),
    ...Object.fromEntries(Object.entries(extraHeaders).map(([name, value]) => [name.toLowerCase(), value])),
  };
}

/** Sends a GET, or a POST of `body` as JSON. */
export function sendJson(
  endpoint: Endpoint,
  url: string,
  signal: AbortSignal,
  body?: object,
): Promise<IncomingMessage> {
  const headers = { ...(body && { "content-type": "application/json" }), ...headersFor(endpoint) };
  const request = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) };
  return sendRequest(url, { ...request, signal, proxy: endpoint.proxy });
}

export function succeeded({ statusCode = 0 }: IncomingMessage): boolean {
  return statusCode >= 200 && statusCode < 300;
}

export async function readText(response: IncomingMessage): Promise<string> {
  return (await readBody(response, MAX_BODY_BYTES)).toString();
}

/** The text's JSON value, or the text itself when it is not JSON. */
export function jsonOrText(text: string): unknown {
  return parseIfJson(text) ?? text;
}

/** Asks the server about something. Undefined where it has no such thing; any other failure is thrown. */
export async function lookUp(
  endpoint: Endpoint,
  url: string,
  signal: AbortSignal,
  body?: object,
): Promise<Record<string, unknown> | undefined> {
  const target = { endpoint, name: "" };
  const disconnected = (error: unknown): never => {
    throw brokenConnection(target, error);
  };
  const response = await sendJson(endpoint, url, signal, body).catch(disconnected);
  const text = await readText(response).catch(disconnected);
  if (isAbsent(response.statusCode)) return undefined;
  if (!succeeded(response)) throw toModelError(target, providerFailureOf(response, text));
  const found = jsonOrText(text);
  return isRecord(found) && !found.error ? found : undefined;
}

export function providerFailureOf({ statusCode, headers }: IncomingMessage, body: string): ProviderFailure {
  return { ...readFailure(jsonOrText(body)), status: statusCode, headers, body };
}

/** Servers put the cause under `error`, `message` or `detail`, and Gemini wraps it in a list. */
export function readFailure(said: unknown): ProviderFailure {
  if (Array.isArray(said)) return readFailure(said[0]);
  if (!isRecord(said)) return { message: typeof said === "string" ? said : "" };
  if (said.error) return readFailure(said.error);
  const { message = said.detail ?? "", code, type, metadata } = said;
  return {
    status: typeof code === "number" && code >= 400 && code < 600 ? code : undefined,
    message: typeof message === "string" ? message : JSON.stringify(message),
    // In `metadata.raw`, OpenRouter passes on the error of the provider behind it.
    code: JSON.stringify([type, code, isRecord(metadata) && metadata.raw]),
    body: JSON.stringify(said),
  };
}

/** The statuses by which a server says that it has no such path. */
export function isAbsent(status: number | undefined): boolean {
  return status === 404 || status === 405 || status === 501;
}
