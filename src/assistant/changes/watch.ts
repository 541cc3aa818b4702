// Keeps versions of skills and workspace files: those that a turn finds, and those before and after each tool call.
import { randomUUID } from "node:crypto";
import { text } from "../../domain/messages.ts";
import type { SkillSet } from "../../domain/skill.ts";
import { laneOf } from "../../domain/work.ts";
import { describeError } from "../../lib/errors.ts";
import { isRecord } from "../../lib/text/keys.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { lastVersionId, setOrigin, versionsAfter } from "../../store/versions.ts";
import type { ToolOutput, ToolContext, ToolDefinition } from "../../tools/define.ts";
import { ChangeDetector } from "../../versions/change-detector.ts";
import { BY_BOT, EDITED, IN_BACKGROUND, snapshot } from "../../versions/snapshot.ts";
import type { Assistant } from "../assistant.ts";
import { WRITING_TOOLS, type PathEstimator, type AffectedPaths } from "./affected-paths.ts";
import type { TurnChanges } from "./report.ts";

export interface VersionTracker {
  /** Keeps a version of the skills that someone has changed since the last look. */
  keepChanged(skills: SkillSet): Promise<void>;
  /** Wraps a tool that can write, so that the state before and after each call is kept. */
  track(tool: ToolDefinition): ToolDefinition;
}

export function trackVersions(assistant: Assistant): VersionTracker {
  const { config, db, log } = assistant;
  const detector = new ChangeDetector(config, db);
  const sweptTurns = new WeakSet<ToolContext>();
  /** The sandboxes in which something has been left running, each with the turn that last used it. */
  const background = new Map<Sandbox, ToolContext>();
  /** The last version of which it is known whether a tool call made it. */
  let attributedUpTo = 0;
  const batches = new WeakMap<ToolContext, string>();
  const changesByTurn = new WeakMap<ToolContext, TurnChanges>();

  async function keepChanged(set: SkillSet): Promise<void> {
    try {
      await checkBackground();
      await detector.catchUp(set);
      detector.checkNextFolders();
    } catch (error) {
      log.warn({}, `Versions could not be kept. ${describeError(error)}`);
    }
  }

  /** From now until the sandbox's last process has gone, changes between tool calls may be that process's doing. */
  function watchBackground(context: ToolContext): void {
    const sandbox = assistant.shell.sandboxes.find(laneOf(context.work));
    if (!sandbox?.isBusy || sandbox.running.length === 0) return;
    background.set(sandbox, context);
    sandbox.afterProcesses = () =>
      checkBackground().catch((error: unknown) => log.warn({}, `Versions could not be kept. ${describeError(error)}`));
  }

  async function checkBackground(): Promise<void> {
    const [context] = background.values();
    if (!context) return;
    const commands = [...background.keys()].flatMap((sandbox) =>
      [...sandbox.commands.values()].map(({ text }) => text),
    );
    for (const sandbox of background.keys()) if (!sandbox.isBusy) background.delete(sandbox);
    const listed = detector.listed;
    const set = await look({ kind: "command", text: "" }, commands.join("\n"));
    const made = db.transaction(() => {
      const found = versionsAfter(db, attributedUpTo, EDITED);
      for (const { id } of found) setOrigin(db, id, IN_BACKGROUND, undefined);
      attributedUpTo = lastVersionId(db);
      return found;
    });
    if (made.length === 0) return;
    const { reportChanges } = await import("./report.ts");
    const post: ToolContext["post"] = (reply) =>
      context.post({ ...reply, text: `While a command ran in the background:\n${reply.text}` });
    const library = { skills: set ?? context.skills, existed: (path: string): boolean => listed.has(path) };
    reportChanges(assistant, { ...context, post }, new Map(), made, library);
  }

  async function search(): Promise<SkillSet> {
    const set = await assistant.skills("private");
    await detector.catchUp(set);
    return set;
  }

  async function look(affected: AffectedPaths, command?: string): Promise<SkillSet | undefined> {
    if (affected.kind === "command") {
      // Known skills are checked first, with the command's text, which tells a skill's own data from an edit to it.
      await detector.checkAll(command);
      return search();
    }
    const set = affected.searches ? await search() : undefined;
    snapshot(db, affected.items(), EDITED);
    return set;
  }

  /** Keeps the state before a call. The returned function keeps the state after it, and gives the doctor's findings. */
  async function prepare(affected: AffectedPaths, context: ToolContext): Promise<() => Promise<string>> {
    await checkBackground();
    // A large library was checked in full after this turn's last command, so it is not checked again before this one.
    if (affected.kind === "edit" || !sweptTurns.has(context) || !detector.isLarge()) await look(affected);
    else snapshot(db, detector.files, EDITED);
    const [items, listed] = [affected.kind === "edit" ? affected.items() : [], detector.listed];
    const mark = lastVersionId(db);

    return async () => {
      snapshot(db, items, EDITED);
      const set = await look(affected, affected.kind === "command" ? affected.text : undefined);
      if (affected.kind === "command") sweptTurns.add(context);
      attributedUpTo = lastVersionId(db);
      watchBackground(context);
      if (attributedUpTo === mark) return "";
      // Another turn may have been the first to see a change, so the store says what has happened since the mark.
      const reached = affected.kind === "edit" && new Set([...items, ...affected.items()].map(({ path }) => path));
      const batch = batches.get(context) ?? randomUUID();
      batches.set(context, batch);
      const made = db.transaction(() => {
        const ours = versionsAfter(db, mark, EDITED).filter(({ path }) => !reached || reached.has(path));
        for (const { id, path, number } of ours) {
          // Where the state before this call was never kept, /undo has nothing to go back to.
          setOrigin(db, id, BY_BOT, number === 1 && listed.has(path) ? undefined : batch);
        }
        return ours;
      });
      if (made.length === 0) return "";
      const { reportChanges } = await import("./report.ts");
      const changes: TurnChanges = changesByTurn.get(context) ?? new Map();
      changesByTurn.set(context, changes);
      return reportChanges(assistant, context, changes, made, {
        skills: set ?? context.skills,
        existed: (path) => listed.has(path),
      });
    };
  }

  const watched = (tool: ToolDefinition, estimate: PathEstimator): ToolDefinition => ({
    ...tool,
    async run(input, context, signal) {
      // No other audience can write to the workspace.
      const affected = context.policy.audience === "private" && isRecord(input) && estimate(detector, input, context);
      if (!affected) return tool.run(input, context, signal);
      // The call runs even when nothing can be kept: it may be the one that frees the disk.
      const notKept = (error: unknown): string => `[No version could be kept of this: ${describeError(error)}]`;
      const conclude = await prepare(affected, context).catch((error: unknown) => async () => notKept(error));
      const findings = (): Promise<string> => conclude().catch(notKept);
      const output = await tool.run(input, context, signal).catch(async (error: unknown) => {
        const found = await findings();
        throw found ? new Error(`${describeError(error)}\n\n${found}`, { cause: error }) : error;
      });
      return appended(output, await findings());
    },
  });

  return {
    keepChanged,
    track(tool) {
      const estimate = WRITING_TOOLS[tool.spec.name];
      return estimate ? watched(tool, estimate) : tool;
    },
  };
}

function appended(output: ToolOutput, words: string): ToolOutput {
  if (!words) return output;
  return typeof output === "string" ? [output, words].filter(Boolean).join("\n\n") : [...output, text(words)];
}
