// A loopback OpenAI-compatible server with a scripted model behind it.
import {
  type Accepted,
  countTokens,
  createCache,
  digest,
  IMAGE_TOKENS,
  type ModelOptions,
  parseBody,
  startModel,
  withoutMarks,
} from "./model.ts";
import { chatWire, readChat } from "./openai-chat.ts";
import { readResponses, responsesWire } from "./openai-responses.ts";
import { isReasoningModel, type OpenAIBody, pairUp, type Quirks, type Seals } from "./openai-rules.ts";
import type { Reply } from "./script.ts";
import { demand, type Incoming, parseForm, type Upload } from "./server.ts";
import { changed } from "./until.ts";

export * from "./script.ts";
export type { OpenAIBody, Quirks };

export interface OpenAIOptions extends ModelOptions {
  quirks?: Quirks;
  /** What /v1/models lists. */
  models?: string[];
  /** Further fields of each model in that list. */
  listed?: object;
  /** True accepts any key or none, as a local server does. */
  keyless?: boolean;
}

/** The quirks of known providers: `startOpenAI({ quirks: QUIRKS.gemini })`. */
export const QUIRKS = {
  openai: { rejectUnknownFields: true },
  deepseek: { chatOnly: true, reasoningContent: true },
  moonshot: { chatOnly: true, reasoningContent: "non-empty" },
  gemini: { chatOnly: true, missingIndex: true, thoughtSignatures: true },
  zhipu: { chatOnly: true, repeatedIds: true },
  mistral: { chatOnly: true, rejectUnknownFields: true, maxTokensOnly: true, mistralOrder: true },
  openrouter: { comments: true, reasoningDetails: true },
  llamacpp: { llamaCpp: true },
} satisfies Record<string, Quirks>;

const LLAMA_OVERFLOW = "exceed_context_size_error";

