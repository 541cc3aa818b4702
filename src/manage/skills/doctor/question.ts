import { SUGGESTED } from "../../../assistant/turn/user-message.ts";
import type { Skill, SkillSet, Summary } from "../../../domain/skill.ts";
import { invocationOf, commandClash, type DoctorFinding } from "../../../skills/doctor.ts";
import { EXAMPLES_FILE } from "../../../skills/examples.ts";
import { invocationsIn, parseSlash } from "../../../skills/invocation.ts";
// The doctor's last step: whether the model can see a skill, and how the skill ranks for one message.
import type { SkillRanker } from "../../../skills/rank.ts";
import { skillLine } from "../../../skills/summary.ts";

export interface Standing {
  /** From 1. Null when it shares no word with the question. */
  rank: number | null;
  of: number;
  /** The best of the skills that outrank it. */
  above: string[];
  note: string;
  findings: DoctorFinding[];
}

export async function standingFor(
  ranker: SkillRanker,
  skills: SkillSet,
  summary: Summary,
  skill: Skill,
  question: string,
): Promise<Standing> {
  // One that is disabled or shadowed is ranked as it would be once that is mended.
  const candidates = skills.offered.includes(skill) ? skills.offered : [skill, ...skills.offered];
  const ranked = await ranker.rank(candidates, question, { audience: "private", limit: candidates.length });
  const at = ranked.findIndex((match) => match.skill === skill);
  const above = ranked.slice(0, at < 0 ? SUGGESTED : Math.min(at, SUGGESTED)).map((match) => match.skill.name);
  const place = { rank: at < 0 ? null : at + 1, of: candidates.length, above };
  const fine = (note: string): Standing => ({ ...place, note, findings: [] });
  const faulty = (level: DoctorFinding["level"], message: string, fix: string): Standing => ({
    ...place,
    note: "",
    findings: [{ step: "question", level, message, fix }],
  });

  const clash = commandClash(parseSlash(question)?.name ?? "");
  if (clash) return faulty("error", `${clash.message} No skill sees that message.`, `Use ${invocationOf(skill.name)}.`);
  if (invocationsIn(question, skills).some((call) => call.skill === skill)) {
    return fine("The message calls it by name.");
  }
  if (skill.userOnly) {
    return faulty(
      "error",
      "The model is never told of it.",
      `Type ${invocationOf(skill.name)}, or remove disable-model-invocation.`,
    );
  }
  if (skill.always) return fine("It is always on, whatever the question.");

  const isCut =
    summary.shortfall !== undefined && candidates === skills.offered && !summary.text.includes(skillLine(skill));
  const isSuggested = at >= 0 && at < SUGGESTED;
  const among = `${isSuggested ? "but it is" : "and it is not"} among the matches that are added to this message`;
  const cutNote = isCut ? ` The prompt has no room for its whole description, ${among}.` : "";
  if (at === 0) return fine(`It ranks 1 of ${candidates.length}.${cutNote}`);
  const rivals = above.length > 0 ? ` Above it: ${above.join(", ")}${at > SUGGESTED ? " and more" : ""}.` : "";
  const rank =
    at < 0 ? "It does not rank: it shares no word with the question." : `It ranks ${at + 1} of ${candidates.length}.`;
  return faulty(
    isCut && !isSuggested ? "error" : "warning",
    rank + rivals + cutNote,
    `Put the question's words into its description, and the question into its ${EXAMPLES_FILE}.`,
  );
}
