// Finds OpenClaw's folder, and reads its config and its databases. Versions before 2026.6 kept JSON files where later
// ones have tables, and both are read.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
// Node 20's own `parseEnv` loses the variable that follows an indented comment.
import { parse as parseEnv } from "dotenv";
import type { Config } from "../../../config/config.ts";
import { expandPath, isWithin, realPath } from "../../../config/paths.ts";
import { describeError, UsageError } from "../../../lib/errors.ts";
import { decodeText } from "../../../lib/text/decode.ts";
import { isRecord, parseIfJson } from "../../../lib/text/keys.ts";
import { readResolved } from "../../../sandbox/files.ts";
import { readOpenClawDatabase, type OpenClawRows } from "../../../store/openclaw.ts";
import { fieldsOf, readJson, stringOf, type Fields } from "../files.ts";

/** The second is the name that it had before it was called OpenClaw. */
const CONFIG_FILES = ["openclaw.json", "clawdbot.json"];
const MAX_TEXT_BYTES = 8 * 2 ** 20;
const MAX_INCLUDE_DEPTH = 10;
const NO_ROWS: OpenClawRows = { jobs: [], scratch: [], paired: [], secrets: [], auth: [] };

export interface OpenClawHome {
  folder: string;
  workspace: string;
  /** Its config, with the included files in place. */
  settings: Fields;
  /** The agent that is imported. Its `settings` are its own on top of the defaults. */
  agent: { id: string; folder: string; settings: Fields };
  otherAgents: string[];
  /** From its `.env`, and from `env` in its config. */
  variables: Record<string, string>;
  rows: OpenClawRows;
  /** By id, such as `anthropic:default`. */
  authProfiles: Record<string, Fields>;
}

export type LeaveOut = (what: string, why: string) => void;

/** The folder that `--from` means, if it is OpenClaw's: the word `openclaw`, or a folder with its config. */
export function findOpenClaw(from: string | undefined, env: NodeJS.ProcessEnv): string | undefined {
  if (from === undefined) return undefined;
  if (from.toLowerCase() !== "openclaw") {
    const folder = expandPath(from);
    return CONFIG_FILES.some((name) => existsSync(join(folder, name))) ? folder : undefined;
  }
  const { OPENCLAW_STATE_DIR: named, OPENCLAW_PROFILE: profile = "default" } = env;
  const usual = profile && profile !== "default" ? [`~/.openclaw-${profile}`] : ["~/.openclaw", "~/.clawdbot"];
  const places = (named ? [named] : usual).map((place) => expandPath(place));
  const found = places.find((place) => existsSync(place));
  if (found) return found;
  throw new UsageError(`There is no ${places[0]}. If OpenClaw's folder is elsewhere, name it with --from.`);
}

