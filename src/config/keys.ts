// Dotted config keys, such as `tools.exec.timeout`: finds one in the schema and in the user's file, reads a typed value
// for it, and changes it in the file's text. store/config-file.ts writes the result.
import * as z from "zod";
import { describeError, UsageError } from "../lib/errors.ts";
import { removeFromJson, setInJson } from "../lib/text/json-edit.ts";
import { parseJsonc } from "../lib/text/json.ts";
import { foldKey, isRecord, parseIfJson } from "../lib/text/keys.ts";
import { closest } from "../lib/text/suggest.ts";
import { configSchema } from "./schema.ts";

export interface ConfigKey {
  /** Its parts as the schema spells them. A name that the user chose, such as a server's, is one part. */
  path: string[];
  /** The same parts as the file spells them, such as `allow_from` for `allowFrom`. */
  pathInFile: string[];
  /** The type of its value. Absent where any JSON is allowed. */
  type?: z.core.$ZodType;
}

/** Tables whose names are matched in any letter case and with or without `_` and `-`, as the rest of nanobot does. */
const LOOSELY_NAMED = ["providers", "skills.entries"];

/** A part of a key is anything up to a dot, or a name in double quotes. */
const PART = /"([^"]+)"(?=\.|$)|[^.]+/g;

/**
 * Finds a key, given the parsed file. A name with dots in it needs no quotes, unless a piece of it is also a key.
 * With `orUnknown`, a key that the schema lacks is accepted if the file has it, so that it can be removed.
 */
export function resolveKey(typed: string, file: unknown, { orUnknown = false } = {}): ConfigKey {
  const matches = [...typed.trim().matchAll(PART)];
  if (matches.length === 0 || matches.map(([whole]) => whole).join(".") !== typed.trim()) {
    throw new UsageError(`"${typed}" is not a key. A key looks like agents.defaults.model.`);
  }

  /** `at` is the key so far, `value` is what the file has there, and `parts` are still to be found. */
  function descend(at: ConfigKey, value: unknown, parts: string[]): ConfigKey {
    const [first] = parts;
    if (first === undefined) return at;
    const members = isRecord(value) ? value : {};
    const enter = (name: string, nameInFile: string, type: unknown, partsUsed: number): ConfigKey =>
      descend(
        { path: [...at.path, name], pathInFile: [...at.pathInFile, nameInFile], type: coreType(type) },
        Object.hasOwn(members, nameInFile) ? members[nameInFile] : undefined,
        parts.slice(partsUsed),
      );
    const nameOfLength = (length: number): string => parts.slice(0, length).join(".");
    const lengths = parts.map((_, index) => index + 1);

    if (at.type && !(at.type instanceof z.ZodObject || at.type instanceof z.ZodRecord)) {
      const what = at.type instanceof z.ZodArray ? "a list, which is read and set as a whole" : "a single value";
      throw new UsageError(`There is no key ${typed}: ${nameOf(at)} is ${what}.`);
    }
    // Setting a key in it would overwrite what is there.
    if (value && !isRecord(value)) {
      const fix = at.path.length > 0 ? "Set or unset it as a whole." : "Correct it in an editor.";
      throw new UsageError(`${nameOf(at) || "The config"} has no keys, because it is not a section in { }. ${fix}`);
    }
    if (at.type instanceof z.ZodObject) {
      const field = Object.keys(at.type.shape).find((name) => foldKey(name) === foldKey(first));
      if (field) return enter(field, spellingIn(members, first) ?? field, at.type.shape[field], 1);
      const length = orUnknown ? lengths.findLast((each) => spellingIn(members, nameOfLength(each))) : undefined;
      const unknown = length && spellingIn(members, nameOfLength(length));
      if (length && unknown) return enter(unknown, unknown, undefined, length);
      throw unknownKey(at, at.type, parts);
    }

    // In a table the user chooses the names, so the name here may be any number of the remaining parts.
    const entryType = coreType(at.type instanceof z.ZodRecord ? at.type.valueType : undefined);
    const existing = (length: number): string | undefined => {
      const name = nameOfLength(length);
      if (LOOSELY_NAMED.includes(nameOf(at))) return spellingIn(members, name);
      return Object.hasOwn(members, name) ? name : undefined;
    };
    const enterName = (length: number): ConfigKey => {
      const name = existing(length) ?? nameOfLength(length);
      return enter(name, name, entryType, length);
    };
    if (!entryType) return enterName(lengths.findLast(existing) ?? 1);
    if (!(entryType instanceof z.ZodObject)) return enterName(parts.length);

    // The name ends where a field of the entry begins. A slip in a field must not become part of a new name.
    const fields = Object.keys(entryType.shape);
    const endsName = [
      (length: number) => existing(length) && length === parts.length,
      (length: number) => existing(length) && fields.some((field) => foldKey(field) === foldKey(parts[length] ?? "")),
      (length: number) => fields.some((field) => foldKey(field) === foldKey(parts[length] ?? "")),
      (length: number) => existing(length) && /^[a-z]/i.test(parts[length] ?? ""),
      (length: number) => length === parts.length - 1 && closest(foldKey(parts[length] ?? ""), fields),
    ];
    return enterName(endsName.map((test) => lengths.find(test)).find(Boolean) ?? parts.length);
  }

  const parts = matches.map(([whole, quoted]) => quoted ?? whole);
  return descend({ path: [], pathInFile: [], type: configSchema }, file, parts);
}

