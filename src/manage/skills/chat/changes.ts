// Installs, updates and removes skills from a chat. Nothing arrives before the owner has seen its preview and agreed.
import { isAbsolute } from "node:path";
import type { Assistant } from "../../../assistant/assistant.ts";
import type { OwnerChat } from "../../../assistant/operations.ts";
import { isWithin } from "../../../config/paths.ts";
import { withChatCommands } from "../../../domain/chat-commands.ts";
import type { InstallSource } from "../../../domain/versions.ts";
import { describeError, OperationError, UsageError } from "../../../lib/errors.ts";
import { codeBlock, codeSpan } from "../../../lib/text/backticks.ts";
import { someOf } from "../../../lib/text/format.ts";
import { addressRuleFor } from "../../../sandbox/network/own-ports.ts";
import { permits, policyFor, type Policy } from "../../../sandbox/policy.ts";
import { latestVersion } from "../../../store/versions.ts";
import { trackedSkillAt } from "../../../versions/tracked-items.ts";
import { undoInChat } from "../../../versions/undo-command.ts";
import type { SkillFailure } from "../changing.ts";
import {
  applyInstall,
  ChoiceNeededError,
  planInstall,
  type InstallPlan,
  type InstallRequest,
} from "../install/install.ts";
import { describeSource, parseSource } from "../install/source.ts";
import { applyUpdate, planUpdate, type UpdateRequest } from "../install/update.ts";
import { describeInstall, describeRemoval, describeUpdate } from "../install/wording.ts";
import { workspaceSkillPath } from "../install/workspace.ts";
import { setSkillsEnabled } from "../library.ts";
import { applyRemoval, planRemoval } from "../remove.ts";
import { inChat } from "./chat.ts";

/** More previews than this are not read on a phone. */
const MAX_PREVIEWS = 10;
const UNCHANGED = "Nothing was changed: the owner did not agree.";

export function install(chat: OwnerChat, request: InstallRequest): Promise<string> {
  return inChat(chat, async (assistant) => {
    const { cwd } = policyFor(chat.config, "private");
    const plan = await planInstall(assistant, request, { signal: chat.signal, cwd }).catch((error: unknown) => {
      throw error instanceof ChoiceNeededError
        ? new UsageError(`${error.message} It has: ${namesOf(error.choices)}.`)
        : error;
    });
    return previewAndInstall(chat, assistant, plan);
  });
}

/** The model can replace no skill and take no flagged one. Reading its source must not reach further than its tools do. */
export function installForModel(
  chat: OwnerChat,
  { source: typed, skill }: { source: string; skill?: string },
  policy: Policy,
): Promise<string> {
  return inChat(chat, async (assistant) => {
    const { config, signal } = chat;
    const source = parseSource(typed, policy.cwd);
    await requireReadable(chat, source, policy);
    const request = { source: typed, skills: skill ? [skill] : undefined };
    const options = { signal, cwd: policy.cwd, rule: addressRuleFor(config) };
    let plan: InstallPlan;
    try {
      plan = await planInstall(assistant, request, options);
      requireSkills(plan);
    } catch (error) {
      signal.throwIfAborted();
      const choices = error instanceof ChoiceNeededError && `It holds several skills: ${namesOf(error.choices)}.`;
      if (isAbsolute(source.location) && !permits(policy, source.location, "read")) {
        // The cause may quote files that the model has no access to.
        chat.say(
          `Cannot install from ${codeSpan(source.location)}. ${choices || withChatCommands(describeError(error))}`,
        );
        throw new OperationError("Not installed. The owner has been told why.");
      }
      if (choices) throw new UsageError(`${choices} Give the one to install as query.`);
      throw new OperationError(`${describeError(error)} Only the owner can give options, with /skill install.`);
    }
    const outcome = await previewAndInstall(chat, assistant, plan);
    if (outcome === UNCHANGED) return outcome;
    chat.say(outcome);
    const files = plan.skills.map(({ path }) => `${path}/SKILL.md`).join(", ");
    return `${outcome}\nIt is listed from the next message on. To use it now, read ${files}`;
  });
}

async function requireReadable(chat: OwnerChat, source: InstallSource, policy: Policy): Promise<void> {
  const { kind, location } = source;
  if (isAbsolute(location)) {
    const isHidden = policy.hidden.some(
      (closed) => isWithin(closed, location) || (isWithin(location, closed) && !permits(policy, location, "read")),
    );
    if (isHidden) {
      throw new UsageError("Nothing can be installed from nanobot's own folders, or from one that holds them.");
    }
  } else if (!chat.config.tools.web.enable && !location.startsWith("file:")) {
    throw new UsageError("The web is turned off for you. The owner can install it with /skill install SOURCE.");
  }
  // git may use the owner's logins, and connects to any host.
  if (kind !== "git" || location.startsWith("https://github.com/")) return;
  const question = "May I fetch this repository, to show you a skill in it?";
  if (!(await ownerAgrees(chat, question, describeSource(source), "Fetch"))) throw new OperationError(UNCHANGED);
}

