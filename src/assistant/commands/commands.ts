// Carries out the built-in chat commands, such as /new and /model.
import { randomUUID } from "node:crypto";
import type { Input } from "../../domain/channel.ts";
import {
  CHAT_COMMANDS,
  commandNamed,
  withChatCommands,
  withoutSecret,
  type ChatCommand,
  type CommandName,
} from "../../domain/chat-commands.ts";
import type { Origin, Work } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import { closest, didYouMean } from "../../lib/text/suggest.ts";
import { knownModel } from "../../models/limits.ts";
import { resolveModel } from "../../models/resolve.ts";
import { isInvocable, parseSlash } from "../../skills/invocation.ts";
import { explainUnusable, isUsable } from "../../skills/library.ts";
import type { InboxEntry } from "../../store/inbox.ts";
import {
  describeApproval,
  describeDenial,
  describeRevocation,
  approve,
  deny,
  describePairings,
  listPairings,
  revoke,
} from "../access/pairing.ts";
import type { Assistant, Queue } from "../assistant.ts";
import { Conversation } from "../history/conversation.ts";
import { saveToMemory } from "../history/save-memory.ts";
import { backgroundModelOf, presetOf } from "../turn/context.ts";
import type { CommandCall, RunCommand } from "./call.ts";
import { usageReport } from "./reports.ts";

/** For a command in a module of its own, which is loaded on first use and exports `run`. */
function lazy(load: () => Promise<{ run: RunCommand }>): RunCommand {
  return async (call) => (await load()).run(call);
}

/** The code of each command in domain/chat-commands.ts. It runs only for those who may use the command. */
const RUN: Record<CommandName, RunCommand> = {
  help,
  new: startNewConversation,
  async stop({ assistant, queue, origin, entry }) {
    const stopped = queue.stop(origin, entry);
    // In a group, what runs in the sandbox may be somebody else's.
    const mayEnd = origin.byOwner || !origin.address.group;
    const count =
      stopped + (mayEnd ? await assistant.shell.sandboxes.end(origin.conversation, "the user sent /stop") : 0);
    return count === 0 ? "Nothing is running." : count === 1 ? "Stopped." : `Stopped ${count} messages and tasks.`;
  },
  status: lazy(() => import("./status.ts")),
  model: switchModel,
  skill: lazy(() => import("./skill.ts")),
  compact: lazy(() => import("./compact.ts")),
  memory: lazy(() => import("./memory.ts")),
  undo: lazy(() => import("./undo.ts")),
  cron: lazy(() => import("./cron.ts")),
  secret: lazy(() => import("./secret.ts")),
  config: lazy(() => import("./config.ts")),
  usage: ({ assistant }) => usageReport(assistant),
  pairing,
};

/**
 * The work for an incoming text: a command if it names a built-in one, and otherwise a message. A skill's `/name` is a
 * message too.
 */
export function toWork(origin: Origin, input: Input): Work {
  const slash = input.forwardedFrom ? undefined : parseSlash(input.text);
  const name = slash && commandNamed(slash.name);
  if (name) return { kind: "command", origin, name, args: slash.args };
  // A /secret may also be forwarded, or quoted in a reply.
  const quoted = input.quoted && { ...input.quoted, text: withoutSecret(input.quoted.text) };
  return { kind: "message", origin, input: { ...input, text: withoutSecret(input.text), ...(quoted && { quoted }) } };
}

function mayUse(command: ChatCommand, origin: Origin): boolean {
  return !command.for || (origin.byOwner && (command.for === "owner" || origin.audience === "private"));
}

export async function runChatCommand(
  assistant: Assistant,
  queue: Queue,
  work: Work & { kind: "command" },
  { id: entry, attempts }: InboxEntry,
  signal: AbortSignal,
): Promise<string> {
  const { name, origin } = work;
  const args = work.isWithheld ? queue.takeWithheld(entry) : work.args;
  if (args === undefined) throw new Error("I was restarted before I had saved that. Please send it again.");
  const command = CHAT_COMMANDS[name];
  if (!mayUse(command, origin)) {
    throw new Error(`/${name} is for the owner${command.for === "private" ? ", in a direct chat" : ""}.`);
  }
  try {
    return await RUN[name]({ assistant, queue, origin, args, entry, signal, isRepeat: attempts > 0 });
  } catch (error) {
    // The operations word their errors for the command line.
    const reworded = withChatCommands(describeError(error));
    throw reworded === describeError(error) ? error : new Error(reworded, { cause: error });
  }
}

