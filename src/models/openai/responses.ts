// OpenAI's Responses API, the only one on which its current models both reason and call tools.
import type * as Api from "openai/resources/responses/responses";
import { callsOf, type AssistantMessage, type Content, type Message } from "../../agent/messages.ts";
import type { Model, ModelEvent, ModelReply, ModelRequest } from "../../agent/model.ts";
import { parseArguments } from "../../agent/storable.ts";
import { brokenConnection, toModelError } from "../faults.ts";
import { isAbsent, readFailure, rootOf } from "../http.ts";
import { PROVIDERS } from "../providers.ts";
import type { ModelSpec } from "../resolve.ts";
import { connect as connectChat } from "./chat.ts";
import { argumentsText, dataUrl, toUsage } from "./formats.ts";
import { OPENAI_REASONER } from "./quirks.ts";
import { openStream } from "./stream.ts";

/** These models want to be told which of their messages were remarks on the way, and which were answers. */
const PHASED = /^gpt-(5\.[3-9]|[6-9])/;

export function connect(spec: ModelSpec): Model["complete"] {
  const send = openStream<Api.ResponseStreamEvent>(spec, "/responses", isLast);
  const chat = connectChat(spec);
  const ownServer = rootOf(spec.endpoint) !== PROVIDERS.openai?.apiBase;
  let chatOnly = false;
  return async (request, emit) => {
    if (chatOnly) return chat(request, emit);
    const answer = await send(toParams(spec, request), request.signal);
    if (!answer.failure) return collect(spec, answer.events, emit);
    if (!ownServer || !isAbsent(answer.failure.status)) throw toModelError(spec, answer.failure);
    // Many who set this provider's apiBase mean any compatible server.
    const reply = await chat(request, emit);
    chatOnly = true;
    return reply;
  };
}

function toParams(spec: ModelSpec, { system, messages, tools }: ModelRequest): Api.ResponseCreateParamsStreaming {
  const effort = spec.effort === "adaptive" ? undefined : spec.effort;
  return {
    model: spec.name,
    stream: true,
    // Nothing is kept at OpenAI, so the reasoning comes to us, encrypted.
    store: false,
    ...((effort ?? OPENAI_REASONER.test(spec.name)) && { include: ["reasoning.encrypted_content"] }),
    ...(effort && { reasoning: { effort } }),
    max_output_tokens: spec.maxTokens,
    instructions: system,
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
    input: messages.flatMap((message) => toItems(spec, message)),
  };
}

function toItems(spec: ModelSpec, message: Message): Api.ResponseInputItem[] {
  if (message.role === "user") return [{ role: "user", content: message.content.map(toPart) }];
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
  // Reasoning that led to nothing is refused.
  const end = message.content.findLastIndex(({ type }) => type !== "native") + 1;
  return message.content.slice(0, end).flatMap((block): Api.ResponseInputItem[] => {
    if (block.type === "text") {
      return [{ role: "assistant", content: block.text, ...(PHASED.test(spec.name) && { phase }) }];
    }
    if (block.type === "call") {
      return [{ type: "function_call", call_id: block.id, name: block.name, arguments: argumentsText(block.input) }];
    }
    const item = block.block as Api.ResponseReasoningItem;
    return block.model === spec.id && item.type === "reasoning" ? [item] : [];
  });
}

function isLast(event: Api.ResponseStreamEvent): event is Api.ResponseCompletedEvent | Api.ResponseIncompleteEvent {
  return event.type === "response.completed" || event.type === "response.incomplete";
}

async function collect(
  spec: ModelSpec,
  events: AsyncIterable<Api.ResponseStreamEvent>,
  emit: (event: ModelEvent) => void,
): Promise<ModelReply> {
  const streamed: Api.ResponseOutputItem[] = [];
  let response: Api.Response | undefined;
  for await (const event of events) {
    if (event.type === "error") throw toModelError(spec, readFailure(event));
    if (event.type === "response.failed") throw toModelError(spec, readFailure(event.response.error));
    if (event.type === "response.output_item.done") streamed.push(event.item);
    if (isLast(event)) response = event.response;
    emit(event.type === "response.output_text.delta" ? { type: "text", delta: event.delta } : { type: "thinking" });
  }
  if (!response) throw brokenConnection(spec);

  const items = response.output?.length ? response.output : streamed;
  const refused =
    response.incomplete_details?.reason === "content_filter" ||
    items.some((item) => item.type === "message" && item.content.some(({ type }) => type === "refusal"));
  const { input_tokens: input, output_tokens: output, input_tokens_details: cache } = response.usage ?? {};
  return {
    content: items.flatMap((item) => toBlocks(spec, item)),
    stop: refused ? "refused" : response.status === "incomplete" ? "cut" : "done",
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
