// Every key of the config, with its type and its default.
import * as z from "zod";
import { describeBadEntry, parseAllowEntry } from "../channels/allow-from.ts";
import type { ChannelDefinition, ChannelSettings } from "../channels/definition.ts";
import { CHANNELS } from "../channels/registry.ts";
import { describeError } from "../lib/errors.ts";
import { HOST_PATTERN_FORM, parseHostPattern } from "../lib/http/host-pattern.ts";
import { idText, numeric, proxy, url } from "../lib/schema-fields.ts";
import { parseZone, resolveZone } from "../lib/text/zone-name.ts";

const count = numeric(z.int().positive());
const seconds = numeric(z.number().positive().max(2_000_000));
const dollars = numeric(z.number().nonnegative());

const names = z.array(z.string().trim()).default([]);
const table = z.record(z.string(), z.coerce.string());

const hosts = z.array(z.string().trim().refine(parseHostPattern, HOST_PATTERN_FORM)).default([]);

const patterns = z.array(z.string().refine(isPattern, "is not a valid regular expression")).default([]);

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

/** Written into the config, a fixed offset such as Etc/GMT-8 is taken as meant. */
const timeZone = z.string().check((field) => {
  try {
    if (!field.value.startsWith("Etc/") || !resolveZone(field.value)) field.value = parseZone(field.value);
  } catch (error) {
    field.issues.push({ code: "custom", input: field.value, message: describeError(error) });
  }
});

export const REASONING_EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max", "adaptive"] as const;

const tuning = {
  provider: z.string().optional(),
  maxTokens: count.optional(),
  contextWindowTokens: count.optional(),
  reasoningEffort: z.enum(REASONING_EFFORTS).optional(),
};

/** Dollars per million tokens. */
const price = z.object({
  input: dollars,
  output: dollars,
  cacheRead: dollars.optional(),
  cacheWrite: dollars.optional(),
});

const preset = z.object({ model: z.string(), ...tuning, price: price.optional() });

const defaults = z.object({
  workspace: z.string().optional(),
  model: z.string().default("anthropic/claude-sonnet-5-6"),
  ...tuning,
  modelPreset: z.string().optional(),
  fallbackModels: z.array(z.union([z.string(), preset])).default([]),
  backgroundModel: z.string().optional(),
  maxToolIterations: count.default(60),
  maxToolResultChars: numeric(z.int().min(1000)).default(16_000),
  timezone: timeZone.optional(),
  disabledSkills: names,
  dailyBudgetUsd: dollars.default(20),
  guestBudgetShare: numeric(z.number().min(0).max(1)).default(0.25),
});

const provider = z.object({
  apiKey: z.string().optional(),
  apiBase: url.optional(),
  workspaceId: z.string().trim().optional(),
  extraHeaders: table.optional(),
  extraBody: z.record(z.string(), z.unknown()).optional(),
  proxy: proxy.optional(),
  idleTimeoutS: seconds.optional(),
  timeoutS: seconds.optional(),
  retryDelayS: seconds.optional(),
});

function channelSchema({ fields, ids }: ChannelDefinition): z.ZodType<ChannelSettings> {
  const person = idText.refine((entry) => parseAllowEntry(ids, entry), {
    error: ({ input }) => describeBadEntry(ids, String(input)),
  });
  return z
    .object({ enabled: z.boolean().default(false), allowFrom: z.array(person).default([]), ...fields })
    .prefault({});
}

const channels = z.object(Object.fromEntries(CHANNELS.map((channel) => [channel.name, channelSchema(channel)])));

