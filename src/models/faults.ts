// Turns any provider's failure into a fault that the wrappers can act on, and a sentence for the user.
import type { IncomingHttpHeaders } from "node:http";
import { ModelError, type Limits } from "../domain/model.ts";
import { describeError } from "../lib/errors.ts";
import { clip, oneLine, withoutFullStop } from "../lib/text/clip.ts";
import type { ModelSpec } from "./resolve.ts";

/** What a provider said when it failed. An error inside a stream has no status. */
export interface ProviderFailure {
  status?: number;
  message: string;
  code?: string;
  headers?: IncomingHttpHeaders;
  /** All of it, for the details that only one provider gives. */
  body?: string;
}

/** What a failed request was for. */
export type RequestTarget = Pick<ModelSpec, "name" | "endpoint">;

const OVERFLOW =
  /prompt is too long|context.(length|window|size|limit)|too many tokens|maximum.{0,30}tokens? (limit|allowed)|token limit|input.{0,20}too long|request.too.large|range of input length/i;
/** llama.cpp says this when requests that each fit its window do not fit together. */
const CROWDED = /^context size has been exceeded/i;
const NATIVE = /signature|thinking|different conversation|encrypted.content|reasoning.(content|details|item)/i;
const IMAGE = /image|media.processing|vision|multimodal/i;
// Some providers answer these with 400.
const BAD_KEY = /api.key.(not.valid|invalid|expired)|(invalid|incorrect|pass a valid).api.key/i;
const NO_MODEL = /model.not.(found|exist)|(invalid|unknown|not a valid).model/i;
const NO_PATH = /^(404 page |file )?not found\b|unexpected endpoint|^cannot post|^\s*</i;
const FILTERED =
  /content.(exists.risk|filter|policy|management)|inappropriate content|data.?inspection|high risk|was flagged|moderation|usage.polic|敏感/i;
const UNPAID = /credit balance|insufficient.(quota|balance|credit)|arrearage/i;
/** Limits that last too long to wait for: Anthropic's monthly cap, and Gemini's and Groq's daily ones. */
const USED_UP = /enforced_spend_limit_reached|reached your specified.{0,20}usage limits|per ?day/i;
/** DashScope calls its per-minute limit `insufficient_quota`, which elsewhere means no credit. */
const DASHSCOPE = /dashscope|aliyun|alibabacloud/i;

/** Servers that are able to call tools, but have to be started with a switch. */
const TOOLS_OFF: [complaint: RegExp, fix: string][] = [
  [/--jinja/, "Start llama-server with --jinja."],
  [/enable-auto-tool-choice/, "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser."],
  [/does not support tools|no endpoints found that support tool/i, "Choose a model that can."],
];

