// What both of OpenAI's dialects share: their quirks, their parts and the pairing of calls with results.
import { inspectImage } from "./images.ts";
import type { SeenMessage } from "./script.ts";
import { demand } from "./server.ts";

export interface Quirks {
  /** Tools on Chat Completions need `reasoning_effort: "none"`. By default on for gpt-5.6 and later. */
  toolsNeedResponses?: boolean;
  /** Refuses `max_tokens`. By default on for OpenAI's reasoning models and Kimi K3. */
  maxCompletionTokens?: boolean;
  /** Refuses `max_completion_tokens`. */
  maxTokensOnly?: boolean;
  /** Has no /v1/responses. */
  chatOnly?: boolean;
  /** DeepSeek and Kimi stream `reasoning_content` and want it on every assistant message; Kimi, not empty. */
  reasoningContent?: boolean | "non-empty";
  /** Refuses fields outside OpenAI's own, on the request and on its messages. */
  rejectUnknownFields?: boolean;
  /** Gemini: each call comes whole and without `index`, and the reply ends with "stop". */
  missingIndex?: boolean;
  /** Gemini: a step's first call carries a signature that must come back. */
  thoughtSignatures?: boolean;
  /** GLM: every call has the same id. */
  repeatedIds?: boolean;
  /** OpenRouter: comment lines between the chunks. */
  comments?: boolean;
  /** OpenRouter: `reasoning_details` must come back with the calls that it led to. */
  reasoningDetails?: boolean;
  /** Mistral: an id has nine letters and digits, and no user message follows a tool result. */
  mistralOrder?: boolean;
  /** OpenRouter: the dollars that each request is said to cost. */
  cost?: number;
  /** Reports no tokens. */
  noUsage?: boolean;
  /**
   * As llama.cpp was seen to: it lists its window, words an overflow its own way, answers an image with a 500, demands
   * the `type` of an assistant's item, and calls a reply complete that ran into the output limit.
   */
  llamaCpp?: boolean;
  /** vLLM lists its window, and refuses a request unless the prompt and `max_tokens` fit it together. */
  vllm?: boolean;
  /** Groq's free plan: the prompt and `max_tokens` together count against this many tokens a minute. */
  tokensAMinute?: number;
  /** LM Studio tells the window only of a loaded model, and drops the middle of a prompt that is too long. */
  lmStudio?: "loaded" | "not-loaded";
  /** Refuses a higher limit on output. */
  maxOutput?: number;
  /** Ends a stream with `[DONE]`, and no `finish_reason`. */
  noFinishReason?: boolean;
}

export interface Part {
  type: string;
  text?: string;
  image_url?: string | { url: string };
}

export interface ChatMessage {
  role: string;
  content?: string | Part[] | null;
  tool_call_id?: string;
  tool_calls?: {
    id: string;
    type: string;
    function: { name: string; arguments: string };
    extra_content?: { google?: { thought_signature?: string } };
  }[];
  reasoning_content?: string;
  reasoning_details?: { data?: string }[];
}

export interface Item {
  type?: string;
  id?: string;
  role?: string;
  content?: string | Part[];
  call_id?: string;
  name?: string;
  arguments?: string;
  output?: string | Part[];
  summary?: Part[];
  encrypted_content?: string;
  status?: string;
}

export interface OpenAIBody {
  model: string;
  tools?: { type: string; name?: string; function?: { name: string } }[];
  messages?: ChatMessage[];
  stream_options?: { include_usage?: boolean };
  input?: string | Item[];
  instructions?: string;
  include?: string[];
  [field: string]: unknown;
}

/** Gives out and checks the opaque tokens that stand for hidden reasoning. */
export interface Seals {
  issue(): string;
  valid(seal: string | undefined): boolean;
}

export const isReasoningModel = (model: string): boolean => /^(gpt-[5-9]|o\d)/.test(model);

export function checkEffort(model: string, effort: unknown): void {
  if (effort === undefined) return;
  demand(
    !/^gpt-[34]|^plain/.test(model),
    "Unsupported parameter: 'reasoning_effort' is not supported with this model.",
  );
  demand(
    !(effort === "none" && /^gpt-(6\.[2-9]|6-astra)/.test(model)),
    "Unsupported value: 'reasoning_effort' does not support 'none' with this model.",
  );
}

export function checkFields(value: object, known: string, path = ""): void {
  const names = known.split(/\s+/);
  for (const field of Object.keys(value)) demand(names.includes(field), `Unknown parameter: '${path}${field}'.`);
}

export function checkName(name: string | undefined): string {
  demand(name && /^[\w-]{1,64}$/.test(name), `Invalid function name '${name}': expected '^[a-zA-Z0-9_-]{1,64}$'.`);
  return name;
}

export function readCall(id: string | undefined, name: string | undefined, json = ""): SeenMessage["calls"][number] {
  demand(id && id.length <= 64, "Invalid tool call id: expected 1 to 64 characters.");
  let input: unknown;
  try {
    input = JSON.parse(json);
  } catch {
    // Refused below.
  }
  demand(input && typeof input === "object", `The arguments of tool call ${id} are not a JSON object.`);
  return { id, name: checkName(name), input };
}

export function readContent(content: ChatMessage["content"], types: string[]): { text: string; images: string[] } {
  if (!Array.isArray(content)) return { text: content ?? "", images: [] };
  for (const { type } of content) {
    demand(types.includes(type), `Invalid value: '${type}'. Expected: ${types.join(", ")}.`);
  }
  const images = content.flatMap(({ image_url: image }) => {
    if (!image) return [];
    const url = typeof image === "string" ? image : image.url;
    const [, type, start = ""] = /^data:(.*?);base64,(.{0,64})/.exec(url) ?? [];
    demand(!type || inspectImage(Buffer.from(start, "base64")), "You uploaded an unsupported image.");
    return [type ?? "url"];
  });
  return { text: content.flatMap(({ text }) => text ?? []).join("\n"), images };
}

export const seen = (role: SeenMessage["role"], more: Partial<SeenMessage>): SeenMessage => ({
  role,
  text: "",
  calls: [],
  results: [],
  images: [],
  ...more,
});

/** Checks that results follow their calls directly, and merges neighbours of one role. */
export function pairUp(messages: SeenMessage[], repeatedIds = false): SeenMessage[] {
  const merged: SeenMessage[] = [];
  const used = new Set<string>();
  const open: string[] = [];
  const settled = () => demand(!open.length, `These tool calls were not followed by their results: ${open.join(", ")}`);
  for (const message of messages) {
    const last = merged.at(-1);
    if (!message.results.length) settled();
    for (const { id } of message.results) {
      demand(open.includes(id), `No tool call found for the result with id ${id}.`);
      open.splice(open.indexOf(id), 1);
    }
    for (const { id } of message.calls) {
      demand(repeatedIds || !used.has(id), `Duplicate tool call id ${id}.`);
      used.add(id);
      open.push(id);
    }
    if (last?.role === message.role) absorb(last, message);
    else merged.push(message);
  }
  settled();
  return merged;
}

export function absorb(into: SeenMessage, { text, calls, results, images }: SeenMessage): void {
  into.text = [into.text, text].filter(Boolean).join("\n");
  into.calls.push(...calls);
  into.results.push(...results);
  into.images.push(...images);
}
