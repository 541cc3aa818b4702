// Anthropic's Messages API. Of the SDK only the types are used: its client drops the pings that show a model is still
// thinking, and sends the headers in ANTHROPIC_CUSTOM_HEADERS to whichever server it is pointed at.
import type * as Api from "@anthropic-ai/sdk/resources/messages/messages";
import { parseArguments, type AssistantMessage, type Content, type Message } from "../domain/messages.ts";
import type { ModelEvent, ModelReply, ModelRequest, Usage } from "../domain/model.ts";
import { brokenConnection, overflow, toModelError } from "./faults.ts";
import { rootOf } from "./http.ts";
import type { ModelSpec } from "./resolve.ts";
import type { Adapter } from "./send.ts";
import { openStream } from "./stream.ts";

const CACHED = { cache_control: { type: "ephemeral" } } as const;

const STOPS: Record<string, ModelReply["stop"]> = {
  max_tokens: "cut",
  pause_turn: "paused",
  refusal: "refused",
  schema_enforcement_failed: "invalid",
};

/**
 * The reasoning efforts from lowest to highest, each with its `budget_tokens` for models that take a thinking budget.
 */
const EFFORTS = { low: 2048, medium: 8192, high: 16_384, xhigh: 24_576, max: 32_768 };
const MIN_THINKING_TOKENS = 1024;

export const complete: Adapter = async (spec, request, emit) => {
  const result = await openStream<Api.RawMessageStreamEvent>(
    spec,
    {
      url: `${rootOf(spec.endpoint)}/messages`,
      body: toParams(spec, request),
      signal: request.signal,
      completes: ({ type }) => type === "message_stop",
    },
    emit,
  );
  if (result.failure) throw toModelError(spec, result.failure);
  return collect(spec, result.events, emit);
};

function toParams(spec: ModelSpec, { system, messages, tools }: ModelRequest): Api.MessageCreateParamsStreaming {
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
    ...thinkingParams(spec),
    ...spec.endpoint.extraBody,
  };
}

/** The configured `reasoningEffort`, in the nearest form that this model takes. */
function thinkingParams(spec: ModelSpec): Pick<Api.MessageCreateParams, "thinking" | "output_config"> {
  const { effort: wanted, facts, maxTokens } = spec;
  if (!wanted) return {};
  const assumed = abilitiesByName(spec.name);
  const { thinking = assumed.thinking, efforts = assumed.efforts } = facts;
  if (wanted === "none" && thinking.includes("disabled")) return { thinking: { type: "disabled" } };

  const level = wanted === "none" || wanted === "minimal" ? "low" : wanted === "adaptive" ? "medium" : wanted;
  const levels = Object.keys(EFFORTS) as (keyof typeof EFFORTS)[];
  const effort = levels.slice(0, levels.indexOf(level) + 1).findLast((each) => efforts.includes(each));
  const effortParams = effort && wanted !== "adaptive" ? { output_config: { effort } } : {};
  if (thinking.includes("adaptive")) return { thinking: { type: "adaptive" }, ...effortParams };
  const budget = Math.min(EFFORTS[level], Math.floor(maxTokens / 2));
  const thinks = thinking.includes("enabled") && wanted !== "none" && budget >= MIN_THINKING_TOKENS;
  return { ...(thinks && { thinking: { type: "enabled", budget_tokens: budget } }), ...effortParams };
}

/** For a server that does not say what its models take. Adaptive thinking came with Claude 4.6. */
function abilitiesByName(name: string): { thinking: string[]; efforts: string[] } {
  const [, major = 0, minor = 0] = /claude-[a-z]+-(\d+)(?:[-.](\d)(?!\d))?/.exec(name) ?? [];
  const generation = Number(`${major}.${minor}`);
  if (generation < 4.6) return { thinking: generation >= 4 ? ["enabled"] : [], efforts: [] };
  const efforts = Object.keys(EFFORTS).filter((effort) => effort !== "xhigh" || generation >= 4.7);
  return { thinking: generation < 5.5 ? ["adaptive", "disabled"] : ["adaptive"], efforts };
}

interface ApiMessage {
  role: "user" | "assistant";
  content: Api.ContentBlockParam[];
}

/**
 * Only the tool results of one reply are merged into one message. Merging more would change a message that was already
 * sent, and so invalidate the prompt cache.
 */
function toMessages(spec: ModelSpec, messages: Message[]): ApiMessage[] {
  const sent: ApiMessage[] = [];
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

/**
 * Sets cache marks at the end of this request and of the previous one, as the cache looks back only 20 blocks per mark.
 */
function withCacheMarks(messages: ApiMessage[]): ApiMessage[] {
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
    if (event.type === "message_start") updateUsage(usage, event.message.usage);
    if (event.type === "message_delta") {
      updateUsage(usage, event.usage);
      stop = event.delta.stop_reason ?? stop;
    }
    if (event.type === "message_stop") stop ??= "end_turn";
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

/** Updates `usage`. Each of the provider's reports holds running totals, and may leave out what has not changed. */
function updateUsage(usage: Usage, reported: Partial<Api.MessageDeltaUsage> | undefined): void {
  usage.input = reported?.input_tokens ?? usage.input;
  usage.output = reported?.output_tokens ?? usage.output;
  usage.cacheRead = reported?.cache_read_input_tokens ?? usage.cacheRead;
  usage.cacheWrite = reported?.cache_creation_input_tokens ?? usage.cacheWrite;
}
