// /v1/chat/completions, as OpenAI and its imitators speak it.
import type { Send, Wire } from "./model.ts";
import {
  type ChatMessage,
  checkEffort,
  checkFields,
  checkName,
  isReasoningModel,
  type OpenAIBody,
  type Quirks,
  readCall,
  readContent,
  type Seals,
  seen,
} from "./openai-rules.ts";
import type { Reply, SeenMessage, Usage } from "./script.ts";
import { demand } from "./server.ts";

const FIELDS = `model messages tools tool_choice parallel_tool_calls stream stream_options max_tokens max_completion_tokens
  temperature top_p stop seed n response_format reasoning_effort user store metadata prompt_cache_key`;
const FINISH: Record<string, string> = {
  end_turn: "stop",
  stop_sequence: "stop",
  tool_use: "tool_calls",
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "content_filter",
};

function checkEchoes(message: ChatMessage, path: string, quirks: Quirks, seals: Seals): void {
  const { reasoning_content: reasoning, reasoning_details: details, tool_calls: [first] = [] } = message;
  const echoed = quirks.reasoningContent === "non-empty" ? reasoning : typeof reasoning === "string";
  demand(!quirks.reasoningContent || echoed, `${path}: \`reasoning_content\` must be passed back to the API.`);
  if (quirks.thoughtSignatures && first) {
    const signature = first.extra_content?.google?.thought_signature;
    demand(signature, `${path}: Function call is missing a thought_signature.`);
    demand(signature === "skip_thought_signature_validator" || seals.valid(signature), "Corrupted thought signature.");
  }
  // Calls that another provider made have no reasoning to echo.
  if (quirks.reasoningDetails && (details || first?.id.startsWith("call_or"))) {
    demand(
      details?.some(({ data }) => seals.valid(data)),
      `${path}: reasoning_details must be preserved.`,
    );
  }
}

export function readChat(body: OpenAIBody, quirks: Quirks, seals: Seals) {
  const { model, messages, tools } = body;
  const { toolsNeedResponses = /^gpt-(5\.[6-9]|[6-9])/.test(model) } = quirks;
  const { maxCompletionTokens = isReasoningModel(model) || /kimi-k3/i.test(model) } = quirks;
  demand(
    !(toolsNeedResponses && tools && body.reasoning_effort !== "none"),
    `Function tools with reasoning_effort are not supported for ${model} in /v1/chat/completions. Use /v1/responses.`,
  );
  demand(
    !(maxCompletionTokens && "max_tokens" in body),
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
  );
  demand(!(quirks.maxTokensOnly && "max_completion_tokens" in body), "Unknown parameter: 'max_completion_tokens'.");
  checkEffort(model, body.reasoning_effort);
  demand(tools?.length !== 0, "Invalid 'tools': empty array.");
  demand(messages?.length, "Invalid 'messages': empty array.");
  if (quirks.rejectUnknownFields) checkFields(body, FIELDS);

  const read = messages.map((message, index): SeenMessage => {
    const { role, tool_calls: calls, tool_call_id: id = "" } = message;
    const path = `messages[${index}]`;
    if (quirks.rejectUnknownFields) {
      checkFields(message, "role content name refusal tool_calls tool_call_id", `${path}.`);
      for (const call of calls ?? []) checkFields(call, "id type function", `${path}.tool_calls.`);
    }
    if (quirks.mistralOrder) {
      for (const call of calls ?? []) {
        demand(
          /^[a-z\d]{9}$/i.test(call.id),
          `Tool call id was ${call.id} but must be a-z, A-Z, 0-9, with a length of 9.`,
        );
      }
      demand(role !== "user" || messages[index - 1]?.role !== "tool", "Unexpected role 'user' after role 'tool'");
    }
    const content = readContent(message.content, role === "user" ? ["text", "image_url"] : ["text"]);
    if (role === "assistant") {
      demand(calls?.length !== 0, `Invalid '${path}.tool_calls': empty array.`);
      demand(content.text || calls, `${path}: an assistant message must have content or tool_calls.`);
      checkEchoes(message, path, quirks, seals);
      return seen(role, {
        ...content,
        calls: (calls ?? []).map((c) => readCall(c.id, c.function.name, c.function.arguments)),
      });
    }
    demand(message.content != null, `Invalid '${path}.content': expected a string or an array.`);
    if (role === "tool") return seen("user", { results: [{ id, text: content.text, isError: false }] });
    demand(/^(user|system|developer)$/.test(role), `Invalid '${path}.role': '${role}'.`);
    return seen(role === "user" ? role : "system", content);
  });
  return { messages: read, tools: (tools ?? []).map((tool) => checkName(tool.function?.name)), parts: messages };
}

export function chatWire(body: OpenAIBody, quirks: Quirks, seals: Seals, reply: Reply, usage: Usage, send: Send): Wire {
  const head = { id: "chatcmpl-fake", object: "chat.completion.chunk", created: 0, model: body.model };
  const emit = (delta: object, finish_reason: string | null = null) => {
    if (quirks.comments) send(": OPENROUTER PROCESSING");
    send({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  };
  let index = -1;
  /** A call that waits for its arguments, to be sent whole. */
  let whole: { function: { arguments: string } } | undefined;
  const flush = () => whole && emit({ tool_calls: [whole] });
  return {
    start() {
      emit({ role: "assistant", content: "" });
      if (reply.thinking === false) return;
      const thought = typeof reply.thinking === "string" ? reply.thinking : "Let me think.";
      if (quirks.reasoningContent) for (const piece of thought.split(/(?= )/)) emit({ reasoning_content: piece });
      if (!quirks.reasoningDetails) return;
      for (const text of thought.split(/(?= )/)) {
        emit({ reasoning: text, reasoning_details: [{ type: "reasoning.text", text, index: 0 }] });
      }
      emit({ reasoning_details: [{ type: "reasoning.encrypted", data: seals.issue(), index: 1 }] });
    },
    text: (content) => emit({ content }),
    call(id, name) {
      flush();
      const signed = ++index === 0 && quirks.thoughtSignatures;
      const reasoned = quirks.reasoningDetails && reply.thinking !== false;
      const call = {
        id: quirks.repeatedIds ? "call_0" : reasoned ? id.replace("call_", "call_or") : id,
        type: "function",
        function: { name, arguments: "" },
        ...(signed && { extra_content: { google: { thought_signature: seals.issue() } } }),
      };
      if (quirks.missingIndex) whole = call;
      else emit({ tool_calls: [{ index, ...call }] });
    },
    arguments(piece) {
      if (whole) whole.function.arguments += piece;
      else emit({ tool_calls: [{ index, function: { arguments: piece } }] });
    },
    error: (type, message) =>
      send({
        ...head,
        error: { code: 502, type, message },
        choices: [{ index: 0, delta: {}, finish_reason: "error" }],
      }),
    end(stop) {
      flush();
      if (!quirks.noFinishReason) {
        emit({}, quirks.missingIndex && stop === "tool_use" ? "stop" : (FINISH[stop] ?? stop));
      }
      if (body.stream_options?.include_usage && !quirks.noUsage) {
        const prompt_tokens = usage.input + usage.cacheRead + usage.cacheWrite;
        const counts = { prompt_tokens, completion_tokens: usage.output, total_tokens: prompt_tokens + usage.output };
        send({
          ...head,
          choices: [],
          usage: { ...counts, cost: quirks.cost, prompt_tokens_details: { cached_tokens: usage.cacheRead } },
        });
      }
      send("data: [DONE]");
    },
  };
}
