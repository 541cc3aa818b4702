import { BaseAnthropic } from "@anthropic-ai/sdk/client";
import { APIError } from "@anthropic-ai/sdk/core/error";
import type * as Api from "@anthropic-ai/sdk/resources/messages/messages";
import type { AssistantMessage, Content, Message } from "../agent/messages.ts";
import {
  ModelError,
  type Model,
  type ModelEvent,
  type ModelReply,
  type ModelRequest,
  type Usage,
} from "../agent/model.ts";
import { parseArguments } from "../agent/storable.ts";
import { createFetch } from "../net/fetch.ts";
import { eventsOf } from "./events.ts";
import { brokenConnection, overflow, toModelError } from "./faults.ts";
import { credentials, rootOf } from "./http.ts";
import type { ModelSpec } from "./resolve.ts";

const CACHED = { cache_control: { type: "ephemeral" } } as const;

const STOPS: Record<string, ModelReply["stop"]> = {
  max_tokens: "cut",
  pause_turn: "paused",
  refusal: "refused",
  schema_enforcement_failed: "invalid",
};

export function connect(spec: ModelSpec): Model["complete"] {
  const { key, apiKey = "none", proxy } = spec.endpoint;
  const client = new BaseAnthropic({
    apiKey,
    baseURL: rootOf(spec.endpoint),
    defaultHeaders: { ...(key !== "anthropic" && withoutInheritedHeaders()), ...credentials(spec.endpoint) },
    fetch: createFetch({ proxy, nodeBody: true }),
    // Retries and deadlines are the same for every provider, and so are not the SDK's.
    maxRetries: 0,
    timeout: 2 ** 31 - 1,
    streamIdleTimeout: null,
    logLevel: "off",
  });
  return async (request, emit) => {
    try {
      // `messages.create` makes this same call, after printing a notice about an old model into our logs each time.
      const options = { body: toParams(spec, request), stream: true, signal: request.signal };
      const { data, response } = await client
        .post<AsyncIterable<Api.RawMessageStreamEvent>>("/v1/messages", options)
        .withResponse();
      return await collect(
        spec,
        eventsOf(spec, response, data, ({ type }) => type === "message_stop"),
        emit,
      );
    } catch (error) {
      if (error instanceof ModelError) throw error;
      if (!(error instanceof APIError) || !(error.status ?? error.type)) throw brokenConnection(spec, error);
      const { status, apiMessage, errorCode, type, headers } = error as APIError;
      throw toModelError(spec, { status, headers, message: apiMessage ?? "", code: `${type} ${errorCode}` });
    }
  };
}

/** The SDK adds the headers of this variable to every request, and they may hold a key. A null takes one away. */
function withoutInheritedHeaders(): Record<string, null> {
  const names = process.env.ANTHROPIC_CUSTOM_HEADERS?.match(/^[^:\n]+(?=:)/gm) ?? [];
  return Object.fromEntries(names.map((name) => [name.trim(), null]));
}

function toParams(spec: ModelSpec, { system, messages, tools }: ModelRequest): Api.MessageCreateParamsStreaming {
  const effort = spec.effort === "none" || spec.effort === "minimal" ? "low" : spec.effort;
  return {
    model: spec.name,
    max_tokens: spec.maxTokens,
    stream: true,
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        name,
        description,
        input_schema: { ...parameters, type: "object" },
      })),
    }),
    system: [{ type: "text", text: system, ...CACHED }],
    messages: withCacheMarks(toMessages(spec, messages)),
    ...(effort && { thinking: { type: "adaptive" } }),
    ...(effort && effort !== "adaptive" && { output_config: { effort } }),
    ...spec.endpoint.extraBody,
  };
}

interface Sent {
  role: "user" | "assistant";
  content: Api.ContentBlockParam[];
}