export function nameOf({ path }: ConfigKey): string {
  return path.join(".");
}

/** The member that this name stands for. If the file has two spellings of it, the one that was typed wins. */
function spellingIn(members: Record<string, unknown>, name: string): string | undefined {
  return Object.hasOwn(members, name) ? name : Object.keys(members).find((each) => foldKey(each) === foldKey(name));
}

/** A type without its default and its conversions. Undefined for one that takes any JSON. */
function coreType(type: unknown): z.core.$ZodType | undefined {
  if (type instanceof z.ZodDefault || type instanceof z.ZodPrefault || type instanceof z.ZodOptional) {
    return coreType(type.unwrap());
  }
  if (type instanceof z.ZodPipe) return coreType(type.out instanceof z.ZodTransform ? type.in : type.out);
  return type instanceof z.ZodType && !(type instanceof z.ZodUnknown) ? type : undefined;
}

function unknownKey(section: ConfigKey, type: z.ZodObject, [first = "", ...rest]: string[]): UsageError {
  const fields = Object.keys(type.shape);
  const near = closest(foldKey(first), fields);
  // People often leave out a level, as in `agents.model` or `timezone`.
  const endsAlike = (key: string): boolean => foldKey(`.${key}`).endsWith(foldKey(`.${[first, ...rest].join(".")}`));
  const meant = near ? [[near, ...rest].join(".")] : keysOf(type).filter(endsAlike).slice(0, 3);
  const inSection = (key: string): string => [...section.path, key].join(".");
  const hint =
    meant.length > 0
      ? `Did you mean ${meant.map(inSection).join(" or ")}?`
      : `${nameOf(section) || "The config"} has: ${fields.join(", ")}.`;
  return new UsageError(`There is no key ${inSection([first, ...rest].join("."))}. ${hint}`);
}

/** Every dotted key within an object, apart from those in tables. */
function keysOf(type: unknown): string[] {
  if (!(type instanceof z.ZodObject)) return [];
  return Object.entries(type.shape).flatMap(([name, inner]) => [
    name,
    ...keysOf(coreType(inner)).map((key) => `${name}.${key}`),
  ]);
}

/** The value that a typed text stands for under this key. The check of the whole config finds most wrong values. */
export function parseValue(key: ConfigKey, text: string): unknown {
  const { type } = key;
  if (type instanceof z.ZodBoolean) {
    if (/^(true|false)$/i.test(text.trim())) return text.trim().toLowerCase() === "true";
    throw new UsageError(`${nameOf(key)} is true or false.`);
  }
  if (type instanceof z.ZodNumber) {
    if (/^\s*-?\d+(\.\d+)?\s*$/.test(text)) return Number(text);
    if (text.includes("${")) return text;
    throw new UsageError(`${nameOf(key)} is a number, such as 30 or 0.5, with no unit.`);
  }
  if (type instanceof z.ZodArray || type instanceof z.ZodObject || type instanceof z.ZodRecord) {
    return parseStructure(key, text);
  }
  return !type || type instanceof z.ZodUnion ? (parseIfJson(text) ?? text) : text;
}

function parseStructure(key: ConfigKey, text: string): unknown {
  const isList = key.type instanceof z.ZodArray;
  const keys = key.type instanceof z.ZodObject ? `: ${Object.keys(key.type.shape).join(", ")}` : "";
  const form = isList
    ? `${nameOf(key)} is a list. Give it as JSON, such as '["a", "b"]'.`
    : `${nameOf(key)} is a section. Give it as JSON, such as '{"key": "value"}', or set one of its keys${keys}.`;
  if (!text.trimStart().startsWith(isList ? "[" : "{")) throw new UsageError(form);
  try {
    return parseJsonc(text);
  } catch (error) {
    throw new UsageError(`The value is not valid JSON (${describeError(error)}). ${form}`);
  }
}

/** The value at a path in the parsed file, or in the settings. */
export function valueAt(root: unknown, path: string[]): unknown {
  return path.reduce((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

/** The config's text with one key set, or removed if `value` is undefined. */
export function withValue(text: string, { pathInFile }: ConfigKey, value: unknown): string {
  return value === undefined ? removeFromJson(text, pathInFile) : setInJson(text, pathInFile, value);
}
