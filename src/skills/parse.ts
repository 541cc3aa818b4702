// Turns the text of a SKILL.md into a Manifest, with a list of its problems.
import { stripVTControlCharacters } from "node:util";
import type { Manifest, Problem, Requirements } from "../domain/skill.ts";
import { clip, oneLine } from "../lib/text/clip.ts";
import { decodeText, NotTextError } from "../lib/text/decode.ts";
import { foldKey, isRecord } from "../lib/text/keys.ts";
import { readFrontmatter, type Frontmatter } from "./frontmatter.ts";
import { realNameOf } from "./names.ts";
import { KEYED_BLOCK, splitSkill, type SkillSections } from "./read.ts";

/** The keys under `metadata` in which nanobot and related assistants keep their settings. */
const NAMESPACES = ["nanobot", "openclaw", "clawdbot", "clawdis", "moltbot"];

const MAX_DESCRIPTION = 4096;
const MAX_LIST = 100;
const OPENING = 8000;

type Table = Record<string, unknown>;

/** As `parseSkill`, from the file's bytes. Bytes that are not text make the skill invalid. */
export function parseSkillFile(bytes: Uint8Array, folderName: string): Manifest {
  try {
    return parseSkill(decodeText(bytes, "SKILL.md"), folderName);
  } catch (error) {
    if (error instanceof NotTextError) return broken(error.message);
    throw error;
  }
}

/** Reads a SKILL.md. Nearly anything loads, and its faults are returned in `problems`. */
export function parseSkill(text: string, folderName: string): Manifest {
  const sections = splitSkill(text);
  const { yaml, line, body } = sections;
  if (yaml === null) return broken("The frontmatter never closes. Add a line with --- after its last key.", line);
  if (!text.trim()) return broken("The file is empty. Give it a description and instructions.");
  if (text.startsWith("{\\rtf")) return broken("This is not plain text. Save it as UTF-8 text.");

  const front = readFrontmatter(yaml ?? "", line + 1);
  const metadata = table(front.get("metadata"));
  const namespaces = NAMESPACES.map((name) => table(metadata[name]));
  const field = (key: string, kind: "text" | "label" = "text"): string | undefined => {
    const value = front[kind](key) ?? list(metadata[foldKey(key)]).join(", ");
    return clip(oneLine(stripVTControlCharacters(value)), MAX_DESCRIPTION) || undefined;
  };

  const alias = field("name", "label");
  const stated = [field("description"), field("when_to_use")].filter(Boolean).join(" ");
  const top = { requires: front.get("requires"), os: front.get("os") };
  // Under `nanobot`, `always` puts the body in the prompt. Under the other names it waives the requirements.
  const waived = namespaces.slice(1).some((namespace) => flag(namespace.always));
  return {
    alias,
    description: stated || describeByBody(body) || folderName,
    version: field("version", "label"),
    author: field("author", "label"),
    argumentHint: field("argument-hint"),
    tags: uniqueOrNone(
      [front.get("tags"), metadata.tags, ...namespaces.map((namespace) => namespace.tags)].flatMap(list),
    ),
    allowedTools: uniqueOrNone(
      list(front.get("allowed-tools")).flatMap((tools) => tools.match(/[^\s(]+(?:\([^)]*\))?/g) ?? []),
    ),
    always: flag(front.get("always")) || flag(namespaces[0]?.always) || undefined,
    userOnly: flag(front.get("disable-model-invocation")) || undefined,
    modelOnly: flag(front.get("user-invocable")) === false || undefined,
    requires: waived
      ? undefined
      : requirements([...Object.values(metadata).slice(0, MAX_LIST).map(table), metadata, top]),
    primaryEnv: [
      ...namespaces.map((namespace) => namespace.primaryenv),
      metadata.primaryenv,
      front.get("primaryEnv"),
    ].flatMap(list)[0],
    install: uniqueOrNone([...namespaces, metadata].flatMap((namespace) => installHints(namespace.install))),
    problems: uniqueOrNone([
      ...lostCharacters(text),
      ...placementProblems(text, sections, stated),
      ...front.problems,
      ...specViolations(front, alias, stated, folderName),
    ]),
  };
}

function broken(message: string, line?: number): Manifest {
  return { description: "", problems: [{ level: "error", message, line }] };
}

function warning(message: string, line?: number): Problem[] {
  return [{ level: "warning", message, line }];
}

const lineAt = (text: string, at: number): number => text.slice(0, at).split("\n").length;

/** An editor that opened the file in the wrong encoding has saved U+FFFD in place of what it could not read. */
function lostCharacters(text: string): Problem[] {
  const at = text.indexOf("\ufffd");
  return at < 0 ? [] : warning("Some characters were lost when it was saved. Type them again.", lineAt(text, at));
}