/** Only the results of one reply share a message. Merging more would change a message that was already sent. */
function toMessages(spec: ModelSpec, messages: Message[]): Sent[] {
  const sent: Sent[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "tool") {
      if (messages[index - 1]?.role !== "tool") sent.push({ role: "user", content: [] });
      const { callId, content, failed } = message;
      sent.at(-1)?.content.push({
        type: "tool_result",
        tool_use_id: callId,
        content: content.map(toBlock),
        ...(failed && { is_error: true }),
      });
    } else {
      const content = message.role === "user" ? message.content.map(toBlock) : toReplyBlocks(spec, message);
      if (content.length > 0) sent.push({ role: message.role, content });
    }
  }
  return sent;
}

function toBlock(block: Content): Api.TextBlockParam | Api.ImageBlockParam {
  if (block.type === "text") return { type: "text", text: block.text };
  return { type: "image", source: { type: "base64", media_type: block.mediaType, data: block.base64 } };
}

function toReplyBlocks(spec: ModelSpec, message: AssistantMessage): Api.ContentBlockParam[] {
  return message.content.flatMap((block): Api.ContentBlockParam[] => {
    if (block.type === "text") return [toBlock(block)];
    if (block.type === "native") return block.model === spec.id ? [block.block as Api.ContentBlockParam] : [];
    return [
      { type: "tool_use", id: block.id, name: block.name, input: typeof block.input === "string" ? {} : block.input },
    ];
  });
}

/** Marks this request's end, and the last one's too, because the cache looks back only 20 blocks from a mark. */
function withCacheMarks(messages: Sent[]): Sent[] {
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  for (const message of [messages[lastReply - 1], messages.at(-1)]) {
    if (message?.role === "user") Object.assign(message.content.at(-1) ?? {}, CACHED);
  }
  return messages;
}

async function collect(
  spec: ModelSpec,
  stream: AsyncIterable<Api.RawMessageStreamEvent>,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  const blocks = new Map<number, { block: Api.ContentBlock; json: string }>();
  const usage: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  let stop: string | null = null;

  for await (const event of stream) {
    if (event.type === "content_block_start") blocks.set(event.index, { block: event.content_block, json: "" });
    if (event.type === "message_start") count(usage, event.message.usage);
    if (event.type === "message_delta") {
      count(usage, event.usage);
      stop = event.delta.stop_reason ?? stop;
    }
    const delta = event.type === "content_block_delta" ? event.delta : undefined;
    const open = event.type === "content_block_delta" ? blocks.get(event.index) : undefined;
    if (delta?.type === "text_delta" && open?.block.type === "text") open.block.text += delta.text;
    if (delta?.type === "thinking_delta" && open?.block.type === "thinking") open.block.thinking += delta.thinking;
    if (delta?.type === "signature_delta" && open?.block.type === "thinking") open.block.signature = delta.signature;
    if (delta?.type === "input_json_delta" && open) open.json += delta.partial_json;
    emit(delta?.type === "text_delta" ? { type: "text", delta: delta.text } : { type: "thinking", usage });
  }
  if (stop === null) throw brokenConnection(spec);
  if (stop === "model_context_window_exceeded") throw overflow(spec);

  const content = [...blocks.values()].flatMap(({ block, json }): AssistantMessage["content"] => {
    if (block.type === "text") return [{ type: "text", text: block.text }];
    const whole = json ? { ...block, input: parseArguments(json) } : block;
    if (whole.type === "tool_use") return [{ type: "call", id: whole.id, name: whole.name, input: whole.input }];
    return [{ type: "native", model: spec.id, block: whole }];
  });
  return { content, stop: STOPS[stop] ?? "done", usage };
}

/** Each report holds the totals so far, or leaves out what has not changed. */
function count(usage: Usage, reported: Partial<Api.MessageDeltaUsage> | undefined): void {
  usage.input = reported?.input_tokens ?? usage.input;
  usage.output = reported?.output_tokens ?? usage.output;
  usage.cacheRead = reported?.cache_read_input_tokens ?? usage.cacheRead;
  usage.cacheWrite = reported?.cache_creation_input_tokens ?? usage.cacheWrite;
}