/** How servers state their context window when a request is too large for it. */
const STATED_WINDOW = [
  /maximum context length is (\d+)|with (\d+) maximum context length/i,
  /context size \((\d+)|context length of only (\d+)|n_ctx"?: ?(\d+)/i,
  /tokens > (\d+) maximum|context limit: \d+ \+ \d+ > (\d+)/i,
  /tokens allowed \((\d+)|token limit: (\d+)|input length should be \[1, (\d+)/i,
  // Groq and OpenAI refuse a request that is larger than the account's tokens a minute, so that is its window.
  /request too large.*\(TPM\): limit (\d+)/is,
];
/** How they state their limit on output when a request asks for more. */
const STATED_MAX_TOKENS = [
  /max_tokens: \d+ > (\d+)|supports at most (\d+) completion tokens/i,
  /max_\w*tokens\W+(?:is|should be) \[1, ?(\d+)|max_\w*tokens\W+must be less than or equal to \W?(\d+)/i,
];

export function toModelError(spec: RequestTarget, failure: ProviderFailure): ModelError {
  const { status, message, code = "", body = "" } = failure;
  const { title, key, apiBase = "" } = spec.endpoint;
  // Do not quote a proxy's HTML error page, or raw JSON, to the user.
  const said = /^\s*[<{[]/.test(message) ? "" : withoutFullStop(clip(oneLine(message), 300));
  const detail = [status, said].filter(Boolean).join(": ") || "no reason given";
  // Remove the model's name before matching, or a name such as kimi-k2-thinking would match a pattern.
  const clues = `${/\W/.test(spec.name) ? message.replaceAll(spec.name, "") : message} ${code}`;
  const refusal = (sentence: string): ModelError => new ModelError("access", sentence);

  const limits = { contextWindow: numberIn(clues, STATED_WINDOW), maxTokens: numberIn(clues, STATED_MAX_TOKENS) };
  if (limits.contextWindow ?? limits.maxTokens) return overflow(spec, limits);
  if (status !== 429 && FILTERED.test(clues)) {
    return new ModelError("filtered", `${title} declined the content (${detail}).`);
  }
  if (/anthropic-workspace-id/i.test(clues)) return new WorkspaceNeeded(spec, detail);
  const toolsFix = TOOLS_OFF.find(([complaint]) => complaint.test(clues))?.[1];
  if (toolsFix) return cannotCallTools(spec, toolsFix);
  if (status === 401 || status === 403 || BAD_KEY.test(clues)) {
    return new KeyRefused(`${title} did not accept the API key (${detail}). Check providers.${key}.apiKey.`);
  }
  const isPerMinuteLimit = status === 429 && DASHSCOPE.test(`${key} ${apiBase} ${message}`);
  if (status === 402 || (UNPAID.test(clues) && !isPerMinuteLimit)) {
    return refusal(`${title} wants payment (${detail}). Top up the account.`);
  }
  if (USED_UP.test(`${clues} ${body}`)) {
    return refusal(`The account's limit at ${title} is used up (${detail}). Raise it there, or wait until it renews.`);
  }
  if (status === 429 || status === 408 || status === 409) {
    const retryAfterMs = statedWait(failure);
    const rateLimited = status === 429 && retryAfterMs === undefined;
    return new ModelError("transient", `${title} is limiting requests (${detail}).`, { retryAfterMs, rateLimited });
  }
  if (CROWDED.test(message)) {
    const sentence = `${title} has no room for so many requests at once. If that goes on, start it with --parallel 1.`;
    return new ModelError("transient", sentence, { crowded: true });
  }
  if (status === 413 || OVERFLOW.test(clues)) return overflow(spec);
  if (IMAGE.test(clues) && !NATIVE.test(clues) && status !== undefined) {
    return new ModelError("image", `${title} did not accept an image (${detail}).`);
  }
  if (status !== undefined && status >= 300 && status < 400) {
    return refusal(
      `${title} has moved to ${failure.headers?.location ?? "another address"}. Check providers.${key}.apiBase.`,
    );
  }
  if ((status === 404 || status === 405 || status === undefined) && NO_PATH.test(message)) {
    return refusal(
      `${title} has no API at that address (${detail}). Check providers.${key}.apiBase, which usually ends in /v1.`,
    );
  }
  if (status === 404 || NO_MODEL.test(clues)) {
    const fix =
      spec.endpoint.api === "ollama"
        ? `Check its name, or download it with: ollama pull ${spec.name}`
        : `Check the model's name and providers.${key}.apiBase.`;
    return refusal(`${title} does not know the model ${spec.name} (${detail}). ${fix}`);
  }
  if (status === undefined ? !code.includes("invalid_request") : status >= 500) {
    return new ModelError("transient", `${title} is having trouble (${detail}).`, {
      retryAfterMs: statedWait(failure),
    });
  }
  return new ModelError(NATIVE.test(clues) ? "native" : "rejected", `${title} rejected the request (${detail}).`);
}

/** An Anthropic key that is not tied to one workspace must name one with each request. Onboarding asks for it. */
export class WorkspaceNeeded extends ModelError {
  constructor({ endpoint: { title, key, workspaceId } }: RequestTarget, detail: string) {
    const cause = workspaceId
      ? `${title} did not accept the workspace id (${detail}). Check`
      : `This key is not tied to one workspace, so ${title} needs a workspace id. Give it in`;
    super("access", `${cause} providers.${key}.workspaceId. The Claude Console shows it under Settings, Workspaces.`);
  }
}

export function cannotCallTools({ name, endpoint }: RequestTarget, fix: string): ModelError {
  return new ModelError("access", `${name} on ${endpoint.title} cannot call tools, which skills need. ${fix}`);
}

/** `limits` are those that the server stated in its refusal. */
export function overflow({ name }: RequestTarget, limits: Partial<Limits> = {}): ModelError {
  const window = limits.contextWindow ? `, which takes ${limits.contextWindow} tokens` : "";
  return new ModelError(
    "overflow",
    `This is too long for the context window of ${name}${window}. Send less at once, or save it as a file.`,
    { limits },
  );
}

/** The connection failed, or the stream ended before the reply did. */
export function brokenConnection(spec: RequestTarget, error?: unknown): ModelError {
  const cause = error === undefined ? "the reply broke off" : clip(oneLine(describeError(error)), 300);
  const { title, key } = spec.endpoint;
  const absent = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN/.test(cause) && !/proxy/i.test(cause);
  const fix = absent ? ` Check that it is up and can be reached at providers.${key}.apiBase.` : "";
  return new ModelError("transient", `The connection to ${title} failed (${withoutFullStop(cause)}).${fix}`);
}

function numberIn(text: string, patterns: RegExp[]): number | undefined {
  const found = patterns.flatMap((pattern) => pattern.exec(text)?.slice(1) ?? []).find(Boolean);
  return found === undefined ? undefined : Number(found);
}

/** How long the provider asks us to wait. Most say so in a header; Gemini and Groq say so in the body. */
function statedWait({ headers, message, body = "" }: ProviderFailure): number | undefined {
  const header = headers?.["retry-after"];
  const [, minutes = 0, seconds] =
    /(?:retryDelay"\s*:\s*"|(?:retry|try again) in )(?:(\d+)m)?([\d.]+)s/i.exec(body + message) ?? [];
  const ms = header
    ? Number(header) * 1000 || Date.parse(header) - Date.now()
    : (Number(minutes) * 60 + Number(seconds)) * 1000;
  return ms > 0 ? ms : undefined;
}

/** Onboarding answers this by asking for the key again. */
export class KeyRefused extends ModelError {
  constructor(message: string) {
    super("access", message);
  }
}
