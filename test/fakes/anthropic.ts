// A loopback Messages API with a scripted model behind it.
import {
  type AnthropicBody,
  type Block,
  blocksOf,
  checkParameters,
  checkTurns,
  generation,
  type Turn,
  turnsOf,
  withNested,
} from "./anthropic-rules.ts";
import {
  type Accepted,
  countTokens,
  createCache,
  digest,
  IMAGE_TOKENS,
  type ModelOptions,
  parseBody,
  type Send,
  startModel,
  type Wire,
  withoutMarks,
} from "./model.ts";
import type { SeenMessage, Usage } from "./script.ts";
import { demand, type Incoming } from "./server.ts";

export * from "./script.ts";
export type { AnthropicBody };

export interface AnthropicOptions extends ModelOptions {
  /** Some compatible servers read the key only from x-api-key. */
  auth?: "bearer" | "x-api-key";
  /** Shorter prefixes are not cached. Default 512. */
  minCacheTokens?: number;
  /** Makes the key one that is tied to no workspace, so that each request must name this one. */
  workspaceId?: string;
  /** Further fields of what /v1/models says about a model. */
  listed?: object;
}

/** One block of the prompt, in the order that the cache and the signatures see. */
interface Unit {
  path: string;
  text: string;
  tokens: number;
  marked: boolean;
  block?: Block;
}

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

function unitsOf(body: AnthropicBody, turns: Turn[]): Unit[] {
  const unit = (role: string, path: string, block: Block): Unit => {
    const text = `${role} ${withoutMarks(block)}`;
    const parts = withNested([block]);
    const images = parts.filter(({ type }) => type === "image");
    const correction = images.reduce((sum, { source }) => sum + IMAGE_TOKENS - countTokens(source?.data ?? ""), 0);
    return { path, text, block, tokens: countTokens(text) + correction, marked: parts.some((p) => p.cache_control) };
  };
  const units = [
    ...(body.tools ?? []).map((tool) => unit("tool", "tools", tool as Block)),
    ...blocksOf(body.system || []).map((block) => unit("prompt", "system", block)),
    ...turns.flatMap(({ role, content }, i) =>
      content.map((block, j) => unit(role, `messages.${i}.content.${j}`, block)),
    ),
  ];
  if (body.cache_control) units.at(-1)!.marked = true;
  return units;
}

const textOf = (content: Block["content"]) =>
  blocksOf(content)
    .flatMap((block) => (block.type === "text" ? [block.text] : []))
    .join("\n");

function see({ role, content }: Turn): SeenMessage {
  const only = (wanted: string) => withNested(content).filter(({ type }) => type === wanted);
  return {
    role,
    text: textOf(content),
    calls: only("tool_use").map(({ id = "", name = "", input = {} }) => ({ id, name, input })),
    results: only("tool_result").map((b) => ({ id: b.tool_use_id!, text: textOf(b.content), isError: !!b.is_error })),
    images: only("image").map(({ source }) => source?.media_type ?? "url"),
  };
}

