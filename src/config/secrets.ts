// Finds the secrets that the config holds or grants, and masks them in any text.
import { secretsIn } from "../channels/definition.ts";
import { CHANNELS } from "../channels/registry.ts";
import { parseProxy } from "../lib/http/proxy.ts";
import { callersStamp, readCallersIfIntact } from "./callers.ts";
import { channelSettings } from "./channels.ts";
import type { Config } from "./config.ts";
import { mcpLoginsStamp, readMcpLogins, takesLogin } from "./mcp-logins.ts";
import { isProviderKeyVariable } from "./providers.ts";
import { proxySettings } from "./proxies.ts";
import type { Settings } from "./schema.ts";
import { isPlaceholder, isSecret, isSecretName, looksPlain } from "./secret-values.ts";

/** The one mechanism that keeps known secret values out of prompts, tool results, replies, logs and errors. */
export interface Secrets {
  mask(text: string): string;
  /** How much of a text that is still growing can be masked now, whatever follows. */
  maskableLength(text: string): number;
  /** Puts back the values that `original` holds, so that saving an edited file never replaces one by its mask. */
  restore(text: string, original: string): string;
  /** Throws if a text that is to be run or saved holds a mask, which would take the place of the real value. */
  refuseMasks(text: string): void;
  /** As `mask`, for bytes that may be cut in the middle of a character. */
  maskBytes(bytes: Buffer): Buffer;
  /** Whether a value is one of the bot's own keys or tokens, which no command may be given. */
  isOwn(value: string): boolean;
}

/** A shorter value would be found inside ordinary words and numbers. */
const SHORTEST_SECRET = 7;

type SecretSources = Settings & Pick<Config, "env"> & Partial<Pick<Config, "paths">>;

type Named = [name: string, value: string | undefined];

export function findSecrets(config: SecretSources): Secrets {
  const state = config.paths?.state;
  if (!state) return fixedSecrets(config, []);
  const hasLogins = Object.values(config.tools.mcpServers).some(takesLogin);
  const hooksStamp = callersStamp(state);
  const stored = (): Named[] => [...(hasLogins ? loginSecrets(state) : []), ...hookSecrets(state)];
  // Hooks and the tokens of MCP logins change while the config stays the same, during a turn or in another process.
  let latest: { stamp: string; secrets: Secrets } | undefined;
  const current = (): Secrets => {
    const stamp = hasLogins ? `${hooksStamp()} ${mcpLoginsStamp(state)}` : hooksStamp();
    if (latest?.stamp !== stamp) latest = { stamp, secrets: fixedSecrets(config, stored()) };
    return latest.secrets;
  };
  return {
    mask: (text) => current().mask(text),
    maskableLength: (text) => current().maskableLength(text),
    restore: (text, original) => current().restore(text, original),
    refuseMasks: (text) => current().refuseMasks(text),
    maskBytes: (bytes) => current().maskBytes(bytes),
    isOwn: (value) => current().isOwn(value),
  };
}

function loginSecrets(state: string): Named[] {
  return [...readMcpLogins(state)].flatMap(([name, { accessToken, refreshToken, previousToken, client }]) =>
    [accessToken, refreshToken, previousToken, client.client_secret].map((value): Named => [`${name}.login`, value]),
  );
}

function hookSecrets(state: string): Named[] {
  return readCallersIfIntact(state).hooks.map(({ name, secret }) => [`hooks.${name}`, secret]);
}