/**
 * The reply to a message that looks like a command but cannot be run. Undefined if it should go to the model, as "/tmp
 * is full" does.
 */
export async function unknownCommand(
  assistant: Assistant,
  { origin, input }: Work & { kind: "message" },
): Promise<string | undefined> {
  const slash = input.forwardedFrom ? undefined : parseSlash(input.text);
  if (!slash) return undefined;
  const skills = await assistant.skills(origin.audience);
  const skill = skills.find(slash.name);
  if (skill?.modelOnly) return `The skill ${skill.name} is not a command. Ask in your own words.`;
  if (skill) {
    return isUsable(skill) ? undefined : explainUnusable(skill);
  }
  const meant = closest(slash.name, [
    ...Object.keys(CHAT_COMMANDS),
    ...skills.all.filter(isInvocable).map(({ name }) => name),
  ]);
  if (!meant && slash.args) return undefined;
  return `There is no command /${slash.name}. ${meant ? `Did you mean /${meant}?` : "/help lists them."}`;
}

function help({ origin }: CommandCall): string {
  const allowed = Object.entries(CHAT_COMMANDS).filter(([, command]) => mayUse(command, origin));
  const lines = allowed.map(([name, { description }]) => `- /${name}: ${description}`);
  return `Ask me anything, or:\n\n${lines.join("\n")}\n\nTo use a skill for certain, write \`/name\` first or \`$name\` anywhere in your message.`;
}

async function startNewConversation({ assistant, queue, origin }: CommandCall): Promise<string> {
  const { config, db, shell } = assistant;
  await shell.sandboxes.end(origin.conversation);
  shell.sandboxes.takeEnded(origin.conversation);
  const conversation = new Conversation(db, origin.conversation, origin.audience);
  const { contextWindow } = knownModel(config, db, backgroundModelOf(config, db, origin.conversation));
  db.transaction(() => {
    saveToMemory(assistant, queue, origin, { messages: conversation.window, state: conversation.state, contextWindow });
    conversation.reset();
  });
  return "Started a new conversation.";
}

function switchModel({ assistant: { config, db }, origin, args }: CommandCall): string {
  const names = [...new Set(["default", ...Object.keys(config.modelPresets)])];
  const idOf = (name: string): string => resolveModel(config, name === "default" ? undefined : name).id;
  if (!args) {
    const current = presetOf(config, db, origin.conversation) ?? "default";
    const lines = names.map((name) => `- ${name}: ${idOf(name)}${name === current ? " (in use)" : ""}`);
    return `${lines.join("\n")}\n\n${names.length > 1 ? "Switch with `/model NAME`." : "Change it everywhere with `/config set model NAME`, or add others under modelPresets in the config."}`;
  }
  const name = names.find((known) => known.toLowerCase() === args.toLowerCase());
  if (!name) {
    throw new Error(`There is no preset ${args}.${didYouMean(args, names) || ` There are: ${names.join(", ")}.`}`);
  }
  const id = idOf(name);
  new Conversation(db, origin.conversation, origin.audience).update({ preset: name === "default" ? undefined : name });
  return `This conversation now uses ${id}.`;
}

function pairing({ assistant: { config, db }, args }: CommandCall): string {
  // Phones turn -- into a dash.
  const words = args.split(/\s+/).filter(Boolean);
  const [action = "list", ...rest] = words.filter((word) => !/^(--|—|–)owner$/.test(word));
  if (action === "list") return describePairings(listPairings(db));
  if (action === "approve" && rest.length > 0) {
    return describeApproval(approve(config, db, rest.join(""), rest.length + 1 < words.length));
  }
  if (action === "deny" && rest.length > 0) return describeDenial(deny(db, rest.join("")));
  if (action === "revoke" && rest.length > 0) return describeRevocation(revoke(config, db, rest.join(":")));
  throw new Error("Write `/pairing list`, `approve CODE [--owner]`, `deny CODE` or `revoke ID`.");
}

/** The work for a text that did not come from a channel, such as one typed in the terminal. */
export function workFromText(origin: Origin, text: string): Work {
  const { address, sender } = origin;
  return toWork(origin, { id: randomUUID(), address, sender, text, addressed: true, attachments: [] });
}