/** Whether the frontmatter, and the description in it, are where they belong. */
function placementProblems(text: string, { yaml, line, titled }: SkillSections, description: string): Problem[] {
  const fix = "Move it to the top, between two lines of ---.";
  if (titled) return warning(`The frontmatter is below a title, where other programs do not read it. ${fix}`, line);
  const stray = yaml === undefined ? text.slice(0, OPENING).search(KEYED_BLOCK) : -1;
  if (stray >= 0) return warning(`This frontmatter is not read, nor any flag in it. ${fix}`, lineAt(text, stray));
  if (description) return [];
  return warning(
    "It has no description, so its first lines stand in. Add one that says what it does and when to use it.",
  );
}

/** Half of all public skills break the Agent Skills spec somewhere, so these only warn. */
function specViolations(
  front: Frontmatter,
  alias: string | undefined,
  description: string,
  folderName: string,
): Problem[] {
  const messages = [
    description.length > 1024 && "The description is over 1,024 characters. Move the detail into the body.",
    alias &&
      alias !== folderName &&
      !realNameOf(folderName, alias) &&
      `Its name (${alias}) differs from its folder's, which is the one that is shown.`,
    typeof front.get("metadata") === "string" &&
      Object.keys(table(front.get("metadata"))).length === 0 &&
      "metadata cannot be read, so no requirement in it is checked. Write it as YAML or JSON.",
  ];
  return messages.flatMap((message) => (message ? warning(message) : []));
}

/** A stand-in description: a line that starts "Description:", or the first paragraph of prose, or the first heading. */
function describeByBody(body: string): string {
  const opening = body.slice(0, OPENING).replace(/```.*?(```|$)|<!--.*?(-->|$)/gs, "");
  const labelled = /^\W{0,4}description\W{0,2}:\W{0,2} +(.+)/im.exec(opening)?.[1];
  const paragraphs = opening.replace(/^#{1,6} .*/gm, "").split(/\n\s*\n/);
  const prose = paragraphs
    .map((text) => oneLine(text).replace(/^> /, ""))
    .find((text) => /^(\*\*|[\p{L}\p{N}"“`])/u.test(text));
  return clip(labelled ?? prose ?? oneLine(/^#{1,6} (.*)/m.exec(opening)?.[1] ?? ""), 400);
}

function requirements(places: Table[]): Requirements | undefined {
  const gather = (key: string): string[] | undefined =>
    uniqueOrNone(places.flatMap((place) => list(table(place.requires)[key])));
  const os = uniqueOrNone(places.flatMap((place) => [place.os, table(place.requires).os].flatMap(list)));
  const mcp = uniqueOrNone(places.flatMap((place) => serverNames(table(place.requires).mcp)));
  const found = { bins: gather("bins"), anyBins: gather("anybins"), env: gather("env"), os, mcp };
  return Object.values(found).some(Boolean) ? found : undefined;
}

/** A list of names, a list of mappings that each have a `name`, or a mapping by name. */
function serverNames(value: unknown): string[] {
  if (isRecord(value)) return list(value.name ?? Object.keys(value));
  const names = Array.isArray(value) ? value.map((item: unknown) => (isRecord(item) ? item.name : item)) : value;
  return list(names).filter((name) => flag(name) === undefined);
}

function installHints(install: unknown): string[] {
  const steps = Array.isArray(install) ? install.slice(0, MAX_LIST).map(table) : [];
  return steps.flatMap((step) => {
    const how = [step.kind, step.formula ?? step.package ?? step.module ?? step.url].flatMap(list);
    return how.length === 2 ? [how.join(": ")] : list(step.label);
  });
}

/** A value as a mapping, also when it was written as a string of JSON. Its keys are normalised with `foldKey`. */
function table(value: unknown): Table {
  if (typeof value !== "string") {
    return Object.fromEntries(
      Object.entries(isRecord(value) ? value : {}).map(([key, inner]) => [foldKey(key), inner]),
    );
  }
  // Inline JSON often lacks its last braces.
  const missing = Math.max(0, value.split("{").length - value.split("}").length);
  try {
    return value.trimStart().startsWith("{") ? table(JSON.parse(value + "}".repeat(missing))) : {};
  } catch {
    return {};
  }
}

/** A YAML list, or words between commas. */
function list(value: unknown): string[] {
  const items: unknown[] = Array.isArray(value)
    ? value
    : typeof value === "string"
      ? value.split(/[,，](?![^(]{0,200}\))/, MAX_LIST)
      : [value];
  const words = items.slice(0, MAX_LIST).filter((item) => typeof item === "string" || typeof item === "number");
  return words.map((word) => clip(oneLine(String(word)), MAX_DESCRIPTION)).filter(Boolean);
}

function flag(value: unknown): boolean | undefined {
  const word = typeof value === "string" || typeof value === "boolean" ? String(value).trim() : "";
  return /^(true|yes|on)$/i.test(word) ? true : /^(false|no|off)$/i.test(word) ? false : undefined;
}

function uniqueOrNone<T>(items: T[]): T[] | undefined {
  return items.length > 0 ? [...new Set(items)] : undefined;
}
