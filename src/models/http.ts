import { isRecord } from "../text/keys.ts";
import type { Failure } from "./faults.ts";
import { PROVIDERS } from "./providers.ts";
import type { Endpoint } from "./resolve.ts";

/** The address that paths are added to. Anthropic's paths bring their own `/v1`. */
export function rootOf({ api, apiBase = "" }: Endpoint): string {
  return apiBase.replace(api === "anthropic" ? /(\/v1)?\/*$/ : /(\/chat\/completions)?\/*$/, "");
}

/** The headers that the config gives this provider, and no others. */
export function credentials(endpoint: Endpoint): Record<string, string> {
  const { api, apiKey, extraHeaders = {} } = endpoint;
  // Compatible servers may know only the older header.
  const older = api === "anthropic" && rootOf(endpoint) !== PROVIDERS.anthropic?.apiBase;
  return {
    ...(apiKey && { authorization: `Bearer ${apiKey}` }),
    ...(older && { "x-api-key": apiKey ?? "none" }),
    ...Object.fromEntries(Object.entries(extraHeaders).map(([name, value]) => [name.toLowerCase(), value])),
  };
}

export async function failureOf(response: Response): Promise<Failure> {
  const body = await response.text();
  let said: unknown = body;
  try {
    said = JSON.parse(body);
  } catch {
    // Plain text says as much.
  }
  return { ...readFailure(said), status: response.status, headers: response.headers };
}

/** Servers put the cause under `error`, `message` or `detail`, and Gemini wraps it in a list. */
export function readFailure(said: unknown): Failure {
  if (Array.isArray(said)) return readFailure(said[0]);
  if (!isRecord(said)) return { message: typeof said === "string" ? said : "" };
  if (said.error) return readFailure(said.error);
  const { message = said.detail ?? "", code, type, metadata } = said;
  return {
    status: typeof code === "number" && code >= 400 && code < 600 ? code : undefined,
    message: typeof message === "string" ? message : JSON.stringify(message),
    // OpenRouter passes on the words of the provider behind it.
    code: JSON.stringify([type, code, isRecord(metadata) && metadata.raw]),
  };
}

/** The statuses by which a server says that it has no such path. */
export function isAbsent(status: number | undefined): boolean {
  return status === 404 || status === 405 || status === 501;
}
