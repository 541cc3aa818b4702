// Finds the value of a setting in OpenClaw's config, which may refer to a variable or to a secret that is kept elsewhere.
import { expandPath } from "../../../config/paths.ts";
import { UsageError } from "../../../lib/errors.ts";
import { isRecord, parseIfJson } from "../../../lib/text/keys.ts";
import { fieldsOf, stringOf } from "../files.ts";
import { fieldsAt, readOpenClawText, type OpenClawHome } from "./home.ts";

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
  const text = readOpenClawText(expandPath(stringOf(path), folder));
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
