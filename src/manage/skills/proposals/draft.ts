// Has the model draft a change from a turn, and checks the draft before anything is spent on testing it.
import { dirname } from "node:path";
import * as z from "zod";
import { transcribe } from "../../../assistant/history/transcript.ts";
import type { Proposal } from "../../../domain/proposal.ts";
import type { Skill } from "../../../domain/skill.ts";
import { OperationError } from "../../../lib/errors.ts";
import { clip, clipMiddle, oneLine } from "../../../lib/text/clip.ts";
import { tryDecodeText } from "../../../lib/text/decode.ts";
import { fingerprint } from "../../../lib/text/fingerprint.ts";
import { plainForm, savedForm } from "../../../lib/text/saved-form.ts";
import { inspect } from "../../../sandbox/disk.ts";
import { commandClash } from "../../../skills/doctor.ts";
import { foldName } from "../../../skills/names.ts";
import { checkSchema, nonEmptyText, readCases, TASKS_FILE } from "../../../skills/test-cases.ts";
import type { FileCopies } from "../../../skills/test-files.ts";
import type { ProposedFile } from "../../../store/proposals.ts";
import { applyEdit } from "../../../tools/replace.ts";
import { diffText } from "../../../versions/diff.ts";
import { risksIn } from "../install/risks.ts";
import { workspaceSkillPath } from "../install/workspace.ts";
import { askForJson, MAX_SECTION } from "../testing/ask.ts";
import { withTaskCases } from "../testing/generate.ts";
import type { EvalSession } from "../testing/session.ts";
import correctionsPrompt from "./corrections.md";
import draftPrompt from "./draft.md";
import { withFiles } from "./files.ts";
import { answerOf, requestOf, type Moment } from "./moments.ts";

/** The owner must be able to read all of it on a phone. */
const MAX_DIFF_CHARS = 6000;
const MAX_CASE_CHARS = 10_000;
const MAX_EXCERPT = 600;
const RECORD_TOKENS = 4000;
const EDITABLE = /^(skill\.md|(scripts|references|templates)(\/[\p{L}\p{N}_][\p{L}\p{N}_. -]*)+)$/iu;
/** Whose requests these are, in `nanobot usage`. */
const ACCOUNT = { name: "proposals" };

const caseSchema = z.object({
  prompt: nonEmptyText.max(2000),
  files: z.record(z.string().regex(/^[\p{L}\p{N}_][\p{L}\p{N}_. -]*$/u), z.string()).default({}),
  checks: z.array(checkSchema).default([]),
  assertions: z.array(nonEmptyText).default([]),
});
const editSchema = z.object({ path: nonEmptyText, old: z.string().default(""), new: z.string() });
const replySchema = z.discriminatedUnion("worthwhile", [
  z.object({ worthwhile: z.literal(false), why: z.string().default("") }),
  z.object({
    worthwhile: z.literal(true),
    why: nonEmptyText,
    name: z.string().nullish(),
    edits: z.array(editSchema).min(1),
    case: caseSchema,
  }),
]);

/** The skill that a moment concerns, with a copy of its files. */
export interface Original {
  skill: Skill;
  files: FileCopies;
}

export interface Draft extends Pick<Proposal, "skill" | "why" | "diff" | "testCase"> {
  files: ProposedFile[];
}

/** Of the messages that followed a skill's result, those that correct it. One short request judges them all. */
export async function confirmCorrections(session: EvalSession, followUps: Moment[]): Promise<Moment[]> {
  if (followUps.length === 0) return [];
  const excerpt = (text: string): string => clipMiddle(oneLine(session.real.secrets.mask(text)), MAX_EXCERPT);
  const exchanges = followUps.map(({ turn, earlier = turn }, at) =>
    [
      `Exchange ${at + 1}`,
      `user: ${excerpt(requestOf(earlier))}`,
      `assistant: ${excerpt(answerOf(earlier))}`,
      `user: ${excerpt(requestOf(turn))}`,
    ].join("\n"),
  );
  const { corrections } = await askForJson(session, ACCOUNT, {
    system: correctionsPrompt,
    question: exchanges.join("\n\n"),
    schema: z.object({ corrections: z.array(z.coerce.number()) }),
    model: session.real.config.agents.defaults.backgroundModel,
  });
  return followUps.filter((_, at) => corrections.includes(at + 1));
}

/** Throws, with the reason, when the model sees nothing to learn or its draft may not be offered. */
export async function draftChange(
  session: EvalSession,
  moment: Moment,
  original: Original | undefined,
  rejected: string[],
): Promise<Draft> {
  const question = questionAbout(session, moment, original, rejected);
  const reply = await askForJson(session, ACCOUNT, { system: draftPrompt, question, schema: replySchema });
  const why = clip(oneLine(reply.why), 300);
  if (!reply.worthwhile) throw new OperationError(`The model saw nothing lasting to learn. ${why}`);
  const { secrets } = session.real;
  const written = JSON.stringify([reply.edits.map((edit) => edit.new), reply.case]);
  if (written.includes("[secret:") || secrets.mask(written) !== written) {
    throw new OperationError("The draft held a secret.");
  }

  const skill = original?.skill.name ?? freeName(session, reply.name ?? "");
  const before: FileCopies = original?.files ?? new Map();
  const edited = editedFiles(session, before, reply.edits);
  const diffs = edited.map(({ path, text }) => diffText(path, plainText(before, path), plainForm(text)));
  const diff = secrets.mask(diffs.join("\n"));
  if (diffs.includes(undefined) || diff.length > MAX_DIFF_CHARS) {
    throw new OperationError("The draft was too long to review.");
  }

  const { prompt, checks, assertions, files } = reply.case;
  const expects = [...checks.map((check) => Object.entries(check).flat().join(": ")), ...assertions];
  const testCase = { prompt, expects, files: Object.keys(files) };
  return { skill, why, diff, testCase, files: [...caseFiles(skill, original, reply.case), ...edited] };
}

