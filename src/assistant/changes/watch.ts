import { text } from "../../domain/messages.ts";
import type { SkillSet } from "../../domain/skill.ts";
import { describeError } from "../../lib/errors.ts";
import { isRecord } from "../../lib/text/keys.ts";
import type { SkillLibrary } from "../../skills/library.ts";
import { lastVersionId, setOrigin, versionsAfter } from "../../store/versions.ts";
import type { Output, ToolContext, ToolDefinition } from "../../tools/define.ts";
import { BY_BOT, EDITED, keep } from "../../versions/keep.ts";
import { Lookout } from "../../versions/lookout.ts";
import type { Assistant } from "../assistant.ts";
import { WRITERS, type Estimate, type Reach } from "./affected-paths.ts";
// Keeps what a turn finds, and what the bot is about to change and has changed.
import type { TurnChanges } from "./report.ts";

export function withVersions(assistant: Assistant): Assistant {
  const { config, db, log } = assistant;
  const lookout = new Lookout(config, db);
  const sweptTurns = new WeakSet<ToolContext>();
  const changesByTurn = new WeakMap<ToolContext, TurnChanges>();

  const skills: SkillLibrary = async (audience) => {
    const set = await assistant.skills(audience);
    try {
      await lookout.catchUp(set);
      lookout.checkShare();
    } catch (error) {
      log.warn({}, `Versions could not be kept. ${describeError(error)}`);
    }
    return set;
  };

  async function search(): Promise<SkillSet> {
    const set = await assistant.skills("private");
    await lookout.catchUp(set);
    return set;
  }

  async function look(reach: Reach, command?: string): Promise<SkillSet | undefined> {
    if (reach.kind === "command") {
      // The skills that are known come first, while the command can still tell their data from their instructions.
      await lookout.checkAll(command);
      return search();
    }
    const set = reach.searches ? await search() : undefined;
    keep(db, reach.subjects(), EDITED);
    return set;
  }

  /** Keeps the state before a call. The returned function keeps the state after it, and gives the doctor's findings. */
  async function prepare(reach: Reach, scope: ToolContext): Promise<() => Promise<string>> {
    // After one command of a turn everything has just been looked at, and a large library need not be again.
    if (reach.kind === "edit" || !sweptTurns.has(scope) || !lookout.isLarge()) await look(reach);
    else keep(db, lookout.files, EDITED);
    const [subjects, listed] = [reach.kind === "edit" ? reach.subjects() : [], lookout.listed];
    const mark = lastVersionId(db);

    return async () => {
      keep(db, subjects, EDITED);
      const set = await look(reach, reach.kind === "command" ? reach.text : undefined);
      if (reach.kind === "command") sweptTurns.add(scope);
      if (lastVersionId(db) === mark) return "";
      // Another turn may have been the first to see a change, so the store says what has happened since the mark.
      const reached = reach.kind === "edit" && new Set([...subjects, ...reach.subjects()].map(({ path }) => path));
      const made = db.transaction(() => {
        const ours = versionsAfter(db, mark, EDITED).filter(({ path }) => !reached || reached.has(path));
        for (const { id } of ours) setOrigin(db, id, BY_BOT);
        return ours;
      });
      if (made.length === 0) return "";
      const { reportChanges } = await import("./report.ts");
      const changes: TurnChanges = changesByTurn.get(scope) ?? new Map();
      changesByTurn.set(scope, changes);
      return reportChanges(assistant, scope, changes, made, {
        skills: set ?? scope.skills,
        existed: (path) => listed.has(path),
      });
    };
  }

  const watched = (tool: ToolDefinition, estimate: Estimate): ToolDefinition => ({
    ...tool,
    async run(input, scope, signal) {
      // No other audience can write to the workspace.
      const reach = scope.policy.audience === "private" && isRecord(input) && estimate(lookout, input, scope);
      if (!reach) return tool.run(input, scope, signal);
      // The call runs even when nothing can be kept: it may be the one that frees the disk.
      const notKept = (error: unknown): string => `[No version could be kept of this: ${describeError(error)}]`;
      const conclude = await prepare(reach, scope).catch((error: unknown) => async () => notKept(error));
      const findings = (): Promise<string> => conclude().catch(notKept);
      const output = await tool.run(input, scope, signal).catch(async (error: unknown) => {
        const found = await findings();
        throw found ? new Error(`${describeError(error)}\n\n${found}`, { cause: error }) : error;
      });
      return appended(output, await findings());
    },
  });

  const tools = assistant.tools.map((tool) => {
    const estimate = WRITERS[tool.spec.name];
    return estimate ? watched(tool, estimate) : tool;
  });
  return { ...assistant, skills, tools };
}

function appended(output: Output, words: string): Output {
  if (!words) return output;
  return typeof output === "string" ? [output, words].filter(Boolean).join("\n\n") : [...output, text(words)];
}
