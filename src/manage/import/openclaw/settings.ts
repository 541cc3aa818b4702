// Puts imported settings into the config, and maps those of OpenClaw's that concern neither a model nor a channel.
import { parseConfigJson, parseSettings, readConfigText } from "../../../config/config.ts";
import { resolveKey, valueAt } from "../../../config/keys.ts";
import { UsageError } from "../../../lib/errors.ts";
import { oneLine } from "../../../lib/text/clip.ts";
import { editConfig } from "../../../store/config-file.ts";
import { fieldsOf, stringOf, type Fields } from "../files.ts";
import { decideImport, importOrLeaveOut, recordImported, wasImported, type OpenClawContext } from "./context.ts";
import { fieldsAt, stringsOf } from "./home.ts";
import { resolveTable, resolveValue } from "./values.ts";

/** The sections of OpenClaw's config that the import reads, or that say nothing that a user would miss. */
const COVERED = new Set(
  "$schema meta wizard update env secrets auth agents models channels commands skills cron mcp".split(" "),
);
const SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** A name that the user chose, as one part of a dotted key. */
export function keyPart(name: string): string {
  return name.includes(".") ? `"${name}"` : name;
}

/**
 * Sets keys that belong together, such as a provider's key and its address: all of them, or none if the user has set
 * one otherwise. An undefined value means that the key must not be set.
 */
export function importSettings(context: OpenClawContext, values: Fields): void {
  const { report } = context;
  const keys = Object.entries(values).map(([key, value]) => {
    const present = JSON.stringify(valueInFile(context, key));
    // Other programs write every key, with an empty value.
    const ours = /^(null|""|\[\]|\{\}|"auto")$/.test(present ?? "null") ? undefined : present;
    return { key, value, item: `setting:${key}`, theirs: JSON.stringify(value) as string | undefined, ours };
  });
  const isOnlyOff = keys.every(
    ({ key, ours }) => ours === undefined || (/^channels\..*\.enabled$/.test(key) && ours === "false"),
  );
  const steps = keys.map((each) => {
    const { item, theirs, ours } = each;
    const step = theirs === undefined ? "have" : decideImport(context, item, theirs, isOnlyOff ? undefined : ours);
    return Object.assign(each, { step });
  });
  if (steps.every(({ step }) => step === "have")) {
    report.alreadyHere++;
    return;
  }
  const written = steps.filter(({ step }) => step === "write");
  const edited = steps.filter(({ step, theirs, ours }) => step !== "write" && theirs !== ours).map(({ key }) => key);
  if (edited.length > 0) throw new UsageError(`you have your own ${edited.join(" and ")} here`);
  saveSettings(context, Object.fromEntries(written.map(({ key, value }) => [key, value])));
  for (const { item, value } of written) recordImported(context, item, JSON.stringify(value));
}

/** What the config file itself says, without defaults. */
function valueInFile({ config: { paths } }: OpenClawContext, key: string): unknown {
  const file = parseConfigJson(readConfigText(paths.config) ?? "", paths.config);
  return valueAt(file, resolveKey(key, file).pathInFile);
}

/** Adds to a list in the config. An entry that the user has taken out again stays out. */
export function importListEntries(context: OpenClawContext, key: string, entries: string[]): void {
  const present = stringsOf(valueInFile(context, key));
  const fresh = [...new Set(entries)].filter(
    (entry) => !present.includes(entry) && !wasImported(context, `${key}:${entry}`),
  );
  if (fresh.length > 0) saveSettings(context, { [key]: [...present, ...fresh] });
  for (const entry of fresh) recordImported(context, `${key}:${entry}`, "");
}

