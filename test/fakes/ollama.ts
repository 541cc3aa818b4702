// A loopback Ollama, as version 0.24 was seen to behave, with a scripted model behind its own API.
import { type Accepted, countTokens, type ModelOptions, parseBody, startModel } from "./model.ts";
import { pairUp, seen } from "./openai-rules.ts";
import { demand, type Incoming } from "./server.ts";

export * from "./script.ts";

export interface OllamaBody {
  model: string;
  messages: {
    role: "system" | "user" | "assistant" | "tool";
    content: string;
    thinking?: string;
    images?: string[];
    tool_call_id?: string;
    tool_calls?: { id: string; function: { name: string; arguments: object } }[];
  }[];
  tools?: { function: { name: string } }[];
  think?: boolean | string;
  truncate?: boolean;
  options?: { num_ctx?: number; num_predict?: number };
}

export interface OllamaOptions extends ModelOptions {
  capabilities?: string[];
  /** The PARAMETER lines of the model's Modelfile. */
  parameters?: string;
  parameterCount?: number;
}

const DEFAULT_WINDOW = 4096;

export async function startOllama(options: OllamaOptions = {}) {
  const settings = { contextWindow: 131_072, capabilities: ["completion", "tools"], model: "qwen3:8b", ...options };

  function accept(body: OllamaBody): Accepted<OllamaBody> {
    const { model, tools = [] } = body;
    const can = (capability: string) => settings.capabilities.includes(capability);
    demand(can("tools") || tools.length === 0, `registry.ollama.ai/library/${model} does not support tools`);
    demand(can("thinking") || !body.think, `"${model}" does not support thinking`);
    const read = body.messages.map(({ role, content: text, images = [], tool_call_id: id = "", tool_calls = [] }) => {
      demand(typeof text === "string", "json: cannot unmarshal into Go struct field ChatRequest.messages.content");
      // A model that cannot see is not given the images, and nothing says so.
      const shown = can("vision") ? images.map(() => "image") : [];
      if (role === "tool") return seen("user", { images: shown, results: [{ id, text, isError: false }] });
      const calls = tool_calls.map(({ id, function: { name, arguments: input } }) => ({ id, name, input }));
      demand(
        calls.every(({ input }) => typeof input === "object"),
        "Value looks like object, but can't find closing '}' symbol",
      );
      return seen(role, { text, images: shown, calls });
    });
    const messages = pairUp(read);
    const blocks = [...tools, ...body.messages.map((message) => ({ ...message, images: undefined }))].map((part) =>
      JSON.stringify(part),
    );
    const tokens = countTokens(blocks.join(""));
    const window = Math.min(body.options?.num_ctx ?? DEFAULT_WINDOW, settings.contextWindow);
    demand(tokens <= window || body.truncate !== false, "the input length exceeds the context length");
    const system = messages[0]?.role === "system" ? messages.shift()!.text : "";
    return {
      body,
      // Unless it is told not to, it cuts off the start of a prompt that is too long.
      view: {
        model,
        system: tokens > window ? "" : system,
        tools: tools.map((tool) => tool.function.name),
        messages,
        blocks,
      },
      usage: { input: Math.min(tokens, window), cacheRead: 0, cacheWrite: 0 },
      wire({ thinking }, usage, send) {
        const emit = (message: object, more = {}) =>
          send(
            JSON.stringify({ model, message: { role: "assistant", content: "", ...message }, done: false, ...more }),
          );
        const calls: { id: string; name: string; json: string }[] = [];
        return {
          start() {
            if (typeof thinking === "string") emit({ thinking });
          },
          text: (content) => emit({ content }),
          call: (id, name) => void calls.push({ id, name, json: "" }),
          arguments: (piece) => void (calls.at(-1)!.json += piece),
          error: (_type, error) => send(JSON.stringify({ error })),
          end(stop) {
            for (const [index, { id, name, json }] of calls.entries()) {
              emit({ tool_calls: [{ id, function: { index, name, arguments: JSON.parse(json) } }] });
            }
            const counts = { prompt_eval_count: usage.input, eval_count: usage.output };
            emit({}, { done: true, done_reason: stop === "max_tokens" ? "length" : "stop", ...counts });
          },
        };
      },
    };
  }

  function route(request: Incoming) {
    const endpoint = `${request.method} ${request.url.pathname}`;
    if (endpoint === "GET /v1/models") {
      return { json: { object: "list", data: [{ id: settings.model, object: "model", owned_by: "library" }] } };
    }
    demand(endpoint === "POST /api/chat" || endpoint === "POST /api/show", "404 page not found", 404);
    const body = parseBody(request) as OllamaBody;
    demand(body.model === settings.model, `model '${body.model}' not found`, 404);
    if (endpoint === "POST /api/chat") return accept(body);
    const { capabilities, parameters, contextWindow, parameterCount = 8_190_735_360 } = settings;
    const model_info = {
      "general.architecture": "qwen3",
      "general.parameter_count": parameterCount,
      "qwen3.context_length": contextWindow,
    };
    return { json: { details: { format: "gguf" }, model_info, capabilities, parameters } };
  }

  const model = await startModel<OllamaBody>(
    {
      route,
      contentType: "application/x-ndjson",
      callId: (count) => `call_${count}`,
      errorBody: ({ message }) => ({ error: message }),
    },
    settings,
  );
  return { ...model, settings, config: { apiBase: model.url } };
}
