// Reads and saves a file that the owner edits by hand: one of the bot's own files, or one of a skill's. The bot may
// write to it at any time, so a save says which text it began from, and never overwrites what has come since.
import { basename, join } from "node:path";
import { createPatch } from "diff";
import type { Assistant } from "../assistant/assistant.ts";
import { isWithin, realPath } from "../config/paths.ts";
import { workspacePath } from "../config/workspace-files.ts";
import { botFileNamed } from "../context/workspace.ts";
import type { Skill } from "../domain/skill.ts";
import { ConflictError, describeError, isMissing, NotFoundError, UsageError } from "../lib/errors.ts";
import { decodeText, unicodeEncodingOf } from "../lib/text/decode.ts";
import { unicodeCodec } from "../lib/text/encodings.ts";
import { formatSize } from "../lib/text/format.ts";
import { mergeEdits } from "../lib/text/merge.ts";
import { plainForm, savedForm } from "../lib/text/saved-form.ts";
import { readResolved, resolvePath, writeBytes } from "../sandbox/files.ts";
import { policyFor } from "../sandbox/policy.ts";
import { isMisplaced } from "../skills/doctor.ts";
import { foldName } from "../skills/names.ts";
import { listFiles } from "../skills/test-files.ts";
import { EDITED, snapshot } from "../versions/snapshot.ts";
import { trackedFiles, trackedSkillAt } from "../versions/tracked-items.ts";
import { skillNamed } from "./skills/operation.ts";

const MAX_BYTES = 2 ** 20;
const MAX_FILES = 500;
/** The `origin` of the versions that a save makes. */
const IN_CONSOLE = "console";

/** `path` is within the skill's folder, and by default its SKILL.md. */
export type EditTarget = { kind: "file"; name: string } | { kind: "skill"; name: string; path?: string };

export interface EditableFile {
  path: string;
  /** With secrets masked, and empty for a file that does not exist yet. */
  text: string;
  /** Why it cannot be saved, if so. */
  readOnly?: string;
}

/** The workspace's own skill is meant even when it is broken, and its name leads to a working one elsewhere. */
async function skillToEdit({ skills }: Assistant, name: string): Promise<Skill> {
  const library = await skills("private");
  const own = library.all.find((skill) => skill.source === "workspace" && foldName(skill.name) === foldName(name));
  const skill = own ?? skillNamed(library, name);
  if (isMisplaced(skill)) throw new ConflictError(`${skill.name} has no SKILL.md to edit. ${skill.reasons.join(" ")}`);
  return skill;
}

/** Within the skill's folder, with its SKILL.md first. */
export async function listSkillFiles(assistant: Assistant, name: string): Promise<string[]> {
  const { folder } = await skillToEdit(assistant, name);
  const others = [...listFiles(folder).keys()].filter((path) => !/^skill\.md$/i.test(path));
  return ["SKILL.md", ...others.slice(0, MAX_FILES).toSorted()];
}

interface Place extends Omit<EditableFile, "text"> {
  /** Keeps a version of the file, or of its skill, if it has changed. */
  keepVersion(origin: string): void;
}

async function locate(assistant: Assistant, target: EditTarget): Promise<Place> {
  const { config, db } = assistant;
  if (target.kind === "file") {
    const name = botFileNamed(target.name);
    if (!name) throw new NotFoundError(`${target.name} is not one of the bot's own files.`);
    const tracked = trackedFiles(config).filter((item) => item.name === basename(name));
    return {
      path: resolvePath(policyFor(config, "private"), workspacePath(config.paths.workspace, name), "read"),
      keepVersion: (origin) => snapshot(db, tracked, origin),
    };
  }
  const skill = await skillToEdit(assistant, target.name);
  const { folder, file, source } = skill;
  const path = target.path === undefined || target.path === "SKILL.md" ? file : realPath(join(folder, target.path));
  if (path !== file && !isWithin(path, folder)) throw new UsageError(`${target.path} is not in the skill's folder.`);
  const reason =
    source === "builtin"
      ? "It is built in, and an upgrade would undo a change."
      : "It is outside the workspace, where no versions are kept.";
  return {
    path,
    readOnly: isWithin(path, config.paths.workspace) ? undefined : reason,
    keepVersion: (origin) => snapshot(db, [trackedSkillAt(folder)], origin),
  };
}

function readFile(path: string): { bytes: Buffer; text: string } {
  try {
    const bytes = readResolved(path, MAX_BYTES);
    return { bytes, text: decodeText(bytes, path) };
  } catch (error) {
    if (isMissing(error)) return { bytes: Buffer.alloc(0), text: "" };
    throw new UsageError(describeError(error), { cause: error });
  }
}

export async function readForEditing(assistant: Assistant, target: EditTarget): Promise<EditableFile> {
  const { path, readOnly } = await locate(assistant, target);
  return { path, readOnly, text: assistant.secrets.mask(readFile(path).text) };
}

export interface SaveResult {
  /** "merged" also keeps what was written meanwhile. After "conflict" nothing was written. */
  outcome: "saved" | "merged" | "conflict";
  /** What the file holds now. */
  text: string;
  /** After a conflict, what was written meanwhile, as a unified diff. */
  meanwhile?: string;
}

/** `base` is the text that `readForEditing` gave. The file keeps its encoding, its line ends and its secrets. */
export async function saveEdit(
  assistant: Assistant,
  target: EditTarget,
  edit: { base: string; text: string },
): Promise<SaveResult> {
  const { config, secrets } = assistant;
  const { path, readOnly, keepVersion } = await locate(assistant, target);
  if (readOnly) throw new ConflictError(`${path} was not saved. ${readOnly}`);
  if (Buffer.byteLength(edit.text) > MAX_BYTES) {
    throw new UsageError(`The editor saves up to ${formatSize(MAX_BYTES)}.`);
  }

  // Nothing waits from here to the write, so no turn of this process can come in between.
  keepVersion(EDITED);
  const { bytes, text: original } = readFile(path);
  const current = secrets.mask(original);
  const typed = plainForm(edit.text.toWellFormed());
  const text = current === edit.base ? typed : mergeEdits(edit.base, current, typed);
  if (text === undefined) {
    const patch = createPatch("", edit.base, current, "", "", { context: 2, timeout: 1000 }) ?? "";
    return { outcome: "conflict", text: current, meanwhile: patch.slice(patch.indexOf("@@")) };
  }
  const restored = secrets.restore(text, original);
  secrets.refuseMasks(restored);
  const codec = unicodeCodec(unicodeEncodingOf(bytes));
  writeBytes(policyFor(config, "private"), path, codec.encode(savedForm(restored, codec.decoder().decode(bytes))));
  keepVersion(IN_CONSOLE);
  return { outcome: text === typed ? "saved" : "merged", text: secrets.mask(restored) };
}