/** The later parts of the import see the new settings: a job needs its channel's owner. */
function saveSettings(context: OpenClawContext, changes: Fields): void {
  const { paths, env } = context.config;
  try {
    editConfig(paths, changes);
  } catch (error) {
    // The first line tells the user to fix a file that was not written.
    if (error instanceof UsageError) {
      error.message = oneLine(error.message.replace(/^.*\n/, "").replace(/ \(line \d+\)/g, ""));
    }
    throw error;
  }
  const [settings] = parseSettings(readConfigText(paths.config) ?? "", paths.config, env);
  context.config = { ...context.config, ...settings };
  context.report.settings.push(...Object.keys(changes));
}

export async function importOtherSettings(context: OpenClawContext): Promise<void> {
  const { settings, agent } = context.home;
  const single = (what: string, key: string, value: unknown): Promise<void> =>
    importOrLeaveOut(context, what, () => value !== undefined && importSettings(context, { [key]: value }));

  await single("The time zone", "agents.defaults.timezone", stringOf(agent.settings.userTimezone) || undefined);
  const interval = secondsIn(stringOf(fieldsOf(agent.settings.heartbeat).every));
  if (interval === 0) await single("The heartbeat", "gateway.heartbeat.enabled", false);
  else await single("The heartbeat", "gateway.heartbeat.intervalS", interval);

  if ([settings.tools, agent.settings.tools].map(fieldsOf).some(bansCommands)) {
    await single("The ban on commands", "tools.exec.enable", false);
  }

  for (const [name, server] of Object.entries(fieldsAt(settings, "mcp.servers"))) {
    await importOrLeaveOut(context, `The MCP server ${name}`, () => importMcpServer(context, name, fieldsOf(server)));
  }
  const others = Object.keys(settings).filter((key) => !COVERED.has(key));
  if (others.length > 0) context.leaveOut(`The config's ${others.join(", ")}`, "these sections work otherwise here");
}

/** Whether a policy for tools leaves out `exec`. What OpenClaw's bot could not do, ours should not begin to do. */
function bansCommands({ allow, alsoAllow, deny, profile, exec }: Fields): boolean {
  const hasExec = (list: unknown): boolean =>
    stringsOf(list).some((name) => /^(\*|exec|bash|group:runtime)$/i.test(name));
  if (hasExec(deny) || fieldsOf(exec).security === "deny") return true;
  const isLimited = stringsOf(allow).length > 0 || profile === "minimal" || profile === "messaging";
  return isLimited && !hasExec(allow) && !hasExec(alsoAllow);
}

/** A duration such as `30m` or `1h30m`. A bare number is minutes. */
function secondsIn(duration: string): number | undefined {
  if (!/^(\d+(\.\d+)?[smhd])*(\d+)?$/.test(duration) || !duration) return undefined;
  const parts = [...duration.matchAll(/([\d.]+)([smhd]?)/g)];
  return parts.reduce((sum, [, count, unit]) => sum + Number(count) * (SECONDS[unit ?? ""] ?? 60), 0);
}

function importMcpServer(context: OpenClawContext, name: string, server: Fields): void {
  const { home } = context;
  const { include, exclude } = fieldsOf(server.toolFilter);
  if (server.transport === "sse") throw new UsageError("it uses the older HTTP+SSE transport");
  if (stringsOf(exclude).length > 0) {
    throw new UsageError("it excludes some tools. Add it with the others as its enabledTools");
  }
  const settings = {
    command: resolveValue(home, server.command),
    args: Array.isArray(server.args) ? server.args.map((arg) => resolveValue(home, arg) ?? "") : undefined,
    cwd: resolveValue(home, server.cwd),
    env: resolveTable(home, server.env),
    url: resolveValue(home, server.url),
    headers: resolveTable(home, server.headers),
    enabledTools: server.enabled === false ? [] : stringsOf(include).length > 0 ? stringsOf(include) : undefined,
  };
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  importSettings(context, { [`tools.mcpServers.${keyPart(name)}`]: Object.fromEntries(given) });
  if (server.auth === "oauth") context.leaveOut(`The login to ${name}`, `run nanobot mcp login ${name}`);
}
