// Chooses what a turn works with: its model, tools, skills, access policy and system prompt.
import type { Config } from "../../config/config.ts";
import { choosePrefix, type Prefix } from "../../context/prefix.ts";
import { withPlainExec } from "../../context/small-model.ts";
import { readSources, type PromptSources } from "../../context/system.ts";
import { toolsThatFit } from "../../context/tools-that-fit.ts";
import { isApi, isCaller } from "../../domain/callers.ts";
import { isTerminal } from "../../domain/channel.ts";
import type { Model } from "../../domain/model.ts";
import type { SkillSet } from "../../domain/skill.ts";
import type { ToolSpec } from "../../domain/tool.ts";
import { isBackground, type Work } from "../../domain/work.ts";
import { knownModel } from "../../models/limits.ts";
import { policyFor, type Policy } from "../../sandbox/policy.ts";
import { findConversation } from "../../store/conversations.ts";
import type { Database } from "../../store/database.ts";
import type { Account } from "../../store/requests.ts";
import { favouriteSkills } from "../../store/skill-loads.ts";
import type { ToolDefinition } from "../../tools/define.ts";
import type { Assistant } from "../assistant.ts";
import type { Conversation } from "../history/conversation.ts";

const MAX_SKILLS_FROM_MEMORY = 8;
const MEMORY_TOOLS = new Set(["read_file", "write_file", "edit_file"]);

/** What is chosen when a turn starts, and holds to its end. Choosing it writes nothing to the conversation. */
export interface TurnContext {
  conversation: Conversation;
  skills: SkillSet;
  policy: Policy;
  model: Model;
  /** The models that may write a summary: the background model, then the conversation's. */
  summarisers(): Promise<Model[]>;
  tools: ToolDefinition[];
  /** What the prompt is sized for: the model's window, or a smaller one that an overflow has revealed. */
  contextWindow: number;
  /** The tools that the window has room to describe. */
  offered: ToolSpec[];
  /** Read afresh only after a compaction. */
  sources: PromptSources;
  prefix: Prefix;
  renewPrefix(contextWindow?: number): void;
}

/** With a `signal`, the model's server may be asked for its limits. */
export async function prepareTurn(
  assistant: Assistant,
  work: Work,
  conversation: Conversation,
  signal?: AbortSignal,
): Promise<TurnContext> {
  const { config, db, models, secrets } = assistant;
  const { audience, byOwner } = work.origin;
  const skills = await assistant.refreshSkills(audience);
  const policy = policyFor(config, audience, skills.folders);
  if (conversation.state.openNetwork) policy.network &&= "open";

  const job = work.kind === "job" || work.kind === "hook" ? work.label : isBackground(work) ? work.kind : undefined;
  const account = (): Account => ({
    conversation: work.origin.conversation,
    turn: conversation.turn,
    job,
    byGuest: !byOwner,
  });
  const chosen = presetOf(config, db, work.origin.conversation);
  const backgroundModel = backgroundModelOf(config, db, work.origin.conversation);
  const name = work.kind === "heartbeat" || work.kind === "memory" ? backgroundModel : chosen;
  if (signal) await models.refresh(name, signal);
  const model = models.open({
    name,
    account,
    // A terminal waits for memory to be saved before it exits.
    fewerRetries: work.kind === "memory" && isTerminal(work.origin.address),
  });
  const usual = assistant.tools.filter(({ spec }) => isOfferedFor(work, spec.name));
  const tools = work.kind === "memory" ? usual.filter(({ spec }) => MEMORY_TOOLS.has(spec.name)) : usual;
  // A memory save on the chat's own local model is shown the chat's tools, although it can call only its own. The
  // prompt then begins as the chat's does, so the server need not read it again, now or at the next message.
  const sharesCache = work.kind === "memory" && savesOnChatsLocalModel(config, db, work.origin.conversation);
  const described = (sharesCache ? usual : tools).map(({ spec }) => spec);
  const specs = model.isSmall ? withPlainExec(described) : described;

  let fromMemory: string[] = [];
  const compose = (contextWindow: number): Pick<TurnContext, "contextWindow" | "offered" | "sources" | "prefix"> => {
    const offered = toolsThatFit(specs, contextWindow);
    const sources = readSources(config, policy, skills, { ...model, contextWindow }, assistant.mcp.summary(audience));
    if (work.kind === "message") sources.clientInstructions = work.client?.instructions;
    const missing = specs.filter((spec) => !offered.includes(spec)).map((spec) => spec.name);
    if (missing.length > 0) {
      sources.warnings.push(
        `${model.id} has a context window of only ${contextWindow} tokens, so it goes without these tools: ${missing.join(", ")}. Give it a window of 8192 or more.`,
      );
    }
    const fixed = JSON.stringify([model.id, offered]);
    const favourites = (): string[] => [...favouriteSkills(db, audience), ...fromMemory];
    const prefix = choosePrefix(conversation, { sources, fixed, favourites, mask: secrets.mask });
    return { contextWindow, offered, sources, prefix };
  };
  const context: TurnContext = {
    conversation,
    skills,
    policy,
    model,
    async summarisers() {
      if (signal) await models.refresh(backgroundModel, signal);
      return [...new Set([backgroundModel, name])].map((each) =>
        models.open({ name: each, account, fewerRetries: true }),
      );
    },
    tools,
    ...compose(model.contextWindow),
    renewPrefix(contextWindow = context.contextWindow) {
      Object.assign(context, compose(contextWindow));
      conversation.update(context.prefix.changes);
    },
  };
  // The list of skills is chosen only when a new system prompt is made, and then stays as it is.
  if (!model.isSmall && context.prefix.shortfall && context.prefix.changes.snapshot) {
    fromMemory = await skillsMatchingMemory(assistant, context);
    if (fromMemory.length > 0) Object.assign(context, compose(context.contextWindow));
  }
  return context;
}

/** Whether a conversation's memory is saved by the same local model that answers in it. */
export function savesOnChatsLocalModel(config: Config, db: Database, conversation: string): boolean {
  const name = backgroundModelOf(config, db, conversation);
  return name === presetOf(config, db, conversation) && knownModel(config, db, name).local;
}

/** The names of the skills that match what the memory files say, without their headings and comments. */
async function skillsMatchingMemory(
  { ranker }: Assistant,
  { skills, sources, policy }: TurnContext,
): Promise<string[]> {
  const facts = Object.values(sources.memory).map((text) => text.replace(/^#.*|^<!--.*-->/gm, ""));
  const options = { audience: policy.audience, limit: MAX_SKILLS_FROM_MEMORY, likelyOnly: true };
  return (await ranker.rank(skills.offered, facts, options)).map(({ skill }) => skill.name);
}

function isOfferedFor({ origin: { address, byOwner } }: Work, tool: string): boolean {
  // A caller has no chat that a later result could go to. The jobs of an owner's token go to the owner's chat.
  if (tool === "spawn") return !isCaller(address);
  return tool !== "cron" || !isCaller(address) || (isApi(address) && byOwner);
}

/** The preset that `/model` chose for a conversation, while the config still has it. */
export function presetOf(config: Config, db: Database, conversation: string): string | undefined {
  const preset = findConversation(db, conversation)?.state.preset;
  return preset !== undefined && Object.hasOwn(config.modelPresets, preset) ? preset : undefined;
}

/** The model for a conversation's summaries, memory and heartbeat. */
export function backgroundModelOf(config: Config, db: Database, conversation: string): string | undefined {
  return config.agents.defaults.backgroundModel ?? presetOf(config, db, conversation);
}
