// What a tool can do within its turn: load a skill, post to the chat, ask for approval.
import { textOf } from "../../domain/messages.ts";
import { isYes, unconfinedCommandQuestion } from "../../domain/question.ts";
import type { Skill, Via } from "../../domain/skill.ts";
import { isAttended, isBackground, sentNote, type Work } from "../../domain/work.ts";
import { isUsable } from "../../skills/library.ts";
import { recordSkillLoad, skillsLoadedSince } from "../../store/skill-loads.ts";
import type { ToolContext } from "../../tools/define.ts";
import type { Assistant, WorkSink } from "../assistant.ts";
import { commandContextFor } from "./command-context.ts";
import type { TurnContext } from "./context.ts";
import { maxResultChars, skillSizeProblem, skillText } from "./user-message.ts";

export function toolContextFor(
  assistant: Assistant,
  context: TurnContext,
  work: Work,
  { frontend, submit }: WorkSink,
  signal: AbortSignal,
  turnEnded: Promise<void>,
): ToolContext {
  const { db } = assistant;
  const { conversation, policy, skills } = context;
  const { origin } = work;
  const ask: ToolContext["ask"] = async (question, stop) => {
    // A job waits for an answer only on a machine with no sandbox, where it could not run any command otherwise.
    const mayAsk = origin.audience === "private" && (question.coveredByYes || isAttended(work));
    return mayAsk ? frontend.ask(origin, question, stop) : "absent";
  };
  const loaded = (): Skill[] => [...loadedSkills(assistant, context), ...context.sources.always.keys()];
  return {
    ...commandContextFor(assistant, context, work, frontend, loaded),
    turnEnded,
    work,
    policy,
    skills,
    maxChars: maxResultChars(assistant, context),
    maxUploadBytes: frontend.maxUploadBytes(origin.address),
    // A command in the background submits its report long after the turn, when the database may be busy.
    submit: (more) => db.eventually(() => submit(more)),
    async loadSkill(skill, via, form) {
      const text = await skillText(assistant, context, work, skill, signal, form);
      // The user is told once in a conversation, and not each time that the model reads it again.
      const problem = !isBackground(work) && skillSizeProblem(context, skill);
      if (problem && !loadedSkills(assistant, context).includes(skill)) {
        frontend.post(origin, { kind: "notice", text: problem });
      }
      recordLoad(assistant, context, work, skill, via);
      return text;
    },
    loadedSkills: loaded,
    post: (reply) =>
      db.eventually(() => {
        frontend.post(origin, reply);
        // The frontend makes the note for a hook, since that belongs in the owner's conversation.
        if (isBackground(work) && work.kind !== "hook" && reply.kind === "message") {
          submit(sentNote(origin, reply.text));
        }
      }),
    ask,
    async approve(command, stop, { outlivesConversation = false } = {}) {
      if (conversation.state.approved && !outlivesConversation) return true;
      const answer = await ask(unconfinedCommandQuestion(command), stop);
      if (answer === "always") conversation.update({ approved: true });
      return isYes(answer);
    },
  };
}

export function recordLoad({ db }: Assistant, { conversation }: TurnContext, work: Work, skill: Skill, via: Via): void {
  const { id, audience, turn } = conversation;
  // The ranker must not learn from its own guesses.
  const isExample = work.kind === "message" && via !== "guess";
  const request = isExample ? conversation.asked().map(textOf).filter(Boolean).join("\n\n") : "";
  recordSkillLoad(db, { conversation: id, audience, turn, skill, via, request });
}

/** Since the last `/new`. They go by path, so a skill that has taken another's name does not count as loaded. */
export function loadedSkills({ db }: Assistant, { conversation, skills }: TurnContext): Skill[] {
  const paths = skillsLoadedSince(db, conversation.id, conversation.state.opened);
  return paths.flatMap((path) => skills.all.find((skill) => skill.path === path && isUsable(skill)) ?? []);
}