export async function startOpenAI(options: OpenAIOptions = {}) {
  const settings = {
    apiKey: "sk-fake-openai-key",
    contextWindow: 400_000,
    images: true,
    models: ["gpt-5.6"],
    ...options,
    quirks: { ...options.quirks },
  };
  const cache = createCache();
  const transcripts: (string | Reply)[] = [];
  const transcriptions: { file: Upload; fields: Record<string, unknown> }[] = [];
  let serial = 0;
  let revokedUpTo = 0;
  const sealOf = (id: number) => `${id}.${digest("reasoning", String(id))}`;
  const seals: Seals = {
    issue: () => sealOf(++serial),
    valid: (seal = "") => parseInt(seal) > revokedUpTo && seal === sealOf(parseInt(seal)),
  };

  /** Prefixes of 1,024 tokens or more are cached unasked. */
  function bill(body: OpenAIBody, blocks: string[]) {
    let key = body.model;
    let total = 0;
    let cacheRead = 0;
    for (const block of blocks) {
      key = digest(key, block);
      total += countTokens(block.replace(/;base64,[^"]*/g, () => " ".repeat(IMAGE_TOKENS * 4)));
      if (cache.has(key)) cacheRead = total;
      if (total >= 1024 && total <= settings.contextWindow) cache.add(key);
    }
    const { contextWindow: limit, quirks } = settings;
    const [problem, code] = quirks.llamaCpp
      ? [`request (${total} tokens) exceeds the available context size (${limit} tokens)`, LLAMA_OVERFLOW]
      : [
          `This model's maximum context length is ${limit} tokens. You sent ${total} tokens.`,
          "context_length_exceeded",
        ];
    if (quirks.lmStudio && total > limit) return { input: limit - 20, cacheRead: 0, cacheWrite: 0 };
    demand(total <= limit, problem, 400, code);
    const output = Number(body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens ?? 0);
    demand(
      !quirks.vllm || total + output <= limit,
      `This model's maximum context length is ${limit} tokens. However, you requested ${total + output} tokens.`,
    );
    demand(
      total + output <= (quirks.tokensAMinute ?? Infinity),
      `Request too large for model \`${body.model}\` on tokens per minute (TPM): Limit ${quirks.tokensAMinute}, Requested ${total + output}, please reduce your message size and try again.`,
      413,
      "rate_limit_exceeded",
    );
    demand(
      output <= (quirks.maxOutput ?? Infinity),
      `max_tokens is too large: ${output}. This model supports at most ${quirks.maxOutput} completion tokens.`,
    );
    return { input: total - cacheRead, cacheRead, cacheWrite: 0 };
  }

  function accept(request: Incoming, chat: boolean): Accepted<OpenAIBody> {
    const { quirks } = settings;
    const body = parseBody(request) as OpenAIBody;
    const { model } = body;
    demand(typeof model === "string" && model, "you must provide a model parameter");
    demand(body.stream, "stream: this fake only streams");
    demand(!(isReasoningModel(model) && "temperature" in body), "Unsupported parameter: 'temperature'.");
    const read = chat ? readChat(body, quirks, seals) : readResponses(body, quirks, seals);
    const messages = pairUp(read.messages, quirks.repeatedIds);
    demand(
      settings.images || messages.every(({ images }) => !images.length),
      quirks.llamaCpp
        ? "image input is not supported - hint: you may need to provide the mmproj"
        : "This model does not support image input.",
      quirks.llamaCpp ? 500 : 400,
    );
    const system = messages[0]?.role === "system" ? messages.shift()!.text : "";
    const blocks = [...(body.tools ?? []), ...read.parts].map(withoutMarks);
    return {
      body,
      view: { model, system, tools: read.tools, messages, blocks },
      usage: bill(body, blocks),
      wire: (...rest) =>
        chat ? chatWire(body, quirks, seals, ...rest) : responsesWire(String(++serial), body, quirks, seals, ...rest),
    };
  }

  function transcribe(request: Incoming) {
    const { fields, files } = parseForm(request);
    const file = files.get("file");
    demand(fields.model, "you must provide a model parameter");
    demand(file?.data.length, "The audio file is missing or empty.");
    demand(file.data.length <= 25 * 2 ** 20, "Maximum content size limit exceeded", 413);
    demand(/\.(flac|m4a|mp3|mp4|mpeg|mpga|oga|ogg|wav|webm)$/.test(file.name), "Invalid file format.");
    transcriptions.push({ file, fields });
    changed();
    const next = transcripts.shift();
    demand(next !== undefined, "The script has no transcript left");
    return typeof next === "string" ? { json: { text: next } } : { error: next.error! };
  }

  function listing() {
    const { quirks, contextWindow } = settings;
    if (quirks.llamaCpp) return { owned_by: "llamacpp", meta: { n_ctx: contextWindow, n_ctx_train: 131_072 } };
    if (quirks.vllm) return { owned_by: "vllm", max_model_len: contextWindow };
    return { owned_by: quirks.lmStudio ? "organization_owner" : "system" };
  }

  function route(request: Incoming) {
    const { keyless, apiKey, quirks, models } = settings;
    const authorised = keyless || request.headers.authorization === `Bearer ${apiKey}`;
    demand(authorised, "Incorrect API key provided.", 401, "invalid_api_key");
    const endpoint = `${request.method} ${request.url.pathname}`;
    if (endpoint === "POST /v1/chat/completions" && quirks.lmStudio === "not-loaded") {
      quirks.lmStudio = "loaded";
      return { json: { choices: [{ message: { content: "Hi" }, finish_reason: "length" }] } };
    }
    if (quirks.lmStudio && endpoint.startsWith("GET /api/v0/models/")) {
      const loaded = quirks.lmStudio === "loaded" && { loaded_context_length: settings.contextWindow };
      return { json: { state: quirks.lmStudio, max_context_length: 131_072, ...loaded } };
    }
    if (quirks.lmStudio && !request.url.pathname.startsWith("/v1/")) {
      return { json: { error: `Unexpected endpoint or method. (${endpoint}). Returning 200 anyway` } };
    }
    if (endpoint === "POST /v1/chat/completions") return accept(request, true);
    if (endpoint === "POST /v1/responses" && !quirks.chatOnly) return accept(request, false);
    if (endpoint === "POST /v1/audio/transcriptions") return transcribe(request);
    const data = models.map((id) => ({ id, object: "model", created: 0, ...listing(), ...settings.listed }));
    if (endpoint === "GET /v1/models") return { json: { object: "list", data } };
    const json = data.find(({ id }) => endpoint === `GET /v1/models/${id}`);
    demand(json, `Not found: ${endpoint}`, 404);
    return { json };
  }

  const model = await startModel<OpenAIBody>(
    {
      route,
      callId: (count) => `call_${String(count).padStart(6, "0")}`,
      errorBody: ({ status, message, code = null }) => ({
        error:
          code === LLAMA_OVERFLOW
            ? { message, type: code, code: status, n_ctx: settings.contextWindow }
            : { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code },
      }),
    },
    settings,
  );
  return {
    ...model,
    /** The options, which a test may change while the server runs. */
    settings,
    apiKey: settings.apiKey,
    apiBase: `${model.url}/v1`,
    /** The product's `providers.<name>`. */
    config: { apiKey: settings.apiKey, apiBase: `${model.url}/v1` },
    /** Queues what the coming voice notes say, or a `fail(…)`. */
    hear: (...texts: (string | Reply)[]) => void transcripts.push(...texts),
    transcriptions,
    /** Rejects every signature and encrypted item given out so far. */
    revokeSignatures: () => void (revokedUpTo = serial),
    expireCache: cache.clear,
  };
}

export type FakeOpenAI = Awaited<ReturnType<typeof startOpenAI>>;
