import { ModelError } from "../agent/model.ts";
import { describeError } from "../errors.ts";
import { clip, oneLine } from "../text/clip.ts";
import type { ModelSpec } from "./resolve.ts";

/** What a provider said when it failed. An error inside a stream has no status. */
export interface Failure {
  status?: number;
  message: string;
  code?: string;
  headers?: Headers;
}

/** What a failed request was for. */
export type Target = Pick<ModelSpec, "name" | "endpoint">;

const OVERFLOW =
  /prompt is too long|context.(length|window|size)|too many tokens|maximum.{0,30}tokens? (limit|allowed)|token limit|input.{0,20}too long|request.too.large/i;
const NATIVE = /signature|thinking|different conversation|encrypted.content|reasoning.(content|details|item)/i;
const IMAGE = /image|media.processing|vision|multimodal/i;
// Some providers answer these with 400.
const BAD_KEY = /api.key.(not.valid|invalid|expired)|(invalid|incorrect|pass a valid).api.key/i;
const NO_MODEL = /model.not.(found|exist)|(invalid|unknown|not a valid).model/i;
const FILTERED =
  /content.(exists.risk|filter|policy|management)|inappropriate content|data.?inspection|high risk|was flagged|moderation|usage.polic|敏感/i;
const UNPAID = /credit balance|insufficient.(quota|balance|credit)/i;

/** Turns any provider's failure into a fault that the wrappers can act on, and a sentence for the user. */
export function toModelError(spec: Target, { status, message, code = "", headers }: Failure): ModelError {
  const { title, key } = spec.endpoint;
  // A proxy's error page, or raw JSON, is no sentence.
  const said = /^\s*[<{[]/.test(message) ? "" : clip(oneLine(message), 300).replace(/\.$/, "");
  const detail = [status, said].filter(Boolean).join(": ") || "no reason given";
  // A name such as kimi-k2-thinking says nothing about the fault.
  const clues = `${/\W/.test(spec.name) ? message.replaceAll(spec.name, "") : message} ${code}`;

  if (status !== 429 && FILTERED.test(clues)) {
    return new ModelError("filtered", `${title} declined the content (${detail}).`);
  }
  if (status === 401 || status === 403 || BAD_KEY.test(clues)) {
    return new ModelError("access", `${title} did not accept the API key (${detail}). Check providers.${key}.apiKey.`);
  }
  if (status === 402 || UNPAID.test(clues)) {
    return new ModelError("access", `${title} wants payment (${detail}). Top up the account.`);
  }
  if (status === 429 || status === 408 || status === 409) {
    return new ModelError("transient", `${title} is limiting requests (${detail}).`, retryAfter(headers));
  }
  if (status === 413 || OVERFLOW.test(clues)) return overflow(spec);
  if (IMAGE.test(clues) && !NATIVE.test(clues) && status !== undefined) {
    return new ModelError("image", `${title} did not accept an image (${detail}).`);
  }
  if (status === 404 || NO_MODEL.test(clues)) {
    return new ModelError(
      "access",
      `${title} does not know the model ${spec.name} (${detail}). Check the model's name and providers.${key}.apiBase.`,
    );
  }
  if (status === undefined ? !code.includes("invalid_request") : status >= 500) {
    return new ModelError("transient", `${title} is having trouble (${detail}).`, retryAfter(headers));
  }
  return new ModelError(NATIVE.test(clues) ? "native" : "rejected", `${title} rejected the request (${detail}).`);
}

export function overflow(spec: Target): ModelError {
  return new ModelError(
    "overflow",
    `This is too long for the context window of ${spec.name}. Send less at once, or save it as a file.`,
  );
}

/** The connection failed, or the stream ended before the reply did. */
export function brokenConnection(spec: Target, error?: unknown): ModelError {
  const root = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const cause = root === undefined ? "the reply broke off" : clip(oneLine(describeError(root)), 200);
  const { title, key } = spec.endpoint;
  const absent = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN/.test(cause);
  const fix = absent ? ` Check that it is up and can be reached at providers.${key}.apiBase.` : "";
  return new ModelError("transient", `The connection to ${title} failed (${cause}).${fix}`);
}

function retryAfter(headers: Headers | undefined): number | undefined {
  const value = headers?.get("retry-after");
  const ms = value ? Number(value) * 1000 || Date.parse(value) - Date.now() : Number.NaN;
  return ms > 0 ? ms : undefined;
}
