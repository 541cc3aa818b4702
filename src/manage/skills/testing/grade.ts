// Judges a trial of a task case: by checks that need no model, and by a model that must quote its evidence.
import { runInNewContext } from "node:vm";
import * as z from "zod";
import { describeCall } from "../../../assistant/turn/progress.ts";
import { callsOf, textOf } from "../../../domain/messages.ts";
import type { Skill } from "../../../domain/skill.ts";
import { describeError } from "../../../lib/errors.ts";
import { clipMiddle, oneLine } from "../../../lib/text/clip.ts";
import { tryDecodeText } from "../../../lib/text/decode.ts";
import { formatSize } from "../../../lib/text/format.ts";
import { readResolved, withFile } from "../../../sandbox/files.ts";
import type { Check, TaskCase } from "../../../skills/test-cases.ts";
import { askForJson } from "./ask.ts";
import system from "./grade.md";
import type { EvalSession } from "./session.ts";
import type { Trial } from "./trial.ts";

export interface AssertionResult {
  claim: string;
  passed: boolean;
  /** The passage of the trial's answer, tool calls or files that shows it. */
  evidence?: string;
  reason?: string;
}

const MATCH_TIMEOUT_MS = 1000;
const MAX_FILES = 50;
const MAX_FILE_BYTES = 8 * 2 ** 20;
const MAX_PART = 20_000;

export function runCheck(check: Check, { answer, commands, exists }: Trial): AssertionResult {
  if ("file" in check) return { claim: `The file ${check.file} exists`, passed: exists(check.file) };
  const [subject, source, texts] =
    "answer" in check ? ["The answer", check.answer, [answer]] : ["A command", check.command, commands];
  const evidence = texts.map((text) => firstMatch(source, text)).find((match) => match !== undefined);
  return { claim: `${subject} matches /${source}/`, passed: evidence !== undefined, evidence };
}

/** Has a time limit, since a pattern that backtracks for ever would block every run, and Ctrl-C too. */
function firstMatch(source: string, text: string): string | undefined {
  const pattern = new RegExp(source, "im");
  try {
    const match: unknown = runInNewContext("pattern.exec(text)?.[0]", { pattern, text }, { timeout: MATCH_TIMEOUT_MS });
    return typeof match === "string" ? match : undefined;
  } catch (error) {
    throw new Error(`The pattern /${source}/ takes too long to match. Simplify it.`, { cause: error });
  }
}

const verdict = z.object({
  assertion: z.coerce.number(),
  passed: z.boolean(),
  evidence: z.string().nullish(),
  reason: z.string().nullish(),
});

export async function grade(
  session: EvalSession,
  skill: Skill,
  task: TaskCase,
  trial: Trial,
): Promise<AssertionResult[]> {
  const { prompt, expected, assertions } = task;
  if (assertions.length === 0) return [];
  const record = recordOf(trial, session.real.secrets.mask, session.model(skill).contextWindow / 2);
  const question = [
    `<task>\n${prompt}\n</task>`,
    expected && `<expected>\n${expected}\n</expected>`,
    `<assertions>\n${assertions.map((claim, at) => `${at + 1}. ${oneLine(claim)}`).join("\n")}\n</assertions>`,
    `<record>\n${record.map(([tag, text]) => `<${tag}>\n${text}\n</${tag}>`).join("\n")}\n</record>`,
  ];
  const schema = z.object({ verdicts: z.array(verdict) });
  const { verdicts } = await askForJson(session, skill, {
    system,
    question: question.filter(Boolean).join("\n\n"),
    schema,
  }).catch((error: unknown) => {
    throw new Error(`Not graded. ${describeError(error)}`, { cause: error });
  });

  const passages = record.map(([, text]) => oneLine(text));
  return assertions.map((claim, at) => {
    const [given, ...others] = verdicts.filter(({ assertion }) => assertion === at + 1);
    if (!given || others.length > 0) throw new Error(`Not graded. The model gave no single verdict on: ${claim}`);
    const quote = oneLine(given.evidence ?? "");
    const evidence = quote && passages.some((passage) => passage.includes(quote)) ? quote : undefined;
    if (!given.passed || evidence) return { claim, passed: given.passed, evidence, reason: given.reason ?? undefined };
    return { claim, passed: false, reason: `The grader passed it on a quote that is not in the record: "${quote}"` };
  });
}

type Part = [tag: "answer" | "call" | "file", text: string];

/**
 * What the grader may quote from: the answer, the tool calls and the written files. The task and the skill's text are
 * left out, since they say what should happen and could be mistaken for evidence that it did.
 */
function recordOf(
  { answer, messages, commands, written }: Trial,
  mask: (text: string) => string,
  maxChars: number,
): Part[] {
  const calls = messages.flatMap(callsOf).map((call): Part => {
    const result = messages.find((message) => message.role === "tool" && message.callId === call.id);
    const given = Object.entries(Object(call.input) as object).map(
      ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
    );
    const shown = result && !describeCall(call).startsWith("skill") ? [`Result: ${textOf(result)}`] : [];
    return ["call", [call.name, ...given, ...shown].join("\n")];
  });
  // A subagent's steps are not among the messages.
  const delegated = commands.filter((command) => !calls.some(([, text]) => text.includes(command)));
  calls.push(...delegated.map((command): Part => ["call", `exec, by a subagent\ncommand: ${command}`]));
  const files = [...written].map(([name, path], at): Part => [
    "file",
    at < MAX_FILES ? `${name}\n${contentOf(path)}` : name,
  ]);
  const parts: Part[] = [
    ["answer", answer || "No answer was given."],
    ...(calls.length > 0 ? calls : [["call", "No tool was called."] satisfies Part]),
    ...(files.length > 0 ? files.slice(0, 4 * MAX_FILES) : [["file", "No file was written."] satisfies Part]),
  ];
  const share = Math.min(MAX_PART, maxChars / parts.length);
  return parts.map(([tag, text]) => [tag, escapeTags(clipMiddle(mask(text), tag === "answer" ? maxChars / 2 : share))]);
}

/** Keeps text in the record from closing its own tag or opening another. */
function escapeTags(text: string): string {
  return text.replace(/<(\/?(record|answer|call|file)>)/gi, "‹$1");
}

function contentOf(path: string): string {
  const size = withFile(path, (file) => file.size);
  const text = size <= MAX_FILE_BYTES ? tryDecodeText(readResolved(path, MAX_FILE_BYTES)) : undefined;
  return text ?? `(${formatSize(size)}, not shown)`;
}
