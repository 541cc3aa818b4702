// /v1/responses without server-side state: reasoning travels as encrypted items.
import type { Send, Wire } from "./model.ts";
import {
  absorb,
  checkEffort,
  checkFields,
  checkName,
  isReasoningModel,
  type Item,
  type OpenAIBody,
  type Quirks,
  readCall,
  readContent,
  type Seals,
  seen,
} from "./openai-rules.ts";
import type { Reply, SeenMessage, Usage } from "./script.ts";
import { demand } from "./server.ts";

const FIELDS = `model input instructions tools tool_choice parallel_tool_calls stream stream_options max_output_tokens include
  store reasoning text truncation metadata prompt_cache_key prompt_cache_retention service_tier temperature top_p user`;
const INPUT = ["input_text", "input_image", "input_file"];
const INCOMPLETE: Record<string, string> = {
  max_tokens: "max_output_tokens",
  model_context_window_exceeded: "max_output_tokens",
  refusal: "content_filter",
};

export function readResponses(body: OpenAIBody, quirks: Quirks, seals: Seals) {
  checkFields(body, FIELDS);
  checkEffort(body.model, (body.reasoning as { effort?: string })?.effort);
  const items: Item[] = typeof body.input === "string" ? [{ role: "user", content: body.input }] : (body.input ?? []);
  demand(items.length, "Missing required parameter: 'input'.");
  const messages = body.instructions ? [seen("system", { text: body.instructions })] : [];
  const ids = new Set(items.map(({ id }) => id));
  const add = (message: SeenMessage) => {
    const last = messages.at(-1);
    if (message.role === "assistant" && last?.role === "assistant") absorb(last, message);
    else messages.push(message);
  };
  for (const [index, item] of items.entries()) {
    const { type = "message", id, role } = item;
    demand(!(quirks.llamaCpp && role === "assistant" && !item.type), "Cannot determine type of 'item'");
    const reasoning = /_after_(.+)/.exec(id ?? "")?.[1];
    demand(!reasoning || ids.has(reasoning), `Item '${id}' was provided without its required 'reasoning' item.`);
    if (type === "reasoning") {
      const next = items[index + 1];
      demand(item.summary, `Missing required parameter: 'input[${index}].summary'.`);
      demand(item.encrypted_content, `Item with id '${id}' not found. Items are not persisted.`, 404);
      const problem = `The encrypted content for item ${id} could not be verified.`;
      demand(seals.valid(item.encrypted_content), problem, 400, "invalid_encrypted_content");
      const followed = next?.type === "function_call" || next?.role === "assistant";
      demand(followed, `Item '${id}' of type 'reasoning' was provided without its required following item.`);
    } else if (type === "function_call") {
      checkFields(item, "type id call_id name arguments status", `input[${index}].`);
      demand(!id || id.startsWith("fc"), `Invalid 'input[${index}].id': expected an ID that begins with 'fc'.`);
      add(seen("assistant", { calls: [readCall(item.call_id, item.name, item.arguments)] }));
    } else if (type === "function_call_output") {
      demand(item.output != null, `Missing required parameter: 'input[${index}].output'.`);
      const { text, images } = readContent(item.output, INPUT);
      add(seen("user", { images, results: [{ id: item.call_id ?? "", text, isError: false }] }));
    } else {
      demand(
        type === "message" && /^(user|assistant|system|developer)$/.test(role ?? ""),
        `Invalid 'input[${index}]'.`,
      );
      const content = readContent(item.content, role === "assistant" ? ["output_text", "refusal"] : INPUT);
      add(seen(role === "user" || role === "assistant" ? role : "system", content));
    }
  }
  const tools = (body.tools ?? []).map(({ type, name }) => (type === "function" ? checkName(name) : type));
  // From GPT-6.2 on, the instructions follow the input, so they are never part of a cached prefix.
  const instructions = body.instructions ? [body.instructions] : [];
  const parts = /^gpt-6\.[2-9]/.test(body.model) ? [...items, ...instructions] : [...instructions, ...items];
  return { messages, tools, parts };
}

export function responsesWire(
  id: string,
  body: OpenAIBody,
  quirks: Quirks,
  seals: Seals,
  reply: Reply,
  usage: Usage,
  send: Send,
): Wire {
  const output: Item[] = [];
  const response = { id: `resp_${id}`, object: "response", created_at: 0, model: body.model, output };
  let sequence = 0;
  let suffix = "";
  const emit = (type: string, data: object) => send({ type, sequence_number: sequence++, ...data }, type);
  const about = (event: string, data: object) =>
    emit(`response.${event}`, { item_id: output.at(-1)!.id, output_index: output.length - 1, ...data });

  function close(status = "completed") {
    const item = output.at(-1);
    if (!item) return;
    if (Array.isArray(item.content)) {
      about("output_text.done", { content_index: 0, text: item.content[0]!.text });
      about("content_part.done", { content_index: 0, part: item.content[0] });
    }
    if (item.type === "function_call") about("function_call_arguments.done", { arguments: item.arguments });
    if (item.status) item.status = status;
    about("output_item.done", { item });
  }

  function open(prefix: string, item: Item): Item {
    close();
    output.push({ id: `${prefix}_${id}_${output.length}${suffix}`, ...item });
    about("output_item.added", { item: output.at(-1) });
    return output.at(-1)!;
  }

  const part = { type: "output_text", text: "", annotations: [] };
  return {
    start() {
      emit("response.created", { response: { ...response, status: "in_progress" } });
      if (!(reply.thinking ?? isReasoningModel(body.model))) return;
      const item = open("rs", { type: "reasoning", summary: [] });
      suffix = `_after_${item.id}`;
      if (body.include?.includes("reasoning.encrypted_content")) item.encrypted_content = seals.issue();
      if (typeof reply.thinking !== "string") return;
      about("reasoning_summary_part.added", { summary_index: 0, part: { type: "summary_text", text: "" } });
      about("reasoning_summary_text.delta", { summary_index: 0, delta: reply.thinking });
      item.summary = [{ type: "summary_text", text: reply.thinking }];
    },
    text(delta) {
      if (output.at(-1)?.type !== "message") {
        open("msg", { type: "message", role: "assistant", status: "in_progress", content: [] }).content = [part];
        about("content_part.added", { content_index: 0, part });
      }
      part.text += delta;
      about("output_text.delta", { content_index: 0, delta });
    },
    call: (call_id, name) =>
      void open("fc", { type: "function_call", call_id, name, arguments: "", status: "in_progress" }),
    arguments(delta) {
      output.at(-1)!.arguments += delta;
      about("function_call_arguments.delta", { delta });
    },
    error: (_, message) =>
      emit("response.failed", {
        response: { ...response, status: "failed", error: { code: "server_error", message } },
      }),
    end(stop) {
      if (quirks.llamaCpp && stop === "max_tokens") usage.output = Number(body.max_output_tokens);
      const reason = quirks.llamaCpp ? undefined : INCOMPLETE[stop];
      const status = reason ? "incomplete" : "completed";
      const input_tokens = usage.input + usage.cacheRead + usage.cacheWrite;
      close(status);
      emit(`response.${status}`, {
        response: {
          ...response,
          status,
          error: null,
          incomplete_details: reason ? { reason } : null,
          usage: {
            input_tokens,
            input_tokens_details: { cached_tokens: usage.cacheRead },
            output_tokens: usage.output,
            output_tokens_details: { reasoning_tokens: 0 },
            total_tokens: input_tokens + usage.output,
          },
        },
      });
    },
  };
}
