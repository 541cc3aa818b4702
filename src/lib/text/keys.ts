// Helpers for parsed JSON or YAML of unknown shape, as people and models write it.

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** One spelling for `allowFrom`, `allow_from` and `AllowFrom`. */
export function foldKey(key: string): string {
  return key.replace(/[_-]/g, "").toLowerCase();
}

/** The value that a text holds as JSON, or undefined if it is not JSON. */
export function parseIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