export async function openHome(config: Config, given: string, leaveOut: LeaveOut): Promise<OpenClawHome> {
  const folder = realPath(given);
  const file = CONFIG_FILES.map((name) => join(folder, name)).find((path) => existsSync(path));
  const settings = file ? await readSettings(file) : {};
  /** In a copy of a home, the config still names the place where the original was. */
  const located = (path: string): string =>
    realPath(expandPath(path.replace(/^.*\/\.(openclaw|clawdbot)\//, ""), folder));

  const agents = fieldsOf(settings.agents);
  const roster = Array.isArray(agents.list)
    ? agents.list.map(fieldsOf)
    : Object.entries(fieldsOf(agents.entries)).map(([id, entry]): Fields => ({ ...fieldsOf(entry), id }));
  const own = roster.find((entry) => entry.default) ?? roster.find(({ id }) => id === "main") ?? roster[0] ?? {};
  const id = stringOf(own.id) || "main";
  const defaults = fieldsOf(agents.defaults);
  const agentFolder = located(stringOf(own.agentDir) || join("agents", id, "agent"));
  const base = located(stringOf(defaults.workspace) || "workspace");
  const inRoster = roster.length > 1 ? [defaults.workspace ? join(base, id) : join(folder, `workspace-${id}`)] : [];
  const workspace = own.workspace
    ? located(stringOf(own.workspace))
    : (inRoster.find((path) => existsSync(path)) ?? base);
  if (!file && !existsSync(workspace)) throw new UsageError(`${folder} holds no data of OpenClaw's.`);

  function attempt<T>(path: string, read: (path: string) => T, advice = ""): T | undefined {
    try {
      return existsSync(path) ? read(path) : undefined;
    } catch (error) {
      leaveOut(path, describeError(error) + advice);
      return undefined;
    }
  }
  const rowsIn = (path: string): OpenClawRows =>
    attempt(path, readOpenClawDatabase, " Stop OpenClaw, and import again.") ?? NO_ROWS;
  const rows = rowsIn(join(folder, "state", "openclaw.sqlite"));
  // The later one wins.
  const authStores = [
    attempt(join(agentFolder, "auth-profiles.json"), (path) => readJson(realPath(path))),
    ...[...rows.auth, ...rowsIn(join(agentFolder, "openclaw-agent.sqlite")).auth].map(({ json }) => parseIfJson(json)),
  ];
  const profiles = authStores.flatMap((store) => Object.entries(fieldsOf(fieldsOf(store).profiles)));
  const variables = {
    ...fieldsOf(settings.env),
    ...fieldsOf(fieldsOf(settings.env).vars),
    ...attempt(join(folder, ".env"), (path) => parseEnv(readOpenClawText(path))),
  };

  const ours = config.paths.workspace;
  if ([folder, workspace].some((theirs) => isWithin(ours, theirs))) {
    throw new UsageError(
      `The workspace ${ours} is OpenClaw's, whose files the import must not change. Unset agents.defaults.workspace.`,
    );
  }
  return {
    folder,
    workspace,
    settings,
    agent: { id, folder: agentFolder, settings: { ...defaults, ...own } },
    otherAgents: roster.filter((entry) => entry !== own).map((entry) => stringOf(entry.id)),
    variables: Object.fromEntries(
      Object.entries(variables).flatMap(([name, value]) => (stringOf(value) ? [[name, stringOf(value)]] : [])),
    ),
    rows,
    authProfiles: Object.fromEntries(profiles.map(([name, profile]) => [name, fieldsOf(profile)])),
  };
}

export function readOpenClawText(path: string): string {
  return decodeText(readResolved(realPath(path), MAX_TEXT_BYTES), "it");
}

/** A string, a comment, or a whole number that is too long for JavaScript to keep exactly, such as a Discord id. */
const JSON5_PIECE = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\/\/[^\n]*|\/\*.*?\*\/|(?<![\w.+-])(\d{16,})(?![\w.])/gs;

export async function readJson5(path: string): Promise<unknown> {
  const { default: json5 } = await import("json5");
  const text = readOpenClawText(path).replace(JSON5_PIECE, (piece, digits?: string) =>
    digits ? `"${digits}"` : piece,
  );
  return json5.parse(text.trim() || "{}");
}

/** Nothing is imported without the config, which says who is let in and which skills are off. */
async function readSettings(top: string): Promise<Fields> {
  async function read(file: string, depth: number): Promise<unknown> {
    const value = await readJson5(file).catch((error: unknown) => {
      throw new UsageError(`Cannot read OpenClaw's config ${file}: ${describeError(error)}`);
    });
    return expand(value, file, depth);
  }

  async function expand(value: unknown, file: string, depth: number): Promise<unknown> {
    if (Array.isArray(value)) return Promise.all(value.map((item) => expand(item, file, depth)));
    if (!isRecord(value)) return value;
    const { $include: included = [], ...rest } = value;
    const parts: unknown[] = [];
    for (const name of [included].flat().map(stringOf)) {
      if (depth === MAX_INCLUDE_DEPTH) throw new UsageError(`In OpenClaw's config, ${file} includes itself.`);
      parts.push(await read(expandPath(name, dirname(file)), depth + 1));
    }
    const own: [string, unknown][] = [];
    for (const [key, inner] of Object.entries(rest)) own.push([key, await expand(inner, file, depth)]);
    return [...parts, ...(own.length > 0 || parts.length === 0 ? [Object.fromEntries(own)] : [])].reduce(merged);
  }

  return fieldsOf(await read(top, 0));
}

function merged(base: unknown, more: unknown): unknown {
  if (Array.isArray(base) && Array.isArray(more)) return [base, more].flat();
  if (!isRecord(base) || !isRecord(more)) return more;
  return {
    ...base,
    ...Object.fromEntries(Object.entries(more).map(([key, value]) => [key, merged(base[key], value)])),
  };
}

/** The fields at a dotted path, or none. */
export function fieldsAt(root: unknown, path: string): Fields {
  return path.split(".").reduce((fields, key) => fieldsOf(fields[key]), fieldsOf(root));
}

export function stringsOf(value: unknown): string[] {
  return [value].flat().map(stringOf).filter(Boolean);
}