async function previewAndInstall(chat: OwnerChat, assistant: Assistant, plan: InstallPlan): Promise<string> {
  requireSkills(plan);
  requireFew(plan.skills, "Choose among them with --skill NAME");
  const preview = [...describeInstall(plan), ...describeFailures("install", plan.failures)].join("\n");
  if (!(await ownerAgrees(chat, `Install ${namesOf(plan.skills)}?`, preview, "Install"))) return UNCHANGED;
  const done = await applyInstall(assistant, plan, { signal: chat.signal });
  if (done.skills.length === 0) throw new OperationError(describeFailures("install", done.failures).join("\n"));
  const lines = done.skills.flatMap(({ name, path }) => [
    `Installed ${name}. ${howToUndo(chat, path)}`,
    ...(plan.skills.find((planned) => planned.path === path)?.unmet ?? []).map(
      (reason) => `It is not ready yet: ${codeSpan(reason)}`,
    ),
  ]);
  return [...lines, ...describeFailures("install", done.failures)].join("\n");
}

export function update(chat: OwnerChat, request: UpdateRequest): Promise<string> {
  return inChat(chat, async (assistant) => {
    const { config, signal } = chat;
    const plan = await planUpdate(assistant, request, { signal });
    const outdated = plan.skills.filter(({ status }) => status === "outdated");
    const others = [
      ...plan.skills.filter(({ status }) => status !== "outdated").map(describeUpdate),
      ...describeFailures("update", plan.failures),
    ];
    if (outdated.length === 0) {
      return others.join("\n") || "No skill was installed from a source, so there is none to update.";
    }
    requireFew(outdated, "Name some of them");
    if (!(await ownerAgrees(chat, `Update ${namesOf(outdated)}?`, outdated.map(describeUpdate).join("\n"), "Update"))) {
      return [UNCHANGED, ...others].join("\n");
    }
    const done = await applyUpdate(assistant, plan, { signal });
    const lines = done.skills.map(
      ({ name }) => `Updated ${name}. ${howToUndo(chat, workspaceSkillPath(config, name))}`,
    );
    return [...lines, ...describeFailures("update", done.failures), ...others].join("\n");
  });
}

export function remove(chat: OwnerChat, names: string[]): Promise<string> {
  return inChat(chat, async (assistant) => {
    const { signal } = chat;
    const plan = await planRemoval(assistant, names, { signal });
    const lost = describeRemoval(plan);
    if (lost && !(await ownerAgrees(chat, `Remove ${namesOf(plan.skills)} anyway?`, lost, "Remove"))) return UNCHANGED;
    const done = await applyRemoval(assistant, plan, { signal });
    const lines = done.skills.map(({ name, path }) => `Removed ${codeSpan(name)}. ${howToUndo(chat, path)}`);
    return [...lines, ...describeFailures("remove", done.failures)].join("\n");
  });
}

export function setEnabled(chat: OwnerChat, names: string[], enabled: boolean): Promise<string> {
  return inChat(chat, async (assistant) => {
    const results = await setSkillsEnabled(assistant, names, enabled, { signal: chat.signal });
    const state = enabled ? "enabled" : "disabled";
    return results.map(({ name, changed }) => `${codeSpan(name)} is ${changed ? "" : "already "}${state}.`).join("\n");
  });
}

/** The question has no "always" and is not covered by --yes, so only an answer to this very question counts. */
async function ownerAgrees(
  { ask, say, signal }: OwnerChat,
  text: string,
  preview: string,
  label: string,
): Promise<boolean> {
  const detail = withChatCommands(preview).trimEnd();
  const choices = [
    { answer: "once" as const, label, confirmation: "Going ahead." },
    { answer: "no" as const, label: "Cancel", confirmation: "Cancelled." },
  ];
  const answer = await ask({ text, detail, choices });
  signal.throwIfAborted();
  if (answer !== "absent") return answer === "once";
  say(codeBlock(detail));
  throw new OperationError(
    "Nothing was changed: the owner must agree to this, and cannot be asked here. Ask again in a direct chat or at a terminal.",
  );
}

/** The command that restores the version before the one that has just been made. */
export function howToUndo({ config, db }: Pick<OwnerChat, "config" | "db">, path: string): string {
  const before = latestVersion(db, path, latestVersion(db, path)?.number);
  return `Undo: ${codeSpan(undoInChat(config, db, trackedSkillAt(path), before?.number ?? 0))}`;
}

function requireSkills({ skills, failures }: InstallPlan): void {
  if (skills.length === 0) throw new OperationError(describeFailures("install", failures).join("\n"));
}

function requireFew(skills: { name: string }[], fix: string): void {
  if (skills.length <= MAX_PREVIEWS) return;
  throw new UsageError(`A chat shows up to ${MAX_PREVIEWS} previews at a time. ${fix}: ${namesOf(skills)}.`);
}

function describeFailures(verb: string, failures: SkillFailure[]): string[] {
  return failures.map(({ name, message }) => `Cannot ${verb} ${name}. ${withChatCommands(message)}`);
}

const namesOf = (skills: { name: string }[]): string => someOf(skills.map(({ name }) => name));
