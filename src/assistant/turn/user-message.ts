// Builds the user message that the model gets: the words, with the time, attachments and skills that go with them.
import { describeMemoryChanges } from "../../context/prefix.ts";
import { CALL_FIRST } from "../../context/small-model.ts";
import {
  systemNote,
  endedCommandsNote,
  nextMessageNote,
  turnHeader,
  workContent,
  skillNote,
  skillSuggestions,
  UNANSWERED,
  textOfWork,
} from "../../context/user-turn.ts";
import type { Content, UserMessage } from "../../domain/messages.ts";
import type { Skill } from "../../domain/skill.ts";
import { withinImageLimits } from "../../domain/tokens.ts";
import { isBackground, type Work } from "../../domain/work.ts";
import type { Invocation } from "../../skills/invocation.ts";
import type { LoadOptions } from "../../skills/load.ts";
import type { ConversationState } from "../../store/conversations.ts";
import { presentWithin, tooLargeNotice } from "../../tools/skill-pages.ts";
import type { Assistant, Frontend } from "../assistant.ts";
import { receiveAttachment } from "./attachments.ts";
import type { TurnContext } from "./context.ts";
import type { Entries } from "./gather.ts";
import { skillsFor } from "./message-skills.ts";
import { payloadContent } from "./payload.ts";

/** One tool result may have this many characters for each token of the context window. */
const RESULT_SHARE = 0.5;

export interface UserTurn {
  message: UserMessage;
  invoked: Invocation[];
  changes: Partial<ConversationState>;
  /** What to tell the user of attachments that failed, and of skills that are too large. */
  problems: string[];
  /** It had no words, and none of its attachments arrived. */
  empty: boolean;
}

/** The one message that some inbox entries become, which `opens` a turn or joins one. It is stored as it is sent. */
export async function composeUserTurn(
  assistant: Assistant,
  context: TurnContext,
  { entries, opens }: { entries: Entries; opens: boolean },
  frontend: Pick<Frontend, "download">,
  signal: AbortSignal,
): Promise<UserTurn> {
  const { config, secrets } = assistant;
  const { work, at } = entries.find((entry) => entry.work.kind !== "note") ?? entries[0];
  const works = entries.map((entry) => entry.work);
  const state = { ...context.conversation.state, ...context.prefix.changes };
  const news = describeMemoryChanges(state.known ?? state.snapshot?.memory ?? {}, context.sources.memory);

  const { invoked, suggested } = await skillsFor(assistant, context, works, signal);
  const skillNotes = await Promise.all(
    invoked.map(async ({ skill, via, args }) =>
      skillNote(via, await skillText(assistant, context, work, skill, signal, { args })),
    ),
  );
  const attachments = works.flatMap((each) => (each.kind === "message" ? each.input.attachments : []));
  const received = await Promise.all(
    attachments.map((file) => receiveAttachment(assistant, context.policy, work.origin, file, frontend, signal)),
  );

  const problems = received.flatMap((each) => each.problem ?? []);
  const wordless = works.every((each) => !textOfWork(each).trim());

  const content: Content[] = [
    ...(opens && context.conversation.leftUnanswered() ? [UNANSWERED] : []),
    turnHeader(work, at, config.agents.defaults.timezone),
    ...(news ? [systemNote(news)] : []),
    ...endedCommandsNote(assistant.shell.sandboxes.takeEnded(context.conversation.id)),
    ...(suggested.length > 0 ? [skillSuggestions(suggested)] : []),
    ...skillNotes,
    ...payloadContent(work, context.policy, maxResultChars(assistant, context)),
    ...withinImageLimits(received.flatMap((each) => each.content)),
    ...works.flatMap((each, index) => [
      ...(each === work ? [] : nextMessageNote(each, works[index - 1])),
      ...workContent(each),
    ]),
    ...(context.model.isSmall && invoked.length > 0 ? [CALL_FIRST] : []),
  ];
  const masked = content.map((block) => (block.type === "text" ? { ...block, text: secrets.mask(block.text) } : block));
  return {
    message: { role: "user", content: masked },
    invoked,
    changes: news ? { known: context.sources.memory } : {},
    problems: [...problems, ...invoked.flatMap(({ skill }) => skillSizeProblem(context, skill) ?? [])],
    empty: wordless && problems.length > 0 && received.every(({ lost }) => lost),
  };
}

/** What the model reads of a skill, however it was reached: its instructions, and the MCP tools that it bundles. */
export async function skillText(
  assistant: Assistant,
  context: TurnContext,
  work: Work,
  skill: Skill,
  signal: AbortSignal,
  form: LoadOptions = {},
): Promise<string> {
  const { mcp, secrets } = assistant;
  const tools = skill.allowedTools ? await mcp.bundle(skill.allowedTools, context.policy.audience, signal) : "";
  const instructions = await presentWithin(skill, form, maxResultChars(assistant, context), secrets);
  // Background work sends no notices, so there the model has to say it.
  const tell = isBackground(work) ? " Say so in your answer." : "";
  const advice =
    skillSizeProblem(context, skill) && `[Your context cannot hold all of this skill. Read no page twice.${tell}]`;
  const isManual = skill.source === "builtin" && skill.name === "manual";
  const features =
    isManual && (await import("./features.ts")).describeFeatures(assistant.config, work.origin.audience === "private");
  return [advice, instructions, tools, features].filter(Boolean).join("\n\n");
}

/** What to tell the user, if this turn's model can never hold the whole skill. */
export function skillSizeProblem({ prefix, offered, contextWindow }: TurnContext, skill: Skill): string | undefined {
  return tooLargeNotice(skill, prefix.system + JSON.stringify(offered), contextWindow);
}

/** The most text that one tool result, or one page of a skill, may hold. */
export function maxResultChars({ config }: Assistant, { contextWindow }: TurnContext): number {
  return Math.min(config.agents.defaults.maxToolResultChars, Math.max(1000, contextWindow * RESULT_SHARE));
}