function wire(id: string, model: string, thought: Block | undefined, usage: Usage, send: Send): Wire {
  const emit = (type: string, data: object = {}) => send({ type, ...data }, type);
  let index = -1;
  let current: string | undefined;
  const close = () => current && emit("content_block_stop", { index });
  const delta = (type: string, data: object) => emit("content_block_delta", { index, delta: { type, ...data } });
  const open = (block: Block & { caller?: object }) => {
    close();
    current = block.type;
    emit("content_block_start", { index: ++index, content_block: block });
  };
  const input = {
    input_tokens: usage.input,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  return {
    start() {
      const message = { id, type: "message", role: "assistant", model, content: [], stop_reason: null };
      emit("message_start", { message: { ...message, stop_sequence: null, usage: { ...input, output_tokens: 1 } } });
      emit("ping");
      if (!thought) return;
      open({ type: "thinking", thinking: "", signature: "" });
      if (thought.thinking) delta("thinking_delta", { thinking: thought.thinking });
      delta("signature_delta", { signature: thought.signature });
    },
    text(text) {
      if (current !== "text") open({ type: "text", text: "" });
      delta("text_delta", { text });
    },
    call: (id, name) => open({ type: "tool_use", id, name, input: {}, caller: { type: "direct" } }),
    arguments: (partial_json) => delta("input_json_delta", { partial_json }),
    error: (type, message) => emit("error", { error: { type, message } }),
    end(stop_reason) {
      close();
      emit("message_delta", {
        delta: { stop_reason, stop_sequence: null, stop_details: null },
        usage: { ...input, output_tokens: usage.output },
      });
      emit("message_stop");
    },
  };
}

export async function startAnthropic(options: AnthropicOptions = {}) {
  const settings = {
    apiKey: "sk-ant-fake-key",
    auth: "bearer" as const,
    contextWindow: 1_000_000,
    images: true,
    minCacheTokens: 512,
    ...options,
  };
  const cache = createCache();
  let serial = 0;
  let revokedUpTo = 0;
  let paused = 0;

  /**
   * Checks each thinking block, and returns the signer of the next. A signature names the prompt before it and the
   * thinking block before it, so thinking can be dropped from the oldest on, but not from the middle, or put back.
   */
  function checkThinking(body: AnthropicBody, units: Unit[], lenient: boolean) {
    const reader = digest(body.model);
    let prefix = "";
    let previous = "";
    for (const { block, text, path } of units) {
      if (block?.type !== "thinking") {
        prefix = digest(prefix, text);
        continue;
      }
      const [id = "", author = "", after = "", boundTo = "", seal] = (block.signature ?? "").split(".");
      const genuine = seal === digest(id, author, after, boundTo, String(block.thinking));
      demand(genuine && Number(id) > revokedUpTo, `${path}: Invalid \`signature\` in \`thinking\` block`);
      if (author !== reader) continue;
      demand(
        lenient || (boundTo === prefix && (!previous || previous === after)),
        `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
      );
      previous = id;
    }
    return (id: number, thinking: string): Block => {
      const parts = [String(id), reader, previous, prefix];
      return { type: "thinking", thinking, signature: [...parts, digest(...parts, thinking)].join(".") };
    };
  }

  /** Each mark stores its prefix, and finds a stored one up to 20 blocks back. */
  function bill(model: string, units: Unit[]) {
    let key = model;
    let total = 0;
    const prefixes = units.map((unit) => ({
      ...unit,
      key: (key = digest(key, unit.text)),
      end: (total += unit.tokens),
    }));
    demand(total <= settings.contextWindow, `prompt is too long: ${total} tokens > ${settings.contextWindow} maximum`);
    const marks = prefixes.filter(({ marked, end }) => marked && end >= settings.minCacheTokens);
    const hits = marks.map((mark) => {
      const at = prefixes.indexOf(mark);
      return prefixes.slice(Math.max(0, at - 20), at + 1).findLast((prefix) => cache.has(prefix.key))?.end ?? 0;
    });
    for (const mark of marks) cache.add(mark.key);
    const cacheRead = Math.max(0, ...hits);
    const cached = marks.at(-1)?.end ?? 0;
    return { input: total - cached, cacheRead, cacheWrite: cached - cacheRead };
  }

  function accept(request: Incoming): Accepted<AnthropicBody> {
    demand(request.body.length <= 32 * 2 ** 20, "Request exceeds the maximum size", 413);
    const body = parseBody(request) as AnthropicBody;
    checkParameters(body);
    const turns = turnsOf(body);
    // After pause_turn the reply goes back as the last message, which is otherwise a prefill.
    const resumed = paused > 0 && turns.at(-1)?.role === "assistant";
    checkTurns(body, resumed ? [...turns, { role: "user", content: [] }] : turns, settings.images);
    const units = unitsOf(body, turns);
    const dropsStale =
      body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block" &&
      String(request.headers["anthropic-beta"]).includes("thinking-binding-controls-2026-08-01");
    const sign = checkThinking(body, units, dropsStale);
    const usage = bill(body.model, units);
    if (resumed) paused--;
    return {
      body,
      usage,
      view: {
        model: body.model,
        system: textOf(body.system),
        tools: (body.tools ?? []).map(({ name }) => name),
        messages: turns.map(see),
        blocks: units.map(({ text }) => text),
      },
      wire({ thinking = generation(body.model) >= 5.6, stop }, usage, send) {
        if (stop === "pause_turn") paused++;
        const id = ++serial;
        const thought = thinking === false ? undefined : sign(id, thinking === true ? "" : thinking);
        return wire(`msg_${id}`, body.model, thought, usage, send);
      },
    };
  }

  function route(request: Incoming) {
    const { method, url, headers } = request;
    const key =
      settings.auth === "bearer" ? /^Bearer (.*)/.exec(headers.authorization ?? "")?.[1] : headers["x-api-key"];
    demand(key === settings.apiKey, settings.auth === "bearer" ? "Invalid API key" : "invalid x-api-key", 401);
    demand(headers["anthropic-version"], "anthropic-version: header is required");
    const workspace = headers["anthropic-workspace-id"];
    demand(
      workspace || !settings.workspaceId,
      "anthropic-workspace-id is required when authenticating with an identity-linked API key",
    );
    demand(workspace === settings.workspaceId, "anthropic-workspace-id header must be a valid workspace ID.");
    if (method === "POST" && url.pathname === "/v1/messages") return accept(request);
    const id = /^\/v1\/models\/(.+)/.exec(url.pathname)?.[1];
    demand(method === "GET" && id, `Not found: ${method} ${url.pathname}`, 404);
    const limits = { max_input_tokens: settings.contextWindow, max_tokens: 128_000, capabilities: null };
    return { json: { type: "model", id, display_name: id, lifecycle: "active", ...limits, ...settings.listed } };
  }

  const model = await startModel<AnthropicBody>(
    {
      route,
      callId: (count) => `toolu_${String(count).padStart(6, "0")}`,
      errorBody: ({ status, message, code }) => ({
        type: "error",
        error: { type: ERROR_TYPES[status] ?? "api_error", message, code },
      }),
    },
    settings,
  );
  return {
    ...model,
    /** The options, which a test may change while the server runs. */
    settings,
    apiKey: settings.apiKey,
    /** All that the product needs to reach this server. */
    env: { ANTHROPIC_API_KEY: settings.apiKey, ANTHROPIC_BASE_URL: model.url },
    /** Rejects every signature given out so far. */
    revokeSignatures: () => void (revokedUpTo = serial),
    expireCache: cache.clear,
  };
}

export type FakeAnthropic = Awaited<ReturnType<typeof startAnthropic>>;
