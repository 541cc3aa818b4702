// Single questions to the model, with no tools: to draft cases, to grade a trial, and to propose a description.
import type * as z from "zod";
import { text, textOf } from "../../../domain/messages.ts";
import type { Skill } from "../../../domain/skill.ts";
import { OperationError, describeError } from "../../../lib/errors.ts";
import { clipMiddle } from "../../../lib/text/clip.ts";
import { readBody } from "../../../skills/read.ts";
import { skillLine } from "../../../skills/summary.ts";
import { parseJson } from "../../../skills/test-cases.ts";
import type { EvalSession } from "./session.ts";

const NEIGHBOURS = 8;
/** The most characters in one section of a question. */
export const MAX_SECTION = 16_000;

/** Puts one question to the model, with no tools, and reads the JSON object in its reply. */
export async function askForJson<T>(
  session: EvalSession,
  skill: Pick<Skill, "name">,
  { system, question, schema, model }: { system: string; question: string; schema: z.ZodType<T>; model?: string },
): Promise<T> {
  const content = [text(session.real.secrets.mask(question))];
  const reply = await session
    .model(skill, { name: model })
    .complete({ system, messages: [{ role: "user", content }], tools: [], signal: session.signal }, () => {});
  try {
    return parseJson(/\{\s*".*\}/s.exec(textOf(reply))?.[0] ?? textOf(reply), schema);
  } catch (error) {
    const cause = reply.stop === "cut" ? "it was cut off. Raise agents.defaults.maxTokens." : describeError(error);
    throw new OperationError(`The model's reply cannot be read: ${cause}`, { cause: error });
  }
}

/** The skill's text, and the skills that it is most easily mistaken for. */
export async function skillWithNeighbours({ real, library }: EvalSession, skill: Skill): Promise<string> {
  const ranked = await real.ranker.rank(library.offered, skill.description, {
    audience: "private",
    limit: NEIGHBOURS,
  });
  const neighbours = ranked.filter((match) => match.skill !== skill).map((match) => skillLine(match.skill));
  return [
    `<skill>\n${skillLine(skill)}\n\n${clipMiddle(readBody(skill), MAX_SECTION)}\n</skill>`,
    `<neighbours>\n${neighbours.join("\n")}\n</neighbours>`,
  ].join("\n\n");
}
