// The model providers that nanobot knows by name. To add one that speaks a known protocol, add it to `PROVIDERS`.

/** How a server departs from plain Chat Completions. */
export interface Quirks {
  /** The limit on output goes by the name `max_completion_tokens`. */
  completionTokens?: boolean;
  /** It takes tools only with `reasoning_effort: "none"`. */
  toolsWithoutReasoning?: boolean;
  /** Every assistant message needs `reasoning_content`. This value is sent where the model gave none. */
  standInReasoning?: string;
  /** A step's first call needs a thought signature, or else the placeholder that skips its validation. */
  signedCalls?: boolean;
  /** The id of a call has nine letters and digits. */
  shortIds?: boolean;
  /** It accepts the id of one of its own calls only together with the reasoning that led to the call. */
  boundIds?: boolean;
  /** Only the assistant may speak after a tool result. */
  strictTurns?: boolean;
  /** It caches a prompt only up to a `cache_control` mark. */
  cacheMarks?: boolean;
  noStreamOptions?: boolean;
  /** The model does not reason, and refuses any `reasoning_effort`. */
  noEffort?: boolean;
  /** It always reasons, and refuses `none` and `minimal`. */
  alwaysReasons?: boolean;
  /** It refuses `xhigh` and `max`. */
  highAtMost?: boolean;
  /** The server has no Responses API. */
  chatOnly?: boolean;
}

export interface Provider {
  title: string;
  api: "anthropic" | "chat" | "responses" | "ollama";
  apiBase?: string;
  /** The variable that its key is read from when the config has none. */
  keyVariable?: string;
  /** How its own models' names begin. */
  models?: RegExp;
  /** It serves other makers' models, under whatever names they have. */
  host?: true;
  /** It runs on the user's own machines, so it needs no key, costs nothing, and gets longer timeouts. */
  local?: true;
  quirks?: Quirks;
  /** A path that needs a valid key, for testing one. Set it when the list of models can be read without a key. */
  keyPath?: string;
}

const cloud = (title: string, apiBase: string, keyVariable: string, models?: RegExp): Provider => ({
  title,
  api: "chat",
  apiBase,
  keyVariable,
  models,
});

const local = (title: string, port: number): Provider => ({
  title,
  api: "chat",
  apiBase: `http://127.0.0.1:${port}/v1`,
  host: true,
  local: true,
});

/** By their keys under `providers`. Any other key with an `apiBase` is a server like `custom`. */
export const PROVIDERS: Record<string, Provider> = {
  anthropic: { ...cloud("Anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY", /^claude/), api: "anthropic" },
  openai: { ...cloud("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY", /^(gpt|o\d)/), api: "responses" },
  custom: { title: "The custom provider", api: "chat", host: true },
  openrouter: {
    ...cloud("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    host: true,
    quirks: { boundIds: true },
    keyPath: "/key",
  },
  deepseek: {
    ...cloud("DeepSeek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", /^deepseek/),
    quirks: { standInReasoning: "" },
  },
  gemini: {
    ...cloud("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", /^gemini/),
    quirks: { signedCalls: true },
  },
  moonshot: {
    ...cloud("Moonshot", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY", /^(kimi|moonshot)/),
    quirks: { standInReasoning: " " },
  },
  zhipu: cloud("Zhipu", "https://open.bigmodel.cn/api/paas/v4", "ZAI_API_KEY", /^glm/),
  dashscope: cloud("DashScope", "https://dashscope.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY", /^qwen/),
  mistral: {
    ...cloud("Mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", /^(mi[sx]|magis|devs|codes|minis)tral/),
    quirks: { shortIds: true, strictTurns: true },
  },
  ollama: { ...local("Ollama", 11_434), api: "ollama" },
  lmStudio: local("LM Studio", 1234),
  vllm: local("vLLM", 8000),
  llamaCpp: local("llama.cpp", 8080),
  groq: cloud("Groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", /^openai\/gpt-oss/),
};

/** Whether an environment variable holds a provider's key: `NAME_API_KEY` or `NAME_AUTH_TOKEN`, for any cloud above. */
export function isProviderKeyVariable(variable: string): boolean {
  const name = variable.replace(/_AUTH_TOKEN$/, "_API_KEY");
  return Object.entries(PROVIDERS).some(
    ([key, { keyVariable }]) => keyVariable && (name === keyVariable || name === `${key.toUpperCase()}_API_KEY`),
  );
}

/** Whether an environment variable holds a provider's key, or says where that key is sent. */
export function isProviderVariable(name: string): boolean {
  return (
    /^(ANTHROPIC_|OLLAMA_HOST$)/.test(name) || Object.values(PROVIDERS).some(({ keyVariable }) => keyVariable === name)
  );
}
