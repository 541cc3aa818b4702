// Imports OpenClaw's chat channels, and the people whom it let in on them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseAllowEntry } from "../../../channels/allow-from.ts";
import { findChannel } from "../../../channels/registry.ts";
import { expandPath, realPath } from "../../../config/paths.ts";
import { UsageError } from "../../../lib/errors.ts";
import { fieldsOf, readJson, stringOf, type Fields } from "../files.ts";
import { importPerson } from "../people.ts";
import { importOrLeaveOut, type OpenClawContext } from "./context.ts";
import { fieldsAt, readOpenClawText, stringsOf, type OpenClawHome } from "./home.ts";
import { importSettings } from "./settings.ts";
import { resolveValue } from "./values.ts";

/** By channel and by our key: OpenClaw's key, and the variable that it falls back on. */
const CREDENTIALS: Record<string, Record<string, [key: string, variable: string]>> = {
  telegram: { token: ["botToken", "TELEGRAM_BOT_TOKEN"] },
  discord: { token: ["token", "DISCORD_BOT_TOKEN"] },
  slack: { botToken: ["botToken", "SLACK_BOT_TOKEN"], appToken: ["appToken", "SLACK_APP_TOKEN"] },
  feishu: { appId: ["appId", "FEISHU_APP_ID"], appSecret: ["appSecret", "FEISHU_APP_SECRET"] },
};
const NOT_CHANNELS = new Set(["defaults", "modelByChannel"]);
const GROUP_RULES = ["groups", "guilds", "channels", "groupAllowFrom"];

/** With `allOwners`, everyone who was let in becomes an owner. */
export async function importChannels(context: OpenClawContext, allOwners: boolean): Promise<void> {
  for (const [name, section] of Object.entries(fieldsOf(context.home.settings.channels))) {
    if (NOT_CHANNELS.has(name)) continue;
    await importOrLeaveOut(context, `The channel ${name}`, () =>
      importChannel(context, name, fieldsOf(section), allOwners),
    );
  }
}

function importChannel(context: OpenClawContext, name: string, section: Fields, allOwners: boolean): void {
  const { home, leaveOut } = context;
  const [ids, credentials] = [findChannel(name)?.ids, CREDENTIALS[name]];
  if (!ids || !credentials) throw new UsageError("there is no such channel here");
  const accounts = fieldsOf(section.accounts);
  const hasOwn = Object.values(credentials).some(([key]) => section[key]) || Boolean(section.tokenFile);
  const account =
    stringOf(section.defaultAccount) ||
    (hasOwn || accounts.default ? "default" : (Object.keys(accounts)[0] ?? "default"));
  const theirs = { ...section, ...fieldsOf(accounts[account]) };
  for (const other of Object.keys(accounts).filter((id) => id !== account)) {
    leaveOut(`The ${name} account ${other}`, "a config has one bot on each channel. Give it a config of its own");
  }

  const policy = theirs.dmPolicy ?? fieldsOf(theirs.dm).policy ?? "pairing";
  const listed = stringsOf(theirs.allowFrom ?? fieldsOf(theirs.dm).allowFrom).map((entry) => bareId(name, entry));
  const paired = policy === "pairing" ? pairedOn(home, name, account) : [];
  const admitted = [...new Set([...listed, ...paired])].filter((entry) => entry !== "*");
  const owners = ownersOn(home, name, admitted) ?? listed.filter((entry) => entry !== "*");
  const unreadable = owners.filter((entry) => !parseAllowEntry(ids, entry));
  for (const entry of unreadable) leaveOut(`${entry} in ${name}'s allowFrom`, "it is not one person's id");
  const allowFrom = [
    ...owners.filter((entry) => !unreadable.includes(entry)),
    ...(policy === "open" && listed.includes("*") ? ["*"] : []),
  ];

  const isOn = section.enabled !== false && theirs.enabled !== false;
  if (isOn && policy === "disabled") {
    leaveOut(`The channel ${name}`, "it stays off, because here it would answer direct messages");
  }
  const optional = { ...optionsOf(home, name, theirs), allowFrom: allowFrom.length > 0 ? allowFrom : undefined };
  const values: Fields = {
    enabled: isOn && policy !== "disabled",
    ...Object.fromEntries(
      Object.entries(credentials).map(([ours, source]) => [ours, credentialOf(context, theirs, source)]),
    ),
    ...Object.fromEntries(Object.entries(optional).filter(([, value]) => value !== undefined)),
  };
  importSettings(
    context,
    Object.fromEntries(Object.entries(values).map(([key, value]) => [`channels.${name}.${key}`, value])),
  );

  for (const entry of admitted.filter((each) => !owners.includes(each))) {
    context.db.transaction(() => importPerson(context, name, entry, allOwners ? "owner" : "guest"));
  }
  if (
    theirs.groupPolicy === "disabled" ||
    GROUP_RULES.some((key) => Object.keys(theirs[key] ?? {}).some((id) => id !== "*"))
  ) {
    leaveOut(
      `The rules for groups on ${name}`,
      "here the bot answers the people who are let in, in any group that it is in",
    );
  }
  if (theirs.connectionMode === "webhook" || theirs.mode === "http") {
    leaveOut(
      `The webhook of ${name}`,
      "here the bot connects by itself. Switch the app to Socket Mode or the long connection",
    );
  }
}

