// OpenAI's Responses API, the only one on which its current models both reason and call tools.
import type * as Api from "openai/resources/responses/responses";
import type { Quirks } from "../../config/providers.ts";
import { callsOf, parseArguments, type AssistantMessage, type Content, type Message } from "../../domain/messages.ts";
import type { ModelEvent, ModelReply, ModelRequest } from "../../domain/model.ts";
import { fingerprint } from "../../lib/text/fingerprint.ts";
import { brokenConnection, toModelError } from "../faults.ts";
import { isAbsent, isOwnServer, readFailure, rootOf } from "../http.ts";
import type { ModelSpec } from "../resolve.ts";
import type { Adapter } from "../send.ts";
import { openStream, type Done } from "../stream.ts";
import { argumentsText, dataUrl, toUsage } from "./formats.ts";
import { effortFor, OPENAI_REASONER, sendLearningQuirks } from "./quirks.ts";

type StreamEvent = Api.ResponseStreamEvent | Done;

/** These models want to be told which of their messages were remarks on the way, and which were answers. */
const PHASED = /^gpt-(5\.[3-9]|[6-9])/;

export const complete: Adapter = async (spec, request, emit, learned) => {
  const { complete: chat } = await import("./chat.ts");
  if (learned.chatOnly) return chat(spec, request, emit, learned);
  const url = `${rootOf(spec.endpoint)}/responses`;
  const result = await sendLearningQuirks(spec, learned, (quirks) => {
    const body = { ...toParams(spec, quirks, request), ...spec.endpoint.extraBody };
    return openStream<StreamEvent>(spec, { url, body, signal: request.signal, completes: isLast }, emit);
  });
  if (!result.failure) return collect(spec, result.events, emit);
  if (!isOwnServer(spec.endpoint) || !isAbsent(result.failure.status)) throw toModelError(spec, result.failure);
  // The user may have pointed `apiBase` at a server that has only Chat Completions. The 404 may also be about the
  // model, so `chatOnly` is remembered only if that request works.
  const tried = { ...learned, chatOnly: true };
  const reply = await chat(spec, request, emit, tried);
  Object.assign(learned, tried);
  return reply;
};

function toParams(spec: ModelSpec, quirks: Quirks, request: ModelRequest): Api.ResponseCreateParamsStreaming {
  const { system, messages, tools } = request;
  const effort = effortFor(spec, quirks);
  const isOpenAis = OPENAI_REASONER.test(spec.name);
  const items = messages.flatMap((message) => toItems(spec, message));
  return {
    model: spec.name,
    stream: true,
    // Nothing is kept at OpenAI, so the reasoning comes to us, encrypted.
    store: false,
    ...((effort ?? isOpenAis) && { include: ["reasoning.encrypted_content"] }),
    ...(effort && { reasoning: { effort } }),
    max_output_tokens: spec.maxTokens,
    ...(tools.length > 0 && {
      // Strict, the default, would make every parameter a required one.
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        parameters,
        strict: false,
      })),
    }),
    // From GPT-6.2 on, `instructions` is placed after the input, where it is never cached.
    ...(isOpenAis
      ? {
          input: [{ type: "message", role: "developer", content: system }, ...items],
          prompt_cache_key: fingerprint(system),
        }
      : { input: items, instructions: system }),
  };
}

function toItems(spec: ModelSpec, message: Message): Api.ResponseInputItem[] {
  if (message.role === "user") return [{ type: "message", role: "user", content: message.content.map(toPart) }];
  if (message.role === "assistant") return toReplyItems(spec, message);
  const { callId, content, failed } = message;
  const [first] = content;
  const plain = content.length === 1 && first?.type === "text" && `${failed ? "Error: " : ""}${first.text}`;
  return [{ type: "function_call_output", call_id: callId, output: plain || content.map(toPart) }];
}

function toPart(block: Content): Api.ResponseInputText | Api.ResponseInputImage {
  if (block.type === "text") return { type: "input_text", text: block.text };
  return { type: "input_image", image_url: dataUrl(block), detail: "auto" };
}

function toReplyItems(spec: ModelSpec, message: AssistantMessage): Api.ResponseInputItem[] {
  const phase = callsOf(message).length > 0 ? "commentary" : "final_answer";
  // The API rejects a reasoning item that no text or call follows.
  const end = message.content.findLastIndex(({ type }) => type !== "native") + 1;
  return message.content.slice(0, end).flatMap((block): Api.ResponseInputItem[] => {
    if (block.type === "text") {
      return [{ type: "message", role: "assistant", content: block.text, ...(PHASED.test(spec.name) && { phase }) }];
    }
    if (block.type === "call") {
      return [{ type: "function_call", call_id: block.id, name: block.name, arguments: argumentsText(block.input) }];
    }
    const item = block.block as Api.ResponseReasoningItem;
    return block.model === spec.id && item.type === "reasoning" ? [item] : [];
  });
}

function isLast(event: StreamEvent): event is Api.ResponseCompletedEvent | Api.ResponseIncompleteEvent {
  return event.type === "response.completed" || event.type === "response.incomplete";
}

async function collect(
  spec: ModelSpec,
  events: AsyncIterable<StreamEvent>,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  const streamed: Api.ResponseOutputItem[] = [];
  let response: Partial<Api.Response> | undefined;
  for await (const event of events) {
    if (event.type === "error") throw toModelError(spec, readFailure(event));
    if (event.type === "response.failed") throw toModelError(spec, readFailure(event.response.error));
    if (event.type === "response.output_item.done") streamed.push(event.item);
    if (isLast(event)) response = event.response;
    if (event.type === "done") response ??= {};
    emit(event.type === "response.output_text.delta" ? { type: "text", delta: event.delta } : { type: "thinking" });
  }
  if (!response) throw brokenConnection(spec);

  const items = response.output?.length ? response.output : streamed;
  const refused =
    response.incomplete_details?.reason === "content_filter" ||
    items.some((item) => item.type === "message" && item.content.some(({ type }) => type === "refusal"));
  const { input_tokens: input, output_tokens: output, input_tokens_details: cache } = response.usage ?? {};
  // llama.cpp calls a reply complete even when it ran into the limit.
  const cut = response.status === "incomplete" || output === spec.maxTokens;
  return {
    content: items.flatMap((item) => toBlocks(spec, item)),
    stop: refused ? "refused" : cut ? "cut" : "done",
    usage: toUsage(input, output, cache),
  };
}

function toBlocks(spec: ModelSpec, item: Api.ResponseOutputItem): AssistantMessage["content"] {
  if (item.type === "message") {
    return [{ type: "text", text: item.content.map((part) => ("text" in part ? part.text : "")).join("") }];
  }
  if (item.type === "function_call") {
    return [{ type: "call", id: item.call_id, name: item.name, input: parseArguments(item.arguments) }];
  }
  if (item.type !== "reasoning" || !item.encrypted_content) return [];
  // With its id, the item would be looked up at OpenAI, and tied to the ids of the items after it.
  const { type, summary, encrypted_content } = item;
  return [{ type: "native", model: spec.id, block: { type, summary, encrypted_content } }];
}
