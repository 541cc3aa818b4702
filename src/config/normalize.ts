// Brings a config, as people write it, into the form that the schema checks.
import * as z from "zod";
import { CHANNELS } from "../channels/registry.ts";
import { foldKey, isRecord } from "../lib/text/keys.ts";
import { closest } from "../lib/text/suggest.ts";
import { fromPythonForm } from "./python-channels.ts";
import { pythonKey } from "./python-keys.ts";

export interface Findings {
  /** Faults that stop the start. */
  errors: string[];
  /** Keys that nobody knows, each as a sentence. */
  warnings: string[];
  /** Paths of Python nanobot's settings that are in use and have no effect here. */
  unsupported: string[];
  /** By path: the variable that a key or token refers to, and that is not set. */
  unsetVariables: Record<string, string>;
}

/** A misspelling of one of these keys is an error, because ignoring it would allow what the user meant to forbid. */
const RESTRICTIONS = new Set([
  ..."tools exec web enable enabled sandbox network denyPatterns allowPatterns enabledTools".split(" "),
  "dailyBudgetUsd",
  "disabledSkills",
  ...CHANNELS.flatMap(({ restrictions = [] }) => restrictions),
]);

const CHANNEL_CREDENTIALS = new Set(
  CHANNELS.flatMap(({ name, secrets, required }) => [...secrets, ...required].map((key) => `channels.${name}.${key}`)),
);

/** A credential may refer to a variable that is not set. Only a command that needs the credential then fails. */
function isCredential(path: string): boolean {
  return /\.(apiKey|token)$|^skills\.entries\./.test(path) || CHANNEL_CREDENTIALS.has(path);
}

/** Rewrites a parsed config in the schema's own spelling, with variables expanded and empty values left out. */
export function normalize(raw: unknown, schema: z.ZodType, env: NodeJS.ProcessEnv): [unknown, Findings] {
  const findings: Findings = { errors: [], warnings: [], unsupported: [], unsetVariables: {} };

  function visit(value: unknown, wrapped: unknown, path: string, pattern: string): unknown {
    const type = unwrap(wrapped);
    if (typeof value === "string") return expand(value, path);
    if (Array.isArray(value)) {
      return value.map((item: unknown) => (item === "" ? item : visit(item, undefined, path, pattern)));
    }
    if (!isRecord(value)) return value ?? undefined;

    const shape: Record<string, unknown> | undefined = type instanceof z.ZodObject ? type.shape : undefined;
    const result = new Map<string, unknown>();
    for (const [typed, inner] of Object.entries(fromPythonForm(pattern, value))) {
      const key = shape ? Object.keys(shape).find((name) => foldKey(name) === foldKey(typed)) : typed;
      if (key === undefined) {
        noteUnknown(typed, inner, Object.keys(shape ?? {}), path, pattern);
        continue;
      }
      const innerType = shape ? shape[key] : type instanceof z.ZodRecord ? type.valueType : undefined;
      const normal = visit(inner, innerType, dotted(path, key), dotted(pattern, shape ? key : "*"));
      if (normal === undefined) continue;
      if (result.has(key)) findings.errors.push(`${dotted(path, key)} is set twice, in two spellings. Remove one.`);
      result.set(key, normal);
    }
    // Python nanobot writes this pair when the user has chosen no zone, and then takes the machine's.
    if (value.timezoneMode === "auto" && value.timezone === "UTC") result.delete("timezone");
    return Object.fromEntries(result);
  }

  function expand(text: string, path: string): string | undefined {
    let unset: string | undefined;
    const expanded = text.replace(/\$\{(\w+)\}/g, (whole, name: string) => {
      if (env[name] === undefined) unset = name;
      return env[name] ?? whole;
    });
    if (unset === undefined) return (isCredential(path) ? expanded.trim() : expanded) || undefined;
    if (isCredential(path)) findings.unsetVariables[path] = unset;
    else {
      findings.errors.push(`${path} uses \${${unset}}, which is not set. Export ${unset} or write the value itself.`);
    }
    return undefined;
  }

  function noteUnknown(key: string, value: unknown, known: string[], path: string, pattern: string): void {
    const python = pythonKey(dotted(pattern, key), value);
    if (python === "used") findings.unsupported.push(dotted(path, key));
    if (python || key === "$schema") return;
    const meant = closest(foldKey(key), known);
    const sentence = `Unknown key ${dotted(path, key)}.${meant ? ` Did you mean ${meant}?` : ""}`;
    const restricts = meant !== undefined && RESTRICTIONS.has(meant) && value !== true;
    findings[restricts ? "errors" : "warnings"].push(sentence);
  }

  return [visit(raw, schema, "", ""), findings];
}

function unwrap(type: unknown): unknown {
  const wraps = type instanceof z.ZodDefault || type instanceof z.ZodPrefault || type instanceof z.ZodOptional;
  return wraps ? unwrap(type.unwrap()) : type;
}

function dotted(path: string, key: string): string {
  return path ? `${path}.${key}` : key;
}
