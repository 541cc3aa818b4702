// `skills new`, `install`, `update` and `remove`. Each prints its plan, asks where needed, and applies it.
import { type Command } from "commander";
import type { Assistant } from "../../assistant/assistant.ts";
import { UsageError } from "../../lib/errors.ts";
import { listenForStop, INTERRUPTED_EXIT_CODE } from "../../lib/signals.ts";
import { oneLine, clip } from "../../lib/text/clip.ts";
import { someOf } from "../../lib/text/format.ts";
import { printable } from "../../lib/text/printable.ts";
import type { SkillFailure } from "../../manage/skills/changing.ts";
import { createSkill } from "../../manage/skills/create.ts";
import {
  planInstall,
  applyInstall,
  ChoiceNeededError,
  type SkillChoice,
  type InstallRequest,
} from "../../manage/skills/install/install.ts";
import { planUpdate, applyUpdate, type UpdateRequest } from "../../manage/skills/install/update.ts";
import { describeInstall, describeRemoval, describeUpdate } from "../../manage/skills/install/wording.ts";
import type { OperationOptions } from "../../manage/skills/operation.ts";
import { planRemoval, applyRemoval } from "../../manage/skills/remove.ts";
import { hasTerminal, askYesOrNo } from "../ask.ts";
import { warn, print } from "../io.ts";
import { withAssistant, SHOW_STATUS } from "./shared.ts";

export function create(command: Command): Promise<void> {
  const [name = ""] = command.args;
  const { description } = command.opts<{ description?: string }>();
  return withDialogue(command, async (assistant, { options }) => {
    const { file, shadows, nameClash, undo } = await createSkill(assistant, { name, description }, options);
    print(`Created ${file}, with tests in evals/.`);
    if (shadows) print(`It takes the place of ${shadows}.`);
    if (nameClash) print(nameClash);
    print(`Fill in each TODO, then check it: nanobot skills doctor ${name} -m "a question"`);
    print(`To undo: ${undo}`);
  });
}

export function install(command: Command): Promise<void> {
  const {
    skill: skills,
    all,
    name,
    force,
    allowSuspicious,
  } = command.opts<Omit<InstallRequest, "skills"> & { skill?: string[] }>();
  const request = { source: command.args[0] ?? "", skills, all, name, force, allowSuspicious };
  return withDialogue(command, async (assistant, { options, confirm }) => {
    const choose = hasTerminal() ? askWhichSkills : undefined;
    const plan = await planInstall(assistant, request, { ...options, choose }).catch((error: unknown) => {
      if (error instanceof ChoiceNeededError) {
        print(error.choices.map((each) => `${each.name}: ${hintOf(each)}`).join("\n"));
      }
      throw error;
    });
    describeInstall(plan).forEach(print);
    reportFailures("install", plan.failures);
    if (plan.skills.length === 0) return;

    await confirm(`Install ${namesOf(plan.skills)}?`);
    const done = await applyInstall(assistant, plan, options);
    for (const skill of done.skills) print(`Installed ${skill.name} in ${skill.path}. To undo: ${skill.undo}`);
    reportFailures("install", done.failures);
  });
}

export function update(command: Command): Promise<void> {
  const { force, allowSuspicious } = command.opts<Omit<UpdateRequest, "names">>();
  const request = { names: command.args, force, allowSuspicious };
  return withDialogue(command, async (assistant, { options, confirm }) => {
    const plan = await planUpdate(assistant, request, options);
    if (plan.skills.length + plan.failures.length === 0) {
      return print("No skill was installed with `nanobot skills install`, so there is none to update.");
    }
    plan.skills.map(describeUpdate).forEach(print);
    reportFailures("update", plan.failures);
    const outdated = plan.skills.filter(({ status }) => status === "outdated");
    if (outdated.length === 0) return;

    await confirm(`Update ${namesOf(outdated)}?`);
    const done = await applyUpdate(assistant, plan, options);
    for (const { name, undo } of done.skills) print(`Updated ${name}. To undo: ${undo}`);
    reportFailures("update", done.failures);
  });
}

export function remove(command: Command): Promise<void> {
  return withDialogue(command, async (assistant, { options, confirm }) => {
    const plan = await planRemoval(assistant, command.args, options);
    const lost = describeRemoval(plan);
    if (lost) {
      print(lost);
      await confirm("Remove anyway?");
    }
    const done = await applyRemoval(assistant, plan, options);
    for (const { path, isLink, undo } of done.skills) {
      print(`Removed ${isLink ? `the link ${path}, and not what it led to` : path}.\nTo undo: ${undo}`);
    }
    reportFailures("remove", done.failures);
  });
}

interface Dialogue {
  /** Its signal aborts on Ctrl-C. */
  options: OperationOptions;
  /** Throws unless the owner agrees, at the terminal or with --yes. */
  confirm: (question: string) => Promise<void>;
}

/** The owner said no. */
class DeclinedError extends Error {}

/** Runs a command that may ask, and turns a no or a Ctrl-C into its message and exit code. */
function withDialogue(
  command: Command,
  use: (assistant: Assistant, dialogue: Dialogue) => Promise<void>,
): Promise<void> {
  return withAssistant(command, async (assistant) => {
    const { signal, abort, release } = listenForStop({ onRepeat: "ignore" });
    async function confirm(question: string): Promise<void> {
      if (command.opts().yes) return;
      if (!hasTerminal()) {
        throw new UsageError("Nothing was changed: there is no terminal to ask on. To agree, add --yes.");
      }
      const answer = await askYesOrNo(question, signal);
      if (answer === "no") throw new DeclinedError();
      if (answer === "interrupted") abort();
      signal.throwIfAborted();
    }
    try {
      await use(assistant, { options: { ...SHOW_STATUS, signal }, confirm });
      signal.throwIfAborted();
    } catch (error) {
      if (!signal.aborted && !(error instanceof DeclinedError)) throw error;
      warn(signal.aborted ? "Interrupted." : "Nothing was changed.");
      process.exitCode = signal.aborted ? INTERRUPTED_EXIT_CODE : 1;
    } finally {
      release();
    }
  });
}

async function askWhichSkills(choices: SkillChoice[]): Promise<string[]> {
  const { multiselect } = await import("@clack/prompts");
  const picked = await multiselect({
    message: "Which skills? Space selects, and Enter goes on.",
    options: choices.map((choice) => ({ value: choice.folder, label: choice.name, hint: hintOf(choice) })),
    output: process.stderr,
  });
  if (!Array.isArray(picked)) throw new DeclinedError();
  return picked;
}

const hintOf = ({ description }: SkillChoice): string => printable(clip(oneLine(description), 80));
const namesOf = (skills: { name: string }[]): string => someOf(skills.map(({ name }) => name));

function reportFailures(verb: string, failures: SkillFailure[]): void {
  for (const { name, message } of failures) warn(`Cannot ${verb} ${name}. ${message}`);
  if (failures.length > 0) process.exitCode = 1;
}