function questionAbout(
  { real }: EvalSession,
  { occasion, earlier, turn }: Moment,
  original: Original | undefined,
  rejected: string[],
): string {
  const records = [...(earlier ? [earlier] : []), turn].map(
    ({ messages }) => `<record>\n${clipMiddle(transcribe(messages, RECORD_TOKENS).join("\n"), MAX_SECTION)}\n</record>`,
  );
  let room = 2 * MAX_SECTION;
  // SKILL.md comes first, since the files are listed from the shallowest. One for which there is no room is only named.
  const files = [...(original?.files ?? [])].flatMap(([path, { bytes }]) => {
    if (!EDITABLE.test(path) || room <= 0) return [];
    const text = bytes.length <= room || !path.includes("/") ? tryDecodeText(bytes) : undefined;
    const section = `<file path="${path}">\n${clipMiddle(real.secrets.mask(text ?? "(not shown)"), 2 * MAX_SECTION)}\n</file>`;
    room -= section.length;
    return section;
  });
  return [
    `Occasion: ${occasion}`,
    original &&
      `The skill ${original.skill.name} is in ${dirname(original.skill.path)}. In its text, write {baseDir} for that folder.`,
    ...files,
    ...records,
    rejected.length > 0 && `The user has turned these down:\n${rejected.join("\n")}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** A new skill must not hide another, or get the secrets that the config holds for a name. */
function freeName({ real: { config }, library }: EvalSession, name: string): string {
  if (!/^[a-z\d]+(-[a-z\d]+)*$/.test(name) || name.length > 64) {
    throw new OperationError("The new skill had no usable name.");
  }
  const reserved = [...Object.keys(config.skills.entries), ...config.agents.defaults.disabledSkills].map(foldName);
  const isTaken = library.find(name) ?? commandClash(name) ?? inspect(workspaceSkillPath(config, name));
  if (isTaken || reserved.includes(foldName(name))) throw new OperationError(`The name ${name} is taken.`);
  return name;
}

function plainText(files: FileCopies, path: string): string | undefined {
  const file = files.get(path);
  return file && plainForm(String(file.bytes));
}

/** A file that is changed keeps its byte order mark and its line ends. */
function proposedFile(before: FileCopies, path: string, text: string): ProposedFile {
  const bytes = before.get(path)?.bytes;
  if (bytes && !Buffer.from(String(bytes)).equals(bytes)) throw new OperationError(`${path} is not UTF-8 text.`);
  return { path, text: savedForm(text, String(bytes ?? "")), before: bytes && fingerprint(bytes) };
}

function editedFiles({ real }: EvalSession, before: FileCopies, edits: z.output<typeof editSchema>[]): ProposedFile[] {
  const texts = new Map<string, string>();
  for (const edit of edits) {
    if (!EDITABLE.test(edit.path)) {
      throw new OperationError(`The draft changed ${clip(edit.path, 100)}, which it may not.`);
    }
    const path =
      [...before.keys(), "SKILL.md"].find((known) => known.toLowerCase() === edit.path.toLowerCase()) ?? edit.path;
    const change = { oldText: plainForm(edit.old), newText: plainForm(edit.new), all: false };
    texts.set(path, applyEdit(texts.get(path) ?? plainText(before, path) ?? "", change, real.secrets));
  }
  const files = [...texts].flatMap(([path, text]) =>
    text === plainText(before, path) ? [] : proposedFile(before, path, text),
  );
  if (files.length === 0) throw new OperationError("The draft changed nothing.");
  const known = new Set(risksIn(before).map(({ text }) => text));
  if (risksIn(withFiles(before, files)).some(({ text }) => !known.has(text))) {
    throw new OperationError("The draft downloaded or decoded something and ran it, as malware does.");
  }
  return files;
}

/** The skill's file of task cases with the new one at its end, and that case's input files. */
function caseFiles(name: string, original: Original | undefined, drafted: z.output<typeof caseSchema>): ProposedFile[] {
  const before: FileCopies = original?.files ?? new Map();
  if (JSON.stringify(drafted).length > MAX_CASE_CHARS) throw new OperationError("The test case was too long.");
  const inputs = Object.entries(drafted.files).map(([file, text]) => ({ path: `evals/files/${file}`, text }));
  const clash = inputs.find(({ path, text }) => (plainText(before, path) ?? text) !== text);
  if (clash) throw new OperationError(`The test case would have replaced ${clash.path}.`);
  const task = { ...drafted, files: inputs.map(({ path }) => path), origin: "model" };
  const existing = original ? readCases(original.skill).tasks : [];
  const tasks = withTaskCases(plainText(before, TASKS_FILE), name, existing, [task]);
  return [...inputs.filter(({ path }) => !before.has(path)), proposedFile(before, TASKS_FILE, tasks)];
}