const exec = z.object({
  enable: z.boolean().default(true),
  timeout: seconds.default(60),
  pathPrepend: z.string().optional(),
  pathAppend: z.string().optional(),
  allowedEnvKeys: names,
  denyPatterns: patterns,
  allowPatterns: patterns,
  sandbox: z
    .preprocess((value) => (value === "bwrap" ? "auto" : value), z.enum(["auto", "ask", "off"]))
    .default("auto"),
  sandboxRoBinds: names,
  sandboxRwBinds: names,
  network: z.union([z.boolean(), z.literal("open")], { error: 'must be true, false or "open"' }).default(true),
  /** For the secrets in `allowedEnvKeys`, as a skill's `hosts` and `raw` are for its own. */
  hosts: z.record(z.string(), hosts).default({}),
  raw: names,
  idleTimeoutS: seconds.default(3600),
  maxProcesses: count.default(1000),
  maxMemoryMb: count.default(4096),
  guests: z.boolean().default(false),
});

const search = z.object({ provider: z.string().optional(), apiKey: z.string().optional(), baseUrl: url.optional() });

const proposals = z.object({
  enabled: z.boolean().default(true),
  budgetShare: numeric(z.number().min(0).max(0.5)).default(0.05),
  quietS: seconds.default(120),
});

const registry = z.object({ enabled: z.boolean().default(true) });
const registries = z.object({
  clawhub: registry.extend({ apiBase: url.default("https://clawhub.ai") }).prefault({}),
  skillsSh: registry
    .extend({ apiBase: url.default("https://skills.sh"), auditBase: url.default("https://add-skill.vercel.sh") })
    .prefault({}),
});

const mcpServer = z.object({
  description: z.string().optional(),
  command: z.string().optional(),
  args: z.array(z.string()).default([]),
  env: table.default({}),
  cwd: z.string().optional(),
  url: url.optional(),
  headers: table.default({}),
  proxy: proxy.optional(),
  oauth: z
    .object({
      clientId: z.coerce.string(),
      clientSecret: z.string(),
      scope: z.string(),
      port: numeric(z.int().min(1).max(65_535)),
    })
    .partial()
    .optional(),
  toolTimeout: seconds.default(30),
  enabledTools: z.array(z.string()).default(["*"]),
  guests: z.boolean().default(false),
});

/** Pages under one origin share their storage, so under a path the console's login would be open to its neighbours. */
const origin = url.refine((text) => URL.parse(text)?.href === `${URL.parse(text)?.origin}/`, {
  error: "must be an address with no path, such as https://bot.example.org",
});

export const configSchema = z.object({
  agents: z.object({ defaults: defaults.prefault({}) }).prefault({}),
  modelPresets: z.record(z.string(), preset).default({}),
  providers: z.record(z.string(), provider).default({}),
  channels: channels.prefault({}),
  skills: z
    .object({
      proposals: proposals.prefault({}),
      extraDirs: names,
      summaryTokens: count.default(6000),
      registries: registries.prefault({}),
      entries: z
        .record(
          z.string(),
          z.object({ env: table.default({}), hosts, hostsOf: z.record(z.string(), hosts).default({}), raw: names }),
        )
        .default({}),
    })
    .prefault({}),
  tools: z
    .object({
      exec: exec.prefault({}),
      file: z.object({ enable: z.boolean().default(true) }).prefault({}),
      web: z
        .object({ enable: z.boolean().default(true), proxy: proxy.optional(), search: search.prefault({}) })
        .prefault({}),
      ssrfWhitelist: names,
      mcpServers: z.record(z.string(), mcpServer).default({}),
    })
    .prefault({}),
  gateway: z
    .object({
      host: z.string().default("127.0.0.1"),
      port: numeric(z.int().min(0).max(65_535)).default(18_790),
      origin: origin.optional(),
      heartbeat: z.object({ enabled: z.boolean().default(true), intervalS: seconds.default(1800) }).prefault({}),
    })
    .prefault({}),
  embeddings: z.object({ provider: z.string().optional(), model: z.string().optional() }).prefault({}),
  transcription: z
    .object({ provider: z.string().optional(), model: z.string().optional(), language: z.string().optional() })
    .prefault({}),
});

export type Settings = z.output<typeof configSchema>;
export type Preset = z.output<typeof preset>;
export type Price = z.output<typeof price>;
export type ProviderSettings = z.output<typeof provider>;
export type ExecSettings = z.output<typeof exec>;
export type McpServerSettings = z.output<typeof mcpServer>;
