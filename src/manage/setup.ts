// What onboarding does, whether prompts or flags drive it. Each step saves only what it has seen working.
import { invite } from "../assistant/access/pairing.ts";
import { countOwners } from "../assistant/access/roles.ts";
import { saveTimezone } from "../assistant/schedule/jobs.ts";
import { mainSecrets, missingKey, secretsIn, secretsLabel, type BotCheck } from "../channels/definition.ts";
import { channelNamed } from "../channels/registry.ts";
import { channelSettings } from "../config/channels.ts";
import {
  whereToPut,
  checkSettings,
  loadConfig,
  readConfigText,
  type Config,
  type ConfigOptions,
} from "../config/config.ts";
import { configPath, expandPath, locate } from "../config/paths.ts";
import { configSchema, type Settings } from "../config/schema.ts";
import { prepareWorkspace } from "../context/workspace.ts";
import { OperationError, describeError, UsageError } from "../lib/errors.ts";
import { parseZone } from "../lib/text/zone-name.ts";
import { checkModel } from "../models/check.ts";
import { KeyRefused, WorkspaceNeeded } from "../models/faults.ts";
import {
  type Endpoint,
  findEndpoint,
  findMissingSetting,
  resolveModel,
  specAt,
  type ModelSpec,
} from "../models/resolve.ts";
import { editConfig } from "../store/config-file.ts";
import { openStore } from "../store/open.ts";

/** Values are as typed, so they may be `${VAR}`. What is absent stays as it is. */
export interface ProviderChoice {
  provider: string;
  apiKey?: string;
  apiBase?: string;
  workspaceId?: string;
}

/** A channel's settings by key, as typed. */
export type ChannelChoice = Record<string, string | undefined>;

/** Creates the config and the workspace where they are missing, and remembers a workspace that was named. */
export function prepareHome(options: ConfigOptions): Config {
  const file = configPath(options.config);
  const workspace = options.workspace && expandPath(options.workspace, process.cwd());
  const paths = locate(file, workspace, undefined);
  if (workspace || readConfigText(file) === undefined) editConfig(paths, changesIn("agents.defaults", { workspace }));
  const config = loadConfig({ config: file });
  prepareWorkspace(config);
  return config;
}

/** The values that were given, by their full keys. */
function changesIn(section: string, values: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) => (value || value === false ? [[`${section}.${key}`, value]] : [])),
  );
}

/** Typed values as the config would read them. */
function asSettings({ env }: Config, typed: object): Settings {
  const [settings, { unsetVariables }] = checkSettings(typed, env);
  const [unset] = Object.values(unsetVariables);
  if (unset) throw new UsageError(`\${${unset}} is not set. Export ${unset}, or give the value itself.`);
  return settings;
}

function requireOneWord(secret: string | undefined): void {
  if (secret && /[^!-~]/.test(secret)) {
    throw new UsageError("A key or token has no spaces or unusual characters. Copy it again.");
  }
}

export function endpointOf(config: Config, { provider, ...given }: ProviderChoice): Endpoint {
  const endpoint = findEndpoint(config, provider);
  const typed = asSettings(config, { providers: { [endpoint.key]: given } }).providers[endpoint.key] ?? {};
  requireOneWord(typed.apiKey);
  return { ...endpoint, ...typed, inConfig: endpoint.inConfig || Object.keys(typed).length > 0 };
}

