// What the parts of an import from OpenClaw share, and the rule by which nothing that the user has edited is replaced.
import { expandPath } from "../../../config/paths.ts";
import { describeError, UsageError } from "../../../lib/errors.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { isRecord, parseIfJson } from "../../../lib/text/keys.ts";
import { findImported, markImported } from "../../../store/imports.ts";
import { StoreError } from "../../../store/store-error.ts";
import type { ImportContext, ImportReport } from "../context.ts";
import { fieldsOf, stringOf } from "../files.ts";
import { fieldsAt, readText, type Leave, type OpenClawHome } from "./home.ts";

export interface OpenClawReport extends ImportReport {
  /** Relative to the workspace. */
  files: string[];
  skills: string[];
  /** Config keys, without their values. */
  settings: string[];
  /** OpenClaw does not say where a skill's key may go, so the owner is asked when each of these is first used. */
  keysWithoutHosts: { skill: string; variable: string }[];
}

export interface OpenClawContext extends ImportContext {
  home: OpenClawHome;
  report: OpenClawReport;
  leave: Leave;
  /** The workspace is not written to. The config and the database are then copies. */
  dryRun: boolean;
}

/** Imports one thing. If that fails, it is reported and the import goes on, unless the fault is the database's. */
export async function orLeave(context: OpenClawContext, what: string, take: () => unknown): Promise<void> {
  context.signal.throwIfAborted();
  try {
    await take();
  } catch (error) {
    context.signal.throwIfAborted();
    if (error instanceof StoreError) throw error;
    context.leave(what, describeError(error));
  }
}

/**
 * What to do with a file, skill or setting. `theirs` is OpenClaw's content, and `ours` is what is here, if anything.
 * Something is replaced only while it is exactly as an earlier import wrote it, and what was removed stays removed.
 */
export function decide(
  { db }: ImportContext,
  item: string,
  theirs: string,
  ours: string | undefined,
): "write" | "have" | "edited" {
  const wasWritten = (content?: string): boolean => findImported(db, keyOf(item, content)) !== undefined;
  if (theirs === ours || wasWritten(theirs)) return "have";
  return (ours === undefined ? !wasWritten() : wasWritten(ours)) ? "write" : "edited";
}

export function recordWritten({ db }: ImportContext, item: string, content: string): void {
  db.transaction(() => [keyOf(item), keyOf(item, content)].forEach((key) => markImported(db, key)));
}

export function wasImported({ db }: ImportContext, item: string): boolean {
  return findImported(db, keyOf(item)) !== undefined;
}

function keyOf(item: string, content?: string): string {
  return `openclaw:${item}${content === undefined ? "" : `:${fingerprint(content)}`}`;
}

/**
 * A setting's text, from wherever OpenClaw would get it. A variable that none of OpenClaw's files sets stays as
 * `${NAME}`, which means the same in our config. Throws for a secret that only running a program would give.
 */
export function resolveValue(home: OpenClawHome, value: unknown): string | undefined {
  const variable = (name: string): string => home.variables[name] ?? `\${${name}}`;
  if (!isRecord(value)) {
    const text = stringOf(value).replace(/^\$([A-Z_][A-Z\d_]*)$/, "${$1}");
    return text.replace(/(?<!\$)\$\{([A-Z_][A-Z\d_]*)\}/g, (_, name: string) => variable(name)) || undefined;
  }
  const id = stringOf(value.id);
  if (value.source === "env") return variable(id);
  const found =
    value.source === "store"
      ? home.rows.secrets.find(({ name }) => name === id)?.value
      : value.source === "file"
        ? inSecretsFile(home, stringOf(value.provider), id)
        : undefined;
  if (found) return found;
  const cause = value.source === "exec" ? "comes from a program, which the import does not run" : "was not found";
  throw new UsageError(`its secret ${id} ${cause}. Set it with nanobot config set`);
}

/** `id` is a JSON pointer. */
function inSecretsFile({ settings, folder }: OpenClawHome, provider: string, id: string): string {
  const { path, mode } = fieldsOf(fieldsAt(settings, "secrets.providers")[provider]);
  const text = readText(expandPath(stringOf(path), folder));
  if (mode === "singleValue") return text.trim();
  const keys = id
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  return stringOf(keys.reduce((inner, key) => fieldsOf(inner)[key], parseIfJson(text)));
}

/** A table such as `env` or `headers`, with each value resolved. Undefined when it is empty. */
export function resolveTable(home: OpenClawHome, table: unknown): Record<string, string> | undefined {
  const entries = Object.entries(fieldsOf(table)).map(([name, value]): [string, string] => [
    name,
    resolveValue(home, value) ?? "",
  ]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