function fixedSecrets(config: SecretSources, stored: Named[]): Secrets {
  const own = [...ownSecrets(config), ...stored];
  const masks = new Map<string, string>();
  const taken = new Set<string>();
  for (const [name, value] of [...own, ...grantedSecrets(config)]) {
    if (!value || value.length < SHORTEST_SECRET || isPlaceholder(name, value)) continue;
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
    maskableLength(text) {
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
    refuseMasks(text) {
      const mask = [...taken].find((known) => text.includes(known));
      if (mask) {
        throw new Error(
          `${mask} only stands in for a secret. Use its variable, or change the file around it with edit_file.`,
        );
      }
    },
    maskBytes: (bytes) =>
      pairs.reduce((result, [value, mask]) => {
        const raw = (text: string): string => Buffer.from(text).toString("latin1");
        if (!result.includes(value)) return result;
        return Buffer.from(
          result.toString("latin1").replaceAll(raw(value), () => raw(mask)),
          "latin1",
        );
      }, bytes),
    isOwn: (value) => value !== "" && own.some(([, secret]) => secret === value),
  };
}

/** A copy of JSON data in which every text is masked. */
export function maskedCopy<T>(data: T, { mask }: Secrets): T {
  return JSON.parse(
    JSON.stringify(data, (_, value: unknown) => (typeof value === "string" ? mask(value) : value)),
  ) as T;
}

/** The granted secrets that cannot be mistaken for ordinary words, and so may be masked in stored text for good. */
export function distinctiveSecrets({ skills, tools, env }: SecretSources, { mask }: Secrets): string[] {
  const ofSkills = Object.values(skills.entries).flatMap((entry) => Object.values(entry.env));
  const values = [...ofSkills, ...tools.exec.allowedEnvKeys.flatMap((name) => env[name] ?? [])];
  return values.filter((value) => mask(value) !== value && !looksPlain(value));
}

function ownSecrets(config: SecretSources): Named[] {
  const { providers, tools, env } = config;
  return [
    ...Object.entries(providers).flatMap(([name, provider]): Named[] => [
      [`${name}.apiKey`, provider.apiKey],
      ...headerSecrets(provider.extraHeaders ?? {}),
    ]),
    ...CHANNELS.flatMap((channel) =>
      secretsIn(channel, channelSettings(config, channel.name)).map(([key, value]): Named => [
        `${channel.name}.${key}`,
        value,
      ]),
    ),
    ...proxySettings(config).map(([key, address]): Named => [key, parseProxy(address)?.password]),
    ...Object.entries(tools.mcpServers).map(([name, { oauth }]): Named => [
      `${name}.clientSecret`,
      oauth?.clientSecret,
    ]),
    ["search.apiKey", tools.web.search.apiKey],
    ...Object.entries(env).filter(([name]) => isProviderKeyVariable(name)),
  ];
}

function grantedSecrets({ skills, tools, env }: SecretSources): Named[] {
  const servers = Object.values(tools.mcpServers);
  // What is listed as raw is a secret, whatever it looks like.
  const raw: Named[] = [
    ...tools.exec.raw.map((name): Named => [name, env[name]]),
    ...Object.values(skills.entries).flatMap((entry) => entry.raw.map((name): Named => [name, entry.env[name]])),
  ];
  const variables: Named[] = [
    ...tools.exec.allowedEnvKeys.map((name): Named => [name, env[name]]),
    ...[...Object.values(skills.entries), ...servers].flatMap((entry) => Object.entries(entry.env)),
  ];
  return [
    ...variables.flatMap(([name, value = ""]) => secretsOfVariable(name, value)),
    ...raw,
    ...servers.flatMap((server) => headerSecrets(server.headers)),
    ...Object.entries(env).flatMap(([name, value]): Named[] =>
      /_proxy$/i.test(name) ? [[name, parseProxy(value ?? "")?.password]] : [],
    ),
  ];
}

/** Whether a variable's value is a secret, or has one in it. Unlike masking, this holds for short values too. */
export function holdsSecret(name: string, value: string): boolean {
  return !isPlaceholder(name, value) && secretsOfVariable(name, value).length > 0;
}

/** The value, if it is a secret. A password in an address is also masked alone, since a command may print it so. */
function secretsOfVariable(name: string, value: string): Named[] {
  const inner = password(value);
  // A password such as "postgres" is masked only with its address.
  const hides = [(inner || isSecret(name, value)) && value, inner && !looksPlain(inner) && inner];
  return hides.flatMap((secret): Named[] => (secret ? [[name, secret]] : []));
}

function headerSecrets(headers: Record<string, string>): Named[] {
  const secret = Object.entries(headers).filter(([name]) => isSecretName(name));
  return secret.map(([name, value]) => [name, value.replace(/^(Bearer|Basic|Token) /i, "")]);
}

function password(url: string | undefined): string | undefined {
  return url && URL.canParse(url) ? new URL(url).password : undefined;
}