/** Undefined when the config names a model that no provider has. */
export function currentModel(config: Config): ModelSpec | undefined {
  try {
    return resolveModel(config);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** The current model, if it has the key and the address that it needs. */
export function usableModel(config: Config): ModelSpec | undefined {
  const spec = currentModel(config);
  return spec && !findMissingSetting(config, spec.endpoint) ? spec : undefined;
}

/** The model to use with a provider when the user names none. */
export function obviousModel(config: Config, { key }: Endpoint): string | undefined {
  const current = currentModel(config);
  if (current?.endpoint.key === key) return current.name;
  return key === "anthropic" ? configSchema.parse({}).agents.defaults.model : undefined;
}

/** A service may repeat a key in its refusal, and a key that was only just typed is not yet one of the known secrets. */
export function withoutSecrets<T>(secrets: (string | undefined)[], attempt: Promise<T>): Promise<T> {
  return attempt.catch((error: unknown) => {
    if (error instanceof WorkspaceNeeded) throw error;
    const hide = (text: string, secret = ""): string =>
      secret.length > 6 ? text.replaceAll(secret, "[secret]") : text;
    const message = secrets.reduce<string>(hide, describeError(error));
    throw error instanceof KeyRefused ? new KeyRefused(message) : new OperationError(message);
  });
}

export async function setModel(config: Config, choice: ProviderChoice, model: string): Promise<ModelSpec> {
  const endpoint = endpointOf(config, choice);
  const spec = specAt(endpoint, { model });
  await withoutSecrets([endpoint.apiKey], checkModel(config, spec));

  const { provider: _provider, ...typed } = choice;
  const changes = changesIn(`providers.${endpoint.key}`, typed);
  const { agents, modelPresets } = config;
  // A preset that is in use belongs to /model too, so it is left as it is and no longer chosen.
  const [section, present] = modelPresets.default
    ? ["modelPresets.default", modelPresets.default]
    : ["agents.defaults", agents.defaults];
  if (currentModel(config)?.id !== spec.id) {
    Object.assign(changes, changesIn(section, { model: spec.id, provider: present.provider && endpoint.key }));
    if (agents.defaults.modelPreset) changes["agents.defaults.modelPreset"] = undefined;
  }
  editConfig(config.paths, changes);
  return spec;
}

/** The flag of `nanobot onboard` for a channel's key: `botToken` is `--<name>-bot-token`. */
export function channelFlag(name: string, key: string): string {
  return `--${name}-${key.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}

/** The typed texts as the config holds them. */
function savedForms(name: string, choice: ChannelChoice): Record<string, unknown> {
  function convert(key: string, text: string): unknown {
    const type = channelNamed(name).setup.fields[key]?.type;
    if (type === "list") return text.split(/[,;，、]/).flatMap((entry) => entry.trim() || []);
    if (type === "number" && /^\d+$/.test(text)) return Number(text);
    if (type !== "yesNo") return text;
    if (/^(y|yes|true|n|no|false)$/i.test(text)) return /^[yt]/i.test(text);
    throw new UsageError(`${channelFlag(name, key)} takes yes or no.`);
  }
  return Object.fromEntries(Object.entries(choice).flatMap(([key, text]) => (text ? [[key, convert(key, text)]] : [])));
}

/** Where to get a channel's credentials, and what to paste there. */
export function channelGuide(name: string): { howTo: string; toPaste?: string } {
  const { howTo, toPaste } = channelNamed(name).setup;
  return { howTo, toPaste: toPaste && JSON.stringify(toPaste, null, 2) };
}

/** Tries the typed settings, together with those that are saved, on the platform. If they work, turns the channel on. */
export async function setChannel(config: Config, name: string, choice: ChannelChoice): Promise<BotCheck> {
  const channel = channelNamed(name);
  const values = savedForms(name, choice);
  const typed = channelSettings(asSettings(config, { channels: { [name]: values } }), name);
  const settings = { ...channelSettings(config, name) };
  for (const key of Object.keys(values)) settings[key] = typed[key];

  const missing = missingKey(channel, settings);
  if (missing !== undefined) {
    const field = channel.setup.fields[missing];
    throw new UsageError(
      field
        ? `Give ${field.help} with ${channelFlag(name, missing)}.`
        : `${whereToPut(config, `channels.${name}.${missing}`)}.`,
    );
  }
  const secrets = secretsIn(channel, settings);
  for (const [key, value] of secrets) if (!channel.setup.fields[key]?.anyCharacters) requireOneWord(value);
  const bot = await withoutSecrets(
    secrets.map(([, value]) => value),
    channel.check(settings),
  );
  editConfig(config.paths, changesIn(`channels.${name}`, { enabled: true, ...values }));
  return bot;
}

/** Says whose credentials were accepted, as in "token is @nano_bot's". */
export function whoseCredentials(name: string, { account }: BotCheck): string {
  const channel = channelNamed(name);
  return `${secretsLabel(channel)} ${mainSecrets(channel).length > 1 ? "are" : "is"} ${account}'s`;
}

/** What is left for the user to do on the platform. Someone is invited only while the channel has no owner. */
export function pairingSteps(config: Config, name: string, bot: BotCheck): string[] {
  const { setup, noPairing } = channelNamed(name);
  const db = openStore(config);
  const code = !noPairing && countOwners(config, db, name) === 0 ? invite(db, name) : undefined;
  db.close();
  const caution = "It works once, for an hour, and makes its sender the bot's owner.";
  return setup.nextSteps(bot, code ? { code, caution } : undefined);
}

/** Saves the user's time zone, and returns its IANA name. */
export async function setTimezone(config: Config, typed: string): Promise<string> {
  const zone = parseZone(typed);
  await saveTimezone(config, zone);
  return zone;
}