function credentialOf({ home, config }: OpenClawContext, theirs: Fields, [key, variable]: [string, string]): string {
  const value =
    resolveValue(home, theirs[key]) ??
    (theirs.tokenFile
      ? readOpenClawText(expandPath(stringOf(theirs.tokenFile), home.folder)).trim()
      : home.variables[variable]) ??
    (config.env[variable] && `\${${variable}}`);
  if (!value) throw new UsageError(`its ${key} was not found. Set the channel up with nanobot onboard`);
  return value;
}

function optionsOf(home: OpenClawHome, name: string, theirs: Fields): Fields {
  const domain = name === "feishu" ? stringOf(theirs.domain) : "";
  const isAddress = domain.includes("://");
  const streaming = fieldsOf(theirs.streaming).mode ?? theirs.streaming ?? theirs.streamMode;
  const everyGroup = fieldsOf(fieldsOf(theirs.groups ?? theirs.guilds ?? theirs.channels)["*"]);
  return {
    proxy: resolveValue(home, theirs.proxy),
    apiRoot: isAddress ? domain : resolveValue(home, theirs.apiRoot),
    domain: (!isAddress && domain) || undefined,
    streaming: streaming === "off" || streaming === false ? false : undefined,
    groupPolicy: (everyGroup.requireMention ?? theirs.requireMention) === false ? "open" : undefined,
  };
}

/** OpenClaw takes an id with the channel's name or `user:` before it, and a mention as the app writes it. */
export function bareId(channel: string, entry: string): string {
  return entry
    .trim()
    .replace(new RegExp(`^((${channel}|tg|lark|user|open_id):)+`, "i"), "")
    .replace(/^<@!?(\w+)>$/, "$1");
}

/**
 * The owners on a channel, if the config names any owners at all. An id with no channel before it counts only where
 * that person is let in, since on another platform the same number is somebody else.
 */
function ownersOn({ settings }: OpenClawHome, channel: string, admitted: string[]): string[] | undefined {
  const named = stringsOf(fieldsAt(settings, "commands").ownerAllowFrom).filter((entry) => entry !== "*");
  const own = named.flatMap((entry) =>
    entry.startsWith(`${channel}:`) || admitted.includes(entry) ? bareId(channel, entry) : [],
  );
  return named.length > 0 ? [...new Set(own)] : undefined;
}

/** Once the database has the approvals, OpenClaw ignores the older files, which may still list a revoked person. */
function pairedOn({ folder, rows }: OpenClawHome, channel: string, account: string): string[] {
  const stored = rows.paired.filter((row) => row.channel === channel);
  if (stored.length > 0) {
    return stored.filter((row) => row.account === account).map(({ entry }) => bareId(channel, entry));
  }
  return [`${channel}-${account}`, ...(account === "default" ? [channel] : [])]
    .map((name) => join(folder, "credentials", `${name}-allowFrom.json`))
    .filter((file) => existsSync(file))
    .flatMap((file) => stringsOf(fieldsOf(readJson(realPath(file))).allowFrom).map((entry) => bareId(channel, entry)));
}
