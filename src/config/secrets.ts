import type { Config } from "./config.ts";

/** The one mechanism that keeps known secret values out of prompts, tool results, replies, logs and errors. */
export interface Secrets {
  mask(text: string): string;
  /** How much of a text that is still growing can be masked now, whatever follows. */
  settled(text: string): number;
  /** Puts back the values that `original` holds, so that saving an edited file never replaces one by its mask. */
  restore(text: string, original: string): string;
  /** Whether a value is one of the bot's own keys or tokens, which no command may be given. */
  isOwn(value: string): boolean;
}

const SECRET_NAME = /key|token|secret|passw|auth|credential|cookie/i;
/** A granted value such as a folder, a city or a port: masking it would only garble answers. */
const ORDINARY_VALUE = /^([/~].*|[\p{L} ,/]{1,20}|[a-z]{2}_[A-Z]{2}\b.*|.{1,7})$/su;
/** A placeholder key such as "none" or "ollama" is a common word too. */
const SHORTEST_SECRET = 7;

type Named = [name: string, value: string | undefined];

export function findSecrets(config: Config): Secrets {
  const own = ownSecrets(config);
  const masks = new Map<string, string>();
  const taken = new Set<string>();
  for (const [name, value] of [...own, ...grantedSecrets(config)]) {
    if (!value || value.length < SHORTEST_SECRET) continue;
    for (const form of [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())]) {
      if (masks.has(form)) continue;
      const mask = taken.has(`[secret:${name}]`) ? `[secret:${name}:${masks.size}]` : `[secret:${name}]`;
      masks.set(form, mask);
      taken.add(mask);
    }
  }
  // The longest first, in case one secret holds another.
  const pairs = [...masks].toSorted(([a], [b]) => b.length - a.length);
  const longest = pairs[0]?.[0].length ?? 0;
  return {
    mask: (text) => pairs.reduce((result, [value, mask]) => result.replaceAll(value, () => mask), text),
    settled(text) {
      let cut = text.length;
      for (let at = text.length - 1; at >= 0 && at > cut - longest; at--) {
        const rest = text.slice(at, at + longest);
        if (pairs.some(([value]) => at + value.length > cut && value.startsWith(rest.slice(0, value.length)))) cut = at;
      }
      return cut;
    },
    restore: (text, original) =>
      pairs
        .filter(([value]) => original.includes(value))
        .reduce((result, [value, mask]) => result.replaceAll(mask, () => value), text),
    isOwn: (value) => value !== "" && own.some(([, secret]) => secret === value),
  };
}

function ownSecrets({ providers, channels, tools, env }: Config): Named[] {
  return [
    ...Object.entries(providers).flatMap(([name, provider]): Named[] => [
      [`${name}.apiKey`, provider.apiKey],
      [`${name}.proxy`, password(provider.proxy)],
      ...headerSecrets(provider.extraHeaders ?? {}),
    ]),
    ...Object.entries(channels).flatMap(([name, channel]): Named[] => [
      [`${name}.token`, channel.token],
      [`${name}.proxy`, password(channel.proxy)],
    ]),
    ["search.apiKey", tools.web.search.apiKey],
    ...Object.entries(env).filter(([name]) => OWN_VARIABLE.test(name)),
  ];
}

/** The variables that a model provider's key is read from. */
const OWN_VARIABLE =
  /^(ANTHROPIC|OPENAI|OPENROUTER|DEEPSEEK|GEMINI|MOONSHOT|ZHIPU|ZAI|DASHSCOPE|GROQ|MISTRAL)_(API_KEY|AUTH_TOKEN)$/;

function grantedSecrets({ skills, tools, env }: Config): Named[] {
  const servers = Object.values(tools.mcpServers);
  const variables: Named[] = [
    ...tools.exec.allowedEnvKeys.map((name): Named => [name, env[name]]),
    ...[...Object.values(skills.entries), ...servers].flatMap((entry) => Object.entries(entry.env)),
  ];
  return [
    ...variables.filter(([name, value = ""]) => SECRET_NAME.test(name) || !ORDINARY_VALUE.test(value)),
    ...servers.flatMap((server) => headerSecrets(server.headers)),
    ...Object.entries(env).flatMap(([name, value]): Named[] =>
      /_proxy$/i.test(name) ? [[name, password(value)]] : [],
    ),
  ];
}

function headerSecrets(headers: Record<string, string>): Named[] {
  const secret = Object.entries(headers).filter(([name]) => SECRET_NAME.test(name));
  return secret.map(([name, value]) => [name, value.replace(/^(Bearer|Basic|Token) /i, "")]);
}

function password(url: string | undefined): string | undefined {
  return url && URL.canParse(url) ? new URL(url).password : undefined;
}
