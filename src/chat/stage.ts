import type { Conversation } from "../agent/conversation.ts";
import type { Model } from "../agent/model.ts";
import { choosePrefix, type Prefix } from "../context/prefix.ts";
import { readSources, type Sources } from "../context/system.ts";
import { policyFor, type Policy } from "../sandbox/policy.ts";
import type { SkillSet } from "../skills/skill.ts";
import type { Account } from "../store/requests.ts";
import { mostUsedSkills } from "../store/skill-loads.ts";
import type { ToolDefinition } from "../tools/define.ts";
import type { Assistant } from "./assistant.ts";
import { presetOf } from "./preset.ts";
import { isBackground, type Work } from "./work.ts";

export const FAVOURITES = 20;
const MEMORY_TOOLS = new Set(["read_file", "write_file", "edit_file"]);

/** What is settled when a turn starts and holds to its end. Setting it writes nothing to the conversation. */
export interface Stage {
  conversation: Conversation;
  skills: SkillSet;
  policy: Policy;
  model: Model;
  /** For a summary, which the turn can do without. */
  summariser(): Model;
  tools: ToolDefinition[];
  /** Read afresh only after a compaction. */
  sources: Sources;
  prefix: Prefix;
  renewPrefix(): void;
}

export async function setStage(assistant: Assistant, work: Work, conversation: Conversation): Promise<Stage> {
  const { config, db, models, secrets } = assistant;
  const { audience, byOwner } = work.origin;
  const skills = await assistant.skills(audience);
  const policy = policyFor(config, audience, skills.folders);

  const job = work.kind === "job" ? work.label : isBackground(work) ? work.kind : undefined;
  const account = (): Account => ({
    conversation: work.origin.conversation,
    turn: conversation.turn,
    job,
    byGuest: !byOwner,
  });
  const chosen = presetOf(config, db, work.origin.conversation);
  const humble = config.agents.defaults.backgroundModel ?? chosen;
  const name = work.kind === "heartbeat" || work.kind === "memory" ? humble : chosen;
  // A terminal waits for memory to be saved before it exits.
  const model = models({ name, account, hurried: work.kind === "memory" && work.origin.address.channel === "cli" });
  const tools = assistant.tools.filter(({ spec }) => work.kind !== "memory" || MEMORY_TOOLS.has(spec.name));

  const compose = (): Pick<Stage, "sources" | "prefix"> => {
    const sources = readSources(config, policy, skills, model.contextWindow, assistant.mcp.summary(audience));
    const fixed = JSON.stringify([model.id, tools.map(({ spec }) => spec)]);
    const favourites = (): string[] => mostUsedSkills(db, audience, FAVOURITES);
    return { sources, prefix: choosePrefix(conversation, { sources, fixed, favourites, mask: secrets.mask }) };
  };
  const stage: Stage = {
    conversation,
    skills,
    policy,
    model,
    summariser: () => models({ name: humble, account, hurried: true }),
    tools,
    ...compose(),
    renewPrefix() {
      Object.assign(stage, compose());
      conversation.update(stage.prefix.changes);
    },
  };
  return stage;
}
